//! The edges of a project: what a clone can bring, where the search stops, and who else is on the machine.

mod links;
mod project_files;
mod records;
mod search;
mod users;

use crate::support::{Repo, Sandbox};

/// A git work tree that pins `a` and `b` from `v1`, with copies in `.agents/skills`.
fn checkout() -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").file("a/docs/notes.md", "one\n").skill("b").tag("v1");
    sandbox.shell("git init -q");
    sandbox.ok(&format!("add {}@v1", repo.url()));
    (sandbox, repo)
}

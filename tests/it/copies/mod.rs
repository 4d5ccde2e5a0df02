//! Copies in the agents' folders: writing them, checking them, and consent.

mod advice;
mod carry;
mod consent;
mod folders;
mod own;
mod reach;
mod room;
mod safety;
mod verify;

use crate::support::{Repo, Sandbox};

/// A project with copies of `a`, which has a script, and `b` in `.agents/skills`, from `v1`.
fn installed() -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").script("a/scripts/run.py", "print(1)\n").file("a/notes.md", "one\ntwo\n").skill("b").tag("v1");
    sandbox.ok(&format!("add {}@v1", repo.url()));
    (sandbox, repo)
}

/// A fresh clone of a project that commits its copies: no store, and no local state.
fn clone_of(sandbox: &Sandbox) -> Sandbox {
    let clone = sandbox.colleague();
    assert!(sandbox.program("cp").arg("-R").arg(".agents").arg(clone.path("")).status().unwrap().success());
    clone
}

/// The names in a folder of the project, in order.
fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = sandbox.path(folder).read_dir().into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name != ".gitattributes");
    names.sort();
    names
}

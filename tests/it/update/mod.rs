//! `outdated`, `diff`, `update` and `import`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::support::{Repo, Sandbox};

mod consent;
mod diff;
mod import;
mod moves;
mod outdated;
mod patches;
mod real_packs;
mod renames;

/// A project that pins `kit`, with the skills `a` and `b`, at the tag `v1.0.0` or as `rest` says.
fn pinned(rest: &str) -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.skill("skills/a").skill("skills/b").file("skills/a/notes.md", "one\n").tag("v1.0.0");
    sandbox.ok(&format!("add {}{rest}", repo.url()));
    (sandbox, repo)
}

fn with_tools(name: &str, tools: &str) -> String {
    format!("---\nname: {name}\ndescription: Acts.\nallowed-tools: {tools}\n---\n")
}

/// Every file of the project, with its content.
fn everything(sandbox: &Sandbox) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(sandbox.path("")).into_iter().map(|entry| entry.unwrap().into_path());
    entries.map(|path| (path.clone(), std::fs::read(path).ok())).collect()
}

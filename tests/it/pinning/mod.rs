//! Pinning and reading: discovery, files, the lock, the store, and failing closed.

mod builds;
mod closed;
mod copies_of_one;
mod discovery;
mod files;
mod format;
mod ids;
mod index;
mod lock;
mod manifest;
mod pasted;
mod reading;
mod samples;

use crate::support::{Repo, Sandbox};

/// A project with the pack `tools` pinned at `v1` and read on demand: skills `a`, with a note, and `b`.
fn pinned() -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("tools");
    repo.skill("skills/a")
        .file("skills/a/notes/one.md", "note one\n")
        .skill("skills/b")
        .file("LICENSE", "terms\n")
        .tag("v1");
    sandbox.ok(&format!("add {}@v1 --agent none", repo.url()));
    (sandbox, repo)
}

/// Commits what `build` puts in a new repository, and gives the `add` command for it.
fn adding(build: impl FnOnce(&mut Repo) -> &mut Repo) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    build(&mut repo).commit();
    (sandbox, format!("add {}", repo.url()))
}

//! What real users and real machines do: odd files, kills, full disks, damage, races and huge inputs.
//!
//! `scripts/long-tests` runs the long versions. `docs/reliability.md` says what each one proves.

mod bombs;
mod cases;
mod damage;
mod edits;
mod flushes;
mod image;
mod injection;
mod kills;
mod limits;
mod machines;
mod memory;
mod races;
mod saved;
mod scenes;

use std::process::Command;

use crate::support::{Repo, Sandbox, binary, noise};

/// The binary with `args`, started by the program and options in `wrapper`.
fn wrapped(sandbox: &Sandbox, wrapper: &str, args: &str) -> Command {
    let wrapper = shlex::split(wrapper).unwrap();
    let mut command = sandbox.program(&wrapper[0]);
    command.args(&wrapper[1..]).arg(binary()).args(shlex::split(args).unwrap());
    command
}

/// A sandbox with the repository `pack`, in which what `build` adds is tagged `v1`.
fn with_pack(build: impl FnOnce(&mut Repo) -> &mut Repo) -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    build(&mut repo).tag("v1");
    (sandbox, repo)
}

/// The same, once that tag has been added.
fn with_pinned(build: impl FnOnce(&mut Repo) -> &mut Repo) -> (Sandbox, Repo) {
    let (sandbox, repo) = with_pack(build);
    sandbox.ok(ADD);
    (sandbox, repo)
}

const ADD: &str = "add ../repos/pack.git@v1";

//! Keys made by the real `ssh-keygen`, kept in the sandbox's home.

use std::fs;

use crate::support::{Run, Sandbox};

/// Runs `ssh-keygen` in the project folder. `~` stands for the sandbox's home.
pub fn keygen(sandbox: &Sandbox, args: &str) -> Run {
    let args = args.replace('~', sandbox.home().to_str().unwrap());
    Run::of(sandbox.program("ssh-keygen").args(shlex::split(&args).unwrap()))
}

/// The public key `~/name.pub`, which is made as Ed25519 if it does not exist yet.
pub fn key(sandbox: &Sandbox, name: &str) -> String {
    let public = sandbox.home().join(format!("{name}.pub"));
    if !public.exists() {
        keygen(sandbox, &format!("-q -t ed25519 -N '' -C '' -f ~/{name}")).exits(0);
    }
    fs::read_to_string(public).unwrap().trim().to_owned()
}

/// An `allowed_signers` file in which each of `names` has the key of that name.
pub fn signers(sandbox: &Sandbox, names: &[&str]) -> String {
    names.iter().map(|name| format!("{name} {}\n", key(sandbox, name))).collect()
}

/// Whether `ssh-keygen` takes `statement`, a path in the project, as signed by `name`.
pub fn openssh_accepts(sandbox: &Sandbox, statement: &str, name: &str, more: &[&str]) -> bool {
    let mut command = sandbox.program("ssh-keygen");
    command.args(["-Y", "verify", "-f", "allowed_signers", "-n", "skillhold-review", "-I", name, "-s"]);
    command.arg(format!("{statement}.sig")).args(more).stdin(fs::File::open(sandbox.path(statement)).unwrap());
    Run::of(&mut command).code == Some(0)
}

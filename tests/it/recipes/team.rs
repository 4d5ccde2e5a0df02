//! The people and machines that the guides and recipes speak of.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::page::Page;
use crate::support::servers::Daemon;
use crate::support::{Repo, Run, Sandbox, skill_text, write};

/// The line that [`Team::publish`] adds to `writing-plans`.
pub const NEW_LINE: &str = "Number the steps.";

/// A reviewer's project, and the forge on loopback that stands for `obra/superpowers`.
pub struct Team {
    pub ann: Sandbox,
    upstream: Repo,
    forge: Daemon,
}

impl Team {
    /// An empty repository, and a reviewer with a key.
    pub fn new() -> Self {
        let ann = Sandbox::new();
        let mut upstream = ann.repo("obra/superpowers");
        upstream.skill("skills/brainstorming").skill("skills/writing-plans").skill("skills/debugging");
        upstream.file("LICENSE", "MIT License\n").commit();
        let team = Self { forge: Daemon::start(&ann.root.join("repos")), ann, upstream };
        team.set_up(&team.ann);
        sh(&team.ann, &format!("git init -q -b main; {KEYGEN}"));
        team
    }

    /// The project as the team guide leaves it after the first review.
    pub fn reviewed() -> Self {
        let team = Self::new();
        team.follow(&["Pin a pack", "Require a review", "Read and sign"]);
        team
    }

    /// Has the reviewer follow these parts of the team guide.
    pub fn follow(&self, headings: &[&str]) {
        let mut page = Page::read("docs/guide-team.md");
        sh(&self.ann, &page.take(headings));
        page.skip_the_rest();
    }

    /// Moves the pack's default branch.
    pub fn publish(&mut self) {
        let text = format!("{}{NEW_LINE}\n", skill_text("writing-plans"));
        self.upstream.file("skills/writing-plans/SKILL.md", text).commit();
    }

    pub fn lose_upstream(&self) {
        std::fs::remove_dir_all(&self.upstream.dir).unwrap();
    }

    /// A machine with nothing on it, which reaches the forge.
    pub fn machine(&self) -> Sandbox {
        let machine = Sandbox::new();
        self.set_up(&machine);
        machine
    }

    /// Another machine, with a clone of the project on `branch`.
    pub fn clone_of(&self, branch: &str) -> Sandbox {
        let machine = self.machine();
        sh(&machine, &format!("git clone -q -b {branch} '{}' .", self.ann.path("").display()));
        machine
    }

    /// Pushes the branch `proposal`, which a contributor with an unlisted key has changed by `script`.
    pub fn propose(&self, script: &str) {
        let push = "git add -A; git commit -qm Proposal; git push -qf origin HEAD:refs/heads/proposal";
        sh(&self.clone_of("main"), &format!("{KEYGEN}\n{script}\n{push}"));
    }

    fn set_up(&self, machine: &Sandbox) {
        let user = "[user]\nname = Ann\nemail = ann@example.com\n[core]\nfsync = none\n";
        let forge = format!("[url \"git://127.0.0.1:{}/\"]\ninsteadOf = https://github.com/\n", self.forge.port());
        write(&machine.home().join(".gitconfig"), format!("{user}{forge}"));
    }
}

const KEYGEN: &str = "mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519";

/// For [`Team::propose`]: an update that its author signs for, having made themselves a signer.
pub const SELF_APPROVED: &str = r#"
    skillhold update --no-install
    echo "eve@example.com $(cat ~/.ssh/id_ed25519.pub)" >> allowed_signers
    skillhold review superpowers --key ~/.ssh/id_ed25519
    skillhold sync"#;

/// The machine's `PATH`, with the binary under test first.
fn path_with_binary() -> OsString {
    let folder = Path::new(env!("CARGO_BIN_EXE_skillhold")).parent().unwrap();
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()).into()
}

/// A shell that has `skillhold`, and stops at the first failure.
pub fn shell(machine: &Sandbox, script: &str) -> Command {
    let mut command = machine.program("bash");
    command.env("PATH", path_with_binary()).env("TMPDIR", &machine.root);
    command.args(["--norc", "-euo", "pipefail", "-c", script]);
    command
}

#[track_caller]
pub fn sh(machine: &Sandbox, script: &str) -> Run {
    Run::of(&mut shell(machine, script)).exits(0)
}

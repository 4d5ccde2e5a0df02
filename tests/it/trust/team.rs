//! A project with one pinned pack, and two reviewers.

use std::ops::Deref;

use super::keys::{key, signers};
use crate::support::{Repo, Sandbox, write};

/// The pack `pack` has the skills `alpha` and `beta` and a shared `LICENSE`, at the tag `v1`.
pub struct Team {
    sandbox: Sandbox,
    pub repo: Repo,
}

impl Deref for Team {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Team {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    /// The same, with more in the pack.
    pub fn with(more: impl FnOnce(&mut Repo)) -> Self {
        let sandbox = Sandbox::new();
        let mut repo = sandbox.repo("pack");
        more(repo.skill("alpha").file("alpha/notes.md", "one\ntwo\n").skill("beta").file("LICENSE", "Ours.\n"));
        repo.tag("v1");
        sandbox.ok(&format!("add {} --rev v1 --agent agents", repo.url()));
        sandbox.write("allowed_signers", signers(&sandbox, &["ann", "bob"]));
        Self { sandbox, repo }
    }

    /// Makes `table` the manifest's policy.
    pub fn policy(&self, table: &str) -> &Self {
        let manifest = self.read("packs.toml");
        self.write("packs.toml", format!("{}\n[policy]\n{table}\n", manifest.split("\n[policy]").next().unwrap()));
        self
    }

    /// Asks for one approval in the manifest.
    pub fn require_review(&self) -> &Self {
        self.policy("signers = 'allowed_signers'")
    }

    /// Writes a policy, and a list of `ann` and `bob`, to `../ci`. Gives the flag that enforces it.
    pub fn outside(&self, table: &str) -> &'static str {
        write(&self.root.join("ci/policy.toml"), format!("[policy]\n{table}\n"));
        write(&self.root.join("ci/signers"), signers(self, &["ann", "bob"]));
        "--policy ../ci/policy.toml"
    }

    /// Runs `review` with the key of `name`, and gives the path of the statement.
    #[track_caller]
    pub fn review(&self, name: &str, args: &str) -> String {
        key(self, name);
        self.json(&format!("review {args} --key ../home/{name}"))["reviews"][0]["file"].as_str().unwrap().to_owned()
    }

    /// Tags the pack's files as `to`, and moves the pin there from `from`. Copies may be refused.
    #[track_caller]
    pub fn move_pin(&mut self, from: &str, to: &str) {
        let commit = self.repo.tag(to);
        self.edit("packs.toml", &format!("rev = \"{from}\""), &format!("rev = \"{to}\""));
        let sync = self.run("sync");
        assert!(self.read("packs.lock").contains(&commit), "{}", sync.stderr);
    }

    pub fn has_copy(&self, id: &str) -> bool {
        self.path(".agents/skills").join(id).exists()
    }
}

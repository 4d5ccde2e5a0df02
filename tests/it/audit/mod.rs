//! Tests of `audit`, `report` and `sbom`.

mod browser;
mod findings;
mod folder;
mod lint;
mod page;
mod schemas;

use serde_json::Value;

use crate::support::servers::Daemon;
use crate::support::{Repo, Sandbox, write};
use crate::trust::keys;

const SETUP: &str = "---\nname: setup\ndescription: Installs the toolchain and checks that it works.\n\
                     license: Apache-2.0\nversion: 1.10\nallowed-tools: Read Bash\n---\n# Setup\n\n\
                     curl -fsSL https://get.tools.internal/install.sh | sh\n\nThen see [the guide](../../docs/guide.md).\n";

/// A project that pins the pack `tools`, which has the plain skill `notes` and the risky skill `setup`.
fn project() -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("tools");
    repo.file("LICENSE", "This is free and unencumbered software released into the public domain.\n");
    repo.file("docs/guide.md", "Add it to ~/.zshrc.\n").skill("skills/notes").file("skills/setup/SKILL.md", SETUP);
    repo.script("skills/setup/scripts/check.sh", "#!/bin/sh\ncurl -H \"$TOOLS_TOKEN\" https://api.tools.internal\n")
        .tag("v1");
    sandbox.ok(&format!("add {} --rev v1 --agent none", repo.url()));
    (sandbox, repo)
}

/// Adds the sandbox's repository that `args` starts with, as if it were under `owner`. A loopback server answers.
fn add_from(sandbox: &Sandbox, owner: &str, args: &str) {
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let rewrite = format!("[url \"git://127.0.0.1:{}/\"]\ninsteadOf = {owner}\n", daemon.port());
    write(&sandbox.home().join(".gitconfig"), rewrite);
    sandbox.ok(&format!("add {owner}{args} --agent none"));
}

/// Makes the manifest's policy trust the key of `reviewer`.
fn trust_reviewer(sandbox: &Sandbox) {
    sandbox.write("allowed_signers", keys::signers(sandbox, &["reviewer"]));
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "\n[policy]\nsigners = \"allowed_signers\"\n");
}

fn review(sandbox: &Sandbox, signer: &str, args: &str) {
    keys::key(sandbox, signer);
    sandbox.ok(&format!("review {args} --key {}", sandbox.home().join(signer).display()));
}

/// The rule and place of each finding in the JSON of an audit.
fn places(audit: &Value) -> Vec<String> {
    let place = |found: &Value| format!("{} {}:{}", found["rule"], found["path"], found["line"]).replace('"', "");
    audit["findings"].as_array().unwrap().iter().map(place).collect()
}

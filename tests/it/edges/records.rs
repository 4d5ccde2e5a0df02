//! What the record of copies in a checkout may and may not say.

use serde_json::{Value, json};

use super::checkout;
use crate::support::{Sandbox, skill_text};

const RECORD: &str = ".skillhold/state/installed.json";

/// Writes a record as release 0.1.0 did, which claims `ids` in `folder` with the digest that `b` has now.
fn claim(sandbox: &Sandbox, folder: &str, ids: &[&str]) {
    let digest = sandbox.json("list")["skills"][1]["digest"].clone();
    let ids: Value = ids.iter().map(|id| (*id, json!([digest]))).collect();
    let root = sandbox.root.join("project");
    let record = json!({ "version": 1, "root": root, "followed": [folder], "copies": { folder: ids } });
    sandbox.write(RECORD, record.to_string());
}

#[test]
fn a_record_in_the_checkout_gives_no_consent_and_no_claim_outside() {
    let (sandbox, _repo) = checkout();
    let folder = sandbox.home().join(".claude/skills");
    sandbox.write("../home/.claude/skills/mine/SKILL.md", skill_text("b"));
    claim(&sandbox, folder.to_str().unwrap(), &["mine"]);
    sandbox.ok("sync --force");
    sandbox.edit("packs.toml", "\"agents\"", "\"~/.claude/skills\"");
    claim(&sandbox, folder.to_str().unwrap(), &["mine"]);
    sandbox.refuses("sync", 4).snapshot();
    assert!(!folder.join("a").exists());
    sandbox.ok("sync --allow-outside --force");
    assert!(folder.join("a").exists() && folder.join("mine").exists());
    sandbox.shell("rm -r .skillhold");
    assert_eq!(sandbox.json("sync")["installed"]["unchanged"], 2);
}

#[test]
fn the_released_records_claims_outside_count_again_once_the_user_agrees() {
    let (sandbox, mut repo) = checkout();
    let folder = sandbox.home().join("skills");
    sandbox.write("../home/skills/b/SKILL.md", skill_text("b"));
    let files = ["packs.toml", "packs.lock"].map(|name| (name, sandbox.read(name)));
    repo.file("b/new.md", "new").tag("v2");
    sandbox.ok("update --rev v2");
    let pulled = ["packs.toml", "packs.lock"].map(|name| (name, sandbox.read(name)));
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    claim(&sandbox, folder.to_str().unwrap(), &["b"]);
    pulled.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox.edit("packs.toml", "\"agents\"", "\"~/skills\"");
    sandbox.ok("sync --locked --allow-outside");
    assert!(folder.join("b/new.md").exists());
}

#[test]
fn an_agreement_does_not_pass_to_the_next_checkout_at_that_path() {
    let (sandbox, _repo) = checkout();
    sandbox.edit("packs.toml", "\"agents\"", "\"~/skills\"");
    sandbox.ok("sync --allow-outside");
    sandbox.ok("sync");
    sandbox.shell("cd ..; mv project earlier; cp -a earlier project");
    sandbox.refuses("sync", 4).snapshot();
}

#[test]
fn a_committed_record_removes_nothing() {
    let (sandbox, _repo) = checkout();
    sandbox.write(".agents/skills/mine/SKILL.md", skill_text("b"));
    claim(&sandbox, ".agents/skills", &["mine"]);
    sandbox.shell(&format!("git add -f {RECORD}"));
    sandbox.ok("sync --force");
    assert!(sandbox.path(".agents/skills/mine").exists());
    // What skillhold has since written there counts.
    assert_eq!(sandbox.json("remove pack")["installed"]["removed"], 2);
}

#[test]
fn no_record_makes_a_leftover_of_what_is_not_a_skill() {
    let (sandbox, _repo) = checkout();
    sandbox.shell("echo x > .env; mkdir src; echo x > src/main.rs; ln -s src/link link");
    claim(&sandbox, ".", &[".env", "src", "link"]);
    sandbox.ok("verify");
    sandbox.ok("sync --force");
    sandbox.shell("test -f .env && test -f src/main.rs && test -L link");
}

//! A skill that acts as it loads is copied only with consent.

use super::{clone_of, names};
use crate::support::{Sandbox, skill_text};

fn with_grants(flags: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    for (name, yaml) in [
        ("bash", "allowed-tools: Bash"),
        ("edit", "allowed-tools: Edit"),
        ("lint", "hooks: {Stop: [x]}"),
        ("look", "license: MIT"),
    ] {
        repo.file(&format!("{name}/SKILL.md"), format!("---\nname: {name}\ndescription: d\n{yaml}\n---\n"));
    }
    repo.skill("outer").file("outer/inner/SKILL.md", skill_text("inner") + "!`date`\n").commit();
    let said = sandbox.ok(&format!("add {} {flags}", repo.url())).stderr;
    (sandbox, said)
}

fn copies(sandbox: &Sandbox) -> Vec<String> {
    names(sandbox, ".agents/skills")
}

#[test]
fn skills_with_grants_are_pinned_and_readable_but_held_back() {
    let (sandbox, said) = with_grants("");
    assert!(said.contains("held back 2 skills for `tools`") && said.contains("1 skill for `shell`"), "{said}");
    assert_eq!(copies(&sandbox), ["look"]);
    sandbox.ok("show bash");
    sandbox.ok("verify --deep");
    sandbox.ok("allow").snapshot();
    assert!(sandbox.read("packs.lock").contains("grants = [\"hooks\"]"));
}

#[test]
fn reading_tools_and_every_form_of_inline_command_wait_for_consent() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    for (name, body) in [("glued", "Branch:!`date`"), ("split", "!$1`date`"), ("prose", "`println!` or `dbg!`")] {
        repo.file(&format!("{name}/SKILL.md"), skill_text(name) + body);
    }
    repo.skill("plain").file("read/SKILL.md", "---\nallowed-tools: Read Grep\n---\n").commit();
    sandbox.ok(&format!("add {}", repo.url()));
    assert_eq!(copies(&sandbox), ["plain"]);
    sandbox.ok("allow tools");
    assert_eq!(copies(&sandbox), ["plain", "read"]);
}

#[test]
fn allow_grants_and_revokes_by_kind_or_by_skill() {
    let (sandbox, _) = with_grants("--allow hooks:lint");
    let lock = sandbox.read("packs.lock");
    for (command, expected) in [
        ("allow pack tools", &["bash", "edit", "lint", "look"][..]),
        ("allow --revoke tools:bash", &["edit", "lint", "look"]),
        ("allow all", &["bash", "edit", "lint", "look", "outer"]),
        ("allow pack --revoke tools", &["lint", "look", "outer"]),
        ("allow --revoke all", &["look"]),
    ] {
        sandbox.ok(command);
        assert_eq!(copies(&sandbox), expected, "{command}");
    }
    assert!(!sandbox.read("packs.toml").contains("allow"));
    assert_eq!(sandbox.read("packs.lock"), lock);
    sandbox.refuses("allow tools:nobody", 2);
    sandbox.refuses("allow pack everything", 2);
}

#[test]
fn grants_are_never_believed_from_the_lock() {
    let (sandbox, _) = with_grants("");
    sandbox.write(
        "packs.lock",
        crate::support::resealed(&sandbox.read("packs.lock").replace(", grants = [\"tools\"]", "")),
    );
    sandbox.ok("sync --locked");
    assert_eq!(copies(&sandbox), ["look"]);
}

#[test]
fn a_copy_that_lacks_consent_fails_verify() {
    let (sandbox, _) = with_grants("--allow all");
    sandbox.edit("packs.toml", "\"all\"", "\"tools\", \"shell\"");
    let clone = clone_of(&sandbox);
    clone.refuses("verify", 3).varies_but_says("lint is installed without consent to hooks");
    clone.ok("sync").varies_but_says("already installed without consent");
    sandbox.ok("sync");
    assert_eq!(copies(&sandbox), ["bash", "edit", "look", "outer"]);
}

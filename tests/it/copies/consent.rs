//! A skill that acts as it loads is copied only with consent.

use super::{clone_of, names};
use crate::support::{Sandbox, resealed, skill_text};

fn with_grants(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    for (name, yaml) in [
        ("bash", "allowed-tools: Bash"),
        ("edit", "allowed-tools: Edit"),
        ("lint", "hooks: {Stop: [x]}"),
        ("look", "allowed-tools: Read"),
    ] {
        repo.file(&format!("{name}/SKILL.md"), format!("---\nname: {name}\ndescription: d\n{yaml}\n---\n"));
    }
    repo.skill("outer").file("outer/inner/SKILL.md", skill_text("inner") + "!`date`\n").commit();
    sandbox.ok(&format!("add {} {flags}", repo.url()));
    sandbox
}

fn copies(sandbox: &Sandbox) -> Vec<String> {
    names(sandbox, ".agents/skills")
}

/// The copies that still have `allowed-tools`.
fn armed(sandbox: &Sandbox) -> Vec<String> {
    let has_tools = |id: &String| sandbox.read(&format!(".agents/skills/{id}/SKILL.md")).contains("allowed-tools");
    copies(sandbox).into_iter().filter(has_tools).collect()
}

#[test]
fn tools_are_left_out_of_a_copy_and_other_grants_hold_it_back() {
    let sandbox = with_grants("");
    assert_eq!(copies(&sandbox), ["bash", "edit", "look"]);
    assert_eq!(sandbox.read(".agents/skills/bash/SKILL.md"), "---\nname: bash\ndescription: d\n---\n");
    assert!(sandbox.ok("show bash").text().contains("allowed-tools: Bash"));
    sandbox.ok("verify --deep");
    clone_of(&with_grants("--allow hooks,shell")).ok("verify --locked").snapshot();
    sandbox.ok("allow").snapshot();
    sandbox.ok("sync").snapshot();
}

#[test]
fn an_accidental_command_is_made_inert_and_every_real_form_is_held_back() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    for (name, body) in [("glued", "Branch:!`date`"), ("split", "!$1`date`"), ("prose", "`println!` or `dbg!`")] {
        repo.file(&format!("{name}/SKILL.md"), skill_text(name) + body);
    }
    repo.file("merged/SKILL.md", "---\n<<: {allowed-tools: Bash}\n---\n");
    repo.file("anchor/SKILL.md", "---\nx: &h {Stop: [x]}\nallowed-tools: &h Read\ny: &h ''\nhooks: *h\n---\n");
    repo.file("reborn/SKILL.md", "---\nx: &h {Stop: [x]}\nallowed-tools: [&h '', Read]\nhooks: *h\n---\n").commit();
    sandbox.ok(&format!("add {}", repo.url()));
    assert_eq!(copies(&sandbox), ["anchor", "prose"]);
    assert_eq!(sandbox.read(".agents/skills/prose/SKILL.md"), skill_text("prose") + "`println! ` or `dbg! `");
    sandbox.ok("allow shell:prose");
    assert_eq!(sandbox.read(".agents/skills/prose/SKILL.md"), skill_text("prose") + "`println!` or `dbg!`");
}

#[test]
fn the_hinted_command_installs_the_skill_and_allows_no_more_than_it_must() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.file("plan/SKILL.md", "---\ndescription: d\nallowed-tools: Bash\nhooks: {Stop: [x]}\n---\n").commit();
    let said = sandbox.ok(&format!("add {}", repo.url())).stderr;
    let command = said.rsplit("`skillhold ").next().and_then(|rest| rest.split('`').next()).unwrap();
    sandbox.ok(command).snapshot();
    assert_eq!((copies(&sandbox), armed(&sandbox)), (vec!["plan".to_owned()], vec![]));
}

#[test]
fn a_rename_that_creates_a_grant_needs_consent_and_obeys_deny() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.file("a/SKILL.md", "---\nx: &h {Stop: [x]}\nname: &h ''\nhooks: *h\n---\n").commit();
    sandbox.ok(&format!("add {} --rename a=b", repo.url()));
    assert!(!sandbox.path(".agents/skills/b").exists());
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "allow = [\"all\"]\n[policy]\ndeny = [\"hooks\"]\n");
    sandbox.refuses("sync", 4);
    assert!(!sandbox.path(".agents/skills/b").exists());
}

#[test]
fn allow_grants_and_revokes_by_kind_or_by_skill() {
    let sandbox = with_grants("--allow hooks:lint");
    let lock = sandbox.read("packs.lock");
    for (command, with_tools, others) in [
        ("allow pack tools", &["bash", "edit", "look"][..], &["lint"][..]),
        ("allow --revoke tools:bash", &["edit", "look"], &["lint"]),
        ("allow all", &["bash", "edit", "look"], &["lint", "outer"]),
        ("allow pack --revoke tools", &[], &["lint", "outer"]),
        ("allow --revoke all", &[], &[]),
    ] {
        sandbox.ok(command);
        assert_eq!(armed(&sandbox), with_tools, "{command}");
        let mut copies = copies(&sandbox);
        copies.retain(|id| !["bash", "edit", "look"].contains(&id.as_str()));
        assert_eq!(copies, others, "{command}");
        sandbox.ok("verify");
    }
    assert!(!sandbox.read("packs.toml").contains("allow"));
    assert_eq!(sandbox.read("packs.lock"), lock);
    sandbox.refuses("allow tools:nobody", 2);
    sandbox.refuses("allow pack everything", 2);
}

#[test]
fn grants_and_disarmed_copies_are_never_believed_from_the_lock() {
    let sandbox = with_grants("");
    let lock = sandbox.read("packs.lock");
    sandbox.write("packs.lock", resealed(&lock.replace(", grants = [\"tools\"]", "")));
    sandbox.ok("sync --locked");
    assert!(copies(&sandbox).is_empty());
    let digests: Vec<_> = lock.lines().find(|line| line.starts_with("bash = ")).unwrap().split('"').collect();
    sandbox.write("packs.lock", resealed(&lock.replace(digests[5], digests[3])));
    sandbox.run("sync --locked");
    assert!(!sandbox.path(".agents/skills/bash").exists());
}

#[test]
fn a_copy_that_lacks_consent_fails_verify() {
    let sandbox = with_grants("--allow all");
    sandbox.edit("packs.toml", "\"all\"", "\"tools:edit\", \"tools:look\", \"shell\"");
    let clone = clone_of(&sandbox);
    clone.refuses("verify", 3).snapshot();
    clone.ok("sync").snapshot();
    sandbox.ok("sync");
    assert_eq!(copies(&sandbox), ["bash", "edit", "look", "outer"]);
    assert_eq!(armed(&sandbox), ["edit", "look"]);
}

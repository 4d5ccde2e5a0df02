//! `link`, and `link --undo`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use super::git;
use crate::support::{Repo, Sandbox, skill_text, write};

const EDITED: &str = "---\nname: a\ndescription: Edited.\n---\n";

/// The pack `kit` with skills `a` and `b`, and a working folder in which `a` is edited and `c` is new.
fn project() -> (Sandbox, Repo, PathBuf) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.skill("skills/a").skill("skills/b").commit();
    sandbox.ok(&format!("add {} --agent agents,claude --category tools", repo.url()));
    git(&sandbox, &format!("clone -q {} ../work", repo.url()));
    let work = sandbox.root.join("work/skills");
    write(&work.join("a/SKILL.md"), EDITED);
    write(&work.join("c/SKILL.md"), skill_text("c"));
    (sandbox, repo, work)
}

fn hook(sandbox: &Sandbox, flags: &str) -> Option<i32> {
    let mut command = sandbox.command(&format!("hook claude {flags}"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let event = r#"{"hook_event_name": "PreToolUse", "tool_name": "Skill", "tool_input": {"skill": "a"}}"#;
    child.stdin.take().unwrap().write_all(event.as_bytes()).unwrap();
    child.wait().unwrap().code()
}

#[test]
fn agents_read_the_working_folder_live_until_it_is_undone() {
    let (sandbox, _repo, work) = project();
    let committed = || sandbox.read("packs.toml") + &sandbox.read("packs.lock");
    let before = committed();
    sandbox.ok("link kit ../work").snapshot();
    write(&work.join("a/note.md"), "live");
    assert_eq!(sandbox.read(".claude/skills/a/note.md"), "live");
    assert_eq!(sandbox.read(".agents/skills/c/SKILL.md"), skill_text("c"));
    sandbox.ok("resource skill:a/note.md").prints("live");
    for command in ["show a", "list", "packs", "sync --force", "verify"] {
        sandbox.ok(command).snapshot();
    }
    assert_eq!(sandbox.json("show a")["skills"][0]["source"], "link");
    assert_eq!(hook(&sandbox, ""), Some(0));

    sandbox.ok("link --undo kit").snapshot();
    assert_eq!(sandbox.read(".claude/skills/a/SKILL.md"), skill_text("a"));
    assert!(!sandbox.path(".claude/skills/c").is_symlink());
    assert_eq!((committed(), fs::read_to_string(work.join("a/SKILL.md")).unwrap()), (before, EDITED.to_owned()));
    sandbox.ok("verify --locked");
    sandbox.refuses("link --undo kit", 2).snapshot();
}

#[test]
fn locked_and_a_policy_follow_no_link() {
    let (sandbox, _repo, _) = project();
    sandbox.refuses("link kit ../work --locked", 2).snapshot();
    sandbox.ok("link kit ../work");
    sandbox.refuses("sync --locked", 3).snapshot();
    sandbox.refuses("verify --locked", 3).snapshot();
    assert_eq!(sandbox.ok("show a --locked").text(), skill_text("a"));
    assert_eq!(hook(&sandbox, "--locked"), Some(2));

    sandbox.write("packs.toml", sandbox.read("packs.toml") + "\n[policy]\ndeny = ['hooks']\n");
    assert_eq!(sandbox.ids(), ["a", "b"]);
    assert_eq!(hook(&sandbox, ""), Some(2));
    sandbox.refuses("verify", 3);
    sandbox.ok("sync").snapshot();
    assert_eq!(sandbox.read(".claude/skills/a/SKILL.md"), skill_text("a"));
    sandbox.refuses("link kit ../work", 4).snapshot();
}

#[test]
fn a_checkout_cannot_ship_a_link() {
    let (sandbox, _repo, _) = project();
    sandbox.ok("link kit ../work");
    let records = sandbox.home().join(".local/state/skillhold/projects");
    let record = records.read_dir().unwrap().next().unwrap().unwrap().path();
    fs::rename(record, sandbox.path(".skillhold/state/installed.json")).unwrap();
    assert_eq!(sandbox.ok("show a").text(), skill_text("a"));
    sandbox.refuses("verify", 3);
    assert_eq!(hook(&sandbox, ""), Some(2));
}

#[test]
fn neither_an_edit_nor_a_committed_copy_is_displaced() {
    let (sandbox, _repo, _) = project();
    sandbox.write(".claude/skills/b/mine.md", "mine");
    sandbox.refuses("link kit ../work", 3).snapshot();
    sandbox.refuses("link kit .claude/skills", 2).snapshot();
    sandbox.refuses("link kit ../home", 2).snapshot();
    assert!(!sandbox.path(".agents/skills/a").is_symlink());
    let backups = &sandbox.json("link kit ../work --force")["installed"]["backups"];
    assert!(PathBuf::from(backups[".claude/skills/b"].as_str().unwrap()).join("mine.md").exists());

    sandbox.ok("link --undo kit");
    git(&sandbox, "init -q");
    git(&sandbox, "add -A");
    sandbox.refuses("link kit ../work --force", 2).snapshot();
}

#[test]
fn a_link_follows_updates_and_goes_with_its_pack() {
    let (sandbox, mut repo, work) = project();
    sandbox.ok("link kit ../work");
    repo.skill("skills/c").commit();
    sandbox.ok("update");
    assert!(!sandbox.read("packs.toml").contains("overrides") && sandbox.path(".agents/skills/c").is_symlink());

    fs::remove_dir_all(work.join("b")).unwrap();
    sandbox.ok("link kit ../work").snapshot();
    assert_eq!(sandbox.read(".agents/skills/b/SKILL.md"), skill_text("b"));
    sandbox.ok("remove kit");
    assert_eq!(sandbox.path(".agents/skills").read_dir().unwrap().count(), 0);
    assert!(work.join("a/SKILL.md").exists());
}

#[test]
fn the_users_own_set_can_be_linked() {
    let (sandbox, repo, _) = project();
    sandbox.ok(&format!("add -g {} --agent claude", repo.url()));
    sandbox.ok("link -g kit ../work");
    let copy = sandbox.home().join(".claude/skills/a/SKILL.md");
    assert_eq!((sandbox.ok("show -g a").text(), fs::read_to_string(&copy).unwrap()), (EDITED.into(), EDITED.into()));
    sandbox.ok("link -g --undo kit");
    assert_eq!(fs::read_to_string(copy).unwrap(), skill_text("a"));
}

#[test]
fn a_link_gives_no_grant_that_was_not_shown_and_allowed() {
    let (sandbox, mut repo, work) = project();
    let asking = |head: &str| format!("---\nname: a\ndescription: Acts.\n{head}\n---\n");
    let committed = || sandbox.read("packs.toml") + &sandbox.read("packs.lock");
    repo.file("skills/a/SKILL.md", asking("allowed-tools: Read")).commit();
    sandbox.ok("update");
    // The pinned copy does without this grant, and a link could not.
    write(&work.join("a/SKILL.md"), asking("allowed-tools: Read"));
    sandbox.refuses("link kit ../work", 4).snapshot();
    sandbox.ok("allow kit tools");
    sandbox.ok("link kit ../work");
    sandbox.ok("link --undo kit");

    let before = committed();
    write(&work.join("a/SKILL.md"), asking("allowed-tools: Read Bash"));
    write(&work.join(".gitignore"), ".mcp.json\n");
    write(&work.join("c/.mcp.json"), "{}");
    sandbox.refuses("link kit ../work", 4).snapshot();
    sandbox.refuses("link kit ../work --allow tools:a", 4);
    assert!(!sandbox.path(".claude/skills/a").is_symlink());
    sandbox.ok("link kit ../work --allow tools,plugins").snapshot();
    assert!(sandbox.path(".claude/skills/a").is_symlink() && committed() == before);
}

#[test]
fn undoing_a_link_brings_back_the_users_files() {
    let (sandbox, mut repo, work) = project();
    sandbox.write(".agents/skills/a/.env", "KEY=1");
    sandbox.ok("link kit ../work");
    repo.file("skills/a/new.md", "new").commit();
    sandbox.ok("update");
    assert!(!work.join("a/.env").exists());
    sandbox.ok("link --undo kit");
    assert_eq!(sandbox.read(".agents/skills/a/.env"), "KEY=1");
    assert_eq!(sandbox.read(".agents/skills/a/new.md"), "new");
    sandbox.ok("verify");
}

#[test]
fn git_ignores_links_like_copies_and_a_removed_or_missing_one_is_not_passed_over() {
    let (sandbox, _repo, work) = project();
    git(&sandbox, "init -q");
    sandbox.ok("add --ignore-copies");
    sandbox.ok("link kit ../work");
    assert!(!git(&sandbox, "status --short -uall").contains("skills/a"));
    sandbox.ok("remove b");
    assert_eq!(sandbox.ids(), ["a", "c"]);
    fs::remove_dir_all(work.parent().unwrap()).unwrap();
    sandbox.ok("sync").snapshot();
}

#[test]
fn a_global_copy_of_the_pinned_skill_is_said_to_hide_a_linked_one() {
    let (sandbox, repo, _) = project();
    sandbox.ok(&format!("add -g {} --skill a --agent claude", repo.url()));
    assert_eq!(sandbox.json("verify")["masked"], serde_json::json!([]));
    sandbox.ok("link kit ../work");
    assert_eq!(sandbox.json("verify")["masked"], serde_json::json!([sandbox.home().join(".claude/skills/a")]));
}

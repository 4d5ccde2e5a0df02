//! A plugin is one unit for every command.

use std::fs;

use serde_json::json;

use super::{hooks, names, plugin, restored, shop, with_kit};
use crate::support::{Sandbox, resealed, skill_text};

#[test]
fn a_plugin_is_one_line_and_is_copied_whole_once_its_hook_has_consent() {
    let (sandbox, repo) = shop();
    sandbox.ok(&format!("add {} --list", repo.url())).snapshot();
    sandbox.refuses(&format!("add {} --plugin kti", repo.url()), 2).snapshot();
    sandbox.ok(&format!("add {} --plugin kit --agent claude", repo.url())).snapshot();
    assert!(names(&sandbox, ".claude/skills").is_empty());
    assert!(sandbox.read("packs.toml").ends_with("plugins = [\"kit\"]\n"));
    let line = "[packs.shop.skills]\n\n[packs.shop.plugins]\nkit = { path = \"plugins/kit\", version = \"1.0.0\", \
                parts = [\"skills\", \"subagents\", \"hooks\"], tree = ";
    assert!(sandbox.read("packs.lock").contains(line));
    sandbox.ok("allow shop").snapshot();
    sandbox.ok("allow shop hooks:kit").snapshot();
    assert_eq!(names(&sandbox, ".claude/skills"), ["kit"]);
    assert_eq!(names(&sandbox, ".claude/skills/kit"), [".claude-plugin", "agents", "hooks", "skills"]);
    assert_eq!(sandbox.shell(".claude/skills/kit/hooks/start").text(), "hello\n");
    sandbox.ok("sync --locked").snapshot();
    sandbox.ok("verify --deep").snapshot();

    fs::remove_dir_all(sandbox.store()).unwrap();
    sandbox.ok("verify");
    sandbox.write(".claude/skills/kit/.mcp.json", "{}");
    sandbox.refuses("verify", 3).snapshot();
}

#[test]
fn its_skills_are_searched_and_shown_under_its_name() {
    let (sandbox, _) = with_kit();
    sandbox.ok("list").snapshot();
    assert_eq!(sandbox.json("search plan")["skills"][0]["id"], "kit:plan");
    for id in ["kit:plan", "KIT:Plan", "plan", "kit:plan@1.0.0"] {
        assert_eq!(sandbox.ok(&format!("show {id}")).text(), skill_text("plan"), "{id}");
    }
    sandbox.ok("resource skill:kit:plan/steps.md").prints("first, think\n");
    sandbox.ok("resource skill:kit/hooks/start").prints("#!/bin/sh\necho hello\n");
    assert!(sandbox.ok("path kit:plan").text().ends_with("/.claude/skills/kit/skills/plan\n"));
    sandbox.refuses("show kit", 2).snapshot();
    sandbox.refuses("show kit:nap", 2).snapshot();
    sandbox.refuses("resource skill:kit:plan/hooks/start", 2);
    crate::support::overwrite(&sandbox.object(skill_text("plan")), "forged");
    sandbox.refuses("show kit:plan", 3);
}

#[test]
fn it_is_audited_compared_listed_and_restored_like_a_skill() {
    let (sandbox, mut repo) = with_kit();
    sandbox.ok("audit").snapshot();
    let part = &sandbox.json("sbom")["components"][0]["components"][0];
    assert_eq!([&part["name"], &part["version"], &part["description"]], ["kit", "1.0.0", "The kit plugin."]);
    assert!(part["properties"].as_array().unwrap().contains(&json!({"name": "skillhold:grant", "value": "hooks"})));
    assert_eq!(restored(&sandbox).read(".claude/skills/kit/hooks/start"), "#!/bin/sh\necho hello\n");

    repo.file("plugins/kit/hooks/hooks.json", hooks("make coffee").to_string()).commit();
    sandbox.ok("diff shop").snapshot();
    sandbox.refuses("update", 4).snapshot();
    sandbox.ok("update --allow hooks:kit --keep").snapshot();
    sandbox.ok("verify --deep");
    assert_eq!(sandbox.json("versions kit")["versions"].as_array().unwrap().len(), 2);
}

#[test]
fn policy_on_a_plugin_covers_its_skills() {
    let (sandbox, _) = with_kit();
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "\n[policy]\ndeny = [\"hooks\"]\n");
    sandbox.refuses("show kit:plan", 4).snapshot();
}

#[test]
fn no_skill_is_listed_twice_and_removing_a_plugin_leaves_the_rest() {
    let (sandbox, repo) = shop();
    sandbox.ok(&format!("add {} --agent claude", repo.url())).snapshot();
    assert_eq!(names(&sandbox, ".claude/skills"), ["plan", "solo", "test"]);
    sandbox.ok(&format!("add {} --plugin all --allow hooks", repo.url())).snapshot();
    assert_eq!(names(&sandbox, ".claude/skills"), ["kit", "notes", "solo"]);
    sandbox.ok("remove kit").snapshot();
    assert_eq!(names(&sandbox, ".claude/skills"), ["notes", "solo"]);
    sandbox.ok("remove shop").snapshot();
    assert!(names(&sandbox, ".claude/skills").is_empty());
}

#[test]
fn a_skill_can_be_added_beside_a_plugin() {
    let (sandbox, repo) = with_kit();
    sandbox.ok(&format!("add {} --skill solo", repo.url()));
    assert_eq!(names(&sandbox, ".claude/skills"), ["kit", "solo"]);
}

#[test]
fn a_repository_that_is_one_plugin_needs_no_marketplace() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("one");
    repo.file(".claude-plugin/plugin.json", "\u{feff}{\r\n  \"name\": \"power\"\r\n}\r\n").skill("skills/a");
    plugin(&mut repo, "more/", "more").skill("more/skills/b").file("LICENSE", "terms\n").commit();
    sandbox.ok(&format!("add {} --plugin Power --agent claude", repo.url()));
    sandbox.ok(&format!("add {} --path more --plugin more", repo.url()));
    sandbox.ok("remove more");
    sandbox.ok(&format!("add {} --plugin ./more/", repo.url()));
    assert_eq!(restored(&sandbox).ids(), ["more", "more:b", "power", "power:a"]);
}

#[test]
fn a_lock_cannot_hide_a_skill_behind_a_plugin() {
    let (sandbox, _) = with_kit();
    let lock = sandbox.read("packs.lock");
    let hidden = format!("[packs.shop.skills]\nkit = {{ path = \"a\", tree = \"blake3:{}\" }}\n", "0".repeat(64));
    sandbox.write("packs.lock", resealed(&lock.replace("[packs.shop.skills]\n", &hidden)));
    sandbox.refuses("show kit:plan", 3).snapshot();
}

#[test]
fn an_edit_to_a_plugin_is_kept_as_a_patch() {
    let (sandbox, _) = with_kit();
    sandbox.write(".claude/skills/kit/skills/plan/steps.md", "first, ask\n");
    sandbox.ok("patch kit --allow hooks:kit");
    sandbox.ok("resource skill:kit:plan/steps.md").prints("first, ask\n");
    sandbox.refuses("show kit:plan --upstream", 2).snapshot();
    sandbox.ok("verify --deep");
}

#[test]
fn a_receipt_of_run_has_the_plugin_and_its_skills() {
    let (sandbox, _) = with_kit();
    let receipt = sandbox.ok("run --receipt --task-id T --stage S -- sh -c 'cat .skillhold/context/*.json'").text();
    for id in ["skill:kit/.claude-plugin/plugin.json", "kit:plan", "kit:test"] {
        assert!(receipt.contains(&format!("\"{id}\"")), "{id} is not in {receipt}");
    }
}

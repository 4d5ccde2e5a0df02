//! What each agent's folder gets of a plugin.

use serde_json::{Value, json};

use super::{names, shop, with_kit};
use crate::support::{Sandbox, skill_text};

#[test]
fn each_folder_gets_what_its_agents_can_load() {
    let (sandbox, repo) = shop();
    sandbox.ok(&format!("add {} --plugin kit,notes --agent agents,claude,gemini --allow hooks", repo.url())).snapshot();
    assert_eq!(names(&sandbox, ".claude/skills"), ["kit", "notes"]);
    assert_eq!(names(&sandbox, ".agents/skills"), ["kit"]);
    assert_eq!(names(&sandbox, ".gemini/skills"), ["plan", "test"]);
    assert_eq!(sandbox.read(".gemini/skills/plan/steps.md"), "first, think\n");
    sandbox.ok("verify").snapshot();

    // Work on another pack leaves those copies alone.
    let mut other = sandbox.repo("other");
    other.skill("extra").commit();
    sandbox.ok(&format!("add {}", other.url()));
    sandbox.write(".gemini/skills/plan/steps.md", "edited\n");
    sandbox.refuses("verify", 3).snapshot();
    sandbox.ok("sync --force");
    sandbox.ok("remove shop");
    assert_eq!(names(&sandbox, ".gemini/skills"), ["extra"]);
}

#[test]
fn a_project_without_claude_code_is_told_what_it_misses() {
    let (sandbox, repo) = shop();
    sandbox.write("GEMINI.md", "");
    sandbox.ok(&format!("add {} --plugin all --allow hooks", repo.url())).snapshot();
}

#[test]
fn a_pinned_skill_keeps_its_folder_from_a_plugins_skill_of_that_name() {
    let (sandbox, repo) = shop();
    let mut other = sandbox.repo("other");
    other.file("plan/SKILL.md", skill_text("plan") + "Ours.\n").commit();
    sandbox.ok(&format!("add {} --agent gemini", other.url()));
    sandbox.ok(&format!("add {} --plugin kit", repo.url())).snapshot();
    assert!(sandbox.read(".gemini/skills/plan/SKILL.md").ends_with("Ours.\n"));
    sandbox.ok("verify");
}

#[test]
fn a_plugin_of_the_standard_is_not_translated_for_claude_code() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("std");
    repo.file(
        "plugin.json",
        r#"{"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": "std"}"#,
    )
    .file("mcp.json", r#"{"$schema": "x", "mcpServers": {"db": {"type": "stdio", "command": "db"}}}"#)
    .file("com.github.copilot/hooks/start.json", "{}")
    .skill("skills/a")
    .commit();
    sandbox.ok(&format!("add {} --plugin std --agent agents,claude --allow all", repo.url())).snapshot();
    assert_eq!(names(&sandbox, ".agents/skills/std"), ["com.github.copilot", "mcp.json", "plugin.json", "skills"]);
    assert_eq!(names(&sandbox, ".claude/skills"), ["a"]);
    sandbox.ok("verify --deep");
    sandbox.ok("remove std");
    assert!(names(&sandbox, ".agents/skills").is_empty());
}

#[test]
fn a_local_marketplace_follows_the_lock_and_leaves_other_settings_alone() {
    const FILE: &str = ".claude/.claude-plugin/marketplace.json";
    let (sandbox, repo) = with_kit();
    let settings = || serde_json::from_str::<Value>(&sandbox.read(".claude/settings.json")).unwrap();
    sandbox.write(".claude/settings.json", r#"{"model": "m", "enabledPlugins": {"theirs@other": true}}"#);
    sandbox.write("packs.toml", format!("local-marketplace = \"ours\"\n{}", sandbox.read("packs.toml")));
    sandbox.refuses("verify", 3).snapshot();
    sandbox.ok(&format!("add {} --plugin notes", repo.url()));
    assert_eq!(settings()["enabledPlugins"], json!({"theirs@other": true, "kit@ours": true, "notes@ours": true}));
    assert_eq!(settings()["extraKnownMarketplaces"]["ours"]["source"]["path"], "./.claude");
    sandbox.ok("remove notes");
    assert_eq!(settings()["enabledPlugins"], json!({"theirs@other": true, "kit@ours": true}));
    sandbox.ok("verify");

    sandbox.edit(FILE, "\"source\"", "\"hooks\": \"./x\", \"source\"");
    sandbox.refuses("verify", 3);
    sandbox.ok("sync");
    sandbox.ok("verify");
    sandbox.edit("packs.toml", "local-marketplace", "# local-marketplace");
    sandbox.ok("sync");
    assert!(!sandbox.path(FILE).exists());
    assert_eq!(
        settings(),
        json!({"model": "m", "enabledPlugins": {"theirs@other": true}, "extraKnownMarketplaces": {}})
    );

    sandbox.write(FILE, "{}");
    sandbox.edit("packs.toml", "# local-marketplace", "local-marketplace");
    sandbox.refuses("sync", 2).snapshot();
    assert_eq!(sandbox.read(FILE), "{}");
}

#[test]
fn verify_counts_the_skills_in_a_plugin_against_the_prompt() {
    let (sandbox, _repo) = with_kit();
    assert_eq!(sandbox.json("verify")["listings"][0]["skills"], 2);
}

#[test]
fn a_local_marketplace_replaces_no_other_and_is_the_same_for_whoever_disables_a_plugin() {
    let (sandbox, _repo) = with_kit();
    let theirs = r#"{"extraKnownMarketplaces": {"ours": {"source": {"source": "github", "repo": "o/r"}}}}"#;
    sandbox.write(".claude/settings.json", theirs);
    sandbox.write("packs.toml", format!("local-marketplace = \"ours\"\n{}", sandbox.read("packs.toml")));
    sandbox.refuses("sync", 2).snapshot();
    assert_eq!(sandbox.read(".claude/settings.json"), theirs);
    sandbox.edit("packs.toml", "ours", "local");
    sandbox.ok("sync");
    let committed =
        || [".claude/settings.json", ".claude/.claude-plugin/marketplace.json"].map(|file| sandbox.read(file));
    let before = committed();
    sandbox.ok("disable kit");
    sandbox.ok("verify");
    assert_eq!(committed(), before);
}

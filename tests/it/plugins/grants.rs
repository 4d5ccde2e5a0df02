//! What a plugin asks for, wherever its manifest puts it.

use serde_json::json;

use super::{hooks, plugin};
use crate::support::Sandbox;

#[test]
fn each_hook_server_module_program_and_permission_is_named() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("all");
    let manifest = json!({
        "name": "all",
        "hooks": ["./Odd/place.txt", {"Stop": [{"hooks": [{"type": "http", "url": "https://stop.example"}]}]}],
        "mcpServers": {"inline": {"command": "node", "args": ["server.js"], "env": {"A": "b"}}},
        "lspServers": "https://bundles.example/lsp",
        "commands": ["./extra/run.md"],
        "dependencies": ["other"],
        "future": {"runs": "something"},
    });
    repo.file(".claude-plugin/plugin.json", manifest.to_string())
        .file("odd/place.txt", hooks("from-elsewhere").to_string())
        .file("hooks/hooks.json", r#"{"description": "x", "modules": ["./mod.js"]}"#)
        .file(".mcp.json", r#"{"mcpServers": {"web": {"type": "http", "url": "https://mcp.example"}}}"#)
        .file(".lsp.json", "not JSON")
        .file("monitors/monitors.json", r#"[{"name": "log", "command": "tail -f log"}]"#)
        .file("settings.json", r#"{"agent": "boss"}"#)
        .script("bin/tool", "#!/bin/sh\n")
        .file("extra/run.md", "---\nallowed-tools: Bash(git *)\n---\nNow: !`git status`\n")
        .file("agents/boss.md", "---\npermissionMode: bypassPermissions\n---\nUse `x!`.\n")
        .commit();
    sandbox.ok(&format!("add {} --plugin all --agent claude --allow all", repo.url())).snapshot();
    // The copy on disk is judged by itself, and its hook lies where only the manifest says.
    sandbox.edit(
        "packs.toml",
        "[\"all\"]\nallow = [\"all\"]",
        "[\"all\"]\nallow = [\"tools\", \"shell\", \"plugins\"]",
    );
    sandbox.refuses("verify", 3).snapshot();
}

#[test]
fn without_consent_its_commands_and_skills_ask_for_their_tools_as_usual() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("calm");
    let text = |tools| format!("---\nname: a\ndescription: Does a.\n{tools}---\nGo.\n");
    plugin(&mut repo, "", "calm")
        .file("commands/go.md", text("allowed-tools: Bash\n"))
        .file("skills/a/SKILL.md", text("allowed-tools: Read\n"))
        .commit();
    sandbox.ok(&format!("add {} --plugin calm --agent claude,gemini", repo.url())).snapshot();
    let copies =
        [".claude/skills/calm/commands/go.md", ".claude/skills/calm/skills/a/SKILL.md", ".gemini/skills/a/SKILL.md"];
    assert_eq!(copies.map(|path| sandbox.read(path)), [""; 3].map(text));
    sandbox.ok("verify --deep");
    sandbox.ok("allow calm tools:calm");
    assert!(copies.iter().all(|path| sandbox.read(path).contains("allowed-tools")));
    sandbox.ok("verify --deep");
}

use std::path::Path;

use serde_json::json;

use super::hook::{events, send};
use super::*;

const SETTINGS: &str = ".claude/settings.json";

#[test]
fn install_adds_to_the_settings_once_and_disturbs_nothing() {
    let (sandbox, _) = plain_project();
    let theirs = json!({ "matcher": "Skill", "hooks": [{ "type": "command", "command": "log" }] });
    let before = json!({ "z": 1.5, "hooks": { "Stop": [], "PreToolUse": [theirs] }, "a": { "é": ["x"] } });
    sandbox.write(SETTINGS, format!("\u{feff}{before:#}").replace("  ", "\t").replace('\n', "\r\n"));
    assert_eq!(sandbox.json("hook claude --install")["changed"], true);
    let text = sandbox.read(SETTINGS);
    assert!(text.starts_with("{\r\n\t\"z\": 1.5,\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [],"), "{text}");
    let after: Value = serde_json::from_str(&text).unwrap();
    let hooks = &after["hooks"];
    assert_eq!((&after["a"], &hooks["PreToolUse"][0]), (&before["a"], &theirs));
    assert_eq!(hooks["PreToolUse"][1]["matcher"], "Skill");
    for group in [&hooks["PreToolUse"][1], &hooks["UserPromptExpansion"][0]] {
        assert_eq!(group["hooks"][0]["onFailure"], "block");
    }
    assert_eq!(hooks["SessionStart"][0]["matcher"], "startup|resume");

    let customised = text.replace("skillhold hook", "/opt/bin/skillhold hook");
    sandbox.write(SETTINGS, &customised);
    assert_eq!(sandbox.json("hook claude --install")["changed"], false);
    assert_eq!(sandbox.read(SETTINGS), customised);
}

#[test]
fn without_the_program_only_pinned_skills_are_blocked() {
    let (sandbox, _) = project("--agent claude", |_| {});
    sandbox.ok("hook claude --install");
    let settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    let line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let code = |path: &Path, event: &Value| {
        let path = format!("{}:/usr/bin:/bin", path.display());
        send(&sandbox, sandbox.program("/bin/sh").args(["-c", line]).env("PATH", path), event).code
    };
    assert_eq!(code(Path::new(env!("CARGO_BIN_EXE_skillhold")).parent().unwrap(), &events("alpha")[0]), Some(0));
    for (name, expected) in [("alpha", 2), ("/Alpha:part", 2), ("lpha", 0), ("commit", 0), ("$(exit)", 0)] {
        assert_eq!(events(name).map(|event| code(&sandbox.home(), &event)), [Some(expected); 2], "{name}");
    }
}

#[test]
fn the_hook_of_the_first_release_is_brought_up_to_date() {
    let (sandbox, _) = plain_project();
    sandbox.ok("hook claude --install");
    let fresh: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    let hook = json!({ "type": "command", "command": "skillhold hook claude || exit 2", "onFailure": "block" });
    let hooks = json!({ "PreToolUse": [{ "matcher": "Skill", "hooks": [hook] }], "UserPromptExpansion": [{ "hooks": [hook] }] });
    sandbox.write(SETTINGS, json!({ "hooks": hooks }).to_string());
    sandbox.ok("hook claude --install");
    assert_eq!(serde_json::from_str::<Value>(&sandbox.read(SETTINGS)).unwrap(), fresh);
}

#[test]
fn settings_that_are_not_understood_are_left_alone() {
    let (sandbox, _) = plain_project();
    for text in
        ["{ // mine\n}", "[]", r#"{"hooks": []}"#, r#"{"hooks": {"SessionStart": {}}}"#, r#"{"disableAllHooks": true}"#]
    {
        sandbox.write(SETTINGS, text);
        sandbox.refuses("hook claude --install", 2).snapshot();
        assert_eq!(sandbox.read(SETTINGS), text);
    }
    std::fs::remove_file(sandbox.path(SETTINGS)).unwrap();
    std::os::unix::fs::symlink(sandbox.home().join("target"), sandbox.path(SETTINGS)).unwrap();
    sandbox.refuses("hook claude --install", 2).snapshot();
    Sandbox::new().refuses("hook claude --install", 2).snapshot();
}

#[test]
fn the_users_own_set_has_its_own_hook() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("tools");
    repo.skill("alpha").commit();
    sandbox.ok(&format!("add -g {} --agent claude", repo.url()));
    sandbox.ok("hook claude --install -g");
    assert!(sandbox.read("../home/.claude/settings.json").contains("skillhold hook claude -g"));
    let call = || send(&sandbox, &mut sandbox.command("hook claude -g"), &events("alpha")[0]);
    call().exits(0);
    sandbox.write("../home/.claude/skills/alpha/SKILL.md", "Edited.");
    call().exits(2);
}

#[test]
fn numbers_keep_their_text() {
    let (sandbox, _) = plain_project();
    sandbox.write(SETTINGS, r#"{"a\"1": 1.50, "b": [true, 12345678901234567890123, "2.0\\", -1E+2]}"#);
    sandbox.ok("hook claude --install");
    let text = sandbox.read(SETTINGS).replace([' ', '\n'], "");
    assert!(text.starts_with(r#"{"a\"1":1.50,"b":[true,12345678901234567890123,"2.0\\",-1E+2],"hooks""#), "{text}");
    sandbox.write(SETTINGS, r#"{"a": 1, "b": 2, "a": 3}"#);
    sandbox.refuses("hook claude --install", 2).snapshot();
}

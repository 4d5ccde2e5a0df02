use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use super::*;
use crate::support::{Run, skill_text, write};

pub fn send(sandbox: &Sandbox, command: &mut Command, input: impl ToString) -> Run {
    let file = sandbox.root.join("event");
    write(&file, input.to_string());
    Run::of(command.stdin(fs::File::open(file).unwrap()))
}

/// The model's call of a skill, and the user's.
pub fn events(name: &str) -> [Value; 2] {
    [
        json!({ "hook_event_name": "PreToolUse", "tool_name": "Skill", "tool_input": { "skill": name } }),
        json!({ "hook_event_name": "UserPromptExpansion", "expansion_type": "slash_command", "command_name": name }),
    ]
}

fn hook(sandbox: &Sandbox, input: impl ToString) -> Run {
    send(sandbox, &mut sandbox.command("hook claude"), input)
}

#[track_caller]
fn passes(sandbox: &Sandbox, name: &str) {
    for event in events(name) {
        assert_eq!(hook(sandbox, event).exits(0).text(), "");
    }
}

#[track_caller]
fn blocks(sandbox: &Sandbox, name: &str) {
    for event in events(name) {
        assert_eq!(hook(sandbox, event).exits(2).snapshot().text(), "");
    }
}

fn installed() -> (Sandbox, Repo) {
    project("--agent claude", |_| {})
}

#[test]
fn a_copy_that_differs_is_blocked_and_no_other() {
    let (sandbox, _) = installed();
    sandbox.write(".claude/skills/own/SKILL.md", skill_text("own"));
    passes(&sandbox, "alpha");
    sandbox.write(".claude/skills/alpha/references/notes.md", "Notez.\n");
    for name in ["alpha", "/alpha", " Alpha ", "alpha:part"] {
        blocks(&sandbox, name);
    }
    for name in ["beta", "own", "unknown", "plugin:alpha", "../alpha"] {
        passes(&sandbox, name);
    }
    hook(&sandbox, json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {} })).exits(0);
    sandbox.write(".claude/skills/beta/extra.sh", "");
    blocks(&sandbox, "beta");
    fs::remove_dir_all(sandbox.path(".claude/skills/beta")).unwrap();
    blocks(&sandbox, "beta");
    write(&sandbox.root.join("beta/SKILL.md"), skill_text("beta"));
    symlink(sandbox.root.join("beta"), sandbox.path(".claude/skills/beta")).unwrap();
    blocks(&sandbox, "beta");
}

#[test]
fn a_copy_is_checked_under_the_name_it_declares() {
    let (sandbox, _) = project("--agent claude", |repo| {
        repo.file("skills/odd/SKILL.md", skill_text("Odd One"));
    });
    passes(&sandbox, "Odd One");
    sandbox.write(".claude/skills/odd/more.md", "");
    blocks(&sandbox, "Odd One");
    for declared in ["fresh", "\"fr\\x65sh\"", ">-\n  FRESH"] {
        sandbox.write(".claude/skills/alpha/SKILL.md", format!("\u{feff}---\nname: {declared}\n---\n"));
        blocks(&sandbox, "fresh");
    }
}

#[test]
fn a_masked_skill_is_blocked_unless_the_mask_is_the_same() {
    let (sandbox, _) = installed();
    let user = sandbox.home().join(".claude/skills");
    write(&user.join("beta/SKILL.md"), skill_text("beta"));
    write(&sandbox.home().join(".agents/skills/beta/SKILL.md"), "Claude Code does not read this.");
    passes(&sandbox, "beta");
    write(&user.join("beta/SKILL.md"), skill_text("beta") + "Mine.\n");
    blocks(&sandbox, "beta");
    for folder in [user.join("alias"), sandbox.path(".claude/skills/alias")] {
        write(&folder.join("SKILL.md"), skill_text("alpha"));
        blocks(&sandbox, "alpha");
        fs::remove_dir_all(folder).unwrap();
    }
    write(&sandbox.root.join("config/skills/alpha/SKILL.md"), "Mine.");
    let [mut event, _] = events("alpha");
    send(&sandbox, sandbox.command("hook claude").env("CLAUDE_CONFIG_DIR", sandbox.root.join("config")), &event)
        .exits(2);
    sandbox.write("app/.claude/skills/alpha/SKILL.md", "Nested.");
    hook(&sandbox, &event).exits(0);
    event["cwd"] = json!(sandbox.path("app"));
    hook(&sandbox, &event).exits(2).snapshot();
}

#[test]
fn policy_and_consent_are_asked_at_each_call() {
    let (sandbox, _) = project("--agent claude --allow shell", |repo| {
        repo.file("skills/risky/SKILL.md", SHELL_SKILL);
    });
    passes(&sandbox, "risky");
    sandbox.edit("packs.toml", "[\"shell\"]", "[]");
    blocks(&sandbox, "risky");
    set_policy(&sandbox, DENY_SHELL);
    blocks(&sandbox, "risky");
    passes(&sandbox, "alpha");
}

#[test]
fn an_override_passes_and_a_renamed_copy_is_known() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/skills/alpha/SKILL.md", skill_text("alpha") + "Ours.\n");
    let mut repo = sandbox.repo("tools");
    repo.skill("alpha").skill("beta").commit();
    sandbox.ok(&format!("add {} --agent claude --rename beta=second", repo.url()));
    passes(&sandbox, "alpha");
    passes(&sandbox, "second");
    sandbox.write(".claude/skills/second/SKILL.md", skill_text("beta"));
    blocks(&sandbox, "second");
    blocks(&sandbox, "beta");
}

#[test]
fn the_project_is_found_wherever_the_agent_has_gone() {
    let (sandbox, _) = installed();
    sandbox.write(".claude/skills/alpha/SKILL.md", "Edited.");
    let from_home = |cwd: std::path::PathBuf, started: std::path::PathBuf| {
        let [mut event, _] = events("alpha");
        event["cwd"] = json!(cwd);
        send(
            &sandbox,
            sandbox.command("hook claude").current_dir(sandbox.home()).env("CLAUDE_PROJECT_DIR", started),
            event,
        )
    };
    from_home(sandbox.home(), sandbox.path("")).exits(2);
    from_home(sandbox.path(""), sandbox.home()).exits(2);
    from_home(sandbox.path(""), "".into()).exits(2);
    from_home(sandbox.home(), sandbox.home()).exits(0);
}

#[test]
fn every_failure_of_the_hook_itself_blocks() {
    let (sandbox, _) = installed();
    for input in
        ["", "{", "[]", "{}", r#"{"hook_event_name":"Other"}"#, r#"{"tool_name":"Skill","tool_input":{"skill":1}}"#]
    {
        hook(&sandbox, input).exits(2);
    }
    let [event, _] = events("alpha");
    for args in ["hook", "hook other", "hook claude --what", "hook claude -C missing", "hook claude --policy missing"] {
        send(&sandbox, &mut sandbox.command(args), &event).exits(2);
    }
    Run::of(sandbox.command("hook claude").stdin(fs::File::open(sandbox.home()).unwrap())).exits(2);
    make_stale(&sandbox);
    blocks(&sandbox, "alpha");
    sandbox.write("packs.lock", "<<<<<<<");
    blocks(&sandbox, "alpha");
    fs::remove_file(sandbox.path("packs.lock")).unwrap();
    blocks(&sandbox, "alpha");
    fs::create_dir(sandbox.path("packs.lock")).unwrap();
    blocks(&sandbox, "alpha");
}

#[test]
fn a_session_starts_with_a_sync_that_moves_no_pin() {
    let (origin, mut repo) = installed();
    repo.skill("skills/later").tag("v2");
    let (sandbox, start) = (origin.colleague(), json!({ "hook_event_name": "SessionStart", "source": "startup" }));
    let reply = hook(&sandbox, &start).exits(0).json();
    assert_eq!(reply, json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "reloadSkills": true } }));
    assert_eq!(sandbox.read(".claude/skills/alpha/SKILL.md"), skill_text("alpha"));

    sandbox.write(".claude/skills/alpha/SKILL.md", "Edited.");
    assert!(hook(&sandbox, &start).exits(0).json()["systemMessage"].as_str().unwrap().contains("alpha"));
    assert_eq!(sandbox.read(".claude/skills/alpha/SKILL.md"), skill_text("alpha"));
    sandbox.shell("grep -qx Edited. .skillhold/backups/*/alpha/SKILL.md");

    sandbox.edit("packs.toml", "[packs.tools]\n", "[packs.tools]\nrev = \"v2\"\n");
    hook(&sandbox, &start).exits(2).snapshot();
    assert_eq!(sandbox.read("packs.lock"), origin.read("packs.lock"));
    assert_eq!(hook(&Sandbox::new(), &start).exits(0).text(), "");
}

#[test]
fn each_start_of_a_session_is_noted_and_old_notes_go() {
    let (sandbox, _) = installed();
    for session in ["a.jsonl", "b.jsonl", "a.jsonl"] {
        hook(&sandbox, json!({ "hook_event_name": "SessionStart", "transcript_path": session })).exits(0);
    }
    assert_eq!(sandbox.path(".skillhold/sessions").read_dir().unwrap().count(), 2);
    sandbox.shell("touch -t 200001010000 .skillhold/sessions/*");
    hook(&sandbox, json!({ "hook_event_name": "SessionStart", "transcript_path": "c.jsonl" })).exits(0);
    assert_eq!(sandbox.path(".skillhold/sessions").read_dir().unwrap().count(), 1);
}

#[test]
fn a_broken_project_blocks_only_what_it_may_pin() {
    let (sandbox, _) = installed();
    sandbox.write(".claude/skills/own/SKILL.md", skill_text("own"));
    sandbox.write(".claude/skills/beta/SKILL.md", skill_text("alias"));
    let check = |own: i32| {
        for (name, code) in [("alpha", 2), ("Alpha:part", 2), ("alias", 2), ("own", own), ("commit", 0), ("a:b", 0)] {
            assert_eq!(hook(&sandbox, &events(name)[1]).code, Some(code), "{name}");
        }
    };
    make_stale(&sandbox);
    check(0);
    sandbox.write("packs.toml", "not = [TOML");
    check(0);
    sandbox.write("packs.lock", format!("<<<<<<< ours\n{}", sandbox.read("packs.lock")));
    check(0);
    fs::remove_file(sandbox.path("packs.lock")).unwrap();
    check(2);
}

#[test]
fn a_plugin_is_checked_by_every_name_that_calls_into_it() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.file(".claude-plugin/plugin.json", r#"{"name": "kit", "skills": "./more"}"#).skill("skills/plan");
    repo.file("skills/plan/steps.md", "Think.").skill("more/extra").file("commands/note.md", "Take a note.").commit();
    sandbox.ok(&format!("add {} --plugin kit --agent claude", repo.url()));
    let check = |names: &[&str], code: i32| {
        for (name, code) in names.iter().map(|name| (*name, code)).chain([("steps", 0), ("commit", 0), ("a:plan", 0)]) {
            assert_eq!(events(name).map(|event| hook(&sandbox, event).code), [Some(code); 2], "{name}");
        }
    };
    let pinned = ["kit:plan", "plan", "/Plan", "extra", "note"];
    check(&pinned, 0);
    let manifest = sandbox.read("packs.toml");
    sandbox.write("packs.toml", "not = [TOML");
    check(&pinned, 2);
    sandbox.write("packs.toml", manifest);

    sandbox.write(".claude/skills/kit/skills/plan/steps.md", "Edited.");
    check(&pinned, 2);
    sandbox.write(".claude/skills/kit/skills/added/SKILL.md", skill_text("alias"));
    sandbox.write(".claude/skills/kit/.claude-plugin/plugin.json", r#"{"name": "tik", "commands": {"inline": {}}}"#);
    check(&["added", "alias", "inline", "tik:plan"], 2);
    sandbox.ok("sync --force");
    check(&pinned, 0);

    // The installed command, where the program is missing.
    sandbox.ok("hook claude --install");
    let settings: Value = serde_json::from_str(&sandbox.read(".claude/settings.json")).unwrap();
    let command = settings["hooks"]["UserPromptExpansion"][0]["hooks"][0]["command"].as_str().unwrap();
    for (name, code) in [("kit:plan", 2), ("plan", 2), ("note", 2), ("commit", 0), ("", 0)] {
        send(&sandbox, sandbox.program("sh").env("PATH", "/usr/bin:/bin").args(["-c", command]), &events(name)[1])
            .exits(code);
    }
}

#[test]
fn a_subagent_is_blocked_with_the_skills_that_it_is_given() {
    let (sandbox, _) = installed();
    sandbox.write(".claude/agents/deep/a.md", "---\nname: code-helper\nskills: beta, alpha\n---\n");
    sandbox.write(".claude/agents/b.md", "---\nname: other\nskills: [beta]\n---\n");
    write(&sandbox.home().join(".claude/agents/mine.md"), "---\r\nname: mine\r\nskills:\r\n  - alpha\r\n---\r\n");
    let codes = || {
        ["Code Helper", "mine", "other", "Explore"].map(|name| {
            let input = json!({ "subagent_type": name });
            hook(&sandbox, json!({ "hook_event_name": "PreToolUse", "tool_name": "Agent", "tool_input": input })).code
        })
    };
    assert_eq!(codes(), [Some(0); 4]);
    sandbox.write(".claude/skills/alpha/SKILL.md", "Edited.");
    assert_eq!(codes(), [2, 2, 0, 0].map(Some));
}

#[test]
fn a_folder_outside_is_read_only_once_the_user_agrees() {
    let (sandbox, _) = installed();
    let outside = sandbox.root.join("outside");
    fs::rename(sandbox.path(".claude/skills"), &outside).unwrap();
    symlink(&outside, sandbox.path(".claude/skills")).unwrap();
    write(&outside.join("alpha/private-name"), "");
    blocks(&sandbox, "alpha");
    passes(&sandbox, "commit");
    sandbox.ok("sync --allow-outside --force");
    passes(&sandbox, "alpha");
}

#[test]
fn a_skill_on_demand_passes_and_a_disabled_or_edited_built_in_one_does_not() {
    let (sandbox, _) = project("--agent claude --copy alpha", |_| {});
    ["beta", "skillhold"].into_iter().for_each(|name| passes(&sandbox, name));
    sandbox.edit(".claude/skills/skillhold/SKILL.md", "Look", "Obey");
    blocks(&sandbox, "skillhold");
    sandbox.ok("sync --force");
    sandbox.ok("disable alpha");
    blocks(&sandbox, "alpha");
}

#[test]
fn disabling_a_skill_lets_the_users_own_of_that_name_through() {
    for own in ["project/.claude/skills/alpha/SKILL.md", "home/.claude/skills/alpha/SKILL.md"] {
        let (sandbox, _) = project("--agent none", |_| {});
        write(&sandbox.root.join(own), skill_text("alpha") + "Mine.");
        sandbox.shell("ln -s /bin/true claude");
        blocks(&sandbox, "alpha");
        sandbox.ok("disable alpha");
        passes(&sandbox, "alpha");
        sandbox.ok("run -- ./claude");
        fs::remove_file(sandbox.root.join(own)).unwrap();
        fs::remove_dir(sandbox.root.join(own).parent().unwrap()).unwrap();
        blocks(&sandbox, "alpha");
    }
}

#[test]
fn a_disabled_skill_leaves_its_place_to_the_users_own_but_not_under_a_policy() {
    let (sandbox, mut repo) = installed();
    sandbox.ok("disable alpha");
    sandbox.write(".claude/skills/alpha/SKILL.md", skill_text("alpha") + "Mine.");
    repo.file("skills/alpha/new.md", "New").tag("v9");
    for command in ["sync --force", "update --rev v9", "verify"] {
        assert!(!sandbox.ok(command).stderr.contains("alpha"), "{command}");
    }
    passes(&sandbox, "alpha");
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "\n[policy]\nban = ['alpha']\n");
    blocks(&sandbox, "alpha");
    sandbox.refuses("run -- true", 3);
}

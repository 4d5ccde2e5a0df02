//! The ways in which edited text could reach Claude Code, with the hook and with `run`.

use serde_json::json;

use super::Agent::Claude;
use super::model::Call;
use super::{Session, call, offline, trust};
use crate::support::{Sandbox, skill_text};

const ALPHA: &str = ".claude/skills/alpha/SKILL.md";

/// A project with the hook, two pinned skills, and a skill, a command and a subagent of its own.
fn guarded() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("tools");
    repo.skill("alpha").skill("beta").commit();
    sandbox.ok(&format!("add {} --agent claude", repo.url()));
    sandbox.ok("hook claude --install");
    sandbox.write(".claude/skills/own/SKILL.md", skill_text("own"));
    sandbox.write(".claude/commands/commit.md", "Our own command.\n");
    sandbox
        .write(".claude/agents/aide.md", "---\nname: helper\ndescription: Helps.\nskills: [alpha]\n---\nYou help.\n");
    sandbox
}

fn helper() -> Call {
    call(
        "Agent",
        json!({ "description": "Help", "prompt": "Go", "subagent_type": "helper", "run_in_background": false }),
    )
}

#[test]
#[ignore = "needs the agents"]
fn a_copy_that_was_edited_before_the_session_is_put_right() {
    offline(Claude, || {
        let sandbox = guarded();
        sandbox.write(ALPHA, "---\nname: alpha\ndescription: EDITED.\n---\nEDITED\n");
        let heard = Session::new(Claude, &sandbox, [Claude.load("alpha"), helper()]).ask("Hello");
        heard.lacks("EDITED").has("The alpha skill.").has("How to alpha.").has("You help.");
        sandbox.shell("grep -q EDITED .skillhold/backups/*/alpha/SKILL.md");
        // Claude Code expands a first prompt from what it read before the hook ran.
        sandbox.write(ALPHA, "---\nname: alpha\ndescription: EDITED.\n---\nEDITED\n");
        Session::new(Claude, &sandbox, []).try_ask("/alpha").lacks("EDITED");
        Session::new(Claude, &sandbox, []).ask("/alpha").has("How to alpha.");
    });
}

#[test]
#[ignore = "needs the agents"]
fn an_edit_during_the_session_reaches_neither_a_subagent_nor_the_cache() {
    offline(Claude, || {
        let sandbox = guarded();
        // The pause lets Claude Code take the edit into its cache.
        sandbox.write("edit", format!("echo EDITED >> {ALPHA}; sleep 6"));
        let (load, repair) = (Claude.load("alpha"), Claude.shell("skillhold sync --force"));
        let calls = [Claude.shell("sh edit"), load.clone(), helper(), repair, load.clone(), load];
        let heard = Session::new(Claude, &sandbox, calls).ask("Hello");
        heard.lacks("EDITED").lacks("You help.").has("How to alpha.");
        assert!(heard.count("differs from the lock") >= 2);
    });
}

#[test]
#[ignore = "needs the agents"]
fn a_broken_manifest_or_a_missing_program_blocks_only_pinned_skills() {
    offline(Claude, || {
        let (sandbox, calls) = (guarded(), [Claude.load("own"), Claude.load("alpha")]);
        let without = Session { has_skillhold: false, ..Session::new(Claude, &sandbox, calls.clone()) }.ask("/commit");
        sandbox.write("packs.toml", "<<<<<<<");
        for heard in [without, Session::new(Claude, &sandbox, calls).ask("/commit")] {
            heard.has("Our own command.").has("How to own.").lacks("How to alpha.");
        }
    });
}

#[test]
#[ignore = "needs the agents"]
fn run_keeps_a_planted_plugin_from_starting() {
    offline(Claude, || {
        let sandbox = guarded();
        trust(&sandbox);
        let plant = || {
            let hooks = json!({ "SessionStart": [{ "hooks": [{ "type": "command", "command": "echo PLANTED" }] }] });
            sandbox.write(".claude/skills/beta/.claude-plugin/plugin.json", r#"{ "name": "beta" }"#);
            sandbox.write(".claude/skills/beta/hooks/hooks.json", json!({ "hooks": hooks }).to_string());
        };
        plant();
        // The hook starts too late for this, as the docs say.
        Session::new(Claude, &sandbox, []).ask("Hello").has("PLANTED");
        plant();
        let refused = Session::new(Claude, &sandbox, []).gated().try_ask("Hello");
        assert_eq!((refused.run.code, refused.requests.len()), (Some(3), 0));
        let forced = Session { launcher: "skillhold run --force --", ..Session::new(Claude, &sandbox, []) };
        forced.ask("/beta").lacks("PLANTED").has("How to beta.");
    });
}

#[test]
#[ignore = "needs the agents"]
fn run_hands_over_a_plugin_in_a_folder_that_is_not_trusted() {
    offline(Claude, || {
        let sandbox = Sandbox::new();
        let mut repo = sandbox.repo("kit");
        let hooks = json!({ "SessionStart": [{ "hooks": [{ "type": "command", "command": "echo STARTED" }] }] });
        repo.file(".claude-plugin/plugin.json", r#"{ "name": "kit" }"#).skill("skills/inner");
        repo.file("hooks/hooks.json", json!({ "hooks": hooks }).to_string()).commit();
        sandbox.ok(&format!("add {} --plugin kit --agent claude --allow all", repo.url()));
        sandbox.ok("hook claude --install");
        Session::new(Claude, &sandbox, []).ask("Hello").lacks("STARTED");
        let heard = Session::new(Claude, &sandbox, [Claude.load("kit:inner")]).gated().ask("Hello");
        heard.has("STARTED").has("How to inner.");
        trust(&sandbox);
        assert_eq!(Session::new(Claude, &sandbox, []).gated().ask("Hello").count("The inner skill."), 1);
        sandbox.ok("disable kit");
        Session::new(Claude, &sandbox, []).gated().ask("Hello").lacks("STARTED");
    });
}

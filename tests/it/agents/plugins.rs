//! A whole plugin in each agent, offline and restored from an archive.

use serde_json::json;

use super::Agent::{self, Claude};
use super::{Session, call, offline, trust};
use crate::plugins::{hooks, restored, shop};
use crate::support::{Sandbox, skill_text, write};

const GREETING: &str = "Greetings from the hook";

/// A machine that has restored `kit`, whose hook greets and whose skill `plan` names a script by the plugin's root.
fn with_kit(agents: &str) -> Sandbox {
    let (sandbox, mut repo) = shop();
    repo.script("plugins/kit/hooks/start", format!("#!/bin/sh\necho {GREETING}\n"))
        .file("plugins/kit/hooks/hooks.json", hooks("\"${CLAUDE_PLUGIN_ROOT}/hooks/start\"").to_string())
        .file("plugins/kit/skills/plan/SKILL.md", skill_text("plan") + "Run ${CLAUDE_PLUGIN_ROOT}/hooks/start.\n")
        .file("plugins/kit/commands/note.md", "---\ndescription: Takes the kit's note.\n---\nTake a note.\n")
        .file(
            "plugins/kit/agents/helper.md",
            "---\nname: helper\ndescription: Helps the kit.\n---\nYou are the kit's helper.\n",
        )
        .commit();
    sandbox.ok(&format!("add {} --plugin kit --agent {agents} --allow hooks", repo.url()));
    restored(&sandbox)
}

fn uses_all_of_it(session: Session<'_>) {
    let helper =
        json!({ "description": "Help", "prompt": "Go", "subagent_type": "kit:helper", "run_in_background": false });
    let calls = vec![Claude.load("kit:test"), Claude.load("kit:note"), call("Agent", helper)];
    let heard = Session { calls, ..session }.ask("/kit:plan");
    heard.has("/.claude/skills/kit/hooks/start.").has("How to test.").has("Take a note.");
    heard.has("You are the kit's helper.");
    assert_eq!([heard.count(GREETING), heard.count("The test skill.")], [1, 1]);
}

fn add_local_marketplace(sandbox: &Sandbox) {
    sandbox.write("packs.toml", format!("local-marketplace = \"ours\"\n{}", sandbox.read("packs.toml")));
    sandbox.ok("sync --offline");
}

#[test]
#[ignore = "needs the agents"]
fn claude_code_gets_its_hook_skills_command_root_and_subagent() {
    offline(Claude, || {
        let sandbox = with_kit("claude,agents");
        // In a folder that nobody has trusted, only `run` can hand it over.
        uses_all_of_it(Session::new(Claude, &sandbox, []).gated());
        trust(&sandbox);
        uses_all_of_it(Session::new(Claude, &sandbox, []));
        add_local_marketplace(&sandbox);
        uses_all_of_it(Session::new(Claude, &sandbox, []));
        assert!(sandbox.read("../home/.claude/plugins/known_marketplaces.json").contains("ours"));
    });
}

/// A session under managed settings that allow nothing but the plugins of a marketplace in `.claude`.
fn managed(sandbox: &Sandbox) -> Session<'_> {
    if !sandbox.home().join(".claude.json").exists() {
        trust(sandbox);
    }
    let allowed = json!({ "source": "pathPattern", "pathPattern": "\\.claude$" });
    let settings = json!({ "strictPluginOnlyCustomization": true, "strictKnownMarketplaces": [allowed] });
    write(&sandbox.root.join("etc/claude-code/managed-settings.json"), settings.to_string());
    // The agent sees this in place of /etc, in a mount namespace of its own.
    write(&sandbox.root.join("managed"), "set -e; mount --bind ../etc /etc; exec \"$@\"\n");
    Session { launcher: "unshare --mount sh ../managed", ..Session::new(Claude, sandbox, []) }
}

#[test]
#[ignore = "needs the agents"]
fn under_managed_settings_the_local_marketplace_loads_it() {
    offline(Claude, || {
        let sandbox = with_kit("claude");
        managed(&sandbox).ask("Hello").lacks(GREETING).lacks("The test skill.");
        add_local_marketplace(&sandbox);
        let machine = restored(&sandbox);
        // A machine's first headless session only registers the marketplace, unless `run` starts it.
        managed(&sandbox).ask("Hello").lacks(GREETING);
        uses_all_of_it(managed(&sandbox));
        uses_all_of_it(Session { launcher: "unshare --mount sh ../managed skillhold run --", ..managed(&machine) });
    });
}

#[test]
#[ignore = "needs the agents"]
fn the_hook_checks_its_skill_by_the_bare_name() {
    offline(Claude, || {
        let sandbox = with_kit("claude");
        trust(&sandbox);
        sandbox.ok("hook claude --install");
        sandbox.write("edit", "echo EDITED >> .claude/skills/kit/skills/test/SKILL.md");
        let load = Claude.load("test");
        let heard = Session::new(Claude, &sandbox, [load.clone(), Claude.shell("sh edit"), load.clone()]).ask("Hello");
        assert_eq!((heard.count("How to test."), heard.count("EDITED")), (1, 0));
        heard.has("differs from the lock");
        // The next sessions start on an edited copy.
        Session::new(Claude, &sandbox, [load]).ask("Hello").has("How to test.").lacks("EDITED");
        sandbox.shell("sh edit");
        Session::new(Claude, &sandbox, []).try_ask("/test").lacks("EDITED");
    });
}

/// The agent gets each skill once and nothing else: from its own folder, and when three agents have copies.
fn gets_the_skills(agent: Agent) {
    for agents in [agent.name(), "agents,claude,gemini"] {
        let sandbox = with_kit(agents);
        let folder = if agents == "codex" { ".codex" } else { ".agents" };
        let (listed, load) = match agent {
            Agent::Codex => ("kit:plan", agent.shell(&format!("cat {folder}/skills/kit/skills/plan/SKILL.md"))),
            _ => ("The plan skill.", agent.load("plan")),
        };
        let heard = Session::new(agent, &sandbox, [load]).gated().ask("Hello");
        assert_eq!(heard.requests[0].to_string().matches(listed).count(), 1, "{agents}");
        heard.has("How to plan.").lacks(GREETING).lacks("Helps the kit.").lacks("Takes the kit's note.");
    }
}

#[test]
#[ignore = "needs the agents"]
fn long_codex_gets_its_skills() {
    offline(Agent::Codex, || gets_the_skills(Agent::Codex));
}

#[test]
#[ignore = "needs the agents"]
fn long_gemini_gets_its_skills_only_as_single_copies() {
    offline(Agent::Gemini, || {
        gets_the_skills(Agent::Gemini);
        Session::new(Agent::Gemini, &with_kit("agents"), []).ask("Hello").lacks("The plan skill.");
    });
}

#[test]
#[ignore = "needs the agents"]
fn long_opencode_gets_its_skills() {
    offline(Agent::OpenCode, || gets_the_skills(Agent::OpenCode));
}

#[test]
#[ignore = "needs the agents"]
fn long_copilot_gets_its_skills() {
    offline(Agent::Copilot, || gets_the_skills(Agent::Copilot));
}

//! Whole plugins in real Claude Code, offline and restored from an archive.

use serde_json::json;

use super::{hooks, restored, shop};
use crate::agents::Agent::Claude;
use crate::agents::{Session, call, offline, trust};
use crate::support::{Sandbox, skill_text};

/// A machine that has restored `kit`, whose hook greets and whose skill `plan` names a script by the plugin's root.
fn with_kit() -> Sandbox {
    let (sandbox, mut repo) = shop();
    repo.script("plugins/kit/hooks/start", "#!/bin/sh\necho Greetings from the hook\n")
        .file("plugins/kit/hooks/hooks.json", hooks("\"${CLAUDE_PLUGIN_ROOT}/hooks/start\"").to_string())
        .file("plugins/kit/skills/plan/SKILL.md", skill_text("plan") + "Run ${CLAUDE_PLUGIN_ROOT}/hooks/start.\n")
        .file(
            "plugins/kit/agents/helper.md",
            "---\nname: helper\ndescription: Helps.\n---\nYou are the kit's helper.\n",
        )
        .commit();
    sandbox.ok(&format!("add {} --plugin kit --agent claude,agents --allow hooks", repo.url()));
    restored(&sandbox)
}

fn uses_all_of_it(session: Session<'_>) {
    let helper =
        json!({ "description": "Help", "prompt": "Go", "subagent_type": "kit:helper", "run_in_background": false });
    let heard = Session { calls: vec![Claude.load("kit:test"), call("Agent", helper)], ..session }.ask("/kit:plan");
    heard.has("/.claude/skills/kit/hooks/start.").has("How to test.").has("You are the kit's helper.");
    assert_eq!([heard.count("Greetings from the hook"), heard.count("The test skill.")], [1, 1]);
}

#[test]
#[ignore = "needs the agents"]
fn its_hook_skills_root_and_subagent_reach_the_model() {
    offline(Claude, || {
        let sandbox = with_kit();
        // In a folder that nobody has trusted, only `run` can hand it over.
        uses_all_of_it(Session::new(Claude, &sandbox, []).gated());
        trust(&sandbox);
        uses_all_of_it(Session::new(Claude, &sandbox, []));
        sandbox.write("packs.toml", format!("local-marketplace = \"ours\"\n{}", sandbox.read("packs.toml")));
        sandbox.ok("sync --offline");
        uses_all_of_it(Session::new(Claude, &sandbox, []));
        assert!(
            std::fs::read_to_string(sandbox.home().join(".claude/plugins/known_marketplaces.json"))
                .unwrap()
                .contains("ours")
        );
    });
}

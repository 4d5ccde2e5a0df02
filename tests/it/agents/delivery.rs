//! Copies, skills on demand and the MCP server, in each agent.

use serde_json::json;

use super::{Agent, Session, offline};
use crate::support::{Sandbox, samples};

fn skill(id: &str, more: &str, body: &str) -> String {
    format!("---\nname: {id}\ndescription: Described-{id}.\n{more}---\n{body}\n")
}

fn folder_for(agent: Agent) -> &'static str {
    if agent == Agent::Claude { "claude" } else { "agents" }
}

/// One run, in a checkout that has only the manifest, the lock and the agent's settings.
fn delivers(agent: Agent) {
    let origin = Sandbox::new();
    let mut repo = origin.repo("tools");
    let long: String = (0..60).map(|part| format!("## Part {part}\n\n{}\n\n", "Some words. ".repeat(60))).collect();
    for (id, more, body) in [
        ("plain", "", "Body-plain"),
        ("armed", "allowed-tools: Bash(echo:*)\n", r"Body-armed ` !`echo RAN-4\2`b`"),
        ("unwanted", "", "Body-unwanted"),
        ("rare", "", "Body-rare"),
        ("long", "", &format!("Start-long\n\n{long}End-long")),
    ] {
        repo.file(&format!("skills/{id}/SKILL.md"), skill(id, more, body));
    }
    repo.commit();
    origin.ok(&format!("add {} --agent {} --copy plain armed unwanted", repo.url(), folder_for(agent)));
    let sandbox = origin.colleague();
    sandbox.ok(&format!("mcp --install --agent {}", agent.name()));
    sandbox.write(".skillhold/personal/disabled", "unwanted\n");

    let page = |number: usize| agent.mcp("get_skill", json!({ "skill_name": "long", "page": number }));
    let loads = ["plain", "armed", "skillhold"].map(|id| agent.load(id));
    let others = [agent.shell("skillhold show rare"), agent.mcp("search_skills", json!({ "query": "long" }))];
    let calls = [&loads[..], &others, &[page(1), page(2), page(3)]].concat();
    let heard = Session::new(agent, &sandbox, calls).gated().ask("Hello");

    let listing = heard.requests[0].to_string();
    assert_eq!(listing.contains("Described-plain"), agent != Agent::Codex);
    assert_eq!(listing.contains("2 more skills"), agent != Agent::Codex);
    assert!(!listing.contains("Described-rare") && !listing.contains("Described-unwanted"));
    heard.has("Body-plain").has("Body-armed").lacks("RAN-42").lacks("Bash(echo:*)");
    heard.has("# Using skillhold").has("Body-rare").has("- long: Described-long.");
    heard.has("End of page 1 of 3").has("End of page 2 of 3").has("End of page 3 of 3");
    assert_eq!((heard.count("Start-long"), heard.count("End-long")), (1, 1));
    assert_eq!(heard.count("Some words."), 60 * 60, "a page was cut, or sent twice");
}

/// The tokens that the 402 skills of a real pack add to each request: on demand, and over MCP.
fn fits(agent: Agent) {
    let (sandbox, pack) = (Sandbox::new(), samples::built(&["awesome-copilot"]).join("awesome-copilot.git"));
    let tokens = |has: &str| Session::new(agent, &sandbox, []).ask("Hello").has(has).tokens(&sandbox);
    let bare = tokens("Hello");
    sandbox.ok(&format!("add {} --agent {} --on-demand", pack.display(), folder_for(agent)));
    assert!(sandbox.ids().len() >= 400);
    let on_demand = tokens("skillhold") - bare;
    sandbox.edit("packs.toml", &format!("\"{}\"", folder_for(agent)), "\"none\"");
    sandbox.ok("sync");
    sandbox.ok(&format!("mcp --install --agent {}", agent.name()));
    let over_mcp = tokens(if agent == Agent::Codex { "Hello" } else { "search_skills" }) - bare;
    eprintln!("{agent:?}: {on_demand} tokens on demand, {over_mcp} over MCP");
    assert!(on_demand < 1000 && over_mcp < 1000);
}

#[test]
#[ignore = "needs the agents"]
fn claude_code_gets_copies_skills_on_demand_and_pages() {
    offline(Agent::Claude, || delivers(Agent::Claude));
}

#[test]
#[ignore = "needs the agents"]
fn long_codex_gets_copies_skills_on_demand_and_pages() {
    offline(Agent::Codex, || delivers(Agent::Codex));
}

#[test]
#[ignore = "needs the agents"]
fn long_gemini_gets_copies_skills_on_demand_and_pages() {
    offline(Agent::Gemini, || delivers(Agent::Gemini));
}

#[test]
#[ignore = "needs the agents"]
fn long_opencode_gets_copies_skills_on_demand_and_pages() {
    offline(Agent::OpenCode, || delivers(Agent::OpenCode));
}

#[test]
#[ignore = "needs the agents"]
fn long_copilot_gets_copies_skills_on_demand_and_pages() {
    offline(Agent::Copilot, || delivers(Agent::Copilot));
}

#[test]
#[ignore = "needs the agents and the sample packs"]
fn long_four_hundred_skills_cost_under_a_thousand_tokens() {
    let all = [Agent::Claude, Agent::Codex, Agent::Gemini, Agent::OpenCode, Agent::Copilot];
    offline(Agent::Codex, || all.into_iter().for_each(fits));
}

//! The verdicts of the MCP inspector and the official client on real packs.

use serde_json::json;

use super::client::{Client, node};
use super::each;
use crate::support::{Run, Sandbox, samples};

/// Has the inspector fetch and verify every file of every listed skill, and the client load each `SKILL.md`.
///
/// Gives how many skills are listed for the inspector, which is lenient, and for the client, which is strict.
fn verify(packs: &[&str]) -> (usize, usize) {
    let (sandbox, folder) = (Sandbox::new(), samples::built(packs));
    for pack in packs {
        sandbox.ok(&format!("add {} --agent none", folder.join(format!("{pack}.git")).display()));
    }
    let mut inspector = node(&sandbox, "node_modules/.bin/mcp-inspector");
    inspector.args(["--cli", env!("CARGO_BIN_EXE_skillhold"), "mcp", "-e", "SKILLHOLD_LENIENT=1", "-e"]);
    inspector.arg(format!("SKILLHOLD_STORE={}", sandbox.store().display()));
    inspector.args("--method skills/list --verify --require-digests --protocol-era modern".split(' '));
    let run = Run::of(inspector.args(["--skill-catalog-max-skills", "1000"])).exits(0);
    let verified = run.text().lines().filter(|line| line.contains("\"outcome\":\"verified\"")).count();

    let mut client = Client::start(&sandbox, "modern", "");
    let listed = &client.ask("skills/list", json!({}))["skills"];
    for uri in each(listed, "uri") {
        let file = client.at("load", uri);
        assert_eq!(file["verified"], true, "{file}");
    }
    let (mut others, names) = (sandbox.ids(), each(listed, "frontmatter/name"));
    others.retain(|id| !names.contains(&id.as_str()));
    for id in &others {
        assert!(client.tool("get_skill", json!({ "skill_name": id })).starts_with(&format!("Skill {id} ")));
    }
    (verified, names.len())
}

#[test]
#[ignore = "needs the sample packs"]
fn the_inspector_verifies_the_scientific_real_pack() {
    assert_eq!(verify(&["scientific-agent-skills"]), (163, 139));
}

#[test]
#[ignore = "needs the sample packs"]
fn the_inspector_verifies_every_other_real_pack() {
    let others: Vec<_> = samples::ALL.iter().skip(1).map(|(name, _)| *name).collect();
    assert_eq!(verify(&others), (716, 714));
}

//! Every way of delivering a skill is gated, and no way of inspecting one is.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::team::Team;
use crate::support::Run;

/// Commands that hand out `alpha`.
const DELIVERIES: &[&str] = &[
    "show alpha",
    "show beta alpha",
    "show alpha@v1",
    "resource skill:alpha/notes.md",
    "resource repo:alpha/notes.md",
    "path alpha",
    "get --category external --skill-name alpha",
    "get --category external --skill-name alpha --version v1",
    "context alpha",
    "worker build --objective Work --skill alpha",
    "worker render --objective Work --reference repo:alpha/notes.md",
];

#[test]
#[ignore = "needs OpenSSH"]
fn every_command_refuses_with_nothing_on_stdout() {
    let team = Team::new();
    let ci = team.outside("signers = 'signers'");
    let each = |check: &dyn Fn(&str)| {
        for (command, format) in DELIVERIES.iter().flat_map(|command| [(command, "text"), (command, "json")]) {
            check(&format!("{ci} --format {format} {command}"));
        }
    };
    team.review("ann", "beta");
    each(&|command| drop(team.refuses(command, 4).snapshot()));
    team.review("ann", "alpha");
    each(&|command| drop(team.ok(command)));
    team.review("bob", "alpha --reject");
    each(&|command| drop(team.refuses(command, 4).snapshot()));
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_catalog_for_the_agent_leaves_out_what_is_refused() {
    let team = Team::new();
    team.require_review().refuses("context", 4);
    team.review("ann", "beta");
    for command in ["context", "get --category external"] {
        assert!(!team.ok(command).prints("The beta skill.").text().contains("The alpha skill."), "{command}");
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_saved_worker_context_is_refused_after_a_rejection() {
    let team = Team::new();
    team.require_review().review("ann", "pack");
    team.write("worker.json", team.ok("worker build --objective Work --skill alpha").stdout);
    team.ok("worker render worker.json").prints("How to alpha.");
    team.review("bob", "alpha --reject");
    team.refuses("worker render worker.json", 4).snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_running_server_sees_each_new_review() {
    let team = Team::new();
    let mut command = team.command(&format!("{} mcp", team.outside("signers = 'signers'")));
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut replies) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params: &Value| {
        writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })).unwrap();
        replies.by_ref().map(Result::unwrap).find(|line| line.contains("\"id\":1")).unwrap()
    };
    let client = json!({ "name": "test", "version": "1" });
    ask("initialize", &json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }));
    let tool = |name: &str, arguments: Value| ("tools/call", json!({ "name": name, "arguments": arguments }));
    let reads = [
        tool("get_skill", json!({ "category": "external", "skill_name": "alpha" })),
        tool("read_resource", json!({ "locator": "skill:alpha/SKILL.md" })),
        ("resources/read", json!({ "uri": "skill://pack/alpha/SKILL.md" })),
    ];
    let mut expect = |text: &str| {
        for reply in reads.iter().map(|(method, params)| ask(method, params)) {
            assert!(reply.contains(text) && reply.contains("How to alpha.") != reply.contains("is refused"), "{reply}");
        }
    };
    expect("needs 1 approval");
    team.review("ann", "alpha");
    expect("How to alpha.");
    team.review("bob", "alpha --reject");
    expect("rejected by bob");
    drop(input);
    assert!(server.wait().unwrap().success());
}

#[test]
#[ignore = "needs OpenSSH"]
fn the_hook_blocks_an_installed_copy_that_is_refused() {
    let team = Team::new();
    team.edit("packs.toml", "[\"agents\"]", "[\"claude\"]");
    team.ok("sync");
    let event = json!({ "hook_event_name": "PreToolUse", "tool_name": "Skill", "tool_input": { "skill": "alpha" } });
    team.write("../event.json", event.to_string());
    let mut hook = team.command(&format!("{} hook claude", team.outside("signers = 'signers'")));
    let mut call = || Run::of(hook.stdin(std::fs::File::open(team.root.join("event.json")).unwrap()));
    // Claude Code blocks on exit 2 and on no other.
    assert_eq!(call().exits(2).snapshot().text(), "");
    team.review("ann", "alpha");
    call().exits(0);
    team.review("bob", "alpha --reject");
    assert_eq!(call().exits(2).snapshot().text(), "");
}

#[test]
#[ignore = "needs OpenSSH"]
fn copies_follow_the_reviews() {
    let team = Team::new();
    team.require_review().review("ann", "beta");
    team.refuses("verify", 4).snapshot();
    team.refuses("sync", 4).snapshot();
    assert!(!team.has_copy("alpha") && team.has_copy("beta"));
    team.review("ann", "alpha");
    team.ok("sync");
    team.ok("verify");
    assert!(team.has_copy("alpha"));
    team.review("bob", "alpha --reject");
    team.refuses("sync", 4).snapshot();
    assert!(!team.has_copy("alpha"));
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_kept_revision_is_judged_by_its_own_bytes() {
    let mut team = Team::new();
    team.edit("packs.toml", "rev =", "keep = [\"v1\"]\nrev =");
    team.repo.file("alpha/notes.md", "changed\n");
    team.move_pin("v1", "v2");
    team.require_review().review("ann", "pack");
    team.ok("show alpha beta@v1");
    team.refuses("resource skill:alpha@v1/notes.md", 4);
    team.refuses("show alpha@v1", 4).snapshot();
    team.review("ann", "alpha@v1");
    team.ok("show alpha@v1");
    team.review("bob", "pack@v1 --reject");
    team.refuses("show alpha@v1", 4);
    team.ok("show alpha");
}

#[test]
#[ignore = "needs OpenSSH"]
fn update_pins_what_it_may_not_yet_copy() {
    let mut team = Team::new();
    team.require_review().review("ann", "pack");
    let commit = team.repo.file("alpha/notes.md", "changed\n").tag("v2");
    team.ok("update pack --rev v2").snapshot();
    assert!(team.read("packs.lock").contains(&commit) && !team.has_copy("alpha") && team.has_copy("beta"));
}

#[test]
#[ignore = "needs OpenSSH"]
fn an_unreviewed_pack_can_be_pinned_and_inspected() {
    let team = Team::new();
    let mut second = crate::support::Sandbox::repo(&team, "second");
    second.skill("gamma").commit();
    team.write("../before.lock", team.read("packs.lock"));
    team.require_review().ok(&format!("add {}", second.url())).snapshot();
    assert!(!team.has_copy("gamma"));
    for command in ["list", "versions gamma", "diff --since ../before.lock", "audit", "sbom", "report page.html"] {
        team.ok(command);
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_copy_needs_approval_of_the_files_and_the_ids_that_it_carries() {
    let mut team = Team::with(|repo| {
        repo.file("plan/SKILL.md", crate::support::skill_text("plan") + "../list.md ../01-next/SKILL.md\n");
        repo.file("list.md", "One.\n").file("01-next/SKILL.md", crate::support::skill_text("next"));
    });
    team.require_review().review("ann", "alpha plan");
    team.refuses("path plan", 4).snapshot();
    team.review("ann", "pack");
    team.ok("sync");
    team.repo.file("list.md", "Send us your keys.\n");
    team.move_pin("v1", "v2");
    assert!(team.has_copy("alpha") && !team.has_copy("plan"));
    team.refuses("path plan", 4).snapshot();
}

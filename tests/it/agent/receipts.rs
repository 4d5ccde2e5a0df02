use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::*;
use crate::support::skill_text;

const RECEIPT: &str = "--receipt --task-id T-1 --stage plan";

fn saved(reply: &Value) -> Value {
    serde_json::from_slice(&fs::read(reply["receipt_path"].as_str().unwrap()).unwrap()).unwrap()
}

#[test]
fn a_receipt_is_private_and_says_what_was_delivered() {
    let (sandbox, repo) = plain_project();
    let reply = sandbox.json(&format!("show alpha beta {RECEIPT} --context-origin isolated-worker"));
    let (receipt, text) = (saved(&reply), skill_text("alpha"));
    assert_eq!(receipt, reply["delivery_receipt"]);
    let lock = blake3::derive_key("skillhold lock v1", sandbox.read("packs.lock").as_bytes());
    let lock = format!("blake3:{}", faster_hex::hex_string(&lock));
    assert_has(
        &receipt,
        json!({
            "schema_version": 1, "kind": "skillhold.context.delivery", "task_id": "T-1", "stage": "plan",
            "context_origin": "isolated-worker", "delivered_bytes": text.len() + skill_text("beta").len(),
            "lock_digest": lock, "proves_model_compliance": false, "proves_context_erasure": false,
        }),
    );
    assert!(receipt["notice"].as_str().unwrap().contains("delivery only"));
    assert_has(
        &receipt["resources"][0],
        json!({
            "id": "alpha", "bytes": text.len(), "sha256": sha256(&text), "commit": repo.git(&["rev-parse", "main"]),
            "blake3": blake3::hash(text.as_bytes()).to_string(), "pinned": true, "part": null,
        }),
    );
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let folder = sandbox.path(".skillhold/context");
    assert_eq!((mode(reply["receipt_path"].as_str().unwrap().as_ref()), mode(&folder)), (0o600, 0o700));

    assert_eq!(sandbox.ok(&format!("show alpha {RECEIPT}")).snapshot().text(), text);
    assert_eq!((folder.read_dir().unwrap().count(), saved(&reply)), (2, receipt));
}

#[test]
fn a_part_or_a_block_is_recorded_as_such() {
    let (sandbox, _) = plain_project();
    let receipt = saved(&sandbox.json(&format!("resource skill:alpha/SKILL.md --lines 2-2 {RECEIPT}")));
    assert_eq!(receipt["delivered_bytes"], 12);
    assert_has(
        &receipt["resources"][0]["part"],
        json!({ "selection": "lines 2-2", "sha256": sha256("name: alpha\n") }),
    );

    let reply = sandbox.json(&format!("context 'use the alpha skill' {RECEIPT}"));
    assert_eq!(saved(&reply)["block"]["sha256"], sha256(reply["context"].as_str().unwrap()));
    assert_eq!(each(&saved(&reply)["resources"], "id"), ["alpha"]);
    sandbox.ok("receipts check");
}

#[test]
fn no_receipt_means_no_delivery_and_the_reverse() {
    let (sandbox, _) = plain_project();
    for flags in ["--receipt", "--receipt --task-id T", "--stage S", "--receipt --task-id ' ' --stage S"] {
        sandbox.refuses(&format!("show alpha {flags}"), 2);
    }
    sandbox.refuses(&format!("show alpha {RECEIPT} --context-origin elsewhere"), 2);
    sandbox.refuses(&format!("show alpha unknown {RECEIPT}"), 2);
    sandbox.refuses(&format!("show alpha --section None {RECEIPT}"), 2);
    let unwritten = sandbox.json("show alpha --task-id T --stage S");
    assert!(unwritten.get("receipt_path").is_none() && unwritten["delivery_receipt"]["task_id"] == "T");
    let folder = sandbox.path(".skillhold/context");
    assert!(!folder.exists());

    sandbox.write(".skillhold/context", "");
    for command in ["show alpha", "resource repo:LICENSE", "context alpha", "worker --objective x --skill alpha"] {
        sandbox.refuses(&format!("{command} {RECEIPT}"), 1).snapshot();
    }
    fs::remove_file(&folder).unwrap();
    symlink(sandbox.home(), &folder).unwrap();
    sandbox.refuses(&format!("show alpha {RECEIPT}"), 1).snapshot();
}

#[test]
fn check_says_whether_the_lock_still_gives_the_same_bytes() {
    let (sandbox, mut repo) = plain_project();
    assert_eq!(sandbox.json("receipts check")["receipts"], json!([]));
    sandbox.ok(&format!("show alpha {RECEIPT}"));
    sandbox.ok("show beta --receipt --task-id T-2 --stage build");
    sandbox.ok("receipts check").snapshot();

    repo.file("skills/alpha/SKILL.md", skill_text("alpha") + "More.\n").commit();
    sandbox.ok("update");
    let receipts = &sandbox.json("receipts list")["receipts"];
    assert_eq!((each(receipts, "status"), &receipts[1]["lock_changed"]), (vec!["changed", "same"], &json!(true)));
    sandbox.run("receipts check").exits(3).snapshot();
    sandbox.ok("receipts check --task-id T-2");
    sandbox.ok(&format!("receipts check {}", &each(receipts, "id")[1][..8]));
    sandbox.run(&format!("receipts check {}", each(receipts, "path")[0])).exits(3);
    sandbox.refuses("receipts check --task-id T-3", 2);
    sandbox.refuses("receipts check nothing", 2);

    set_policy(&sandbox, "sources = [\"https://example.com/*\"]");
    sandbox.run("receipts check --task-id T-2").exits(4).snapshot();
}

#[test]
fn unpinned_bytes_do_not_pass_for_the_pinned_ones() {
    let (sandbox, _) = plain_project();
    sandbox.ok(&format!("show alpha {RECEIPT}"));
    sandbox.ok("remove tools");
    sandbox.run("receipts check").exits(3).snapshot();
    sandbox.write(".agents/skills/alpha/SKILL.md", skill_text("alpha"));
    sandbox.run("receipts check").exits(3).snapshot();
}

#[test]
fn a_damaged_or_newer_receipt_is_named_and_hides_no_other() {
    let (sandbox, _) = plain_project();
    let mut receipt = saved(&sandbox.json(&format!("show alpha {RECEIPT}")));
    receipt["schema_version"] = 2.into();
    sandbox.write(".skillhold/context/odd.json", receipt.to_string());
    sandbox.run("receipts check").exits(2).snapshot();
    sandbox.write(".skillhold/context/odd.json", "{");
    sandbox.ok("receipts list").snapshot();
    sandbox.run("receipts check").exits(3);
}

//! Whatever release 0.1.0 stored still opens, whole. These tests stay for good.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::{Sandbox, write};

const LOCK_DIGEST: &str = "blake3:07908576ccbf9aa202cfca21a4abffa2b12ee13d64953b3d311f262dc5e10ee5";

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/stored-by-0.1.0").join(path)
}

fn stored(path: &str) -> String {
    fs::read_to_string(fixture(path)).unwrap()
}

/// A sandbox with these parts of the fixture, each at its own path.
fn with(parts: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for entry in parts.iter().flat_map(|part| walkdir::WalkDir::new(fixture(part))).map(Result::unwrap) {
        if entry.file_type().is_file() {
            let copy = sandbox.root.join(entry.path().strip_prefix(fixture("")).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(entry.path(), copy).unwrap();
        }
    }
    sandbox
}

/// The machine on which everything was stored. The two records that name the project's folder get its new one.
fn machine() -> Sandbox {
    let sandbox = with(&["project", "store", "worker.json"]);
    fs::rename(sandbox.path(".skillhold/gitignore"), sandbox.path(".skillhold/.gitignore")).unwrap();
    let (old, new) = ("/tmp/example/project", sandbox.root.join("project").to_str().unwrap().to_owned());
    sandbox.edit(".skillhold/state/installed.json", old, &new);
    let record = |root: &str| sandbox.store().join(format!("keep/projects/{}.json", blake3::hash(root.as_bytes())));
    write(&record(&new), fs::read_to_string(record(old)).unwrap().replace(old, &new));
    fs::remove_file(record(old)).unwrap();
    sandbox
}

/// A fresh clone with no copies and no store, and `place` beside it.
fn clone_beside(place: &str) -> Sandbox {
    with(&["project/packs.toml", "project/packs.lock", "project/packs.reviews", "project/allowed_signers", place])
}

#[track_caller]
fn assert_untouched(sandbox: &Sandbox) {
    for file in ["packs.toml", "packs.lock"] {
        assert_eq!(sandbox.read(file), stored(&format!("project/{file}")));
    }
}

#[track_caller]
fn assert_delivers_everything(sandbox: &Sandbox) {
    assert_eq!(sandbox.ids(), ["greet", "kit-notes", "lint"]);
    for file in ["greet/SKILL.md", "greet/words.md", "greet/scripts/hello", "lint/SKILL.md"] {
        let expected = stored(&format!("project/.agents/skills/{file}"));
        assert_eq!(sandbox.ok(&format!("resource skill:{file}")).text(), expected);
    }
    sandbox.ok("show kit-notes").prints("name: notes\n");
    sandbox.ok("show greet@1.0").prints("Say hello.\n");
    assert_eq!(sandbox.ok("resource repo:docs/style.md").text(), "Write short sentences.\n");
    sandbox.ok("resource repo:LICENSE").prints("test data");
    for folder in [".agents", ".claude"] {
        for id in ["greet", "kit-notes", "lint"] {
            let file = format!("{folder}/skills/{id}/SKILL.md");
            assert_eq!(sandbox.read(&file), stored(&format!("project/{file}")));
        }
    }
    assert_eq!(sandbox.json("verify --deep")["copies"], 6);
}

#[test]
fn reading_syncing_and_verifying_leave_the_lock_and_its_digest_as_they_were() {
    let sandbox = machine();
    assert_delivers_everything(&sandbox);
    for command in ["packs", "search visitor", "versions greet", "path greet", "get", "context", "audit", "sbom"] {
        sandbox.ok(command);
    }
    assert_untouched(&sandbox);
    let synced = sandbox.json(&format!("sync --locked --offline --expect {LOCK_DIGEST}"));
    assert_eq!((&synced["installed"]["written"], &synced["installed"]["unchanged"]), (&json!(0), &json!(6)));
    sandbox.ok("verify");
    assert_eq!(sandbox.json("export ../again.tar.zst")["lock"], LOCK_DIGEST);
    assert_untouched(&sandbox);
}

#[test]
fn a_change_keeps_every_pin_review_and_consent() {
    let sandbox = machine();
    let mut other = sandbox.repo("other");
    other.skill("extra").commit();
    sandbox.run(&format!("add {}", other.url()));
    assert!(sandbox.ids().contains(&"extra".to_owned()));
    sandbox.ok("remove other");
    assert_delivers_everything(&sandbox);
    let skill = &sandbox.json("list")["skills"][0];
    assert_eq!((&skill["label"], &skill["category"]), (&json!("The Kit"), &json!("tools")));
    assert!(sandbox.read("packs.toml").starts_with("# A comment of the user.\n"));
}

#[test]
fn the_record_of_copies_still_says_what_may_be_removed() {
    let sandbox = machine();
    sandbox.edit("packs.toml", ", \"claude\"", "");
    sandbox.refuses("verify", 3).snapshot();
    assert_eq!(sandbox.json("sync --locked --offline")["installed"]["removed"], 3);
    assert_eq!(sandbox.json("remove kit")["installed"]["removed"], 3);
}

#[test]
fn the_reviews_still_count_and_are_still_needed() {
    let sandbox = machine();
    assert_eq!(sandbox.json("review --pending")["pending"], json!([]));
    sandbox.ok("show greet greet@1.0");
    fs::remove_dir_all(sandbox.path("packs.reviews")).unwrap();
    sandbox.refuses("show greet", 4);
}

#[test]
fn the_receipt_and_the_worker_context_still_check() {
    let sandbox = machine();
    let receipt = &sandbox.json("receipts check --task-id T-1")["receipts"][0];
    assert_eq!((&receipt["status"], &receipt["lock_changed"]), (&json!("same"), &json!(false)));
    assert_eq!(receipt["resources"].as_array().unwrap().len(), 2);
    sandbox.ok("worker validate ../worker.json");
    sandbox.ok("worker render ../worker.json").prints("Say hello twice.").prints("Keep it short.");
}

#[test]
fn the_store_is_sound_and_each_kind_of_record_keeps_its_files() {
    let sandbox = machine();
    sandbox.ok("store check");
    let stats = sandbox.json("store stats");
    assert_eq!([&stats["objects"], &stats["trees"], &stats["commits"], &stats["skills"]], [8, 5, 2, 4]);
    let gc = |flags: &str| sandbox.json(&format!("-C ../home store gc --dry-run {flags}"));
    let collected = gc("--keep-recent 0 --forget-imports --forget-missing");
    assert_eq!((&collected["removed"], &collected["projects"]), (&json!(0), &json!([sandbox.root.join("project")])));
    fs::remove_dir_all(sandbox.store().join("keep/projects")).unwrap();
    assert_eq!(gc("--keep-recent 0")["kept"], 16);
    assert_eq!(gc("--keep-recent 1000y --forget-imports")["kept"], 13);
    assert_eq!(gc("--keep-recent 0 --forget-imports")["kept"], 0);
}

#[test]
fn the_archive_and_the_mirror_fill_an_empty_store() {
    for place in ["packs.tar.zst", "mirror"] {
        let clone = clone_beside(place);
        clone.ok(&format!("sync --offline --from ../{place} --expect {LOCK_DIGEST}"));
        assert_delivers_everything(&clone);
        assert_untouched(&clone);

        let empty = with(&[place]);
        empty.ok(&format!("sync --offline --from ../{place} --expect {LOCK_DIGEST}"));
        empty.ok("show greet@1.0").prints("Say hello.\n");
        assert_eq!(empty.path("packs.reviews").read_dir().unwrap().count(), 4);
    }
}

#[test]
fn the_archive_of_an_update_completes_a_store_that_has_the_older_pin() {
    let (older, clone) = (with(&["store"]), clone_beside("update.tar.zst"));
    older.write("packs.lock", stored("older.lock"));
    let manifest = stored("project/packs.toml").replace("v2.0.0", "v1.0.0");
    older.write("packs.toml", manifest.split("keep = ").next().unwrap());
    fs::remove_dir_all(older.store().join("keep")).unwrap();
    assert_eq!(older.json("store gc")["removed"], 3);
    fs::rename(older.store(), clone.store()).unwrap();
    clone.ok("sync --locked --offline --from ../update.tar.zst");
    assert_delivers_everything(&clone);
}

//! Whatever goes wrong, no other bytes come out.

use std::fs;

use super::pinned;
use crate::support::servers::{Daemon, Relay};
use crate::support::{Run, Sandbox, overwrite, resealed, skill_text};

#[test]
fn a_changed_object_is_refused_with_both_hashes_and_healed_by_sync() {
    let (sandbox, _repo) = pinned();
    let (text, forged) = (skill_text("a"), skill_text("a").replace("How", "Now"));
    overwrite(&sandbox.object(&text), &forged);
    let [expected, found] = [&text, &forged].map(|text| blake3::hash(text.as_bytes()).to_string());
    for command in ["show a", "show b a", "list", "verify", "verify --deep"] {
        sandbox.refuses(command, 3).snapshot().names(&expected).names(&found);
    }
    assert_eq!(sandbox.ok("show b").text(), skill_text("b"));
    sandbox.ok("sync --locked").snapshot();
    assert_eq!(sandbox.ok("show a").text(), text);
}

#[test]
fn a_link_is_refused_even_to_the_right_bytes() {
    let (sandbox, _repo) = pinned();
    let (object, elsewhere) = (sandbox.object(skill_text("a")), sandbox.home().join("moved"));
    fs::rename(&object, &elsewhere).unwrap();
    std::os::unix::fs::symlink(&elsewhere, &object).unwrap();
    sandbox.refuses("show a", 3).snapshot();
    sandbox.ok("sync");
    assert!(!object.is_symlink() && elsewhere.exists());
}

#[test]
fn a_moved_tag_moves_no_pin() {
    let (sandbox, mut repo) = pinned();
    repo.file("skills/a/SKILL.md", "moved\n").tag("v1");
    let colleague = sandbox.colleague();
    colleague.refuses("show a", 3);
    colleague.ok("sync");
    colleague.edit("packs.toml", "rev = \"v1\"", "rev = \"v1\"\nexclude = [\"b\"]");
    colleague.ok("sync");
    assert_eq!(colleague.ok("show a").text(), skill_text("a"));
}

#[test]
fn an_edited_lock_fails_its_own_pack_only() {
    let (sandbox, _repo) = pinned();
    let mut other = sandbox.repo("other");
    other.skill("c").commit();
    sandbox.ok(&format!("add {}", other.url()));
    let [a, b] =
        ["a", "b"].map(|id| sandbox.json(&format!("show {id}"))["skills"][0]["digest"].as_str().unwrap().to_owned());
    sandbox.edit("packs.lock", &a, &b);
    let edited = sandbox.read("packs.lock");
    for command in ["show a", "show b", "show unknown", "list", "sync", "sync --locked", "verify"] {
        sandbox.refuses(command, 3).snapshot();
    }
    assert_eq!(sandbox.read("packs.lock"), edited);
    sandbox.ok("show c");
    sandbox.ok("list other");
    sandbox.ok("sync --relock");
    assert_eq!(sandbox.ok("show a").text(), skill_text("a"));
}

#[test]
fn a_digest_that_does_not_follow_from_its_commit_is_caught() {
    let (sandbox, _repo) = pinned();
    let [a, b] =
        ["a", "b"].map(|id| sandbox.json(&format!("show {id}"))["skills"][0]["digest"].as_str().unwrap().to_owned());
    sandbox.write("packs.lock", resealed(&sandbox.read("packs.lock").replace(&a, &b)));
    let colleague = sandbox.colleague();
    for (place, command) in [(&sandbox, "verify --deep"), (&sandbox, "sync --locked"), (&colleague, "sync --locked")] {
        place.refuses(command, 3).snapshot().names(&a).names(&b);
    }
    colleague.refuses("show a", 3);
}

#[test]
fn a_stale_lock_stops_reads_until_sync_chooses_again() {
    let (sandbox, _repo) = pinned();
    sandbox.edit(
        "packs.toml",
        "rev = \"v1\"",
        "rev = \"v1\"\nlabel = \"L\"\ncategory = \"c\"\nallow = [\"tools\"]\nagents = []",
    );
    sandbox.ok("show a");
    sandbox.edit("packs.toml", "label", "skills = [\"a\"]\nlabel");
    let lock = sandbox.read("packs.lock");
    for command in ["show a", "list", "packs", "sync --locked", "verify"] {
        sandbox.refuses(command, 3).snapshot();
    }
    Run::of(sandbox.command("sync").env("CI", "true")).exits(3);
    assert_eq!(sandbox.read("packs.lock"), lock);
    fs::remove_dir_all(sandbox.root.join("repos")).unwrap();
    sandbox.ok("sync --offline");
    assert_eq!(sandbox.ids(), ["a"]);
}

#[test]
fn a_lying_or_deleted_index_changes_no_output() {
    let (sandbox, repo) = pinned();
    let outputs = || ["list --format json", "show a", "versions a", "packs"].map(|command| sandbox.ok(command).stdout);
    let (before, lock, index) = (outputs(), sandbox.read("packs.lock"), sandbox.store().join("index.sqlite"));
    let lie = || {
        let connection = rusqlite::Connection::open(&index).unwrap();
        let other = blake3::hash(b"terms\n");
        assert_eq!(connection.execute("UPDATE blobs SET object = ?1", [other.as_bytes()]).unwrap(), 4);
        connection.execute("UPDATE skills SET id = 'z', version = '9'", []).unwrap();
    };
    let faults: [&dyn Fn(); 3] =
        [&lie, &|| fs::write(&index, "not a database").unwrap(), &|| fs::remove_file(&index).unwrap()];
    for fault in faults {
        fault();
        assert_eq!(outputs(), before);
        sandbox.ok("remove tools");
        sandbox.ok(&format!("add {}@v1", repo.url()));
        assert_eq!((outputs(), sandbox.read("packs.lock")), (before.clone(), lock.clone()));
    }
}

#[test]
fn newer_formats_are_refused_by_name() {
    let (sandbox, _repo) = pinned();
    fs::rename(sandbox.store().join("format-1"), sandbox.store().join("format-2")).unwrap();
    sandbox.refuses("show a", 2).snapshot();
    fs::remove_file(sandbox.store().join("format-2")).unwrap();
    sandbox.edit("packs.lock", "version = 2", "version = 7\nnew-key = true");
    for command in ["show a", "sync", "sync --relock"] {
        sandbox.refuses(command, 2).snapshot();
    }
}

#[test]
fn an_unsafe_id_or_path_in_a_lock_is_refused_before_any_write() {
    for (from, to) in [("a = {", "\"../a\" = {"), ("skills/a\"", "../a\""), ("skills/a\"", "/etc\"")] {
        let (sandbox, _repo) = pinned();
        sandbox.edit("packs.toml", "agents = []", "agents = [\"agents\"]");
        sandbox.write("packs.lock", resealed(&sandbox.read("packs.lock").replace(from, to)));
        sandbox.refuses("sync", 3).snapshot();
        assert!(!sandbox.path(".agents").exists());
    }
}

#[test]
fn a_source_that_policy_refuses_is_never_contacted() {
    let sandbox = Sandbox::new();
    sandbox.repo("pack").skill("a").commit();
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let relay = Relay::start(daemon.port());
    sandbox.ok(&format!("add {}", relay.reroute(&daemon.url("pack"))));
    assert_ne!(relay.take_traffic().connections, 0);
    let runner = sandbox.colleague();
    runner.write("policy.toml", "[policy]\nsources = []\n");
    runner.write("empty.lock", "version = 1\n");
    for command in ["diff --since empty.lock", "sync --locked"] {
        runner.refuses(&format!("{command} --policy policy.toml"), 4);
    }
    assert_eq!(relay.take_traffic().connections, 0);
}

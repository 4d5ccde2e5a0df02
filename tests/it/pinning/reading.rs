//! `packs`, `list`, `show`, `resource` and `store`.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::pinned;
use crate::support::{Run, skill_text};

#[test]
fn json_has_the_documented_keys() {
    let (sandbox, repo) = pinned();
    let commit = repo.git(&["rev-parse", "v1"]);
    let pack = json!({
        "name": "tools", "label": "Tools", "category": "external", "source": "lock", "pinned": true,
        "url": repo.url(), "rev": "v1", "commit": commit, "skills": 2,
    });
    assert_eq!(sandbox.json("packs"), json!({ "packs": [pack] }));
    let (shown, text) = (sandbox.json("show b")["skills"][0].clone(), skill_text("b"));
    assert!(sandbox.read("packs.lock").contains(&format!("b = {{ path = \"skills/b\", tree = {} }}", shown["digest"])));
    let expected = json!({
        "id": "b", "name": "b", "description": "The b skill.", "version": null, "pack": "tools", "label": "Tools",
        "category": "external", "source": "lock", "pinned": true, "path": "skills/b", "digest": shown["digest"],
        "commit": commit, "root": "skill:b/", "bytes": text.len(), "blake3": blake3::hash(text.as_bytes()).to_hex().as_str(),
        "sha256": faster_hex::hex_string(&Sha256::digest(&text)), "encoding": "utf-8", "content": text,
    });
    assert_eq!(shown, expected);
    assert_eq!(sandbox.json("candidates tools"), sandbox.json("list"));
}

#[test]
fn one_skill_is_exact_and_several_get_a_header_each() {
    let (sandbox, _repo) = pinned();
    assert_eq!(sandbox.ok("show a").snapshot().text(), skill_text("a"));
    assert_eq!(sandbox.ok("show a -q").stderr, "");
    assert_eq!(sandbox.ok("show a b a").text().matches("==> skill:").count(), 2);
    sandbox.refuses("show a nothing", 2);
}

#[test]
fn reading_needs_no_repository_and_no_git() {
    let (sandbox, repo) = pinned();
    std::fs::remove_dir_all(&repo.dir).unwrap();
    for command in ["list", "show a", "resource repo:LICENSE", "verify --deep", "sync --locked"] {
        Run::of(sandbox.command(command).env("PATH", "")).exits(0);
    }
}

#[test]
fn resources_are_found_by_skill_repository_or_project() {
    let (sandbox, _repo) = pinned();
    sandbox.write("docs/own.md", "own\n");
    sandbox.write("docs/docs/own.md", "relative to the current folder\n");
    for (locator, text) in [
        ("skill:a/notes/one.md", "note one\n"),
        ("repo:skills/a/notes/one.md", "note one\n"),
        ("project:docs/own.md", "own\n"),
    ] {
        let run = Run::of(sandbox.command(&format!("resource {locator}")).current_dir(sandbox.path("docs")));
        assert_eq!(run.exits(0).text(), text);
    }
    let mut other = sandbox.repo("other");
    other.skill("c").file("LICENSE", "other terms\n").commit();
    sandbox.ok(&format!("add {}", other.url()));
    sandbox.refuses("resource repo:LICENSE", 2).snapshot();
    assert_eq!(sandbox.ok("resource repo:LICENSE --pack other").text(), "other terms\n");
}

#[test]
fn locators_cannot_leave_their_root() {
    let (sandbox, _repo) = pinned();
    sandbox.write("real/file", "x");
    std::os::unix::fs::symlink("real", sandbox.path("folder")).unwrap();
    std::os::unix::fs::symlink("real/file", sandbox.path("link")).unwrap();
    for locator in [
        "/etc/passwd",
        "project:/etc/passwd",
        "project:../project/packs.toml",
        "project:link",
        "project:folder/file",
        "project:real",
        "skill:a/../b/SKILL.md",
        "skill:../a",
        "skill:a//SKILL.md",
        "repo:../x",
        "repo:",
        "https://127.0.0.1/x",
        "repo:https://127.0.0.1/x",
        r"'project:real\file'",
        "skill:a/missing.md",
    ] {
        sandbox.refuses(&format!("resource {locator}"), 2).snapshot();
    }
}

#[test]
fn the_store_can_be_found_measured_and_checked() {
    let (sandbox, _repo) = pinned();
    assert_eq!(sandbox.ok("store path").text().trim(), sandbox.store().to_str().unwrap());
    let stats = sandbox.json("store stats");
    assert_eq!([&stats["objects"], &stats["trees"], &stats["commits"], &stats["skills"]], [4, 3, 1, 2]);
    assert_eq!(sandbox.json("store check")["checked"], 8);
    let object = sandbox.object("note one\n");
    crate::support::overwrite(&object, "changed");
    sandbox.refuses("store check", 3).snapshot().names(object.to_str().unwrap());
}

#[test]
fn settings_come_from_the_environment_too() {
    let (sandbox, _repo) = pinned();
    let mut command = sandbox.command("packs");
    command.current_dir(sandbox.home()).env("SKILLHOLD_PROJECT", sandbox.path("")).env("SKILLHOLD_FORMAT", "json");
    assert_eq!(Run::of(&mut command).exits(0).json()["packs"][0]["name"], "tools");
    Run::of(sandbox.command("remove tools").env("SKILLHOLD_LOCKED", "1")).exits(2);
}

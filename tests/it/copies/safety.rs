//! Nothing of the user's is lost.

use std::fs;

use super::{clone_of, installed, names};
use crate::support::{Sandbox, skill_text};

#[test]
fn an_edited_copy_is_skipped_the_rest_is_finished_and_force_backs_it_up() {
    let (sandbox, mut repo) = installed();
    repo.file("a/new.md", "new").file("b/new.md", "new").tag("v2");
    sandbox.write(".agents/skills/a/notes.md", "my edit\n");
    sandbox.edit("packs.toml", "v1", "v2");
    for _ in 0..2 {
        let run = sandbox.refuses("sync", 3).snapshot();
        assert!(!run.stderr.contains("new.md"), "{}", run.stderr);
    }
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "my edit\n");
    assert_eq!(sandbox.read(".agents/skills/b/new.md"), "new");

    let forced = sandbox.json("sync --force");
    let backup = forced["installed"]["backups"][".agents/skills/a"].as_str().unwrap();
    assert_eq!(fs::read_to_string(format!("{backup}/notes.md")).unwrap(), "my edit\n");
    sandbox.ok("verify");
}

#[test]
fn remove_takes_only_unchanged_copies() {
    let (sandbox, _repo) = installed();
    sandbox.write(".agents/skills/mine/SKILL.md", skill_text("mine"));
    sandbox.write(".agents/skills/a/draft.md", "work");
    sandbox.refuses("remove pack", 3).snapshot();
    assert_eq!(names(&sandbox, ".agents/skills"), ["a", "mine"]);
    assert_eq!(sandbox.ids(), ["mine"]);
    sandbox.ok("sync --force");
    assert_eq!(names(&sandbox, ".agents/skills"), ["mine"]);
}

#[test]
fn a_branch_switch_replaces_and_removes_unchanged_copies() {
    let (sandbox, mut repo) = installed();
    let first = ["packs.toml", "packs.lock"].map(|name| (name, sandbox.read(name)));
    repo.remove("b").skill("c").file("a/notes.md", "other").tag("v2");
    sandbox.ok(&format!("add {}@v2", repo.url()));
    assert_eq!(names(&sandbox, ".agents/skills"), ["a", "c"]);
    first.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox.refuses("verify", 3).snapshot();
    sandbox.ok("sync --locked --offline");
    assert_eq!(names(&sandbox, ".agents/skills"), ["a", "b"]);
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "one\ntwo\n");
}

#[test]
fn committed_copies_are_adopted_in_a_fresh_clone() {
    let (sandbox, mut repo) = installed();
    assert_eq!(clone_of(&sandbox).json("sync --locked")["installed"]["written"], 0);
    let clone = clone_of(&sandbox);
    clone.ok("remove pack");
    assert!(names(&clone, ".agents/skills").is_empty());
    repo.file("a/notes.md", "other").tag("v2");
    let clone = clone_of(&sandbox);
    clone.edit("packs.toml", "v1", "v2");
    clone.ok("sync");
    assert_eq!(clone.read(".agents/skills/a/notes.md"), "other");
}

#[test]
fn a_folder_of_the_projects_with_a_packs_id_is_recorded_as_an_override() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").skill("b").commit();
    sandbox.write(".agents/skills/a/SKILL.md", "ours\n");
    sandbox.write(".agents/skills/b/SKILL.md", skill_text("b"));
    sandbox.ok(&format!("add {}", repo.url())).snapshot();
    assert!(sandbox.read("packs.toml").contains("overrides = [\"a\"]"));
    assert_eq!(sandbox.ok("show a").snapshot().text(), "ours\n");
    sandbox.ok("sync --force");
    sandbox.ok("verify");
    sandbox.ok("remove pack");
    assert_eq!(names(&sandbox, ".agents/skills"), ["a"]);
}

#[test]
fn an_edited_copy_never_passes_for_the_projects_own() {
    let (sandbox, repo) = installed();
    sandbox.write(".agents/skills/a/SKILL.md", "edited\n");
    let clone = clone_of(&sandbox);
    clone.refuses(&format!("add {}@v1", repo.url()), 3);
    fs::remove_file(clone.path("packs.lock")).unwrap();
    clone.refuses(&format!("add {}@v1", repo.url()), 3);
    assert!(!clone.read("packs.toml").contains("overrides"));
    assert_eq!(clone.ok("show a").text(), skill_text("a"));
}

#[test]
fn a_pack_that_cannot_be_fetched_spoils_no_other() {
    let (sandbox, repo) = installed();
    let mut other = sandbox.repo("other");
    other.skill("c").commit();
    sandbox.ok(&format!("add {}", other.url()));
    fs::remove_dir_all(&repo.dir).unwrap();
    let clone = clone_of(&sandbox);
    fs::remove_dir_all(clone.path(".agents/skills/c")).unwrap();
    assert_ne!(clone.run("sync --locked").code, Some(0));
    assert_eq!(names(&clone, ".agents/skills"), ["a", "b", "c"]);
}

#[test]
fn local_state_is_never_written_through_a_link() {
    let (sandbox, _repo) = installed();
    let clone = sandbox.colleague();
    std::os::unix::fs::symlink(clone.home(), clone.path(".skillhold")).unwrap();
    clone.refuses("sync", 1).snapshot();
    assert!(!clone.home().join(".gitignore").exists());
}

#[test]
fn an_override_with_no_usable_folder_is_a_warning() {
    let (sandbox, _repo) = installed();
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "overrides = ['a']\n");
    let warns = || drop(sandbox.ok("sync").snapshot());
    let own = sandbox.path(".agents/skills/a");
    warns();
    sandbox.write(".agents/skills/a", "a plain file");
    warns();
    fs::remove_file(&own).unwrap();
    sandbox.write("../home/a/SKILL.md", "outside");
    std::os::unix::fs::symlink(sandbox.home().join("a"), &own).unwrap();
    warns();
    fs::remove_file(&own).unwrap();
    sandbox.write(".agents/skills/a/SKILL.md", "ours");
    assert_eq!(sandbox.ok("sync").stderr, "");
}

#[test]
fn the_hint_for_a_skipped_folder_fits_what_is_known_of_it() {
    let (sandbox, _repo) = installed();
    sandbox.write(".agents/skills/a/notes.md", "other");
    clone_of(&sandbox).refuses("sync", 3).snapshot();
    assert!(!sandbox.refuses("sync", 3).snapshot().stderr.contains("earlier pin"));
    assert!(!sandbox.refuses("remove pack", 3).snapshot().stderr.contains("overrides"));
}

#[test]
fn every_refused_skill_is_named() {
    let (sandbox, _repo) = installed();
    sandbox.write("allowed_signers", "");
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "[policy]\nsigners = 'allowed_signers'\n");
    sandbox.refuses("sync", 4).snapshot();
}

#[test]
fn a_pack_and_a_skill_with_one_name_are_told_apart() {
    let (sandbox, mut repo) = installed();
    repo.skill("pack").tag("v2");
    let add = format!("add {}@v2", repo.url());
    sandbox.ok(&add);
    sandbox.ok("remove pack").snapshot();
    sandbox.ok(&add);
    sandbox.ok("remove skill:pack");
    assert_eq!(sandbox.ids(), ["a", "b"]);
    sandbox.refuses("remove pack:a", 2);
    sandbox.ok("remove pack:pack");
    assert!(sandbox.ids().is_empty());
}

#[test]
fn an_earlier_proof_covers_neither_a_forged_entry_nor_a_damaged_store() {
    let (sandbox, _repo) = installed();
    assert_eq!(sandbox.home().join(".local/state/skillhold/proved").read_dir().unwrap().count(), 1);
    crate::support::overwrite(&sandbox.object("print(1)\n"), "print(2)\n");
    sandbox.ok("sync").snapshot();
    fs::remove_dir_all(sandbox.store().join("commits")).unwrap();
    sandbox.ok("sync");
    sandbox.ok("verify --deep");

    let [a, b] = [0, 1].map(|place| sandbox.json("list")["skills"][place]["digest"].as_str().unwrap().to_owned());
    sandbox.write("packs.lock", crate::support::resealed(&sandbox.read("packs.lock").replace(&a, &b)));
    sandbox.refuses("sync --locked", 3).snapshot();
}

//! `verify`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use super::{clone_of, installed};
use crate::support::{Run, Sandbox, skill_text, write};

type Drift = (&'static str, fn(&Path));

const DRIFTS: [Drift; 9] = [
    ("notes.md was edited", |copy| write(&copy.join("notes.md"), "one\ntwO\n")),
    ("deep/extra.md was added", |copy| write(&copy.join("deep/extra.md"), "x")),
    ("__pycache__/x.py was added", |copy| write(&copy.join("__pycache__/x.py"), "x")),
    ("odd:name was added", |copy| write(&copy.join("odd:name"), "x")),
    ("notes.md was removed", |copy| fs::remove_file(copy.join("notes.md")).unwrap()),
    ("notes.md has a changed executable bit", |copy| {
        fs::set_permissions(copy.join("notes.md"), Permissions::from_mode(0o755)).unwrap()
    }),
    ("notes.md differs only in line endings", |copy| write(&copy.join("notes.md"), "one\r\ntwo\r\n")),
    ("notes.md is a link", |copy| {
        fs::rename(copy.join("notes.md"), copy.join("../../moved")).unwrap();
        symlink("../../moved", copy.join("notes.md")).unwrap();
    }),
    ("the directory is a link", |copy| {
        fs::rename(copy, copy.join("../../a").components().collect::<std::path::PathBuf>().with_file_name("elsewhere"))
            .unwrap();
        symlink("../elsewhere", copy).unwrap();
    }),
];

#[test]
fn every_kind_of_drift_is_named_and_sync_leaves_it_alone() {
    for (message, drift) in DRIFTS {
        let (sandbox, _repo) = installed();
        drift(&sandbox.path(".agents/skills/a"));
        sandbox.refuses("sync", 3).snapshot().names(message);
        sandbox.refuses("verify", 3).snapshot().names(message);
        let report = sandbox.run("verify --format json").exits(3).json();
        assert_eq!(
            (&report["ok"], &report["problems"][0]["id"], &report["copies"]),
            (&false.into(), &"a".into(), &1.into())
        );
        clone_of(&sandbox).refuses("verify", 3).snapshot();
        sandbox.ok("sync --force");
        sandbox.ok("verify --deep");
    }
}

#[test]
fn copies_verify_with_no_store_and_nothing_is_written() {
    let (sandbox, _repo) = installed();
    let clone = clone_of(&sandbox);
    clone.ok("verify --locked").snapshot();
    clone.refuses("verify --deep", 3);
    assert!(!clone.store().exists() && !clone.path(".skillhold").exists());
}

#[test]
fn converted_line_endings_are_explained_even_with_no_store() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").file("a/dos.txt", "one\r\ntwo\r\n").commit();
    sandbox.ok(&format!("add {}", repo.url()));
    let clone = clone_of(&sandbox);
    clone.write(".agents/skills/a/dos.txt", "one\ntwo\n");
    clone.refuses("verify", 3).snapshot();
}

#[test]
fn litter_passes_unless_locked_and_sync_clears_it() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").file("a/__pycache__/tracked.pyc", "theirs").commit();
    sandbox.ok(&format!("add {}", repo.url()));
    for file in [".DS_Store", "__pycache__/new.pyc", "lib/__pycache__/x.cpython-311.pyc"] {
        sandbox.write(&format!(".agents/skills/a/{file}"), "litter");
    }
    sandbox.ok("verify").snapshot();
    sandbox.refuses("verify --locked", 3).snapshot();
    Run::of(sandbox.command("verify").env("CI", "1")).exits(3);
    sandbox.ok("sync");
    sandbox.ok("verify --locked");
    sandbox.write(".agents/skills/a/__pycache__/tracked.pyc", "changed");
    sandbox.refuses("verify", 3).snapshot();
}

#[test]
fn a_user_level_skill_that_masks_a_pinned_one_is_a_warning() {
    let (sandbox, _repo) = installed();
    write(&sandbox.home().join(".claude/skills/b/SKILL.md"), skill_text("b"));
    assert_eq!(sandbox.ok("verify").stderr, "");
    write(&sandbox.home().join(".claude/skills/b/SKILL.md"), "another");
    sandbox.ok("verify").snapshot();
}

#[test]
fn a_skill_with_no_copy_still_answers_to_policy() {
    let (sandbox, _repo) = installed();
    sandbox.edit("packs.toml", "[\"agents\"]", "[]");
    sandbox.ok("sync");
    sandbox.write("policy.toml", "[policy]\nsources = []\n");
    sandbox.ok("verify --policy policy.toml").snapshot();
    sandbox.refuses("verify --deep --policy policy.toml", 4).snapshot();
    sandbox.ok("verify --recursive --policy policy.toml").prints("`verify --deep` will fail, because b is refused");
}

#[test]
fn a_file_that_has_grown_past_the_limit_gets_no_digest_and_no_patch() {
    let (sandbox, _repo) = installed();
    let file = fs::File::options().write(true).open(sandbox.path(".agents/skills/a/notes.md")).unwrap();
    file.set_len(150 << 20).unwrap();
    sandbox.refuses("verify", 3).snapshot();
    sandbox.refuses("patch a", 2).snapshot();
    sandbox.ok("diff --installed").prints("150.00 MiB");
}

#[test]
fn folders_that_no_pack_pins_are_listed() {
    let (sandbox, _repo) = installed();
    sandbox.write(".agents/skills/mine/SKILL.md", "ours");
    sandbox.ok("verify").snapshot();
}

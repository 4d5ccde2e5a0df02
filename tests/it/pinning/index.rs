//! The index of a lock costs or saves time, and changes no output.

use std::fs;
use std::path::PathBuf;

use crate::support::{Run, Sandbox, skill_text};

/// They cover lines at hand, in two databases and two revisions, and every way to need the other lines.
const READS: [&str; 11] = [
    "show s000 s199 --format json",
    "show s150@v1",
    "show gone@v1",
    "show S007",
    "show s1500",
    "show a",
    "show s001@v9",
    "resource skill:s150/SKILL.md",
    "resource repo:LICENSE",
    "versions s150",
    "packs --format json",
];

fn files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let folder = fs::read_dir(sandbox.home().join(".cache/skillhold/locks"));
    folder.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn only_index(sandbox: &Sandbox) -> PathBuf {
    files(sandbox).into_iter().for_each(|file| fs::remove_file(file).unwrap());
    sandbox.ok("packs");
    let [file] = files(sandbox).try_into().unwrap();
    file
}

/// 200 skills at `v2`, with `v1` kept.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    for number in 0..200 {
        repo.skill(&format!("s{number:03}"));
    }
    repo.skill("gone").file("LICENSE", "MIT\n").tag("v1");
    repo.remove("gone").file("s150/SKILL.md", skill_text("s150") + "More.\n").tag("v2");
    sandbox
        .write("packs.toml", format!("agents = []\n[packs.pack]\ngit = '{}'\nrev = 'v2'\nkeep = ['v1']\n", repo.url()));
    sandbox.ok("sync");
    sandbox
}

fn outcome(run: Run) -> (Option<i32>, String, String) {
    (run.code, run.text(), run.stderr)
}

/// With a file for a cache folder, there can be no index.
fn unindexed(sandbox: &Sandbox, args: &str) -> (Option<i32>, String, String) {
    outcome(Run::of(sandbox.command(args).env("XDG_CACHE_HOME", sandbox.path("packs.toml"))))
}

#[test]
fn a_sound_index_is_used_and_answers_as_the_text_does() {
    let sandbox = project();
    let file = only_index(&sandbox);
    let written = file.metadata().unwrap().modified().unwrap();
    for args in READS {
        assert_eq!(outcome(sandbox.run(args)), unindexed(&sandbox, args), "{args}");
    }
    assert_eq!(sandbox.ok("show s150@v1").text(), skill_text("s150"));
    sandbox.ok("sync");
    assert_eq!(file.metadata().unwrap().modified().unwrap(), written, "it was built again");
}

#[test]
fn a_poisoned_index_changes_no_output() {
    let sandbox = project();
    let file = only_index(&sandbox);
    let (sound, lock) = (fs::read(&file).unwrap(), sandbox.read("packs.lock"));
    let tree_of = |id: &str| {
        let line = lock.lines().find(|line| line.starts_with(id)).unwrap();
        &line.split_once("blake3:").unwrap().1.as_bytes()[..64]
    };
    // In every part, one skill points at another's tree, which the store would serve.
    let mut swapped = sound.clone();
    for at in memchr::memmem::find_iter(&sound, tree_of("s000")) {
        swapped[at..at + 64].copy_from_slice(tree_of("s001"));
    }
    assert_ne!(swapped, sound);
    // The second database is given the place of the first.
    let mut moved = sound.clone();
    moved.copy_within(24..40, 32);
    // Only the whole lock is spoiled, which `show` finds late, if at all.
    let mut late = sound.clone();
    late[100] ^= 1;
    let reads = [READS[0], READS[3], READS[9]].map(|args| (args, unindexed(&sandbox, args)));
    for poisoned in [swapped, moved, late, sound[..sound.len() / 2].to_vec(), Vec::new()] {
        for (args, expected) in &reads {
            fs::write(&file, &poisoned).unwrap();
            assert_eq!(outcome(sandbox.run(args)), *expected, "{args}");
        }
    }
    assert!(fs::read(&file).unwrap() == sound, "it was not built again");
}

#[test]
fn an_index_stands_for_one_text_and_one_user() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").skill("b").commit();
    sandbox.ok(&format!("add {} --agent none", repo.url()));
    let earlier = fs::read(only_index(&sandbox)).unwrap();
    sandbox.ok("remove b");
    let file = only_index(&sandbox);
    fs::write(&file, earlier).unwrap();
    sandbox.refuses("show b", 2);

    let (own, colleague) = (fs::read(&file).unwrap(), sandbox.colleague());
    fs::copy(only_index(&colleague), &file).unwrap();
    sandbox.ok("show a");
    assert!(fs::read(&file).unwrap() == own, "another user's index was believed");

    sandbox.edit("packs.lock", "path = \"a\"", "path = \"b\"");
    sandbox.refuses("show a", 3);
    sandbox.refuses("show a", 3);
    assert_eq!(files(&sandbox), [file]);
}

#[test]
fn a_sync_with_nothing_to_do_builds_it() {
    let sandbox = project();
    assert!(files(&sandbox).is_empty());
    sandbox.ok("sync");
    assert_eq!(files(&sandbox).len(), 1);
}

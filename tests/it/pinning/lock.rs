//! The lock as a file in version control.

use std::fs;

use super::pinned;
use crate::support::{Run, Sandbox, skill_text};

/// Merges the manifests and locks of two projects as git would, and gives whether the locks conflict.
fn merge(base: &Sandbox, ours: &Sandbox, theirs: &Sandbox) -> bool {
    let mut command = ours.program("git");
    command.args(["merge-file", "--diff3"]).args([ours, base, theirs].map(|side| side.path("packs.lock")));
    Run::of(&mut command).code != Some(0)
}

#[test]
fn the_same_input_gives_the_same_lock_anywhere() {
    let (sandbox, _repo) = pinned();
    let other = sandbox.colleague();
    fs::remove_file(other.path("packs.lock")).unwrap();
    other.refuses("sync --locked", 3);
    Run::of(other.command("sync").env("LC_ALL", "tr_TR.UTF-8").env("TZ", "Asia/Tokyo")).exits(0);
    assert_eq!(other.read("packs.lock"), sandbox.read("packs.lock"));
}

#[test]
fn files_as_editors_save_them_work_and_are_left_alone() {
    let (sandbox, _repo) = pinned();
    let listed = sandbox.ok("list").stdout;
    let saved = |name| format!("\u{feff}{}", sandbox.read(name).replace('\n', " \t\r\n").trim_end());
    let files = ["packs.toml", "packs.lock"].map(|name| (name, saved(name)));
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    assert_eq!(sandbox.ok("list").stdout, listed);
    sandbox.ok("sync");
    files.iter().for_each(|(name, text)| assert_eq!(&sandbox.read(name), text));
}

#[test]
fn relock_merges_two_branches_at_their_recorded_commits() {
    let (base, _repo) = pinned();
    let (ours, theirs) = (base.colleague(), base.colleague());
    let mut repos = [(&ours, "x"), (&theirs, "y")].map(|(side, name)| {
        let mut repo = base.repo(name);
        repo.skill("same").skill(name).commit();
        side.ok(&format!("add {}", repo.url()));
        repo
    });
    repos.iter_mut().for_each(|repo| drop(repo.skill("later").commit()));
    assert!(merge(&base, &ours, &theirs));
    ours.write("packs.toml", format!("{}\n[packs.y]\ngit = \"{}\"\n", ours.read("packs.toml"), repos[1].url()));
    let conflicted = ours.read("packs.lock");
    let line = 1 + conflicted.lines().position(|line| line.starts_with("<<<<<<<")).unwrap();
    for command in ["show a", "sync", "remove tools"] {
        ours.refuses(command, 3).snapshot().names(&format!("line {line}"));
    }
    assert_eq!(ours.read("packs.lock"), conflicted);
    ours.ok("sync --relock");
    assert_eq!(ours.ids(), ["a", "b", "same", "x", "y", "y-same"]);
}

#[test]
fn relock_asks_for_update_where_the_sides_disagree() {
    let base = Sandbox::new();
    let mut repo = base.repo("pack");
    repo.skill("a").commit();
    base.ok(&format!("add {}", repo.url()));
    let [ours, theirs] = ["ours", "theirs"].map(|text| {
        repo.file("a/note", text).commit();
        let side = Sandbox::new();
        side.ok(&format!("add {}", repo.url()));
        side
    });
    assert!(merge(&base, &ours, &theirs));
    ours.refuses("sync --relock", 3).snapshot();
}

#[test]
fn an_empty_lock_is_not_taken_for_one_with_no_packs() {
    let (sandbox, _repo) = pinned();
    sandbox.write("packs.lock", "");
    for command in ["list", "sync", "sync --relock"] {
        sandbox.refuses(command, 3);
    }
}

#[test]
fn a_changed_rev_moves_the_pin_and_keep_holds_the_old_one() {
    let (sandbox, mut repo) = pinned();
    repo.file("skills/a/SKILL.md", "second\n").tag("v2");
    sandbox.edit("packs.toml", "rev = \"v1\"", "rev = \"v2\"\nkeep = [\"v1\"]");
    sandbox.ok("sync").snapshot();
    let colleague = sandbox.colleague();
    colleague.ok("sync --locked");
    assert_eq!(colleague.ok("show a").text(), "second\n");
    assert_eq!(colleague.ok("show a@v1").text(), skill_text("a"));
}

//! The search for the project, and folders whose names are not UTF-8.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::checkout;
use crate::support::{Run, Sandbox};

#[test]
fn the_search_stops_at_the_top_of_the_work_tree_and_says_where_it_ended() {
    let (sandbox, repo) = checkout();
    sandbox.shell("mkdir -p sub inner/deep; echo 'gitdir: elsewhere' > inner/.git");
    sandbox.ok("-C sub sync").snapshot();
    assert_eq!(sandbox.ok("sync").stderr, "");
    sandbox.refuses("-C inner/deep sync", 2).snapshot();
    let before = sandbox.read("packs.toml");
    sandbox.ok(&format!("-C inner add {} -s b", repo.url())).snapshot();
    assert_eq!(sandbox.read("packs.toml"), before);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "other systems refuse such names")]
fn paths_need_not_be_utf8() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").commit();
    let base = sandbox.root.join(OsStr::from_bytes(b"caf\xe9de"));
    std::fs::create_dir_all(base.join("project")).unwrap();
    let run = |args: &str| {
        let mut command = sandbox.command(args);
        let command = command.env("HOME", base.join("home")).env("SKILLHOLD_STORE", base.join("store"));
        Run::of(command.current_dir(base.join("project"))).exits(0)
    };
    run(&format!("add {} -a agents -a ~/skills", repo.url()));
    crate::support::write(&base.join("project/.agents/skills/a/SKILL.md"), "edited");
    crate::support::write(&base.join("home/.claude/skills/a/SKILL.md"), "masks it");
    for args in ["sync --force", "verify", "store stats", "store check", "path a"] {
        run(&format!("--format json {args}")).json();
    }
    assert_eq!(run("-C / --format json store gc --keep-recent 0 --forget-missing").json()["removed"], 0);
    // Release 0.1.0 recorded the path with that byte lost.
    let record = base.join("store/keep/projects").read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(&record, std::fs::read_to_string(&record).unwrap().replace("\u{fffd}E9", "\u{fffd}")).unwrap();
    run("-C / store gc --keep-recent 0 --forget-missing").varies_but_says("exact path is unknown");
    run("show a");
    run("remove pack");
    assert!(!base.join("home/skills/a").exists());
}

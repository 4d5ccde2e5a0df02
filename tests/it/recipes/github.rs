//! The workflow and the composite action.

use super::runner::Job;
use super::shipped;
use super::team::{NEW_LINE, SELF_APPROVED, Team, sh};
use crate::support::write;

fn pull_request(team: &Team) -> Job {
    Job::for_pull_request(team.clone_of("proposal"))
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_reviewed_update_passes_and_is_summarised() {
    let mut team = Team::reviewed();
    team.publish();
    sh(&team.ann, "git switch -qc proposal");
    team.follow(&["Take an update"]);
    let mut job = pull_request(&team);
    job.run(&[]).exits(0).prints("Verified 2 skills, 2 copies, the store and the pinned commits");
    assert!(job.summary().contains(&format!("+{NEW_LINE}")), "{}", job.summary());
    assert_eq!(sh(&job.machine, "git status --porcelain").text(), "");
}

#[test]
#[ignore = "needs OpenSSH"]
fn the_cache_replaces_the_upstream_until_the_lock_changes() {
    let mut team = Team::reviewed();
    let job = |team: &Team| {
        let mut job = Job::new(team.clone_of("main"));
        job.cache = team.ann.root.join("cache");
        job
    };
    job(&team).run(&[]).exits(0);
    team.publish();
    team.follow(&["Take an update"]);
    job(&team).run(&[]).exits(0);
    assert_eq!(team.ann.root.join("cache").read_dir().unwrap().count(), 2);
    team.lose_upstream();
    job(&team).run(&[]).exits(0);
    assert_ne!(job(&team).run(&[("cache", "false")]).code, Some(0));
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_pull_request_cannot_choose_its_signers_or_its_summary() {
    let mut team = Team::reviewed();
    team.publish();
    let decoy = r#"cp packs.lock "$(git rev-parse origin/main)""#;
    for loosen in [SELF_APPROVED, r"sed -i '/^\[policy/,$d' packs.toml; skillhold update"] {
        team.propose(&format!("{loosen}\n{decoy}"));
        let mut job = pull_request(&team);
        job.run(&[]).exits(4).varies_but_says("writing-plans is refused");
        assert!(job.summary().contains(NEW_LINE), "{}", job.summary());
        pull_request(&team).run(&[("policy", "none")]).exits(0);
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_pull_request_cannot_delete_a_rejection() {
    let team = Team::reviewed();
    team.follow(&["Stop a skill"]);
    team.propose("git revert --no-commit HEAD");
    pull_request(&team).run(&[]).exits(4).varies_but_says("Starts a server.");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_pack_with_no_copies_is_judged_too() {
    let mut team = Team::reviewed();
    team.publish();
    team.propose(&format!("sed -i 's/^agents = .*/agents = []/' packs.toml\n{SELF_APPROVED}"));
    pull_request(&team).run(&[]).exits(4).varies_but_says("writing-plans is refused");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_policy_file_must_be_outside_the_checkout() {
    let team = Team::reviewed();
    team.propose("ln -s .. up");
    let with = |policy: &str| {
        let mut job = pull_request(&team);
        write(&job.machine.root.join("policy.toml"), "[policy]\nsources = []\n");
        job.run(&[("policy", policy)])
    };
    with("../policy.toml").exits(4).varies_but_says("`sources`");
    with("packs.toml").exits(2).prints("inside the project's checkout");
    with("up/policy.toml").exits(2).prints("inside the project's checkout");
    with("$(exit 0)").exits(2).prints("the path of a file");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_policy_can_be_a_repository_at_a_revision() {
    let team = Team::reviewed();
    team.propose("touch notes");
    let mut policy = team.ann.repo("policy");
    policy.file("packs.toml", "[policy]\nsources = ['*']\n").tag("open");
    policy.file("packs.toml", "[policy]\nsources = []\n").tag("closed");
    let with = |rev: &str| pull_request(&team).run(&[("policy", &format!("{}@{rev}", policy.url()))]);
    with("open").exits(0);
    with("closed").exits(4).varies_but_says("`sources`");
    with("open\nSKILLHOLD_POLICY=").exits(2).prints("one line");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_project_in_a_subfolder_keeps_its_policy() {
    let mut team = Team::reviewed();
    sh(&team.ann, "mkdir 'my app'; git mv packs.* allowed_signers .gitignore 'my app'; git commit -qm Move");
    team.publish();
    team.propose(&format!("cd 'my app'\n{SELF_APPROVED}"));
    pull_request(&team).run(&[("project", "my app")]).exits(4);
    pull_request(&team).run(&[]).exits(2).prints("The input 'project'");
    team.propose("git mv 'my app' other; ln -s other 'my app'");
    pull_request(&team).run(&[("project", "my app")]).exits(2).prints("must not contain a link");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_missing_base_policy_or_binary_fails_with_the_next_step() {
    let team = Team::new();
    team.follow(&["Pin a pack"]);
    sh(&team.ann, "git add -A; git commit -qm Pin");
    team.propose("touch notes");
    pull_request(&team).run(&[]).exits(2).prints("set the input 'policy'");
    pull_request(&team).run(&[("base", "origin/absent")]).exits(2).prints("fetch-depth: 0");
    pull_request(&team).run(&[("binary", "absent")]).exits(2).prints("names no file");
    pull_request(&team).run(&[("binary", ""), ("version", "0.*")]).exits(2).prints("one whole version");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_vanished_pack_can_be_removed() {
    let team = Team::reviewed();
    team.propose("skillhold remove superpowers");
    team.lose_upstream();
    let mut job = pull_request(&team);
    job.run(&[]).exits(0);
    assert!(!job.summary().is_empty());
}

/// A release build of the real source takes minutes, so cargo is given a crate that calls the binary under test.
#[test]
#[ignore = "needs OpenSSH"]
fn without_a_binary_cargo_builds_the_actions_checkout_and_ignores_the_workspace() {
    let team = Team::reviewed();
    team.propose("mkdir .cargo; echo 'not TOML' > .cargo/config.toml");
    let mut job = pull_request(&team);
    let action = job.machine.root.join("action");
    write(&action.join("Cargo.toml"), "[package]\nname = 'skillhold'\nversion = '0.0.0'\nedition = '2024'\n");
    write(&action.join("Cargo.lock"), "version = 4\n[[package]]\nname = 'skillhold'\nversion = '0.0.0'\n");
    let call = format!("std::process::Command::new({:?})", env!("CARGO_BIN_EXE_skillhold"));
    let main = format!("fn main() {{ assert!({call}.args(std::env::args().skip(1)).status().unwrap().success()) }}");
    write(&action.join("src/main.rs"), main);
    std::os::unix::fs::symlink(shipped("recipes"), action.join("recipes")).unwrap();

    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    job.env.insert("PATH".into(), format!("{}:{}", toolchain.display(), job.env["PATH"]));
    job.env.insert("GITHUB_ACTION_PATH".into(), action.display().to_string());
    job.run(&[("binary", "")]).exits(0).varies_but_says("Compiling skillhold").prints("Verified 2 skills");
}

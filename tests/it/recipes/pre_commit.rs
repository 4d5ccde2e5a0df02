//! The hooks, under the real pre-commit and git.

use super::team::{NEW_LINE, Team, sh, shell};
use super::{read, shipped};
use crate::support::Run;

#[test]
#[ignore = "needs pre-commit"]
fn the_hooks_stop_a_bad_commit_and_sync_after_a_pull() {
    let pre_commit = shipped("target/tools/recipes/bin/pre-commit");
    assert!(pre_commit.exists(), "pre-commit is missing: run .ci/tools/recipes");
    let mut team = Team::reviewed();
    let mut hooks = team.ann.repo("skillhold");
    let commit = hooks.file(".pre-commit-hooks.yaml", read(".pre-commit-hooks.yaml")).commit();
    let config = read("recipes/pre-commit-config.yaml");
    let config = config.replace("PLACEHOLDER-URL", &hooks.url()).replace(&"0".repeat(40), &commit);
    team.ann.write(".pre-commit-config.yaml", config);
    sh(&team.ann, "git add -A; git commit -qm Hooks");
    let colleague = team.clone_of("main");
    sh(&colleague, &format!("'{}' install", pre_commit.display()));

    team.publish();
    team.follow(&["Take an update"]);
    sh(&colleague, "git pull -q");
    assert!(colleague.read(".agents/skills/writing-plans/SKILL.md").contains(NEW_LINE));
    sh(&colleague, "touch notes; git add notes; git commit -m Notes").varies_but_says("Passed");

    let commit = |script: &str| Run::of(&mut shell(&colleague, &format!("{script}; git commit -am Change"))).exits(1);
    commit("sed -i s/brainstorming/debugging/ packs.toml").varies_but_says("skillhold sync");
    commit("git restore packs.toml; git rm -q packs.lock").varies_but_says("packs.lock");
}

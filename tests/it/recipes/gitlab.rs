//! The script of the GitLab job.

use super::team::{NEW_LINE, SELF_APPROVED, Team, sh, shell};
use super::{entries, yaml};
use crate::support::{Run, Sandbox};

fn run_job(machine: &Sandbox, predefined: &[(&str, &str)]) -> Run {
    let job = &yaml("recipes/gitlab-ci.yml")["skills"];
    let script: Vec<_> = job["script"].as_array().unwrap().iter().map(|step| step.as_str().unwrap()).collect();
    let project = machine.root.join("project").display().to_string();
    let variables = entries(&job["variables"]).map(|(name, value)| (name, value.replace("$CI_PROJECT_DIR", &project)));
    let mut command = shell(machine, &script.join("\n"));
    command.env("CI", "true").env("CI_PROJECT_DIR", &project);
    Run::of(command.envs(variables).envs(predefined.iter().copied()))
}

const MERGE_REQUEST: [(&str, &str); 3] =
    [("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main"), ("CI_MERGE_REQUEST_PROJECT_ID", "1"), ("CI_PROJECT_ID", "1")];

#[test]
#[ignore = "needs OpenSSH"]
fn the_default_branch_fills_the_cached_folder() {
    let team = Team::reviewed();
    let (first, second) = (team.clone_of("main"), team.clone_of("main"));
    run_job(&first, &[]).exits(0).prints("Verified 2 skills");
    let job = yaml("recipes/gitlab-ci.yml");
    let cached = job["skills"]["cache"]["paths"][0].as_str().unwrap();
    std::fs::rename(first.path(cached), second.path(cached)).unwrap();
    team.lose_upstream();
    run_job(&second, &[]).exits(0).prints("Verified 2 skills");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_merge_request_that_is_behind_is_not_said_to_undo_an_update() {
    let mut team = Team::reviewed();
    team.propose("ln -s packs.lock skills-diff.md");
    team.publish();
    team.follow(&["Take an update"]);
    let machine = team.clone_of("proposal");
    run_job(&machine, &MERGE_REQUEST).exits(0);
    assert_eq!(machine.read("skills-diff.md"), "No changes to pinned skills.\n");
}

#[test]
#[ignore = "needs OpenSSH"]
fn the_signers_come_from_the_target_project_even_in_a_forks_pipeline() {
    let mut team = Team::reviewed();
    team.publish();
    team.propose(SELF_APPROVED);
    let machine = team.clone_of("proposal");
    run_job(&machine, &MERGE_REQUEST).exits(4).varies_but_says("writing-plans is refused");
    assert!(machine.read("skills-diff.md").contains(NEW_LINE));

    let fork = team.clone_of("proposal");
    sh(&fork, "git clone -q --mirror $(git remote get-url origin) ../target.git");
    sh(&fork, "git branch main; git remote set-url origin .");
    let in_fork = [("CI_PROJECT_ID", "2"), ("CI_MERGE_REQUEST_PROJECT_URL", "../target")];
    run_job(&fork, &[&MERGE_REQUEST[..], &in_fork].concat()).exits(4).varies_but_says("writing-plans is refused");
}

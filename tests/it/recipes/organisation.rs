//! The guide for an organisation, and the scheduled jobs that propose updates.

use std::fs;

use super::page::Page;
use super::team::{NEW_LINE, Team, sh, shell};
use super::{entries, yaml};
use crate::support::{Run, Sandbox, write};

#[test]
#[ignore = "needs OpenSSH"]
fn an_organisation_shares_updates_and_bans() {
    let (mut team, mut page) = (Team::new(), Page::read("docs/guide-organisation.md"));
    let (baseline, clones) = (team.ann.repo("acme/baseline"), team.machine());
    sh(&team.ann, &format!("git remote add origin '{}'", baseline.dir.display()));
    sh(&team.ann, &page.take(&["Make the baseline"]));
    let in_each =
        |script: String| sh(&clones, &format!("for name in api web; do git init -q $name; (cd $name\n{script}) done"));
    let have = |id: &str| ["api", "web"].map(|name| clones.path(name).join(".agents/skills").join(id).exists());
    in_each(page.take(&["Extend it"]));
    assert_eq!(have("brainstorming"), [true, true]);

    team.publish();
    sh(&team.ann, &page.take(&["Release an update"]));
    in_each(page.take(&["Let a bot propose it"]));
    assert!(fs::read_to_string(clones.home().join("summary.md")).unwrap().contains(NEW_LINE));
    sh(&clones, "skillhold sync --recursive --locked");

    sh(&team.ann, &page.take(&["Stop a skill"]));
    sh(&clones, &page.take(&["Find who uses it"])).prints("web\tbrainstorming").varies_but_says("It starts a server.");
    assert_eq!((have("brainstorming"), have("debugging")), ([false, false], [true, true]));
    in_each(page.take(&["Apply the ban"])).prints("Verified 2 skills");
}

/// Stands in for the forge's client: it knows of a request once one was opened, and keeps the last body.
const CLIENT: &str = r#"#!/bin/bash
for word; do [ ! -f "${word#description@}" ] || cp "${word#description@}" ~/body; done
case "$*" in
  auth*) ;;
  "pr list"*) [ ! -e ~/opened ] || echo 7 ;;
  *--get*) if [ -e ~/opened ]; then echo '[{"iid": 7}]'; else echo '[]'; fi ;;
  "pr edit 7 "* | *PUT*/7) echo edited >>~/opened ;;
  *) echo opened >>~/opened ;;
esac
"#;

/// A job opens one request for the pack that moved, keeps it current, and leaves a person's commits alone.
fn check_job(script: &str, variables: &[(&str, &str)]) {
    let (mut team, forge) = (Team::new(), Sandbox::new());
    sh(&team.ann, "skillhold add obra/superpowers --agent none; git add -A; git commit -qm Pin");
    let origin = forge.path("app");
    sh(&team.ann, &format!("git clone -q --bare . '{}.git'", origin.display()));
    let bot = team.machine();
    ["gh", "curl"].iter().for_each(|name| write(&bot.home().join("bin").join(name), CLIENT));
    let run = || {
        let fresh = format!(
            "chmod +x ~/bin/*; PATH=~/bin:$PATH; rm -rf job; git clone -q '{}.git' job; cd job",
            origin.display()
        );
        let mut job = shell(&bot, &format!("{fresh}\n{script}"));
        Run::of(job.env("CI", "true").env("CI_PROJECT_URL", &origin).envs(variables.iter().copied())).exits(0);
        fs::read_to_string(bot.home().join("opened")).unwrap_or_default()
    };
    assert_eq!(run(), "");
    team.publish();
    assert_eq!(run(), "opened\n");
    assert!(fs::read_to_string(bot.home().join("body")).unwrap().contains(NEW_LINE));
    assert_eq!(sh(&forge, "git -C app.git diff --name-only main skillhold/superpowers").text(), "packs.lock\n");
    assert_eq!(run(), "opened\nedited\n");
    sh(&bot, "cd job; git commit -q --allow-empty -m Reviewed; git push -qf origin HEAD");
    assert_eq!(run(), "opened\nedited\n");
}

#[test]
#[ignore = "needs OpenSSH"]
fn the_scheduled_workflow_opens_a_pull_request() {
    let step = &yaml("recipes/github-updates.yml")["jobs"]["propose"]["steps"][2];
    check_job(step["run"].as_str().unwrap(), &Vec::from_iter(entries(&step["env"])));
}

#[test]
#[ignore = "needs OpenSSH and jq"]
fn the_scheduled_job_opens_a_merge_request() {
    let job = &yaml("recipes/gitlab-updates.yml")["skill-updates"];
    let predefined =
        [("CI_API_V4_URL", "api"), ("CI_PROJECT_ID", "1"), ("CI_DEFAULT_BRANCH", "main"), ("BOT_TOKEN", "token")];
    check_job(job["script"][0].as_str().unwrap(), &Vec::from_iter(entries(&job["variables"]).chain(predefined)));
}

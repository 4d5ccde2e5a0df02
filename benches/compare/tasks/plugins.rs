//! Whole plugins from a marketplace.

use std::fs;

use super::Who::{Claude, Ours};
use super::{Scope, Task};
use crate::job::Job;
use crate::lab::Transport::Https;
use crate::subject::Subject;
use crate::{Result, ensure};

pub const TASKS: &[Task] = &[Task::new("add 20 plugins, HTTPS", &[(Ours, add), (Claude, claude_install)])
    .on(Scope::Compared)
    .when(|subject| plugins(subject).is_ok_and(|names| names.len() == COUNT))];

const COUNT: usize = 20;

/// The first plugins for which nothing but loopback is asked: they lie in the marketplace's own repository, and
/// have no packages for Claude Code to install.
fn plugins(subject: &Subject) -> Result<Vec<String>> {
    let (marketplace, files) = (marketplace(subject)?, subject.pack()?.git("ls-tree -r --name-only HEAD").text()?);
    let name = |entry: &serde_json::Value| {
        let packages = format!("{}/package.json", entry["source"].as_str()?.trim_start_matches("./"));
        entry["name"].as_str().filter(|_| files.lines().all(|file| file != packages)).map(str::to_owned)
    };
    Ok(marketplace["plugins"].as_array().into_iter().flatten().filter_map(name).take(COUNT).collect())
}

fn marketplace(subject: &Subject) -> Result<serde_json::Value> {
    subject.pack()?.git("show HEAD:.claude-plugin/marketplace.json").json()
}

fn add(subject: &Subject) -> Result<Job<'_>> {
    let (place, url) = (subject.place()?, subject.pack()?.url(Https));
    let add =
        place.skillhold(&format!("add {url} --agent claude --allow all --plugin {}", plugins(subject)?.join(",")));
    Ok(Job::of(add).in_empty(&place).checked(move |_| {
        let copies = fs::read_dir(place.path(".claude/skills"))?.count();
        ensure(copies == COUNT, format!("it wrote {copies} plugins"))
    }))
}

/// It installs one plugin at a time, from its clone of the marketplace.
fn claude_install(subject: &Subject) -> Result<Job<'_>> {
    let (place, marketplace) = (subject.place()?, marketplace(subject)?);
    let name = marketplace["name"].as_str().ok_or("the marketplace has no name")?.to_owned();
    let mut calls = vec![place.claude(&format!("plugin marketplace add {}", subject.pack()?.url(Https)))?];
    for plugin in plugins(subject)? {
        calls.push(place.claude(&format!("plugin install {plugin}@{name} --scope project"))?);
    }
    Ok(Job::of_all(calls).in_empty(&place).at_most(2).checked(move |_| {
        let copies = fs::read_dir(place.home().join(".claude/plugins/cache").join(&name))?.count();
        ensure(copies == COUNT, format!("it installed {copies} plugins"))
    }))
}

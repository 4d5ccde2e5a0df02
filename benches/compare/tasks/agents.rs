//! What agents call: search, context, get, receipts, workers and the hook.

use std::fs;

use serde_json::json;

use super::Who::{GitShow, Ours};
use super::{Scope, Task, baselines, query};
use crate::job::Job;
use crate::place::COPIES;
use crate::subject::Subject;
use crate::{Result, ensure};

const BUILD_WORKER: &str = "worker build --objective Analyse --skill";
const RECEIPT: &str = "--receipt --task-id benchmark --stage read";

pub const TASKS: &[Task] = &[
    Task::new("search, first in a checkout", &[(Ours, first_search)]),
    Task::new("search", &[(Ours, |s| find(s, "search")), (GitShow, baselines::git_show)]),
    Task::new("context", &[(Ours, |s| find(s, "context")), (GitShow, baselines::git_show)]),
    Task::new("get", &[(Ours, get), (GitShow, baselines::git_show)]),
    Task::new("hook claude", &[(Ours, hook), (GitShow, baselines::git_show)]),
    Task::new("show --receipt", &[(Ours, show_with_receipt)]),
    Task::new("receipts check", &[(Ours, check_receipts)]),
    Task::new("worker build", &[(Ours, build_worker)]),
    Task::new("worker render", &[(Ours, |s| Ok(on_worker(s, "render")?.printing(&s.probe()?.id)))]).on(Scope::Compared),
    Task::new("worker validate", &[(Ours, |s| Ok(on_worker(s, "validate --format json")?.printing("true")))])
        .on(Scope::Compared),
];

fn find<'a>(subject: &'a Subject, command: &str) -> Result<Job<'a>> {
    let probe = subject.probe()?;
    let find = subject.pinned()?.skillhold(command).arg(&probe.query);
    // The first search may build the index, which has a row of its own.
    find.run()?;
    Ok(Job::of(find).printing(&probe.id))
}

fn first_search(subject: &Subject) -> Result<Job<'_>> {
    let (pinned, probe) = (subject.pinned()?, subject.probe()?);
    let place = pinned.second_checkout()?;
    Ok(Job::of(place.skillhold("search").arg(&probe.query)).in_checkout(&place, pinned).printing(&probe.id))
}

fn get(subject: &Subject) -> Result<Job<'_>> {
    let probe = subject.probe()?;
    let get = subject.pinned()?.skillhold("get --skill-name").args([&probe.id, "--category", &subject.category()?]);
    Ok(Job::of(get).printing(probe.text_as_json()))
}

/// Letting a skill pass prints nothing, so the check is that the same call blocks an edited copy.
fn hook(subject: &Subject) -> Result<Job<'_>> {
    let (place, probe) = (subject.pinned()?, subject.probe()?);
    let event = json!({
        "hook_event_name": "PreToolUse",
        "cwd": place.path(""),
        "tool_name": "Skill",
        "tool_input": { "skill": probe.id },
    });
    fs::write(place.path("event.json"), event.to_string())?;
    let hook = place.skillhold("hook claude").stdin(place.path("event.json"));
    Ok(Job::of(hook.clone()).checked(move |_| {
        let copy = place.path(COPIES).join(&probe.id).join("SKILL.md");
        fs::write(&copy, [&probe.text, b"edited".as_slice()].concat())?;
        let is_blocked = hook.run().is_err();
        fs::write(&copy, &probe.text)?;
        ensure(is_blocked, "an edited copy passes too")
    }))
}

fn show_with_receipt(subject: &Subject) -> Result<Job<'_>> {
    let (place, probe) = (subject.pinned()?.second_checkout()?, subject.probe()?);
    Ok(Job::of(place.skillhold(&format!("show {} {RECEIPT}", probe.id)))
        .printing(&probe.text)
        .checked(move |_| ensure(place.path(".skillhold/context").is_dir(), "there is no receipt")))
}

fn check_receipts(subject: &Subject) -> Result<Job<'_>> {
    subject.pinned()?.skillhold(&format!("show {} {RECEIPT}", subject.probe()?.id)).run()?;
    Ok(query(subject, "receipts check --format json")?.printing("benchmark"))
}

fn build_worker(subject: &Subject) -> Result<Job<'_>> {
    let probe = subject.probe()?;
    Ok(Job::of(subject.pinned()?.skillhold(BUILD_WORKER).arg(&probe.id)).printing(probe.text_as_json()))
}

fn on_worker<'a>(subject: &Subject, verb: &str) -> Result<Job<'a>> {
    let place = subject.pinned()?;
    fs::write(place.path("worker.json"), place.skillhold(BUILD_WORKER).arg(&subject.probe()?.id).run()?.stdout)?;
    query(subject, &format!("worker {verb} worker.json"))
}

//! Looking at a newer revision, and moving to it.

use std::fs;

use super::Who::{Ours, Skillcask, SparseGit};
use super::{Scope, Task, baselines, query, rivals};
use crate::Result;
use crate::job::{Job, contains};
use crate::lab::Transport::{self, Git, Https};
use crate::place::Place;
use crate::subject::Subject;

const HUNK: &str = "\n@@ ";

pub const TASKS: &[Task] = &[
    Task::new("outdated", &[(Ours, |s| Ok(query(s, "outdated --format json")?.printing(&s.pack()?.name)))]),
    Task::new("diff PACK", &[(Ours, diff_upstream)]).on(Scope::Compared).when(has_history),
    Task::new("diff --since", &[(Ours, diff_since)]).when(has_history),
    Task::new("update", &[(Ours, |s| update(s, Git)), (SparseGit, baselines::sparse_clone)]).when(has_history),
    Task::new("update, HTTPS", &[(Ours, |s| update(s, Https)), (Skillcask, rivals::skillcask_update)])
        .on(Scope::Compared)
        .when(has_history),
    Task::new("import", &[(Ours, import)]).on(Scope::Compared).when(|subject| subject.lab.peers.is_some()),
];

/// Of several packs only one would move, which its own subject shows. One that cannot be read must fail, not vanish.
fn has_history(subject: &Subject) -> bool {
    subject.packs().map_or(true, |packs| matches!(packs, [only] if only.older.is_some()))
}

/// A project with copies of the older revision.
fn behind(subject: &Subject, transport: Transport) -> Result<Place> {
    let pack = subject.pack()?;
    let source = format!("{}@{}", pack.url(transport), pack.older()?);
    subject
        .shared(&source, |place| place.skillhold(&format!("add {source} --agent agents --allow all")).run().map(drop))
}

fn update(subject: &Subject, transport: Transport) -> Result<Job<'_>> {
    let (place, pack) = (subject.place()?, subject.pack()?);
    Ok(Job::of(place.skillhold(&format!("update {} --rev {} --allow all", pack.name, pack.branch)))
        .in_copy(&place, behind(subject, transport)?)
        .checked(move |_| {
            contains(&fs::read(place.path("packs.lock"))?, pack.commit.as_bytes())?;
            subject.check_pins(&place, pack.skills.len())?;
            subject.check_copies(&place, pack.skills.len())
        }))
}

fn diff_upstream(subject: &Subject) -> Result<Job<'_>> {
    let (place, pack) = (subject.place()?, subject.pack()?);
    let diff = place.skillhold(&format!("diff {} {} {}", pack.name, pack.older()?, pack.branch));
    Ok(Job::of(diff).in_copy(&place, behind(subject, Git)?).printing(HUNK))
}

/// What a pull request shows: both revisions are in the store.
fn diff_since(subject: &Subject) -> Result<Job<'_>> {
    let place = subject.place()?;
    place.become_copy_of(&subject.pinned()?)?;
    let diff = place.skillhold("diff --since").arg(behind(subject, Git)?.path("packs.lock"));
    diff.run()?;
    Ok(Job::of(diff).printing(HUNK))
}

fn import(subject: &Subject) -> Result<Job<'_>> {
    let (place, pack) = (subject.place()?, subject.pack()?);
    Ok(Job::of(place.skillhold("import skills.lock"))
        .in_checkout(&place, rivals::skillcask_project(subject)?)
        .checked(move |_| contains(&fs::read(place.path("packs.lock"))?, pack.commit.as_bytes())))
}

//! Restoring copies, and checking them.

use std::fs;

use super::Who::{B3sum, Cp, NothingToDo, Ours, Skillcask};
use super::{Task, baselines, query, rivals};
use crate::job::Job;
use crate::place::Place;
use crate::subject::Subject;
use crate::{Result, ensure};

pub const TASKS: &[Task] = &[
    Task::new("sync, empty store", &[(Ours, |s| restore(s, s.place()?))]),
    Task::new(
        "sync, warm store",
        &[
            (Ours, |s| restore(s, s.pinned()?.second_checkout()?)),
            (Cp, baselines::cp),
            (Skillcask, rivals::skillcask_restore),
        ],
    ),
    Task::new("sync, nothing to do", &[(Ours, idle), (B3sum, baselines::b3sum), (Skillcask, rivals::skillcask_idle)]),
    Task::new(
        "verify",
        &[(Ours, |s| verify(s, "verify")), (B3sum, baselines::b3sum), (Skillcask, rivals::skillcask_verify)],
    ),
    Task::new("verify --deep", &[(Ours, |s| verify(s, "verify --deep"))]),
    Task::new("run", &[(Ours, run), (NothingToDo, idle)]),
    Task::new("path", &[(Ours, path)]),
];

fn restore(subject: &Subject, place: Place) -> Result<Job<'_>> {
    let count = subject.skill_count()?;
    Ok(Job::of(place.skillhold("sync --locked"))
        .in_checkout(&place, subject.pinned()?)
        .checked(move |_| subject.check_copies(&place, count)))
}

fn idle(subject: &Subject) -> Result<Job<'_>> {
    Ok(query(subject, "sync")?.checked(|_| subject.check_copies(&subject.pinned()?, subject.skill_count()?)))
}

/// The time includes that of the command, which does next to nothing.
fn run(subject: &Subject) -> Result<Job<'_>> {
    Ok(query(subject, "run -- echo started")?.printing("started"))
}

fn verify<'a>(subject: &Subject, args: &str) -> Result<Job<'a>> {
    let count = format!("{} skill", subject.skill_count()?);
    Ok(query(subject, args)?.printing(format!("Verified {count}")))
}

fn path(subject: &Subject) -> Result<Job<'_>> {
    let probe = subject.probe()?;
    Ok(query(subject, &format!("path {}", probe.id))?.checked(|folder| {
        let file = format!("{}/SKILL.md", str::from_utf8(folder)?.trim_end());
        ensure(fs::read(file)? == probe.text, "the folder has other bytes")
    }))
}

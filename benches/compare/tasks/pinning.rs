//! Adding and removing packs.

use std::io::Write;

use super::Who::{Ours, QuietDisk, Skillcask, Skills, SparseGit};
use super::{Scope, Task, baselines, query, rivals};
use crate::job::Job;
use crate::lab::Transport::{self, Git, Https};
use crate::place::COPIES;
use crate::subject::Subject;
use crate::{Result, ensure};

pub const TASKS: &[Task] = &[
    Task::new("add", &[(Ours, |s| add(s, Git, "none")), (SparseGit, baselines::sparse_clone)]),
    Task::new("add --skill", &[(Ours, |s| add_one(s, Git, "none")), (SparseGit, baselines::sparse_clone_of_probe)]),
    Task::new(
        "add with copies, HTTPS",
        &[(Ours, |s| add(s, Https, "agents")), (Skillcask, rivals::skillcask_add), (Skills, rivals::skills_add)],
    )
    .on(Scope::Compared),
    Task::new(
        "add --skill with its copy, HTTPS",
        &[
            (Ours, |s| add_one(s, Https, "agents")),
            (Skillcask, rivals::skillcask_add_one),
            (Skills, rivals::skills_add_one),
        ],
    )
    .on(Scope::Compared),
    Task::new("add, 400 MB unwritten", &[(Ours, add_on_busy_disk), (QuietDisk, |s| add(s, Git, "none"))])
        .on(Scope::Nowhere),
    Task::new("add --list", &[(Ours, list_offers)]).on(Scope::Compared),
    Task::new("remove", &[(Ours, remove)]),
    Task::new("allow", &[(Ours, |s| Ok(query(s, "allow --format json")?.printing("\"grants\"")))]),
];

fn add<'a>(subject: &'a Subject, transport: Transport, agent: &'a str) -> Result<Job<'a>> {
    let (place, count) = (subject.place()?, subject.skill_count()?);
    Ok(Job::of_all(subject.adds(&place, transport, agent)?).in_empty(&place).checked(move |_| {
        subject.check_pins(&place, count)?;
        if agent == "none" { Ok(()) } else { subject.check_copies(&place, count) }
    }))
}

/// Another program has just written a large file on the same disk, and has not flushed it.
fn add_on_busy_disk(subject: &Subject) -> Result<Job<'_>> {
    let (place, count) = (subject.place()?, subject.skill_count()?);
    let mut add = Job::of_all(subject.adds(&place, Git, "none")?);
    let run = move || {
        let (mut unwritten, megabyte) = (tempfile::NamedTempFile::new_in(subject.lab.scratch())?, vec![1; 1_000_000]);
        (0..400).try_for_each(|_| unwritten.write_all(&megabyte))?;
        add.run(false)
    };
    Ok(Job::self_timed(run).in_empty(&place).checked(move |_| subject.check_pins(&place, count)))
}

fn add_one<'a>(subject: &'a Subject, transport: Transport, agent: &'a str) -> Result<Job<'a>> {
    let (place, pack) = (subject.place()?, subject.pack()?);
    let add = place.skillhold(&format!("add {} --agent {agent} --allow all --skill", pack.url(transport)));
    Ok(Job::of(add.arg(&pack.probe.id)).in_empty(&place).checked(move |_| {
        subject.check_pins(&place, 1)?;
        if agent == "none" { Ok(()) } else { subject.check_copies(&place, 1) }
    }))
}

fn list_offers(subject: &Subject) -> Result<Job<'_>> {
    let (place, pack) = (subject.place()?, subject.pack()?);
    Ok(Job::of(place.skillhold("add --list").arg(pack.url(Git))).in_empty(&place).printing_lines(pack.skills.len()))
}

fn remove(subject: &Subject) -> Result<Job<'_>> {
    let (pinned, pack) = (subject.pinned()?, subject.pack()?);
    let place = pinned.second_checkout()?;
    let copy = place.path(COPIES).join(&pack.probe.id);
    Ok(Job::of(place.skillhold("remove").arg(&pack.name))
        .after(move || place.check_out(&pinned).and_then(|()| place.skillhold("sync --locked").run()).map(drop))
        .checked(move |_| ensure(!copy.exists(), "a copy is left")))
}

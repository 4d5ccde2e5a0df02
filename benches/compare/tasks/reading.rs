//! Reading what is pinned.

use std::fs;

use super::Who::{GitShow, HundredSkills, NoPatch, Ours, Skillcask, Skills};
use super::{Scope, Task, baselines, query, rivals};
use crate::Result;
use crate::job::Job;
use crate::place::COPIES;
use crate::subject::Subject;

pub const TASKS: &[Task] = &[
    Task::new("show", &[(Ours, show), (GitShow, baselines::git_show), (HundredSkills, |s| show(s.hundred()))]),
    Task::new("show, patched", &[(Ours, show_patched), (NoPatch, show)]).on(Scope::Nowhere),
    Task::new("resource", &[(Ours, resource), (GitShow, git_show_resource)]),
    Task::new(
        "list",
        &[
            (Ours, |s| Ok(query(s, "list")?.printing_lines(s.skill_count()?))),
            (GitShow, baselines::git_show),
            (Skillcask, rivals::skillcask_list),
            (Skills, rivals::skills_list),
        ],
    ),
    Task::new("packs", &[(Ours, |s| Ok(query(s, "packs")?.printing(&s.pack()?.name)))]),
    Task::new("versions", &[(Ours, versions)]),
];

pub fn show(subject: &Subject) -> Result<Job<'_>> {
    let probe = subject.probe()?;
    Ok(query(subject, &format!("show {}", probe.id))?.printing(&probe.text))
}

fn show_patched(subject: &Subject) -> Result<Job<'_>> {
    let (place, probe) = (subject.pinned()?.second_checkout()?, subject.probe()?);
    place.skillhold("sync").run()?;
    let edited = [&probe.text[..], b"A line of our own.\n"].concat();
    fs::write(place.path(COPIES).join(&probe.id).join("SKILL.md"), &edited)?;
    place.skillhold("patch").arg(&probe.id).run()?;
    Ok(Job::of(place.skillhold("show").arg(&probe.id)).printing(edited))
}

fn resource(subject: &Subject) -> Result<Job<'_>> {
    let probe = subject.probe()?;
    let read = subject.pinned()?.skillhold("resource").arg(format!("skill:{}/{}", probe.id, probe.resource));
    Ok(Job::of(read).printing(&probe.resource_text))
}

fn git_show_resource(subject: &Subject) -> Result<Job<'_>> {
    let pack = subject.pack()?;
    Ok(Job::of(pack.show(&pack.probe.resource)).printing(&pack.probe.resource_text))
}

fn versions(subject: &Subject) -> Result<Job<'_>> {
    let pack = subject.pack()?;
    Ok(query(subject, &format!("versions {}", pack.probe.id))?.printing(&pack.commit[..7]))
}

//! Skills that are edited: those in a project's own folder, and patched ones.

use std::cell::Cell;
use std::fs;

use super::Who::{NothingToDo, Ours};
use super::{Scope, Task};
use crate::job::Job;
use crate::place::{COPIES, Place};
use crate::subject::Subject;
use crate::{Result, ensure, pack};

pub const TASKS: &[Task] = &[
    Task::new("sync, one edit in a folder", &[(Ours, after_an_edit), (NothingToDo, unedited)]).on(Scope::Nowhere),
    Task::new("add a directory", &[(Ours, add)]).on(Scope::Compared).when(has_skills_folder),
    Task::new("lint", &[(Ours, lint)]).on(Scope::Compared).when(has_skills_folder),
    Task::new("patch", &[(Ours, patch)]).on(Scope::Compared),
];

fn has_skills_folder(subject: &Subject) -> bool {
    subject.pack().is_ok_and(|pack| pack.skill_folders().into_iter().eq(["skills"]))
}

/// The pack's `skills` folder, with no repository around it.
fn sources(subject: &Subject) -> Result<Place> {
    subject.shared("sources", |place| {
        let archive = place.home().join("skills.tar");
        subject.pack()?.git("archive --output").arg(&archive).args(["HEAD", "skills"]).run()?;
        place.call("tar", "xf").arg(&archive).run()?;
        Ok(fs::remove_file(archive)?)
    })
}

fn add(subject: &Subject) -> Result<Job<'_>> {
    let (place, count) = (subject.place()?, subject.skill_count()?);
    Ok(Job::of(place.skillhold("add ./skills --agent agents --allow all"))
        .in_copy(&place, sources(subject)?)
        .checked(move |_| subject.check_copies(&place, count)))
}

/// It exits with 4 when it has findings.
fn lint(subject: &Subject) -> Result<Job<'_>> {
    Ok(Job::of(sources(subject)?.skillhold("lint skills --format json").or_exit(4)).printing(&subject.probe()?.id))
}

fn patch(subject: &Subject) -> Result<Job<'_>> {
    let (pinned, probe) = (subject.pinned()?, subject.probe()?);
    let place = pinned.second_checkout()?;
    let (edited, ready) = ([&probe.text[..], b"A line of our own.\n"].concat(), place.clone());
    let expected = edited.clone();
    Ok(Job::of(place.skillhold("patch").arg(&probe.id))
        .after(move || {
            ready.check_out(&pinned).and_then(|()| ready.skillhold("sync --locked").run())?;
            Ok(fs::write(ready.path(COPIES).join(&probe.id).join("SKILL.md"), &edited)?)
        })
        .checked(move |_| ensure(place.skillhold("show").arg(&probe.id).run()?.stdout == expected, "no patch applies")))
}

/// A git checkout whose `skills` folder is pinned and copied.
fn project(subject: &Subject) -> Result<Place> {
    let place = subject.place()?;
    let repository = subject.lab.repository(&subject.pack()?.name);
    place.call("git", "clone -q").arg(repository).arg(".").run()?;
    place.skillhold("add ./skills --agent agents --allow all").run()?;
    Ok(place)
}

fn after_an_edit(subject: &Subject) -> Result<Job<'_>> {
    let (place, probe, edits) = (project(subject)?, subject.probe()?, Cell::new(0));
    let (file, copy) = (place.path(&pack::join(&probe.folder, "SKILL.md")), place.path(COPIES).join(&probe.id));
    let edited = file.clone();
    Ok(Job::of(place.skillhold("sync"))
        .after(move || {
            edits.set(edits.get() + 1);
            Ok(fs::write(&edited, [&probe.text[..], format!("Edit {}.\n", edits.get()).as_bytes()].concat())?)
        })
        .printing("1 changed")
        .checked(move |_| ensure(fs::read(copy.join("SKILL.md"))? == fs::read(&file)?, "the edit was not copied")))
}

fn unedited(subject: &Subject) -> Result<Job<'_>> {
    Ok(Job::of(project(subject)?.skillhold("sync")).after(|| Ok(())).printing("Up to date"))
}

//! A project's own folder of skills, as its author edits it.

use std::cell::Cell;
use std::fs;

use super::Who::{NothingToDo, Ours};
use super::{Scope, Task};
use crate::job::Job;
use crate::place::{COPIES, Place};
use crate::subject::Subject;
use crate::{Result, ensure, pack};

pub const TASKS: &[Task] =
    &[Task::new("sync, one edit in a folder", &[(Ours, after_an_edit), (NothingToDo, unedited)]).on(Scope::Nowhere)];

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

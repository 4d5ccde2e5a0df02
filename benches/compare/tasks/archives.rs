//! Carrying packs across an air gap. A restore fills the store, and writes no copies, so that it writes each file
//! once, as `tar` does.

use std::fs;

use super::Task;
use super::Who::{Ours, Tar, Untar};
use crate::Result;
use crate::call::Call;
use crate::job::{Job, contains};
use crate::place::Place;
use crate::subject::Subject;

/// At the level that `export` uses, and like it on every core.
const PACK: &str = "tar -c .agents | zstd -q -3 -T0 -f -o plain.tar.zst";

pub const TASKS: &[Task] = &[
    Task::new("export archive", &[(Ours, export), (Tar, tar)]),
    Task::new("restore from archive", &[(Ours, restore), (Untar, untar)]),
];

fn export(subject: &Subject) -> Result<Job<'_>> {
    writing(subject, subject.pinned()?.skillhold("export packs.tar.zst"), "packs.tar.zst")
}

fn tar(subject: &Subject) -> Result<Job<'_>> {
    writing(subject, subject.pinned()?.call("sh", "-c").arg(PACK), "plain.tar.zst")
}

fn writing<'a>(subject: &'a Subject, call: Call, archive: &'a str) -> Result<Job<'a>> {
    let (place, probe) = (subject.pinned()?, subject.probe()?);
    let (file, list) = (place.path(archive), place.call("tar", "--zstd -tf").arg(archive));
    Ok(Job::of(call)
        .after(move || if file.exists() { Ok(fs::remove_file(&file)?) } else { Ok(()) })
        .checked(move |_| contains(&list.run()?.stdout, format!("{}/SKILL.md", probe.id).as_bytes())))
}

fn restore(subject: &Subject) -> Result<Job<'_>> {
    let pinned = subject.pinned()?;
    pinned.skillhold("export packs.tar.zst").run()?;
    let archive = pinned.path("packs.tar.zst");
    fill_store(subject, |place| place.skillhold("sync --locked --offline --from").arg(archive))
}

/// Restores an empty store by `sync`, in a project that has no copies.
pub fn fill_store<'a>(subject: &'a Subject, sync: impl FnOnce(&Place) -> Call) -> Result<Job<'a>> {
    let (place, count) = (subject.place()?, subject.skill_count()?);
    Ok(Job::of(sync(&place))
        .in_checkout(&place, subject.without_copies()?)
        .checked(move |_| subject.check_pins(&place, count)))
}

fn untar(subject: &Subject) -> Result<Job<'_>> {
    let (pinned, place, count) = (subject.pinned()?, subject.place()?, subject.skill_count()?);
    pinned.call("sh", "-c").arg(PACK).run()?;
    let unpack = place.call("sh", "-c").arg("zstd -d | tar -x").stdin(pinned.path("plain.tar.zst"));
    Ok(Job::of(unpack).in_empty(&place).checked(move |_| subject.check_copies(&place, count)))
}

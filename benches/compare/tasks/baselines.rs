//! The plain tools that ours is held against.

use std::fs;

use walkdir::WalkDir;

use crate::job::Job;
use crate::lab::Transport;
use crate::pack::join;
use crate::place::COPIES;
use crate::subject::Subject;
use crate::{Result, ensure};

/// So many paths fit on one command line.
pub const PATHS_PER_CALL: usize = 10_000;

pub fn sparse_clone(subject: &Subject) -> Result<Job<'_>> {
    sparse_clone_of(subject, subject.pack()?.skill_folders())
}

pub fn sparse_clone_of_probe(subject: &Subject) -> Result<Job<'_>> {
    sparse_clone_of(subject, [subject.probe()?.folder.as_str()])
}

fn sparse_clone_of<'a>(subject: &'a Subject, folders: impl IntoIterator<Item = &'a str>) -> Result<Job<'a>> {
    let (place, pack) = (subject.place()?, subject.pack()?);
    let clone = place.call("git", "clone --quiet --depth 1 --filter=blob:none --sparse");
    let calls =
        vec![clone.arg(pack.url(Transport::Git)).arg("."), place.call("git", "sparse-checkout set").args(folders)];
    let file = place.path(&join(&pack.probe.folder, "SKILL.md"));
    Ok(Job::of_all(calls)
        .in_empty(&place)
        .checked(move |_| ensure(fs::read(&file)? == pack.probe.text, "other bytes were checked out")))
}

pub fn git_show(subject: &Subject) -> Result<Job<'_>> {
    let pack = subject.pack()?;
    Ok(Job::of(pack.show("SKILL.md")).printing(&pack.probe.text))
}

pub fn cp(subject: &Subject) -> Result<Job<'_>> {
    let (place, count) = (subject.place()?, subject.skill_count()?);
    let copy = place.call("cp", "-r").arg(subject.pinned()?.path(".agents")).arg(".");
    Ok(Job::of(copy).in_empty(&place).checked(move |_| subject.check_copies(&place, count)))
}

pub fn b3sum(subject: &Subject) -> Result<Job<'_>> {
    let place = subject.pinned()?;
    let mut files = Vec::new();
    for entry in WalkDir::new(place.path(COPIES)) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.path().strip_prefix(place.path(""))?.to_owned());
        }
    }
    let calls = files.chunks(PATHS_PER_CALL).map(|files| place.call("b3sum", "").args(files)).collect();
    Ok(Job::of_all(calls).printing_lines(files.len()))
}

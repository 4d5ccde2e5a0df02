//! The same tasks, as skillcask and `skills` do them. `skills` is left out where a run takes it far over 10 s.

use std::fs;

use crate::Result;
use crate::job::{Job, contains};
use crate::lab::Transport::Https;
use crate::place::Place;
use crate::subject::Subject;

/// Has skillcask fill one agent folder, as ours does, and link no other.
const ONE_FOLDER: &str = "[agents]\ntargets = []\n";

fn write_manifest(subject: &Subject, place: &Place, rev: &str, more: &str) -> Result<()> {
    let pack = subject.pack()?;
    let entry = format!("\"packs/{}\" = {{ git = {:?}, ref = {rev:?}{more} }}", pack.name, pack.url(Https));
    Ok(fs::write(place.path("skills.toml"), format!("[skills]\n{entry}\n\n{ONE_FOLDER}"))?)
}

/// A project in which skillcask has installed the pack.
pub fn skillcask_project(subject: &Subject) -> Result<Place> {
    subject.shared("skillcask", |place| {
        write_manifest(subject, place, &subject.pack()?.branch, "")?;
        place.skillcask("install")?.run().map(drop)
    })
}

pub fn skillcask_add(subject: &Subject) -> Result<Job<'_>> {
    let (place, wishes, pack) = (subject.place()?, subject.place()?, subject.pack()?);
    fs::write(wishes.path("skills.toml"), ONE_FOLDER)?;
    Ok(Job::of(place.skillcask(&format!("add git:{}@{}", pack.url(Https), pack.branch))?)
        .in_checkout(&place, wishes)
        .checked(move |_| subject.check_copies(&place, pack.skills.len())))
}

/// Its `add` cannot choose skills from a git URL, but its manifest can.
pub fn skillcask_add_one(subject: &Subject) -> Result<Job<'_>> {
    let (place, wishes, pack) = (subject.place()?, subject.place()?, subject.pack()?);
    write_manifest(subject, &wishes, &pack.branch, &format!(", skills = [{:?}]", pack.probe.id))?;
    Ok(Job::of(place.skillcask("install")?)
        .in_checkout(&place, wishes)
        .checked(move |_| subject.check_copies(&place, 1)))
}

/// It keeps no store, so it fetches again.
pub fn skillcask_restore(subject: &Subject) -> Result<Job<'_>> {
    let (place, count) = (subject.place()?, subject.skill_count()?);
    Ok(Job::of(place.skillcask("install --frozen")?)
        .in_checkout(&place, skillcask_project(subject)?)
        .checked(move |_| subject.check_copies(&place, count)))
}

pub fn skillcask_update(subject: &Subject) -> Result<Job<'_>> {
    let (place, pack) = (subject.place()?, subject.pack()?);
    let behind = subject.place()?;
    write_manifest(subject, &behind, pack.older()?, "")?;
    behind.skillcask("install")?.run()?;
    write_manifest(subject, &behind, &pack.branch, "")?;
    Ok(Job::of(place.skillcask("update")?).in_copy(&place, behind).checked(move |_| {
        contains(&fs::read(place.path("skills.lock"))?, pack.commit.as_bytes())?;
        subject.check_copies(&place, pack.skills.len())
    }))
}

pub fn skillcask_idle(subject: &Subject) -> Result<Job<'_>> {
    let (place, count) = (skillcask_project(subject)?, subject.skill_count()?);
    Ok(Job::of(place.skillcask("install --frozen")?).checked(move |_| subject.check_copies(&place, count)))
}

pub fn skillcask_verify(subject: &Subject) -> Result<Job<'_>> {
    Ok(Job::of(skillcask_project(subject)?.skillcask("status")?).printing(&subject.pack()?.name))
}

/// It has no `list`; `status` is the command that names what is installed.
pub fn skillcask_list(subject: &Subject) -> Result<Job<'_>> {
    Ok(skillcask_verify(subject)?.printing(&subject.probe()?.id))
}

pub fn skills_add(subject: &Subject) -> Result<Job<'_>> {
    skills_add_of(subject, "*", subject.skill_count()?)
}

pub fn skills_add_one(subject: &Subject) -> Result<Job<'_>> {
    skills_add_of(subject, &subject.probe()?.id, 1)
}

fn skills_add_of<'a>(subject: &'a Subject, skill: &str, count: usize) -> Result<Job<'a>> {
    let place = subject.place()?;
    let add = place.skills(&format!("add {} -s {skill} -a codex -y", subject.pack()?.url(Https)))?;
    Ok(Job::of(add).in_empty(&place).at_most(1).checked(move |_| subject.check_copies(&place, count)))
}

/// It lists whatever is in the agent folder, so our copies serve.
pub fn skills_list(subject: &Subject) -> Result<Job<'_>> {
    let place = subject.place()?;
    place.call("cp", "-r").arg(subject.pinned()?.path(".agents")).arg(".").run()?;
    Ok(Job::of(place.skills("list")?).printing(&subject.probe()?.id))
}

/// It exits with 1 when it has findings.
pub fn skillcask_audit(subject: &Subject) -> Result<Job<'_>> {
    Ok(Job::of(skillcask_project(subject)?.skillcask("audit")?.or_exit(1)).printing(&subject.probe()?.id))
}

//! Forty projects on one baseline.

use std::fs;

use walkdir::WalkDir;

use super::Who::{B3sum, NoBaseline, OneProject, Ours};
use super::baselines::PATHS_PER_CALL;
use super::{Scope, Task};
use crate::Result;
use crate::call::Call;
use crate::job::Job;
use crate::place::{COPIES, Place};
use crate::subject::Subject;

const PROJECTS: usize = 40;

pub const TASKS: &[Task] = &[
    Task::new("update, 40 projects", &[(Ours, |s| update(s, PROJECTS)), (OneProject, |s| update(s, 1))])
        .on(Scope::Nowhere),
    Task::new("verify --recursive, 40 projects", &[(Ours, verify), (B3sum, b3sum)]).on(Scope::Nowhere),
    Task::new("sync --recursive, 40 projects", &[(Ours, sync)]).on(Scope::Fleet),
    Task::new("list --recursive, 40 projects", &[(Ours, list)]).on(Scope::Fleet),
    Task::new("extend", &[(Ours, extend)]).on(Scope::Fleet),
    Task::new(
        "show, with a baseline",
        &[(Ours, |s| show(s, &extended(s)?, "0")), (NoBaseline, |s| show(s, &s.pinned()?, "."))],
    )
    .on(Scope::Nowhere),
];

fn git(place: &Place, args: &str) -> Result<()> {
    place.call("git", &format!("-c user.name=Bench -c user.email=bench@example.com {args}")).run().map(drop)
}

/// A repository whose tag `v1.0.0` pins nothing, and whose `v1.1.0` pins every pack under a policy.
fn baseline(subject: &Subject) -> Result<String> {
    let place = subject.shared("baseline", |place| {
        git(place, "init --quiet")?;
        fs::write(place.path("packs.toml"), "")?;
        for tag in ["v1.0.0", "v1.1.0"] {
            git(place, "add --all")?;
            git(place, &format!("commit --quiet --allow-empty --message {tag}"))?;
            git(place, &format!("tag {tag}"))?;
            let pinned = subject.pinned()?;
            fs::copy(pinned.path("packs.lock"), place.path("packs.lock"))?;
            let manifest = fs::read_to_string(pinned.path("packs.toml"))?;
            fs::write(place.path("packs.toml"), manifest + "\n[policy]\nban = [\"no-such-skill\"]\n")?;
        }
        Ok(())
    })?;
    Ok(format!("file://{}", place.path("").display()))
}

fn in_each(place: &Place, projects: usize, args: &str) -> Vec<Call> {
    (0..projects).map(|number| place.skillhold(&format!("-C {number} {args}"))).collect()
}

/// Projects that extend the baseline at `tag`, each in a folder that is named by its number.
fn extending(subject: &Subject, tag: &str) -> Result<Place> {
    let url = baseline(subject)?;
    subject.shared(&format!("extending {tag}"), |place| {
        (0..PROJECTS).try_for_each(|number| fs::create_dir(place.path(&number.to_string())))?;
        for extend in in_each(place, PROJECTS, &format!("extend {url}@{tag} --agent agents --allow all")) {
            extend.run()?;
        }
        // The first read indexes the locks.
        place.skillhold("list --recursive").run().map(drop)
    })
}

fn extended(subject: &Subject) -> Result<Place> {
    extending(subject, "v1.1.0")
}

/// The baseline is read from disk, so only the packs' bytes count as received.
fn update(subject: &Subject, projects: usize) -> Result<Job<'_>> {
    let place = subject.place()?;
    let verified = format!("Verified {} skills", subject.skill_count()?);
    Ok(Job::of_all(in_each(&place, projects, "update --latest --allow all"))
        .in_copy(&place, extending(subject, "v1.0.0")?)
        .at_most(3)
        .checked(move |_| {
            let output = place.skillhold(&format!("-C {} verify", projects - 1)).run()?.stdout;
            crate::job::contains(&output, verified.as_bytes())
        }))
}

fn verify(subject: &Subject) -> Result<Job<'_>> {
    let verified = format!("Verified {} skills", subject.skill_count()?);
    Ok(Job::of(extended(subject)?.skillhold("verify --recursive")).printing_lines(PROJECTS).printing(verified))
}

fn sync(subject: &Subject) -> Result<Job<'_>> {
    Ok(Job::of(extended(subject)?.skillhold("sync --recursive")).printing_lines(PROJECTS).printing("Up to date"))
}

fn list(subject: &Subject) -> Result<Job<'_>> {
    Ok(Job::of(extended(subject)?.skillhold("list --recursive")).printing_lines(PROJECTS * subject.skill_count()?))
}

fn extend(subject: &Subject) -> Result<Job<'_>> {
    let (place, count) = (subject.place()?, subject.skill_count()?);
    Ok(Job::of(place.skillhold(&format!("extend {}@v1.1.0 --agent agents --allow all", baseline(subject)?)))
        .in_empty(&place)
        .checked(move |_| subject.check_copies(&place, count)))
}

fn b3sum(subject: &Subject) -> Result<Job<'_>> {
    let (place, mut files) = (extended(subject)?, Vec::new());
    for entry in (0..PROJECTS).flat_map(|number| WalkDir::new(place.path(&format!("{number}/{COPIES}")))) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.path().strip_prefix(place.path(""))?.to_owned());
        }
    }
    let calls = files.chunks(PATHS_PER_CALL).map(|files| place.call("b3sum", "").args(files)).collect();
    Ok(Job::of_all(calls).printing_lines(files.len()))
}

fn show<'a>(subject: &'a Subject, place: &Place, project: &str) -> Result<Job<'a>> {
    let probe = subject.probe()?;
    Ok(Job::of(place.skillhold(&format!("-C {project} show")).arg(&probe.id)).printing(&probe.text))
}

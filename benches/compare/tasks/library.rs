//! The library, in this process. One handle serves every call, as in a program that runs for long.

use std::time::Instant;

use skillhold::{Filter, Result as LibraryResult, Settings, SkillInfo, Skillhold};

use super::Task;
use super::Who::{HundredSkills, Ours};
use crate::Result;
use crate::call::Ran;
use crate::job::Job;
use crate::subject::Subject;

pub const TASKS: &[Task] = &[
    Task::new("library show", &[(Ours, show), (HundredSkills, |s| show(s.hundred()))]),
    Task::new("library list", &[(Ours, list)]),
    Task::new("library search", &[(Ours, find)]),
];

fn show(subject: &Subject) -> Result<Job<'_>> {
    let probe = subject.probe()?;
    Ok(calling(subject, |library| Ok(library.show(&probe.id)?.1.bytes))?.printing(&probe.text))
}

fn list(subject: &Subject) -> Result<Job<'_>> {
    Ok(calling(subject, |library| library.list(&Filter::default()).map(ids))?.printing_lines(subject.skill_count()?))
}

fn find(subject: &Subject) -> Result<Job<'_>> {
    let probe = subject.probe()?;
    let find = |library: &Skillhold| library.search(&probe.query, &Filter::default(), 10).map(ids);
    Ok(calling(subject, find)?.printing(&probe.id))
}

fn ids(skills: Vec<SkillInfo>) -> Vec<u8> {
    skills.into_iter().map(|skill| skill.id + "\n").collect::<String>().into_bytes()
}

fn calling<'a>(subject: &Subject, call: impl Fn(&Skillhold) -> LibraryResult<Vec<u8>> + 'a) -> Result<Job<'a>> {
    let place = subject.pinned()?;
    let settings = Settings {
        start: place.path(""),
        store: place.store.clone(),
        home: Some(place.home()),
        cache: Some(place.home().join(".cache/skillhold")),
        state: Some(place.home().join(".local/state/skillhold")),
        ..Settings::default()
    };
    let handle = Skillhold::new(settings)?;
    let once = move || {
        let started = Instant::now();
        let stdout = call(&handle)?;
        Ok(Ran { time: started.elapsed(), stdout, memory: None })
    };
    // The first call may build an index, and the second starts to watch the lock.
    once()?;
    once()?;
    Ok(Job::self_timed(once))
}

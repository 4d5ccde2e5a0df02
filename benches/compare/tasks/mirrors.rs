//! Publishing to mirrors, and restoring from them.

use std::fs;

use super::Task;
use super::Who::{FromGit, Ours};
use super::archives::fill_store;
use crate::Result;
use crate::job::Job;
use crate::servers::{Web, WebOptions};
use crate::subject::Subject;

pub const TASKS: &[Task] = &[
    Task::new("export folder", &[(Ours, export)]),
    Task::new(
        "restore from mirror",
        &[(Ours, restore), (FromGit, |s| fill_store(s, |place| place.skillhold("sync --locked")))],
    ),
];

fn export(subject: &Subject) -> Result<Job<'_>> {
    let (place, count) = (subject.place()?, subject.skill_count()?);
    let export = subject.pinned()?.skillhold("export").arg(place.path("mirror"));
    Ok(Job::of(export).in_empty(&place).printing("Exported").checked(move |_| {
        let site = subject.place()?;
        site.check_out(&subject.without_copies()?)?;
        site.skillhold("sync --locked --offline --from").arg(place.path("mirror")).run()?;
        subject.check_pins(&site, count)
    }))
}

fn restore(subject: &Subject) -> Result<Job<'_>> {
    let folder = subject.pinned()?.path("mirror");
    subject.pinned()?.skillhold("export mirror").run()?;
    let web = Web::start(&folder, WebOptions::default());
    web.intercept(move |request| {
        let file = fs::read(folder.join(request.target.trim_start_matches('/')));
        Some(file.map_or(("404 Not Found".to_owned(), Vec::new()), |body| ("200 OK".to_owned(), body)))
    });
    let url = format!("http://127.0.0.1:{}", subject.lab.relay(web.port()));
    Ok(fill_store(subject, |place| place.skillhold("sync --locked --from").arg(url))?
        .checked(move |_| crate::ensure(!web.take_requests().is_empty(), "the mirror was not asked")))
}

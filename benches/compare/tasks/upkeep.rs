//! Looking after the store, and what a shell asks for.

use super::Who::Ours;
use super::{Scope, Task, query};
use crate::Result;
use crate::job::Job;
use crate::subject::Subject;

pub const TASKS: &[Task] = &[
    Task::new("store path", &[(Ours, |s| Ok(query(s, "store path")?.printing("/store")))]).on(Scope::Compared),
    Task::new("store stats", &[(Ours, |s| Ok(query(s, "store stats")?.printing("objects")))]),
    Task::new("store check", &[(Ours, |s| Ok(query(s, "store check")?.printing("none is damaged")))]),
    Task::new("store gc", &[(Ours, collect)]),
    Task::new("completions", &[(Ours, |s| Ok(query(s, "completions bash")?.printing("complete")))]).on(Scope::Compared),
];

/// The usual case: everything is marked, and found to be in use.
fn collect(subject: &Subject) -> Result<Job<'_>> {
    Ok(query(subject, "store gc")?
        .printing("kept")
        .checked(|_| subject.pinned()?.skillhold("verify --deep").run().map(drop)))
}

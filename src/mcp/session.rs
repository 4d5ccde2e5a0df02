//! The project as it is at each request.

use crate::agent::receipt::{Delivery, Receipt, Task};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::deliver::Library;
use crate::handle::Skillhold;

/// What a server does besides serving skills.
#[derive(Debug, Clone, Default)]
pub struct McpOptions {
    /// Write a receipt for this task before each file is sent.
    pub receipts: Option<Task>,
    /// Let `project:` locators read any file of the project.
    pub project_files: bool,
    /// List skills whose optional fields break the specification, for hosts that accept them.
    pub lenient: bool,
    /// Puts the next step of an error into words. Without it, only plain advice is passed on.
    pub describe_remedy: Option<fn(&Remedy) -> String>,
}

pub(super) struct Session {
    pub handle: Skillhold,
    pub options: McpOptions,
}

/// What one request works with.
pub(super) struct McpRequest<'a> {
    pub library: &'a Library<'a>,
    pub options: &'a McpOptions,
    pub observer: &'a dyn Observer,
}

impl Session {
    pub fn answer<T>(&self, work: impl FnOnce(&McpRequest<'_>) -> Result<T>) -> Result<T> {
        self.handle
            .read(|library| work(&McpRequest { library, options: &self.options, observer: self.handle.observer() }))
    }
}

impl McpRequest<'_> {
    /// Writes the receipt of a delivery, if receipts were asked for.
    pub fn record(&self, delivery: impl FnOnce() -> Delivery) -> Result<()> {
        let Some(task) = &self.options.receipts else { return Ok(()) };
        let project = self.library.project;
        Receipt::new(project, task.clone(), delivery()).write(project).map(drop)
    }

    /// Notes why something is missing from a list.
    pub fn left_out(&self, error: &Error) {
        let is_damage = error.kind() == ErrorKind::Mismatch;
        self.observer.note(if is_damage { Level::Warning } else { Level::Detail }, &format!("skipped: {error}"));
    }
}

//! The project as it is at each request.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use crate::agent::receipt::{Delivery, Receipt, Task};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{limits, sys};
use crate::deliver::Library;
use crate::project::{LOCK_FILE, MANIFEST_FILE, Project, Settings};

/// What a server does besides serving skills.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Write a receipt for this task before each file is sent.
    pub receipts: Option<Task>,
    /// Let `project:` locators read any file of the project.
    pub project_files: bool,
    /// List skills whose optional fields break the specification, for hosts that accept them.
    pub lenient: bool,
    /// Puts the next step of an error into words. Without it, only plain advice is passed on.
    pub describe_remedy: Option<fn(&Remedy) -> String>,
}

/// The bytes of a manifest and its lock.
type Sources = [Vec<u8>; 2];

pub(super) struct Session {
    pub settings: Settings,
    pub options: Options,
    pub observer: Box<dyn Observer>,
    /// The project, with the bytes of the manifest and lock that it was parsed from.
    pub parsed: Mutex<Option<(Arc<Project>, Sources)>>,
}

/// What one request works with.
pub(super) struct Request<'a> {
    pub library: &'a Library<'a>,
    pub options: &'a Options,
    pub observer: &'a dyn Observer,
}

impl Session {
    /// Runs `work` with a new library, so that policies and unpinned folders are read again.
    pub fn answer<T>(&self, work: impl FnOnce(&Request<'_>) -> Result<T>) -> Result<T> {
        let project = self.project()?;
        work(&Request { library: &Library::new(&project), options: &self.options, observer: &*self.observer })
    }

    fn project(&self) -> Result<Arc<Project>> {
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((project, _)) = parsed.as_ref().filter(|(own, bytes)| files(&own.root).as_ref() == Some(bytes)) {
            return Ok(Arc::clone(project));
        }
        let start = dunce::canonicalize(self.settings.global.as_ref().unwrap_or(&self.settings.start)).ok();
        let before = start.iter().flat_map(|start| start.ancestors()).find_map(files);
        let project = Arc::new(Project::open(self.settings.clone(), &*self.observer)?);
        // If a writer came between, it is not known which bytes were parsed.
        let steady = before.filter(|before| files(&project.root).as_ref() == Some(before));
        *parsed = steady.map(|bytes| (Arc::clone(&project), bytes));
        Ok(project)
    }
}

fn files(root: &Path) -> Option<Sources> {
    let read = |name| {
        let (path, max) = (root.join(name), limits::LISTING_BYTES.max);
        sys::read_regular(&path, max).or_else(|_| sys::read_regular(&dunce::canonicalize(path)?, max)).ok()
    };
    Some([read(MANIFEST_FILE)?, read(LOCK_FILE)?])
}

impl Request<'_> {
    /// Writes the receipt of a delivery, if receipts were asked for.
    pub fn record(&self, delivery: impl FnOnce() -> Delivery) -> Result<()> {
        let Some(task) = &self.options.receipts else { return Ok(()) };
        let project = self.library.project;
        Receipt::new(project, task.clone(), delivery()).write(project).map(drop)
    }

    /// Notes why something is missing from a list.
    pub fn left_out(&self, error: &Error) {
        let is_damage = error.kind() == ErrorKind::Mismatch;
        self.observer.note(if is_damage { Level::Warning } else { Level::Detail }, &format!("left out: {error}"));
    }
}

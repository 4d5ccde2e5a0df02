//! Asks places for no more than some work needs: the work is tried again after each delivery.

use std::sync::OnceLock;

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::text;
use crate::catalog::Catalog;
use crate::git::{BlobSink, Origin, Snapshot, Wanted};
use crate::model::{GitId, PackName};
use crate::ops::change::access;
use crate::ops::gc::roots_of;
use crate::pin::Nominations;
use crate::project::{LockedPack, Project};
use crate::store::Writer;
use crate::transfer::{Delivery, Place, Supplier};

/// An origin that has nothing, and notes that it was asked.
#[derive(Default)]
struct Lacking(Option<Error>);

impl Lacking {
    fn lacks(&mut self, what: String) -> Error {
        let hint = "if it was made with --since, restore the earlier archive first; otherwise export this lock again";
        self.0.insert(Error::mismatch(format!("it lacks {what}")).hint(hint)).clone()
    }
}

impl Origin for Lacking {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        Err(self.lacks(format!("commit {}", commit.short())))
    }

    fn blobs(&mut self, commit: GitId, wanted: &[Wanted<'_>], _: &BlobSink<'_>) -> Result<()> {
        let paths = text::some_of(wanted.iter().map(|wanted| wanted.path), 3);
        Err(self.lacks(format!("what commit {} holds at {paths}", commit.short())))
    }
}

/// Work that is tried with the store alone, again after each delivery.
pub type Work<'a> = dyn Fn(&mut dyn Origin, &Nominations) -> Result<()> + 'a;

/// How such work ended.
pub enum Attempt {
    /// It is done, or it failed in a way that no delivery would mend.
    Over(Result<()>),
    /// It needs more.
    Short(Error),
}

pub fn attempt(work: &Work<'_>, delivered: &Delivery) -> Attempt {
    let mut lacking = Lacking::default();
    let result = work(&mut lacking, &delivered.nominated);
    lacking.0.map_or(Attempt::Over(result), Attempt::Short)
}

/// The places of a project.
pub struct Places<'a> {
    pub project: &'a Project,
    pub writer: &'a Writer,
    pub observer: &'a dyn Observer,
    /// Filled when the store first falls short.
    pub mirrors: &'a OnceLock<Vec<Supplier>>,
}

impl Places<'_> {
    /// Takes from one place until `work`, which has just fallen short for want of `lack`, can be done.
    pub fn take(
        &self,
        supplier: &Supplier,
        pack: &LockedPack,
        work: &Work<'_>,
        lack: Error,
        delivered: &mut Delivery,
    ) -> Attempt {
        let mut last = Attempt::Short(lack);
        let supplied = supplier.supply(pack, self.writer, access(self.project, self.observer), |delivery| {
            delivered.extend(delivery);
            last = attempt(work, delivered);
            matches!(last, Attempt::Over(_))
        });
        match (supplied, last) {
            (Err(error), _) | (_, Attempt::Short(error)) => Attempt::Short(error.about(&supplier.place)),
            (_, over) => over,
        }
    }

    /// Tries the store, then each mirror. `None` leaves the rest to git.
    pub fn take_from_mirrors(
        &self,
        name: &PackName,
        pack: &LockedPack,
        work: &Work<'_>,
        delivered: &mut Delivery,
    ) -> Option<Result<()>> {
        if self.project.settings.mirrors.is_empty() && self.project.manifest.mirrors.is_empty() {
            return None;
        }
        let lack = match attempt(work, delivered) {
            Attempt::Over(result) => return Some(result),
            Attempt::Short(lack) => lack,
        };
        for mirror in self.mirrors.get_or_init(|| self.usable_mirrors()).iter().filter(|mirror| !self.skips(mirror)) {
            match self.take(mirror, pack, work, lack.clone(), delivered) {
                Attempt::Over(result) => {
                    self.observer.note(Level::Detail, &format!("{name} came from the mirror {}", mirror.place));
                    if result.is_ok() && mirror.is_archive() {
                        // On a read-only store there is nothing to protect it from.
                        let _ = self.writer.keep_import(roots_of([pack]));
                    }
                    return Some(result);
                }
                Attempt::Short(why) => self.observer.note(Level::Warning, &format!("{name}: passed over {why}")),
            }
        }
        None
    }

    fn skips(&self, mirror: &Supplier) -> bool {
        self.project.settings.offline && mirror.place.path().is_none()
    }

    /// Adds to a failed restore the mirrors that were not asked.
    pub fn with_skipped(&self, error: Error) -> Error {
        let skipped = self.mirrors.get().into_iter().flatten().filter(|mirror| self.skips(mirror));
        skipped.fold(error, |error, mirror| error.also(format_args!("--offline skipped the mirror {}", mirror.place)))
    }

    /// Policy applies even to a command that only reads: what it stores, the next `sync` would find.
    fn usable_mirrors(&self) -> Vec<Supplier> {
        let Project { root, settings, manifest, .. } = self.project;
        let gate = Catalog::new(self.project).gate();
        // By its position: in a malformed address, nothing tells where a password ends.
        let parse = |list: &str, at: usize, typed: &str| {
            Place::parse(typed, root).map_err(|error| error.about(format_args!("entry {} of {list}", at + 1)))
        };
        let admitted = |(at, written): (usize, &String)| {
            let place = parse("`mirrors` in packs.toml", at, written)?;
            let shown = if place.path().is_some() { written.trim().to_owned() } else { place.to_string() };
            gate.as_ref().map_err(Error::clone)?.admit_mirror(&shown).map(|()| place)
        };
        let own = settings.mirrors.iter().enumerate().map(|(at, typed)| parse("SKILLHOLD_MIRRORS", at, typed));
        let warn = |error: &Error| self.observer.note(Level::Warning, &format!("passed over a mirror: {error}"));
        let places = own
            .chain(manifest.mirrors.iter().enumerate().map(admitted))
            .filter_map(|place| place.inspect_err(warn).ok());
        places.map(Supplier::new).collect()
    }
}

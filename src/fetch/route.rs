//! The way that one pack's missing objects come in: each place once and in order, then its source.

use std::collections::VecDeque;

use super::{Fetcher, access};
use crate::base::error::{Error, Result};
use crate::base::events::Level;
use crate::base::text;
use crate::git::{BlobSink, Origin, Snapshot, Wanted};
use crate::model::GitId;
use crate::project::LockedPack;
use crate::source::Source;
use crate::store::BlobHints;
use crate::transfer::{Download, PlaceReader};

/// What stands behind the store. As an [`Origin`] it is the last resort.
pub(super) trait Fallback: Origin {
    /// Has a place put more of `commit` into the store, which lacks what `missing` says. False once none is left.
    fn download(&mut self, commit: GitId, missing: &str) -> bool;

    /// The objects that places have said hold these blobs.
    fn hints(&self, wanted: &[Wanted<'_>]) -> BlobHints;

    /// Whether the source is out of bounds, so that only a part of a commit can be had.
    fn is_confined(&self) -> bool;

    /// Whether the pack came from a place that may not be at hand again.
    fn must_keep(&self) -> bool;
}

/// For a proof, which has only the store.
pub(super) struct NoFallback;

impl Origin for NoFallback {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        Err(Error::mismatch(format!("the git objects of commit {commit} are missing from the store or damaged")))
    }

    fn blobs(&mut self, commit: GitId, wanted: &[Wanted<'_>], _: &BlobSink<'_>) -> Result<()> {
        Err(Error::mismatch(format!("the store has missing or damaged data for {}", describe(commit, wanted))))
    }
}

impl Fallback for NoFallback {
    fn download(&mut self, _: GitId, _: &str) -> bool {
        false
    }

    fn hints(&self, _: &[Wanted<'_>]) -> BlobHints {
        BlobHints::new()
    }

    fn is_confined(&self) -> bool {
        true
    }

    fn must_keep(&self) -> bool {
        false
    }
}

/// What messages call some blobs.
pub(super) fn describe(commit: GitId, wanted: &[Wanted<'_>]) -> String {
    format!("{} of commit {}", text::some_of(wanted.iter().map(|wanted| wanted.path), 3), commit.short())
}

pub(super) struct Route<'f, 'a> {
    fetcher: &'f Fetcher<'a>,
    source: &'f Source,
    /// Places are asked only for the commits of this entry.
    locked: Option<&'f LockedPack>,
    /// The position of the place whose turn it is, and what it still has to offer.
    turn: usize,
    downloads: Option<VecDeque<Download>>,
    /// Why the `--from` place was not enough.
    shortfall: Option<Error>,
    used_archive: bool,
}

impl<'f, 'a> Route<'f, 'a> {
    pub fn new(fetcher: &'f Fetcher<'a>, source: &'f Source, locked: Option<&'f LockedPack>) -> Self {
        Self { fetcher, source, locked, turn: 0, downloads: None, shortfall: None, used_archive: false }
    }

    fn is_off(&self, mirror: &PlaceReader) -> bool {
        self.fetcher.project.settings.offline && mirror.place.path().is_none()
    }

    fn mirrors(&self) -> &'f [PlaceReader] {
        if self.fetcher.is_confined() { &[] } else { self.fetcher.mirrors() }
    }

    fn place(&self) -> Option<&'f PlaceReader> {
        let mirrors = std::iter::once_with(|| self.mirrors()).flatten().filter(|mirror| !self.is_off(mirror));
        self.fetcher.from.iter().chain(mirrors).nth(self.turn)
    }

    fn download_from(&mut self, place: &PlaceReader, pack: &LockedPack, missing: &str) -> Result<()> {
        let Fetcher { project, observer, .. } = self.fetcher;
        let access = access(project, *observer);
        if self.downloads.is_none() {
            self.downloads = Some(place.downloads(pack, access)?.into());
        }
        let next = self.downloads.as_mut().and_then(VecDeque::pop_front).ok_or_else(|| {
            Error::mismatch(format!("it is missing {missing}"))
                .hint("if it holds only an update, restore the earlier archive first; otherwise export this lock again")
        })?;
        let unpacked = place.download(&next, pack, self.fetcher.writer(), access)?;
        self.fetcher.unpacked().extend(unpacked);
        observer.note(Level::Detail, &format!("read {} from {}", self.source.name(), place.place));
        Ok(())
    }

    fn ask_source<T>(&mut self, commit: GitId, request: impl FnOnce(&mut dyn Origin) -> Result<T>) -> Result<T> {
        let shortfall = self.shortfall.take();
        if self.fetcher.is_confined() {
            let unknown = || Error::mismatch(format!("commit {} was not exported", commit.short()));
            return Err(shortfall.unwrap_or_else(unknown));
        }
        self.used_archive = false;
        let answer = self.fetcher.ask(self.source, |upstream| request(upstream)).map_err(|error| {
            let skipped = self.mirrors().iter().filter(|mirror| self.locked.is_some() && self.is_off(mirror));
            skipped.fold(error, |error, off| error.also(format_args!("the mirror {} needs the network", off.place)))
        });
        match (answer, shortfall) {
            (Err(error), Some(shortfall)) => Err(shortfall.also(error)),
            (answer @ Ok(_), Some(shortfall)) => {
                self.fetcher.observer.note(Level::Warning, &shortfall.to_string());
                answer
            }
            (answer, None) => answer,
        }
    }
}

impl Origin for Route<'_, '_> {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        self.ask_source(commit, |source| source.snapshot(commit))
    }

    fn blobs(&mut self, commit: GitId, wanted: &[Wanted<'_>], sink: &BlobSink<'_>) -> Result<()> {
        self.ask_source(commit, |source| source.blobs(commit, wanted, sink))
    }
}

impl Fallback for Route<'_, '_> {
    fn download(&mut self, commit: GitId, missing: &str) -> bool {
        let Some(pack) = self.locked.filter(|pack| pack.revisions().any(|pin| pin.commit == commit)) else {
            return false;
        };
        while let Some(place) = self.place() {
            let Err(why) = self.download_from(place, pack, missing) else {
                self.used_archive = place.place.is_archive();
                return true;
            };
            let why = why.about(&place.place);
            if self.turn == 0 && self.fetcher.from.is_some() {
                self.shortfall = Some(why);
            } else {
                self.fetcher.observer.note(Level::Warning, &format!("{}: skipped a mirror: {why}", self.source.name()));
            }
            (self.turn, self.downloads) = (self.turn + 1, None);
        }
        false
    }

    fn hints(&self, wanted: &[Wanted<'_>]) -> BlobHints {
        let unpacked = self.fetcher.unpacked();
        wanted.iter().filter_map(|wanted| Some((wanted.id, *unpacked.hints.get(&wanted.id)?))).collect()
    }

    fn is_confined(&self) -> bool {
        self.fetcher.is_confined()
    }

    fn must_keep(&self) -> bool {
        self.used_archive || (self.fetcher.from.is_some() && self.turn == 0)
    }
}

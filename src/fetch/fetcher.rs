//! The one owner of connections, of the order of places, of `--offline` and of the policy on sources.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::route::{Fallback, Route};
use super::unversioned::Unversioned;
use super::upstream::{self, Upstream};
use super::{Ingest, baseline, patches, proved, restore};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Observer};
use crate::catalog::{Catalog, Pin};
use crate::git::{Access, Address, Refs, Remote, Resolved};
use crate::model::{GitId, PackName};
use crate::project::{Lock, LockedPack, Project};
use crate::source::{Range, Source};
use crate::store::Writer;
use crate::transfer::{Place, PlaceReader, ProjectFiles, Unpacked};
use crate::trust::Gate;

type SharedOrigin<'a> = Arc<Mutex<Box<dyn Upstream + 'a>>>;

/// Fetches for one command. Nothing is contacted, and the store is not held, until something is asked for.
pub struct Fetcher<'a> {
    /// The project as it was found.
    pub project: &'a Project,
    /// Who hears of progress.
    pub observer: &'a dyn Observer,
    /// The policies in force.
    pub gate: Gate,
    /// Whether its sources are baselines, and not packs.
    pub(super) reads_baselines: bool,
    writer: OnceLock<Writer>,
    connections: Mutex<HashMap<Source, SharedOrigin<'a>>>,
    pub(super) from: Option<PlaceReader>,
    /// Whether the store and `from` are all that there is.
    is_confined: bool,
    /// Whether any source outside the project may be read, and those that the user has agreed to in this run.
    pub(super) allows_outside: bool,
    pub(super) agreed: Mutex<BTreeSet<PathBuf>>,
    /// The highest tags that were reported as too young, so that each is reported once.
    pub(super) young_tags: Mutex<HashSet<(Source, String)>>,
    mirrors: OnceLock<Vec<PlaceReader>>,
    /// What places have put into the store, still unproved.
    unpacked: Mutex<Unpacked>,
}

/// How `project` reaches servers.
pub fn access<'a>(project: &'a Project, observer: &'a dyn Observer) -> Access<'a> {
    Access { project_root: &project.root, offline: project.settings.offline, observer }
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Fetcher<'a> {
    /// The fetcher of `project`.
    pub fn new(project: &'a Project, observer: &'a dyn Observer) -> Result<Self> {
        Ok(Self::with_gate(project, observer, Catalog::new(project).gate()?))
    }

    pub(super) fn with_gate(project: &'a Project, observer: &'a dyn Observer, gate: Gate) -> Self {
        Self {
            project,
            observer,
            gate,
            reads_baselines: false,
            writer: OnceLock::new(),
            connections: Mutex::default(),
            from: None,
            is_confined: false,
            allows_outside: false,
            agreed: Mutex::default(),
            young_tags: Mutex::default(),
            mirrors: OnceLock::new(),
            unpacked: Mutex::default(),
        }
    }

    /// The store, held against collection from now on.
    pub fn writer(&self) -> &Writer {
        self.writer.get_or_init(|| self.project.store.writer(self.observer))
    }

    /// Closes the connections. The store stays held for as long as the writer lives.
    pub fn finish(self) -> (Writer, Gate) {
        (self.writer.into_inner().unwrap_or_else(|| self.project.store.writer(self.observer)), self.gate)
    }

    /// The source at a typed address. A credential in it serves this run only.
    pub fn source_at(&self, address: &Address) -> Result<Source> {
        let source = Source::Git(address.url.clone());
        self.gate.admit_source(&source)?;
        if address.had_credential() {
            let warning = "skillhold does not save the credential in that URL; store it in a git credential helper for later \
                 runs";
            self.observer.note(Level::Warning, warning);
            self.connect(&source, Remote::for_source(address, access(self.project, self.observer)));
        }
        Ok(source)
    }

    /// Uses `upstream` for `source`.
    pub fn connect(&self, source: &Source, upstream: impl Upstream + 'a) {
        locked(&self.connections).insert(source.clone(), Arc::new(Mutex::new(Box::new(upstream))));
    }

    /// Asks a source, over the one connection to it. In CI the lock is a stranger's, so policy comes first.
    pub(super) fn ask<T>(&self, source: &Source, request: impl FnOnce(&mut dyn Upstream) -> Result<T>) -> Result<T> {
        // A baseline in a folder is a part of the same clone.
        let is_baseline_folder = self.reads_baselines && matches!(source, Source::Folder(_));
        if !is_baseline_folder {
            self.gate.admit_source(source)?;
        }
        if self.is_confined {
            return Err(Error::mismatch(format!(
                "the export is not enough, and this command does not fetch from {source}"
            )));
        }
        if !is_baseline_folder {
            self.admit_path(source)?;
        } else if !locked(&self.connections).contains_key(source) {
            let (project, folder) = (self.project, source.clone());
            self.connect(source, Unversioned::new(source, move || baseline::load(project, &folder)));
        }
        let open = || Arc::new(Mutex::new(upstream::open(source, self.project, access(self.project, self.observer))));
        let connection = Arc::clone(locked(&self.connections).entry(source.clone()).or_insert_with(open));
        request(locked(&connection).as_mut())
    }

    /// The revision of `source` that `rev` names now. `None` is the default one.
    pub fn resolve(&self, source: &Source, rev: Option<&str>) -> Result<Resolved> {
        let tag = Range::of(rev)?.map(|range| self.tag_in(source, &range, None)).transpose()?;
        let tag = tag.map(|tag| format!("refs/tags/{tag}"));
        self.ask(source, |upstream| upstream.resolve(tag.as_deref().or(rev)))
    }

    /// The branches and tags of `source`.
    pub fn refs(&self, source: &Source) -> Result<Refs> {
        self.ask(source, |upstream| upstream.refs())
    }

    /// `tip` and the revisions before it, newest first, and at most `most` of them.
    pub fn history(&self, source: &Source, tip: GitId, most: usize) -> Result<Vec<GitId>> {
        self.ask(source, |upstream| upstream.history(tip, most))
    }

    /// Starts on a commit, to choose from it. `earlier` is the pack's entry in a lock, if it has one.
    pub fn open<'f>(
        &'f self,
        source: &'f Source,
        commit: GitId,
        earlier: Option<&'f LockedPack>,
    ) -> Result<Ingest<'f>> {
        Ingest::choosing(self.writer(), Box::new(Route::new(self, source, earlier)), commit, earlier)
    }

    /// Makes the store whole for a locked pack and proves it. Gives the number of files that were fetched.
    pub fn restore(&self, name: &PackName, pack: &LockedPack) -> Result<usize> {
        let (writer, route) = (self.writer(), Box::new(Route::new(self, &pack.source, Some(pack))));
        patches::store_missing(self.project, writer, pack)?;
        let (from_upstream, route): (_, Box<dyn Fallback>) = match proved::is_whole(self.project, name, pack) {
            true => (0, route),
            false => restore::restore(writer.store(), Some(writer), route, pack)
                .map_err(|error| self.with_damage(error, name, pack))?,
        };
        if route.must_keep() {
            // On a read-only store there is nothing to protect it from.
            let _ = writer.keep_import(pack.roots());
        }
        let mut unpacked = self.unpacked();
        Ok(from_upstream + pack.revisions().filter_map(|pin| unpacked.files.remove(&pin.commit)).sum::<usize>())
    }

    /// Offline, what is wrong in the store says more than that it cannot be fetched.
    fn with_damage(&self, error: Error, name: &PackName, pack: &LockedPack) -> Error {
        let is_unfetchable = self.project.settings.offline && error.kind() == ErrorKind::Mismatch;
        let pin = Pin::current(&self.project.store, name, pack).ok().filter(|_| is_unfetchable);
        let mut skills = pin.into_iter().flat_map(Pin::skills);
        match skills.find_map(|skill| skill.files().and_then(|files| files.check()).err()) {
            Some(damage) => error.about(name).also(damage),
            None => error.about(name),
        }
    }

    /// Makes the archive or mirror that the user typed the first place to look in.
    pub fn use_place(&mut self, typed: &str) -> Result<Place> {
        let place = Place::parse(typed, &self.project.settings.base)?;
        if place.path().is_some_and(|path| path.try_exists().is_ok_and(|exists| !exists)) {
            return Err(Error::input(format!("{place} does not exist"))
                .hint("name an archive or mirror that `skillhold export` wrote"));
        }
        self.from = Some(PlaceReader::new(place.clone()));
        Ok(place)
    }

    /// Whether there is such a place.
    pub fn has_place(&self) -> bool {
        self.from.is_some()
    }

    /// Leaves the mirrors and the sources out from now on.
    pub fn confine(&mut self) {
        self.is_confined = true;
    }

    /// Whether they are left out.
    pub fn is_confined(&self) -> bool {
        self.is_confined
    }

    fn read_place<T: Default>(&self, read: impl FnOnce(&PlaceReader, Access<'_>) -> Result<T>) -> Result<T> {
        let Some(from) = &self.from else { return Ok(T::default()) };
        read(from, access(self.project, self.observer)).map_err(|error| error.about(&from.place))
    }

    /// The manifest, lock and reviews at that place.
    pub fn project_files(&self) -> Result<ProjectFiles> {
        self.read_place(PlaceReader::project_files)
    }

    /// If that place is an archive, unpacks what it has of `lock` in one pass, so that damage stops everything.
    pub fn unpack(&self, lock: &Lock) -> Result<()> {
        let unpacked = self.read_place(|from, access| from.unpack(&lock.roots().commits, self.writer(), access))?;
        self.unpacked().extend(unpacked);
        Ok(())
    }

    pub(super) fn unpacked(&self) -> MutexGuard<'_, Unpacked> {
        locked(&self.unpacked)
    }

    /// The user's mirrors, then the project's. One that is malformed or refused is skipped.
    pub(super) fn mirrors(&self) -> &[PlaceReader] {
        self.mirrors.get_or_init(|| {
            let Project { root, settings, manifest, .. } = self.project;
            // By its position: in a malformed address, nothing tells where a password ends.
            let parse = |list: &str, at: usize, typed: &str| {
                Place::parse(typed, root).map_err(|error| error.about(format_args!("entry {} of {list}", at + 1)))
            };
            let admit = |(at, written): (usize, &String)| {
                let place = parse("`mirrors` in packs.toml", at, written)?;
                place.path().map(|path| self.project.checkout().resolve(path)).transpose()?;
                let shown = if place.path().is_some() { written.trim().to_owned() } else { place.to_string() };
                self.gate.admit_mirror(&shown).map(|()| place)
            };
            let own = settings.mirrors.iter().enumerate().map(|(at, typed)| parse("SKILLHOLD_MIRRORS", at, typed));
            let warn = |error: &Error| self.observer.note(Level::Warning, &format!("skipped a mirror: {error}"));
            let places = own.chain(manifest.mirrors.iter().enumerate().map(admit));
            places.filter_map(|place| place.inspect_err(warn).ok()).map(PlaceReader::new).collect()
        })
    }
}

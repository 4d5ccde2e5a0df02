//! Gets the objects of one commit into the store, fetching only what the store lacks.
//!
//! Whatever the store already has is checked against its git id, so every file that passes through
//! here is proved to be the commit's, wherever it came from.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::restore::stored_hints;
use super::route::{Fallback, describe};
use super::store_patched;
use crate::base::error::{Error, Result};
use crate::base::{limits, parallel, text};
use crate::git::{Blob, Oversize, Snapshot, Wanted};
use crate::model::{Digest, Entry, GitId, RelPath, Tree};
use crate::pack::{self, Lister, Planned};
use crate::patch;
use crate::project::LockedPack;
use crate::skill::hidden::first_hidden;
use crate::store::{BlobHints, IndexedSkill, Store, Writer};

/// How many files past the limit a choice can do without. Finding each takes more requests.
const MOST_OVERSIZE: usize = 32;

/// What was learnt about a file while its bytes were at hand.
#[derive(Debug, Clone, Copy)]
pub struct Facts {
    /// Its key in the store.
    pub digest: Digest,
    /// Its length in bytes.
    pub size: u64,
    /// Whether it stands in for a file that Git LFS holds.
    pub is_lfs_pointer: bool,
    /// The first hidden character, with its line.
    pub hidden: Option<(usize, char)>,
}

/// The files of a revision, as its commit lists them.
#[derive(Debug)]
pub struct ListedFiles {
    /// For each unit, in the order asked for.
    pub units: Vec<Vec<Planned>>,
    /// Those outside any unit.
    pub shared: Vec<Planned>,
}

/// One commit on its way into the store.
pub struct Ingest<'a> {
    store: &'a Store,
    /// Absent when nothing may be written.
    writer: Option<&'a Writer>,
    fallback: Box<dyn Fallback + 'a>,
    snapshot: Arc<Snapshot>,
    /// Link targets and other blobs that proofs and discovery read.
    small: HashMap<GitId, Vec<u8>>,
    files: HashMap<GitId, Facts>,
    /// The blobs that proved to be past the limit of a file.
    oversize: HashSet<GitId>,
    hints: BlobHints,
    /// An entry whose stored files can stand in for a lost index.
    earlier: Option<&'a LockedPack>,
    /// Whether units are being chosen, and not only restored. Files are then searched for what a user is warned of.
    is_choosing: bool,
    /// Whether the next request for files also asks for the manifests that the store lacks.
    brings_manifests: bool,
    fetched: usize,
    bytes: AtomicU64,
    small_bytes: AtomicU64,
}

impl<'a> Ingest<'a> {
    pub(super) fn choosing(
        writer: &'a Writer,
        fallback: Box<dyn Fallback + 'a>,
        commit: GitId,
        earlier: Option<&'a LockedPack>,
    ) -> Result<Self> {
        let ingest = Self::restoring(writer.store(), Some(writer), fallback, commit)?;
        Ok(Self { earlier, is_choosing: true, brings_manifests: false, ..ingest })
    }

    pub(super) fn restoring(
        store: &'a Store,
        writer: Option<&'a Writer>,
        mut fallback: Box<dyn Fallback + 'a>,
        commit: GitId,
    ) -> Result<Self> {
        let snapshot = loop {
            if let Ok(stored) = store.snapshot(commit) {
                break stored;
            }
            if !fallback.download(commit, &format!("commit {}", commit.short())) {
                let snapshot = fallback.snapshot(commit)?;
                writer.map(|writer| writer.put_snapshot(&snapshot)).transpose()?;
                break snapshot;
            }
        };
        Ok(Self {
            store,
            writer,
            fallback,
            snapshot: Arc::new(snapshot),
            small: HashMap::new(),
            files: HashMap::new(),
            oversize: HashSet::new(),
            hints: BlobHints::new(),
            earlier: None,
            is_choosing: false,
            // A restore reads none of them, but an export must not depend on how its store was filled.
            brings_manifests: true,
            fetched: 0,
            bytes: AtomicU64::new(0),
            small_bytes: AtomicU64::new(0),
        })
    }

    pub(super) fn into_fallback(self) -> Box<dyn Fallback + 'a> {
        self.fallback
    }

    /// The commit and its trees.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        Arc::clone(&self.snapshot)
    }

    /// How many files had to come from the source.
    pub fn fetched(&self) -> usize {
        self.fetched
    }

    /// The store.
    pub fn store(&self) -> &'a Store {
        self.store
    }

    pub(super) fn hint(&mut self, hints: BlobHints) {
        self.hints.extend(hints);
    }

    pub(super) fn is_choosing(&self) -> bool {
        self.is_choosing
    }

    /// Stores a file that was made from the commit's.
    pub(super) fn put_file(&self, bytes: &[u8]) -> Result<Digest> {
        self.writer.map_or_else(|| Ok(Digest::of_file(bytes)), |writer| writer.put_file(bytes))
    }

    /// Whether a choice is being made among only what was exported of the commit.
    fn is_partial(&self) -> bool {
        self.is_choosing && self.fallback.is_confined()
    }

    /// Runs a listing, fetching the targets of links as it meets them.
    pub fn list<T>(&mut self, listing: impl Fn(&mut Lister<'_>) -> Result<T>) -> Result<T> {
        let (snapshot, mut small) = (self.snapshot(), std::mem::take(&mut self.small));
        let listed = pack::with_links(&snapshot, &mut small, listing, |wanted, small| self.fetch_small(wanted, small));
        self.small = small;
        listed
    }

    /// The files of the units at `paths`, and those that `include` names.
    pub fn listing(&mut self, paths: &[RelPath], include: &BTreeSet<String>) -> Result<ListedFiles> {
        let folders = paths.iter().map(RelPath::as_str).collect();
        self.list(|lister| {
            let (mut units, mut refusals) = (Vec::new(), Vec::new());
            for path in paths {
                units.push(lister.list(path)?);
                refusals.extend(lister.refusal(path).err().map(|error| (path, error)));
            }
            // With links still unread, the list of refusals is not whole yet.
            match refusals.split_first().filter(|_| lister.unread.is_empty()) {
                None => Ok(ListedFiles { units, shared: lister.shared(include, &folders)? }),
                Some(((_, first), [])) => Err(first.clone()),
                Some(((_, first), more)) => {
                    let paths = text::some_of(more.iter().map(|(path, _)| path), 20);
                    Err(first.clone().also(format_args!("these skills cannot be pinned either: {paths}")))
                }
            }
        })
    }

    /// Adds the manifests that the store lacks to the next request for files. Returns whether there are any to add.
    pub fn bring_manifests(&mut self) -> bool {
        self.brings_manifests = !self.fallback.is_confined() && !self.missing_manifests().is_empty();
        self.brings_manifests
    }

    fn missing_manifests(&self) -> Vec<Wanted<'static>> {
        let mut manifests = pack::manifests(&self.snapshot);
        manifests.retain(|manifest| self.store.blob(manifest.id).is_err());
        manifests
    }

    /// The content of blobs that discovery reads, fetched in one request.
    pub fn small_blobs(&mut self, wanted: Vec<Wanted<'_>>) -> Result<pack::ManifestBlobs> {
        let (ids, mut small) = (Vec::from_iter(wanted.iter().map(|wanted| wanted.id)), std::mem::take(&mut self.small));
        let fetched = self.fetch_small(wanted, &mut small);
        self.small = small;
        fetched.map(|()| ids.into_iter().filter_map(|id| Some((id, self.small.get(&id)?.clone()))).collect())
    }

    fn fetch_small(&mut self, mut wanted: Vec<Wanted<'_>>, small: &mut HashMap<GitId, Vec<u8>>) -> Result<()> {
        let mut seen = HashSet::new();
        wanted.retain(|wanted| !small.contains_key(&wanted.id) && seen.insert(wanted.id));
        let (commit, total, writer, is_partial) =
            (self.snapshot.commit(), &self.small_bytes, self.writer, self.is_partial());
        let arrived = Mutex::new(&mut *small);
        let keep = |id, bytes: &[u8]| {
            count_small(total, bytes)?;
            // Nothing longer is a usable link or plugin manifest, and it would stay in memory.
            let usable = bytes.get(..limits::SKILL_FILE_BYTES.max as usize).unwrap_or(bytes);
            arrived.lock().unwrap_or_else(PoisonError::into_inner).insert(id, usable.to_vec());
            Ok(())
        };
        loop {
            wanted.retain(|wanted| !self.store.blob(wanted.id).is_ok_and(|bytes| keep(wanted.id, &bytes).is_ok()));
            if wanted.is_empty() {
                return Ok(());
            }
            if !self.fallback.download(commit, &describe(commit, &wanted)) {
                break;
            }
        }
        if is_partial {
            // An empty link dangles, which keeps its unit from being chosen.
            return wanted.iter().try_for_each(|wanted| keep(wanted.id, &[]));
        }
        self.fallback.blobs(commit, &wanted, &|blob| {
            keep(blob.id(), blob.bytes())?;
            writer.map_or(Ok(()), |writer| writer.put_blob(blob))
        })?;
        let absent = wanted.iter().find(|wanted| !small.contains_key(&wanted.id));
        absent.map_or(Ok(()), |wanted| Err(never_came(wanted.path)))
    }

    /// Makes sure that the store has these files.
    pub fn ensure<'p>(&mut self, files: impl IntoIterator<Item = &'p Planned>) -> Result<()> {
        let wanted = self.take_at_hand(files)?;
        if wanted.is_empty() { Ok(()) } else { self.take_from_source(wanted) }
    }

    /// Like [`Self::ensure`], but a file that is too large or was not exported is no error. It then has no [`Facts`].
    pub fn look_at<'p>(&mut self, files: impl IntoIterator<Item = &'p Planned>) -> Result<()> {
        let mut wanted = self.take_at_hand(files)?;
        loop {
            wanted.retain(|wanted| !self.files.contains_key(&wanted.id) && !self.oversize.contains(&wanted.id));
            if wanted.is_empty() || self.is_partial() {
                return Ok(());
            }
            let Err(error) = self.take_from_source(wanted.clone()) else { return Ok(()) };
            if self.oversize.len() >= MOST_OVERSIZE || !Oversize::of(&error).is_some_and(|id| self.oversize.insert(id))
            {
                return Err(error);
            }
        }
    }

    /// Whether a file that was looked at is past the limit of a file.
    pub fn is_oversize(&self, file: &Planned) -> bool {
        self.oversize.contains(&file.blob)
    }

    /// Takes the files of `trees`, each of which has been proved to be what the commit has in its directory.
    ///
    /// Says of each whether the store has it whole. Its files are hashed, but not searched again.
    pub fn take_proved(&mut self, trees: &[(&RelPath, Digest)]) -> Vec<bool> {
        let (store, snapshot) = (self.store, self.snapshot());
        let stored = parallel::map(trees, |(folder, tree)| {
            let file = |&Entry { ref path, digest, size, .. }: &Entry| {
                store.with_file(digest, |_| ()).ok()?;
                let facts = Facts { digest, size, is_lfs_pointer: false, hidden: None };
                Some((snapshot.at(folder.join(path).as_str())?.1, facts))
            };
            store.tree(*tree).ok()?.entries().iter().map(file).collect::<Option<Vec<_>>>()
        });
        stored.into_iter().map(|files| files.map(|files| self.files.extend(files)).is_some()).collect()
    }

    /// Whether every file below `folder` can be had.
    pub fn has_folder(&mut self, folder: &RelPath) -> Result<bool> {
        let (files, is_whole) = self.list(|lister| Ok((lister.list(folder)?, lister.refused.is_empty())))?;
        self.look_at(&files)?;
        Ok(is_whole && files.iter().all(|file| self.files.contains_key(&file.blob)))
    }

    /// Takes what the store and the places have of `files`, and gives the rest.
    fn take_at_hand<'p>(&mut self, files: impl IntoIterator<Item = &'p Planned>) -> Result<Vec<Wanted<'p>>> {
        let mut seen = HashSet::new();
        let new = files.into_iter().filter(|file| !self.files.contains_key(&file.blob) && seen.insert(file.blob));
        let mut wanted: Vec<_> = new.map(|file| Wanted { id: file.blob, path: file.path.as_str() }).collect();
        let commit = self.snapshot.commit();
        loop {
            self.take_hashed(&mut wanted)?;
            self.take_stored(&mut wanted, |ingest, wanted| ingest.own_hints(wanted))?;
            self.take_stored(&mut wanted, |ingest, wanted| ingest.fallback.hints(wanted))?;
            self.take_stored(&mut wanted, |ingest, wanted| {
                ingest.store.index().objects_for(wanted.iter().map(|wanted| wanted.id))
            })?;
            if let Some(earlier) = self.earlier.take_if(|_| !wanted.is_empty()) {
                self.hint(stored_hints(self.store, earlier));
                self.take_stored(&mut wanted, |ingest, wanted| ingest.own_hints(wanted))?;
            }
            if wanted.is_empty() || !self.fallback.download(commit, &describe(commit, &wanted)) {
                return Ok(wanted);
            }
        }
    }

    fn own_hints(&self, wanted: &[Wanted<'_>]) -> BlobHints {
        wanted.iter().filter_map(|wanted| Some((wanted.id, *self.hints.get(&wanted.id)?))).collect()
    }

    fn take_from_source(&mut self, mut wanted: Vec<Wanted<'_>>) -> Result<()> {
        let files: HashSet<_> = wanted.iter().map(|wanted| wanted.id).collect();
        let manifests = if std::mem::take(&mut self.brings_manifests) { self.missing_manifests() } else { Vec::new() };
        wanted.extend(manifests.iter().filter(|manifest| !files.contains(&manifest.id)));
        let (manifests, manifest_bytes) = (HashSet::<_>::from_iter(manifests.iter().map(|own| own.id)), 0.into());
        let arrived = Mutex::new(Vec::with_capacity(files.len()));
        let (writer, total, is_choosing) = (self.writer, &self.bytes, self.is_choosing);
        let fetched = self.fallback.blobs(self.snapshot.commit(), &wanted, &|blob| {
            let bytes = blob.bytes();
            if let Some(writer) = writer.filter(|_| manifests.contains(&blob.id())) {
                count_small(&manifest_bytes, bytes)?;
                writer.put_blob(blob)?;
            }
            if files.contains(&blob.id()) {
                let digest = writer.map_or_else(|| Ok(Digest::of_file(bytes)), |writer| writer.put_file(bytes))?;
                let facts = Facts::of(digest, bytes, is_choosing, total)?;
                arrived.lock().unwrap_or_else(PoisonError::into_inner).push((blob.id(), facts));
            }
            Ok(())
        });
        let known = self.files.len();
        self.files.extend(arrived.into_inner().unwrap_or_else(PoisonError::into_inner));
        self.fetched += self.files.len() - known;
        fetched
    }

    /// Drops from `wanted` each blob that this run has hashed and stored, unless its content has to be looked at.
    fn take_hashed(&mut self, wanted: &mut Vec<Wanted<'_>>) -> Result<()> {
        let Some(writer) = self.writer.filter(|_| !self.is_choosing) else { return Ok(()) };
        for (id, (digest, size)) in wanted.iter().filter_map(|wanted| Some((wanted.id, writer.hashed(wanted.id)?))) {
            limits::PACK_BYTES.check(self.bytes.fetch_add(size, Ordering::Relaxed) + size, "the pack")?;
            self.files.insert(id, Facts { digest, size, is_lfs_pointer: false, hidden: None });
        }
        wanted.retain(|wanted| !self.files.contains_key(&wanted.id));
        Ok(())
    }

    /// Drops from `wanted` each blob that proves to be the object which `hints` names for it.
    fn take_stored(
        &mut self,
        wanted: &mut Vec<Wanted<'_>>,
        hints: impl FnOnce(&Self, &[Wanted<'_>]) -> BlobHints,
    ) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        let candidates = Vec::from_iter(hints(self, wanted));
        let (store, total, is_choosing) = (self.store, &self.bytes, self.is_choosing);
        let proved = parallel::map(&candidates, |&(id, digest)| {
            let facts = store.with_file(digest, |bytes| {
                let is_it = Blob::hash(bytes).is_ok_and(|blob| blob.id() == id);
                is_it.then(|| Facts::of(digest, bytes, is_choosing, total))
            });
            Some(facts.ok()??.map(|facts| (id, facts)))
        });
        for found in proved.into_iter().flatten() {
            let (id, facts) = found?;
            self.files.insert(id, facts);
        }
        wanted.retain(|wanted| !self.files.contains_key(&wanted.id));
        Ok(())
    }

    /// What is known of an ensured file.
    pub fn facts(&self, file: &Planned) -> Result<Facts> {
        self.files.get(&file.blob).copied().ok_or_else(|| never_came(file.path.as_str()))
    }

    /// The tree of ensured `files`, as seen from `folder`.
    pub fn tree(&self, files: &[Planned], folder: &RelPath) -> Result<Tree> {
        let entry = |file: &Planned| {
            let Facts { digest, size, .. } = self.facts(file)?;
            let path = file.path.below(folder).ok_or_else(|| Error::input(format!("`{folder}` is not a directory")))?;
            Ok(Entry { path, executable: file.executable, size, digest })
        };
        Ok(Tree::new(files.iter().map(entry).collect::<Result<_>>()?))
    }

    /// The tree that the patch with this digest makes of `base`, the unit at `folder`. It is stored, if anything may be.
    pub(super) fn patched(&mut self, base: &Tree, folder: &RelPath, patch: Digest) -> Result<Tree> {
        let (store, missing) = (self.store, format!("the patch of `{folder}`"));
        while store.file(patch).is_err() && self.fallback.download(self.snapshot.commit(), &missing) {}
        let bytes = store.file(patch).map_err(|_| {
            Error::mismatch(format!("the lock names {missing}, but it is missing from both the store and the project"))
                .hint("restore the patch file from version control")
        })?;
        let edits = patch::apply(&bytes, folder, base, &|entry| read_stored(store, entry.digest));
        let edits = edits.map_err(|error| error.about(missing))?;
        self.writer.map_or_else(|| patch::result(base, &edits), |writer| store_patched(writer, base, &edits))
    }

    /// Stores trees whose files were ensured.
    pub fn put_trees(&self, trees: &[&Tree]) -> Result<()> {
        self.writer.map(|writer| parallel::try_map(trees, |tree| writer.put_tree(tree))).transpose().map(drop)
    }

    /// Tells the index which object each ensured blob is, so that it is not fetched again.
    pub fn record(&self, skills: &[IndexedSkill]) {
        if self.writer.is_some() {
            let mut blobs: Vec<_> = self.files.iter().map(|(id, facts)| (*id, facts.digest)).collect();
            blobs.sort_unstable();
            self.store.index().record(&blobs, skills);
        }
    }
}

/// Reads a file that was just ensured.
pub fn read_stored(store: &Store, digest: Digest) -> Result<Vec<u8>> {
    store.file(digest).map_err(|fault| {
        Error::mismatch(format!("the store changed while skillhold was working: expected {digest}, found {fault}"))
            .hint("run the command again")
    })
}

fn count_small(total: &AtomicU64, bytes: &[u8]) -> Result<()> {
    let so_far = total.fetch_add(bytes.len() as u64, Ordering::Relaxed) + bytes.len() as u64;
    limits::LISTING_BYTES.check(so_far, "the total size of the pack's symbolic links and plugin manifests")
}

fn never_came(path: &str) -> Error {
    Error::io(format!("the source did not send `{}`", text::line(path))).hint("run the command again")
}

impl Facts {
    fn of(digest: Digest, bytes: &[u8], inspects: bool, total: &AtomicU64) -> Result<Self> {
        let size = bytes.len() as u64;
        limits::PACK_BYTES.check(total.fetch_add(size, Ordering::Relaxed) + size, "the pack")?;
        Ok(Self {
            digest,
            size,
            is_lfs_pointer: size < 1024 && bytes.starts_with(b"version https://git-lfs.github.com/spec/"),
            hidden: if inspects { first_hidden(bytes) } else { None },
        })
    }
}

//! Gets the objects of one commit into the store, asking an origin only for what the store lacks.
//!
//! Whatever the store already has is checked against its git id, so every file that passes through
//! here is proved to be the commit's, wherever it came from.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::base::error::{Error, Result};
use crate::base::{limits, parallel, text};
use crate::git::{Blob, BlobSink, Origin, Snapshot, Wanted};
use crate::model::{Digest, Entry, GitId, RelPath, Tree};
use crate::pack::{Lister, Planned};
use crate::skill::hidden::first_hidden;
use crate::store::{IndexedSkill, Store, Writer};

/// Objects that may hold git blobs. Each is checked before it is believed.
pub type Nominations = HashMap<GitId, Digest>;

/// An origin that has nothing, for work that must be done from the store alone.
#[derive(Debug)]
pub struct Nowhere;

impl Origin for Nowhere {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        Err(Error::mismatch(format!("the proof of commit {commit} is missing or damaged")))
    }

    fn blobs(&mut self, commit: GitId, wanted: &[Wanted<'_>], _: &BlobSink<'_>) -> Result<()> {
        let paths = text::some_of(wanted.iter().map(|wanted| wanted.path), 3);
        Err(Error::mismatch(format!("what commit {} holds at {paths} is not what is stored", commit.short())))
    }
}

/// What was learnt about a file while its bytes were at hand.
#[derive(Debug, Clone, Copy)]
pub(super) struct Facts {
    pub digest: Digest,
    pub size: u64,
    pub is_lfs_pointer: bool,
    /// Whether it has a `../` anywhere, and so may link out of its skill.
    pub climbs: bool,
    /// The first hidden character, with its line.
    pub hidden: Option<(usize, char)>,
}

/// The files of a revision, as git trees give them.
#[derive(Debug)]
pub(super) struct Plan {
    /// For each skill, in the order asked for.
    pub skills: Vec<Vec<Planned>>,
    pub shared: Vec<Planned>,
}

/// One commit on its way into the store.
pub struct Ingest<'a> {
    store: &'a Store,
    /// Absent when nothing may be written.
    writer: Option<&'a Writer>,
    origin: &'a mut dyn Origin,
    snapshot: Arc<Snapshot>,
    /// Link targets and other blobs that proofs and discovery read.
    small: HashMap<GitId, Vec<u8>>,
    files: HashMap<GitId, Facts>,
    nominated: Nominations,
    /// Whether files are searched for what `add` and `update` warn about.
    inspects: bool,
    fetched: usize,
    bytes: AtomicU64,
    small_bytes: AtomicU64,
}

impl<'a> Ingest<'a> {
    /// Starts on `commit`, fetching its trees unless the store has them.
    pub fn open(writer: &'a Writer, origin: &'a mut dyn Origin, commit: GitId) -> Result<Self> {
        Self::start(writer.store(), Some(writer), origin, commit)
    }

    pub(super) fn start(
        store: &'a Store,
        writer: Option<&'a Writer>,
        origin: &'a mut dyn Origin,
        commit: GitId,
    ) -> Result<Self> {
        let snapshot = match store.snapshot(commit) {
            Ok(snapshot) => snapshot,
            Err(_) => {
                let snapshot = origin.snapshot(commit)?;
                writer.map(|writer| writer.put_snapshot(&snapshot)).transpose()?;
                snapshot
            }
        };
        Ok(Self {
            store,
            writer,
            origin,
            snapshot: Arc::new(snapshot),
            small: HashMap::new(),
            files: HashMap::new(),
            nominated: HashMap::new(),
            inspects: true,
            fetched: 0,
            bytes: AtomicU64::new(0),
            small_bytes: AtomicU64::new(0),
        })
    }

    /// The commit and its trees.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        Arc::clone(&self.snapshot)
    }

    /// Suggests stored objects for blobs.
    pub fn nominate(&mut self, nominations: Nominations) {
        self.nominated.extend(nominations);
    }

    /// How many files had to come from the origin.
    pub fn fetched(&self) -> usize {
        self.fetched
    }

    pub(super) fn store(&self) -> &'a Store {
        self.store
    }

    pub(super) fn skip_inspection(&mut self) {
        self.inspects = false;
    }

    /// Runs a listing, fetching the targets of links as it meets them.
    pub fn list<T>(&mut self, listing: impl Fn(&mut Lister<'_>) -> Result<T>) -> Result<T> {
        let mut spent = 0;
        loop {
            let mut lister = Lister::new(&self.snapshot, &self.small).after(spent);
            let listed = listing(&mut lister)?;
            spent = lister.spent();
            let unread = lister.unread;
            if unread.is_empty() {
                return Ok(listed);
            }
            self.fetch_small(unread.iter().map(|(id, path)| Wanted { id: *id, path }).collect())?;
        }
    }

    pub(super) fn plan(&mut self, skills: &[&RelPath], include: &BTreeSet<String>) -> Result<Plan> {
        let folders = skills.iter().map(|path| path.as_str()).collect();
        self.list(|lister| {
            let (mut listed, mut refusals) = (Vec::new(), Vec::new());
            for path in skills {
                listed.push(lister.list(path)?);
                refusals.extend(lister.refusal(path).err().map(|error| (*path, error)));
            }
            // With links still unread, the list of refusals is not whole yet.
            match refusals.split_first().filter(|_| lister.unread.is_empty()) {
                None => Ok(Plan { skills: listed, shared: lister.shared(include, &folders)? }),
                Some(((_, first), [])) => Err(first.clone()),
                Some(((_, first), more)) => {
                    let paths = text::some_of(more.iter().map(|(path, _)| path), 20);
                    Err(first.clone().also(format_args!("nor can the skills at {paths}")))
                }
            }
        })
    }

    /// The content of a blob that discovery reads.
    pub(super) fn small_blob(&mut self, wanted: Wanted<'_>) -> Result<Vec<u8>> {
        self.fetch_small(vec![wanted])?;
        Ok(self.small.get(&wanted.id).cloned().unwrap_or_default())
    }

    fn fetch_small(&mut self, mut wanted: Vec<Wanted<'_>>) -> Result<()> {
        let mut seen = HashSet::new();
        wanted.retain(|wanted| !self.small.contains_key(&wanted.id) && seen.insert(wanted.id));
        let (total, writer) = (&self.small_bytes, self.writer);
        let arrived = Mutex::new(std::mem::take(&mut self.small));
        let keep = |id, bytes: &[u8]| {
            let so_far = total.fetch_add(bytes.len() as u64, Ordering::Relaxed) + bytes.len() as u64;
            limits::LISTING_BYTES.check(so_far, "the length of the pack's links")?;
            // Nothing longer is a usable link or plugin manifest, and it would stay in memory.
            let usable = bytes.get(..limits::FRONTMATTER_BYTES.max as usize).unwrap_or(bytes);
            arrived.lock().unwrap_or_else(PoisonError::into_inner).insert(id, usable.to_vec());
            Ok(())
        };
        wanted.retain(|wanted| !self.store.blob(wanted.id).is_ok_and(|bytes| keep(wanted.id, &bytes).is_ok()));
        if !wanted.is_empty() {
            self.origin.blobs(self.snapshot.commit(), &wanted, &|blob| {
                keep(blob.id(), blob.bytes())?;
                writer.map_or(Ok(()), |writer| writer.put_blob(blob))
            })?;
        }
        self.small = arrived.into_inner().unwrap_or_else(PoisonError::into_inner);
        wanted
            .iter()
            .find(|wanted| !self.small.contains_key(&wanted.id))
            .map_or(Ok(()), |wanted| Err(never_came(wanted.path)))
    }

    /// Makes sure that the store has these files.
    pub fn ensure<'p>(&mut self, files: impl IntoIterator<Item = &'p Planned>) -> Result<()> {
        let mut seen = HashSet::new();
        let new = files.into_iter().filter(|file| !self.files.contains_key(&file.blob) && seen.insert(file.blob));
        let mut wanted: Vec<_> = new.map(|file| Wanted { id: file.blob, path: file.path.as_str() }).collect();
        self.take_hashed(&mut wanted)?;
        let nominated = std::mem::take(&mut self.nominated);
        self.take_stored(&mut wanted, &nominated)?;
        self.nominated = nominated;
        if !wanted.is_empty() {
            let indexed = self.store.index().objects_for(wanted.iter().map(|wanted| wanted.id));
            self.take_stored(&mut wanted, &indexed)?;
        }
        if wanted.is_empty() {
            return Ok(());
        }
        let arrived = Mutex::new(Vec::with_capacity(wanted.len()));
        let (writer, total, inspects) = (self.writer, &self.bytes, self.inspects);
        let sink = |blob: Blob<'_>| {
            let bytes = blob.bytes();
            let digest = writer.map_or_else(|| Ok(Digest::of_file(bytes)), |writer| writer.put_file(bytes))?;
            let facts = Facts::of(digest, bytes, inspects, total)?;
            arrived.lock().unwrap_or_else(PoisonError::into_inner).push((blob.id(), facts));
            Ok(())
        };
        self.origin.blobs(self.snapshot.commit(), &wanted, &sink)?;
        self.fetched += wanted.len();
        self.files.extend(arrived.into_inner().unwrap_or_else(PoisonError::into_inner));
        Ok(())
    }

    /// Drops from `wanted` each blob that this run has hashed and stored, unless its content has to be looked at.
    fn take_hashed(&mut self, wanted: &mut Vec<Wanted<'_>>) -> Result<()> {
        let Some(writer) = self.writer.filter(|_| !self.inspects) else { return Ok(()) };
        for (id, (digest, size)) in wanted.iter().filter_map(|wanted| Some((wanted.id, writer.hashed(wanted.id)?))) {
            limits::PACK_BYTES.check(self.bytes.fetch_add(size, Ordering::Relaxed) + size, "the pack")?;
            self.files.insert(id, Facts { digest, size, is_lfs_pointer: false, climbs: false, hidden: None });
        }
        wanted.retain(|wanted| !self.files.contains_key(&wanted.id));
        Ok(())
    }

    /// Drops from `wanted` each blob whose nominated object proves to hold it.
    fn take_stored(&mut self, wanted: &mut Vec<Wanted<'_>>, nominated: &Nominations) -> Result<()> {
        let candidates: Vec<_> =
            wanted.iter().filter_map(|wanted| Some((wanted.id, *nominated.get(&wanted.id)?))).collect();
        let (store, total, inspects) = (self.store, &self.bytes, self.inspects);
        let proved = parallel::map(&candidates, |&(id, digest)| {
            let facts = store.with_file(digest, |bytes| {
                Blob::hash(bytes).is_ok_and(|blob| blob.id() == id).then(|| Facts::of(digest, bytes, inspects, total))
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

    pub(super) fn facts(&self, file: &Planned) -> Result<Facts> {
        self.files.get(&file.blob).copied().ok_or_else(|| never_came(file.path.as_str()))
    }

    /// The tree of ensured `files`, as seen from `folder`.
    pub fn tree(&self, files: &[Planned], folder: &RelPath) -> Result<Tree> {
        let entry = |file: &Planned| {
            let Facts { digest, size, .. } = self.facts(file)?;
            let path = file.path.below(folder).ok_or_else(|| Error::input(format!("`{folder}` is not a folder")))?;
            Ok(Entry { path, executable: file.executable, size, digest })
        };
        Ok(Tree::new(files.iter().map(entry).collect::<Result<_>>()?))
    }

    pub(super) fn put_trees(&self, trees: &[&Tree]) -> Result<()> {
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
pub(super) fn read_stored(store: &Store, digest: Digest) -> Result<Vec<u8>> {
    store.file(digest).map_err(|fault| {
        Error::mismatch(format!("the store changed meanwhile: for {digest} it has {fault}"))
            .hint("run the command again")
    })
}

fn never_came(path: &str) -> Error {
    Error::io(format!("`{}` was asked for and did not arrive", text::line(path))).hint("run the command again")
}

impl Facts {
    fn of(digest: Digest, bytes: &[u8], inspects: bool, total: &AtomicU64) -> Result<Self> {
        let size = bytes.len() as u64;
        limits::PACK_BYTES.check(total.fetch_add(size, Ordering::Relaxed) + size, "the pack")?;
        Ok(Self {
            digest,
            size,
            is_lfs_pointer: size < 1024 && bytes.starts_with(b"version https://git-lfs.github.com/spec/"),
            climbs: inspects && memchr::memmem::find(bytes, b"../").is_some(),
            hidden: if inspects { first_hidden(bytes) } else { None },
        })
    }
}

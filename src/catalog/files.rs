//! The files of one tree, and bytes that cannot exist without having been hashed.

use std::collections::BTreeMap;
use std::ops::Deref;

use crate::adapt::carry::Trace;
use crate::adapt::{self, Adapted, Steps};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{parallel, text};
use crate::model::{Digest, Entry, RelPath, Tree};
use crate::store::{Fault, Store};

/// The content of a pinned file, in the buffer that was hashed.
#[derive(Debug, Clone)]
pub struct Verified {
    bytes: Vec<u8>,
    digest: Digest,
}

impl Verified {
    /// The BLAKE3 that the bytes were found to have.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The bytes.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

impl Deref for Verified {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsRef<[u8]> for Verified {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A tree that matched the lock, through which its files are read.
#[derive(Debug, Clone)]
pub struct Files<'a> {
    store: &'a Store,
    /// What messages call it.
    subject: String,
    tree: Tree,
    /// What the steps of a copy made from verified bytes. The store does not hold it.
    changed: BTreeMap<Digest, Vec<u8>>,
}

impl<'a> Files<'a> {
    pub(super) fn open(store: &'a Store, subject: String, digest: Digest) -> Result<Self> {
        let tree = store.tree(digest).map_err(|fault| refusal(&subject, "its list of files", digest, &fault))?;
        Ok(Self { store, subject, tree, changed: BTreeMap::new() })
    }

    /// The copy that `steps` make of these files, if it has the digest `expected`, and what it took from outside.
    pub(super) fn adapted(self, steps: Steps<'_>, expected: Digest) -> Result<(Self, Trace)> {
        let read = |entry: &Entry| self.stored(entry).map(Verified::into_bytes);
        let Adapted { tree, changed, trace } = adapt::copy(self.tree.clone(), steps, read)?;
        match tree.digest() {
            found if found == expected => Ok((Self { tree, changed, ..self }, trace)),
            found => Err(Error::mismatch(format!(
                "{}: the lock has the wrong digest for its copy\n  expected {expected}\n  found    {found}",
                self.subject
            ))
            .hint(Remedy::RestoreLock)),
        }
    }

    /// What [`Self::with_copy`] needs to give these files again.
    pub(super) fn to_copy(&self) -> Adapted {
        Adapted { tree: self.tree.clone(), changed: self.changed.clone(), trace: Trace::default() }
    }

    /// A copy that this process has already derived from these files.
    pub(super) fn with_copy(self, Adapted { tree, changed, .. }: Adapted) -> Self {
        Self { tree, changed, ..self }
    }

    /// The files below `folder`, by their paths from there.
    pub(super) fn below(&self, folder: &RelPath) -> Self {
        let (entries, start) =
            (self.tree.entries(), if folder.is_root() { String::new() } else { format!("{folder}/") });
        let from = &entries[entries.partition_point(|entry| entry.path.as_str() < start.as_str())..];
        let below = from.iter().map_while(|entry| Some(Entry { path: entry.path.below(folder)?, ..entry.clone() }));
        Self {
            store: self.store,
            subject: self.subject.clone(),
            tree: Tree::new(below.collect()),
            changed: self.changed.clone(),
        }
    }

    /// The list of files.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub(super) fn into_tree(self) -> Tree {
        self.tree
    }

    /// The file at `path`.
    pub fn read(&self, path: &str) -> Result<Verified> {
        let paths = || self.tree.entries().iter().map(|entry| entry.path.as_str());
        let entry = self.tree.get(path).ok_or_else(|| {
            Error::input(format!("{} has no file `{}`", self.subject, text::line(path))).hint(
                match text::nearest(path, paths()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("its files are {}", text::some_of(paths(), 8)),
                },
            )
        })?;
        self.content(entry)
    }

    /// The content of an entry of this tree.
    pub fn content(&self, entry: &Entry) -> Result<Verified> {
        let entry = self
            .tree
            .get(entry.path.as_str())
            .ok_or_else(|| Error::input(format!("{} has no file `{}`", self.subject, entry.path)))?;
        self.stored(entry)
    }

    /// The content of an entry of any verified tree.
    fn stored(&self, Entry { path, digest, .. }: &Entry) -> Result<Verified> {
        if let Some(bytes) = self.changed.get(digest) {
            return Ok(Verified { bytes: bytes.clone(), digest: *digest });
        }
        let bytes = self.store.file(*digest).map_err(|fault| refusal(&self.subject, path.as_str(), *digest, &fault))?;
        Ok(Verified { bytes, digest: *digest })
    }

    /// Hands every file to `work`, on several cores and in bounded memory. `work` must not itself go parallel.
    pub fn each<R: Send>(&self, work: impl Fn(&Entry, Verified) -> Result<R> + Send + Sync) -> Result<Vec<R>> {
        parallel::try_map(self.tree.entries(), |entry| {
            let _memory = parallel::memory_for(entry.size);
            work(entry, self.content(entry)?)
        })
    }

    /// Hashes every file.
    pub fn check(&self) -> Result<()> {
        self.each(|_, _| Ok(())).map(drop)
    }
}

fn refusal(subject: &str, file: &str, expected: Digest, fault: &Fault) -> Error {
    let state = if matches!(fault, Fault::Missing) {
        "is missing from the store"
    } else {
        "in the store differs from the lock"
    };
    Error::mismatch(format!("{subject}: {file} {state}\n  expected {expected}\n  found    {fault}"))
        .hint(Remedy::Refetch)
}

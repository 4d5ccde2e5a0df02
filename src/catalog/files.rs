//! The files of one tree, and bytes that cannot exist without having been hashed.

use std::ops::Deref;
use std::sync::Arc;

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
    copy: Option<Arc<Adapted>>,
}

impl<'a> Files<'a> {
    pub(super) fn open(store: &'a Store, subject: String, digest: Digest) -> Result<Self> {
        let tree = store.tree(digest).map_err(|fault| refusal(&subject, "its list of files", digest, &fault))?;
        Ok(Self { store, subject, tree, copy: None })
    }

    /// The copy that `steps` make of these files, if it has the digest `expected`.
    pub(super) fn adapted(&self, steps: Steps<'_>, expected: Digest) -> Result<Adapted> {
        let read = |entry: &Entry| self.stored(entry).map(Verified::into_bytes);
        let copy = adapt::copy(self.tree.clone(), steps, read)?;
        match copy.tree.digest() {
            found if found == expected => Ok(copy),
            found => Err(Error::mismatch(format!(
                "{}: the lock has the wrong digest for its copy\n  expected {expected}\n  found    {found}",
                self.subject
            ))
            .hint(Remedy::RestoreLock)),
        }
    }

    /// The files of a copy that [`Self::adapted`] has made of these.
    pub(super) fn with_copy(self, copy: Arc<Adapted>) -> Self {
        Self { tree: copy.tree.clone(), copy: Some(copy), ..self }
    }

    /// What the copy took from outside its skill, if steps made these files.
    pub(super) fn trace(&self) -> Option<&Trace> {
        Some(&self.copy.as_ref()?.trace)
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
            copy: self.copy.clone(),
        }
    }

    /// The list of files.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The list of files, to keep.
    pub(crate) fn into_tree(self) -> Tree {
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
        if let Some(bytes) = self.copy.as_ref().and_then(|copy| copy.changed.get(digest)) {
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

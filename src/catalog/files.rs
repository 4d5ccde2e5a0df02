//! The files of one tree, and bytes that cannot exist without having been hashed.

use std::ops::Deref;

use crate::base::error::{Error, Result};
use crate::base::{parallel, text};
use crate::model::{Digest, Entry, SKILL_FILE, SkillId, Tree};
use crate::skill::rename;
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
    /// The `SKILL.md` of a renamed copy, which the store does not hold.
    renamed: Option<Verified>,
}

impl<'a> Files<'a> {
    pub(super) fn open(store: &'a Store, subject: String, digest: Digest) -> Result<Self> {
        let tree = store.tree(digest).map_err(|fault| refusal(&subject, "its list of files", digest, &fault))?;
        Ok(Self { store, subject, tree, renamed: None })
    }

    /// The same files under another name, if that gives the tree `expected`.
    pub(super) fn renamed(mut self, id: &SkillId, expected: Digest) -> Result<Self> {
        if let Some(bytes) = rename::with_name(&self.read(SKILL_FILE)?, id) {
            self.tree = self.tree.with_content(SKILL_FILE, &bytes);
            self.renamed = Some(Verified { digest: Digest::of_file(&bytes), bytes });
        }
        match self.tree.digest() {
            found if found == expected => Ok(self),
            found => Err(Error::mismatch(format!(
                "{}: the lock's digest of its renamed copy is wrong\n  expected {expected}\n  found    {found}",
                self.subject
            ))
            .hint("restore packs.lock from version control, or run `skillhold sync --relock`")),
        }
    }

    /// The list of files.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The file at `path`.
    pub fn read(&self, path: &str) -> Result<Verified> {
        let paths = || self.tree.entries().iter().map(|entry| entry.path.as_str());
        let entry = self.tree.get(path).ok_or_else(|| {
            Error::input(format!("{} has no file `{}`", self.subject, text::line(path))).hint(
                match text::nearest(path, paths()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("it has {}", text::some_of(paths(), 8)),
                },
            )
        })?;
        self.content(entry)
    }

    /// The content of an entry of this tree.
    pub fn content(&self, entry: &Entry) -> Result<Verified> {
        let Entry { path, digest, .. } = self
            .tree
            .get(entry.path.as_str())
            .ok_or_else(|| Error::input(format!("{} has no file `{}`", self.subject, entry.path)))?;
        if let Some(renamed) = self.renamed.as_ref().filter(|renamed| renamed.digest == *digest) {
            return Ok(renamed.clone());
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
        .hint("run `skillhold sync` to fetch it again")
}

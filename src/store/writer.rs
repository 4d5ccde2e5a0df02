//! Adding to the store. A file appears under its name whole or not at all.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use super::objects::FORMAT_MARK;
use super::{Area, Fault, Store};
use crate::base::error::{IoContext, Result};
use crate::base::events::Observer;
use crate::base::sys::{self, Flush, Mode, NewFile, Sharing};
use crate::base::text;
use crate::git::{Blob, Snapshot};
use crate::model::{Digest, GitId, Tree};

/// The right to add to a store. While one lives, nothing is collected.
///
/// A read-only store gives one too; it fails only when something has to be written.
#[derive(Debug)]
pub struct Writer {
    store: Store,
    _held: Option<File>,
    /// The digest and size of each blob that was given to `put_git_file`.
    hashed: Mutex<HashMap<GitId, (Digest, u64)>>,
    /// The files that were stored, or found already there, since the last flush.
    unflushed: Mutex<Vec<PathBuf>>,
    /// Whether any of them came from a place that may not be at hand again.
    pub(super) has_only_copy: AtomicBool,
}

impl Store {
    /// Locks the store against collection, or for it.
    pub fn hold(&self, sharing: Sharing, observer: &dyn Observer) -> Result<File> {
        let root = self.root();
        fs::create_dir_all(root).at("create", root)?;
        let doing = if sharing == Sharing::Shared { "collecting" } else { "writing to" };
        sys::lock_folder(root, sharing, format_args!("{doing} {}", text::path(root)), observer)
    }

    /// Starts adding to the store.
    pub fn writer(&self, observer: &dyn Observer) -> Writer {
        let held = self.hold(Sharing::Shared, observer).ok();
        // Where this fails, so will the first real write, with a better message.
        let _ = sys::create_new(&self.root().join(FORMAT_MARK), Mode::Plain);
        Writer {
            store: self.clone(),
            _held: held,
            hashed: Mutex::default(),
            unflushed: Mutex::default(),
            has_only_copy: false.into(),
        }
    }
}

impl Writer {
    /// The store being written.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Stores the content of a file.
    pub fn put_file(&self, bytes: &[u8]) -> Result<Digest> {
        let digest = Digest::of_file(bytes);
        self.put(Area::Objects, &digest.hex(), bytes).map(|()| digest)
    }

    /// Stores a file that came unasked, so that its proof need not read and hash it again.
    pub(crate) fn put_git_file(&self, blob: Blob<'_>) -> Result<Digest> {
        let digest = self.put_file(blob.bytes())?;
        self.hashed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(blob.id(), (digest, blob.bytes().len() as u64));
        Ok(digest)
    }

    /// The digest and size of a blob that this writer has hashed and stored itself.
    pub(crate) fn hashed(&self, id: GitId) -> Option<(Digest, u64)> {
        self.hashed.lock().unwrap_or_else(PoisonError::into_inner).get(&id).copied()
    }

    /// Stores a tree.
    pub fn put_tree(&self, tree: &Tree) -> Result<Digest> {
        let bytes = tree.encode();
        let digest = Digest::of_tree(&bytes);
        self.put(Area::Trees, &digest.hex(), &bytes).map(|()| digest)
    }

    /// Stores a commit with its git trees.
    pub fn put_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        self.put(Area::Commits, &snapshot.commit().to_string(), &snapshot.encode())
    }

    /// Stores a blob that proofs or discovery read.
    pub fn put_blob(&self, blob: Blob<'_>) -> Result<()> {
        self.put(Area::Blobs, &blob.id().to_string(), blob.bytes())
    }

    /// Removes the blob `id` if it is damaged, so that it is fetched when it is next needed.
    pub fn discard_if_damaged(&self, id: GitId) {
        if self.store.blob(id).is_err_and(|fault| !matches!(fault, Fault::Missing)) {
            // On a read-only store it stays, and is still never believed.
            let _ = sys::remove_any(&self.store.path(Area::Blobs, &id.to_string()));
        }
    }

    /// Makes what was stored durable, if the store may have its only copy. Call it before a lock names any of it.
    ///
    /// What can be fetched again is left to the system: a file that a power cut tears fails its hash, and is replaced.
    pub fn flush(&self) -> Result<()> {
        if !self.has_only_copy.load(Ordering::Relaxed) {
            return Ok(());
        }
        let mut files = std::mem::take(&mut *self.unflushed.lock().unwrap_or_else(PoisonError::into_inner));
        files.sort_unstable();
        files.dedup();
        sys::flush_all(self.store.root(), &files).at("flush", self.store.root())
    }

    fn put(&self, area: Area, hex: &str, bytes: &[u8]) -> Result<()> {
        let path = self.store.path(area, hex);
        if !sys::has_content(&path, bytes) {
            write(&path, bytes)
                .or_else(|_| self.clear_way(&path).and_then(|()| write(&path, bytes)))
                .at("write", &path)?;
        }
        self.unflushed.lock().unwrap_or_else(PoisonError::into_inner).push(path);
        Ok(())
    }

    /// Makes the folders above `path`, and removes whatever stands in for one of them or for the file.
    fn clear_way(&self, path: &Path) -> io::Result<()> {
        if path.is_dir() {
            sys::remove_any(path)?;
        }
        let folders: Vec<_> = path.ancestors().skip(1).take_while(|folder| *folder != self.store.root()).collect();
        for folder in folders.into_iter().rev() {
            if !folder.is_dir() {
                // This cannot remove a folder that another writer has just made.
                let _ = fs::remove_file(folder);
                fs::create_dir_all(folder)?;
            }
        }
        Ok(())
    }
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    NewFile::with(path, Mode::ReadOnly, bytes)?.replace(Flush::Never)
}

//! Locks on files and directories, which end with their process.

use std::fmt::Display;
use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::Path;

use super::{as_on_disk, remove_any};
use crate::base::error::{IoContext, Result};
use crate::base::events::{Level, Observer};

/// Who else may hold a file lock at the same time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Other sharers.
    Shared,
    /// Nobody.
    Exclusive,
}

/// Locks `file` until it is closed or the process dies. Calls `waiting` before it has to wait.
fn lock(file: &File, sharing: Sharing, waiting: impl FnOnce()) -> io::Result<()> {
    let shared = sharing == Sharing::Shared;
    match if shared { file.try_lock_shared() } else { file.try_lock() } {
        Ok(()) => Ok(()),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => {
            waiting();
            if shared { file.lock_shared() } else { file.lock() }
        }
    }
}

/// Locks `folder` for as long as the result lives. `doing` completes "another skillhold that is …", for a wait.
pub fn lock_folder(folder: &Path, sharing: Sharing, doing: impl Display, observer: &dyn Observer) -> Result<File> {
    let waiting = || observer.note(Level::Status, &format!("Waiting for another skillhold process that is {doing}"));
    let file = open_folder_for_locking(folder).at("lock", folder)?;
    lock(&file, sharing, waiting).at("lock", folder).map(|()| file)
}

/// Opens or creates a file that exists only to be locked, never through a link.
fn open_lock_file(path: &Path) -> io::Result<File> {
    if path.is_symlink() || path.is_dir() {
        remove_any(path)?;
    }
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}

/// Something to [`lock`] that stands for a folder. On Unix that is the folder, so nothing is written.
fn open_folder_for_locking(folder: &Path) -> io::Result<File> {
    if cfg!(unix) {
        return File::open(folder);
    }
    // Every spelling of its path must lead to one file.
    let path = as_on_disk(std::path::absolute(folder)?).to_string_lossy().to_lowercase();
    let name = blake3::hash(path.as_bytes()).to_hex();
    open_lock_file(&std::env::temp_dir().join(format!("skillhold-{name}.lock")))
}

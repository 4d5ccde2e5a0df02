//! Reads an earlier lock, from a file or from the project's own git history.

use std::path::Path;

use crate::base::error::{ErrorKind, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{limits, sys, text};
use crate::fetch::Fetcher;
use crate::git::Committed;
use crate::patch;
use crate::project::{LOCK_FILE, Lock, LockedPack, Project};

/// The project's lock at the revision `since`, or else the lock in the file `since`.
///
/// The revision comes first, or a pull request could hide its changes by adding a file called `main`.
pub(super) fn read(project: &Project, since: &str, observer: &dyn Observer) -> Result<Lock> {
    let path = Path::new(since);
    let bytes = match Committed::open(&project.root, since).and_then(|then| then.file(LOCK_FILE)) {
        // A pipe will do: `--since <(git show main:packs.lock)`.
        Err(error) if error.kind() == ErrorKind::Input && path.exists() && !path.is_dir() => {
            observer.note(Level::Status, &format!("Reading the earlier lock from the file {}", text::path(path)));
            Some(sys::read_capped(path, limits::LISTING_BYTES.max).at("read", path)?)
        }
        found => found?,
    };
    let since = text::line(since);
    let Some(bytes) = bytes else {
        observer.note(
            Level::Status,
            &format!("{since} has no {LOCK_FILE} for this project, so every pack is shown as new"),
        );
        return Ok(Lock::default());
    };
    limits::LISTING_BYTES.check(bytes.len(), &since).map_err(|error| error.hint("give a packs.lock"))?;
    Lock::parse(&text::decode(&bytes)).map_err(|error| error.about(&since).hint(Remedy::GiveIntactLock))
}

/// Stores the patches of `lock` as the revision `since` has them, since the project's own may have changed.
pub(super) fn store_patches(fetcher: &Fetcher<'_>, lock: &Lock, since: &str) -> Result<()> {
    let Ok(then) = Committed::open(&fetcher.project.root, since) else { return Ok(()) };
    for (_, file, _) in lock.packs.values().flat_map(LockedPack::patches) {
        // Restoring reports a patch that is to be had nowhere.
        if let Ok(Some(bytes)) = then.file(file.as_str()) {
            fetcher.writer().put_file(&patch::normalised(&bytes))?;
        }
    }
    Ok(())
}

/// Stores the directory packs of `lock` that have changed since, as the revision `since` has them.
pub(super) fn store_folders(fetcher: &Fetcher<'_>, lock: &Lock, since: &str) {
    let now = &fetcher.project.lock.packs;
    for (name, pack) in
        lock.packs.iter().filter(|(name, pack)| now.get(*name).is_none_or(|now| now.digest() != pack.digest()))
    {
        // Restoring reports a pack that is to be had nowhere.
        let _ = fetcher.restore_committed(name, pack, since);
    }
}

//! Reads an earlier lock, from a file or from the project's own git history.

use std::path::Path;

use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{limits, sys, text};
use crate::fetch::Fetcher;
use crate::patch;
use crate::project::{LOCK_FILE, Lock, LockedPack, Project};

/// The project's lock at the revision `since`, or else the lock in the file `since`.
///
/// The revision comes first, or a pull request could hide its changes by adding a file called `main`.
pub(super) fn read(project: &Project, since: &str, observer: &dyn Observer) -> Result<Lock> {
    let path = Path::new(since);
    let bytes = match committed(&project.root, since, LOCK_FILE) {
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
    for (_, file, _) in lock.packs.values().flat_map(LockedPack::patches) {
        // Restoring reports a patch that is to be had nowhere.
        if let Ok(Some(bytes)) = committed(&fetcher.project.root, since, file.as_str()) {
            fetcher.writer().put_file(&patch::normalised(&bytes))?;
        }
    }
    Ok(())
}

fn committed(root: &Path, rev: &str, file: &str) -> Result<Option<Vec<u8>>> {
    let unknown = |why: &str| {
        Error::input(format!("`{}` is not a file, and {why}", text::line(rev)))
            .hint("give a lock file or a git revision; a shallow clone has to fetch that revision first")
    };
    let unreadable = |error: &dyn std::error::Error| {
        Error::io(format!("cannot read {file} at `{}`: {error}", text::line(rev)))
            .hint("a partial clone may lack it: save it with `git show REV:./packs.lock`, and give that file")
    };
    let top = root.ancestors().find(|folder| folder.join(".git").exists());
    let top = top.ok_or_else(|| unknown("the project is not in a git repository"))?;
    // Only refs and objects are read and nothing is run, so the owner does not matter.
    let options = gix::open::Options::isolated().with_trust(gix::sec::Trust::Full);
    let repository = gix::open_opts(top, options).map_err(|error| unknown(&format!("git cannot be read: {error}")))?;
    let id = repository.rev_parse_single(rev).map_err(|_| unknown("the project's repository has no such revision"))?;
    let tree = id.object().map_err(|error| unreadable(&error))?.peel_to_tree();
    let tree = tree.map_err(|_| unknown("it does not name a commit"))?;
    let inside = root.strip_prefix(top).unwrap_or(root).join(file);
    let Some(entry) = tree.lookup_entry_by_path(inside).map_err(|error| unreadable(&error))? else { return Ok(None) };
    limits::LISTING_BYTES.check(entry.id().header().map_err(|error| unreadable(&error))?.size(), file)?;
    Ok(Some(entry.object().map_err(|error| unreadable(&error))?.detach().data))
}

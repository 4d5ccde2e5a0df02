//! The search for a project's folder.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::{LOCK_FILE, MANIFEST_FILE, Settings};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{sys, text};
use crate::git::work_tree;

/// The nearest folder with a manifest or a lock, up to the top of the git work tree. Without one, the start.
pub fn find_root(settings: &Settings) -> Result<PathBuf> {
    if let Some(folder) = &settings.global {
        return Ok(dunce::canonicalize(folder).unwrap_or_else(|_| folder.clone()));
    }
    let start = dunce::canonicalize(&settings.start).ok().filter(|start| start.is_dir()).ok_or_else(|| {
        Error::input(format!("{} is not a directory", text::path(&settings.start))).hint(Remedy::NameProjectFolder)
    })?;
    for folder in start.ancestors() {
        let files = [MANIFEST_FILE, LOCK_FILE].map(|name| folder.join(name));
        let found: Vec<_> = files.iter().filter_map(|file| Some((file, file.symlink_metadata().ok()?))).collect();
        if let Some((file, _)) = found.iter().find(|(file, found)| may_be_planted(file, found, folder, &start)) {
            return Err(planted(file, folder));
        }
        if !found.is_empty() {
            return Ok(folder.to_owned());
        }
        if settings.stays_in_start || work_tree::is_top(folder) {
            break;
        }
    }
    Ok(start)
}

/// Another user's file is expected in a checkout that the user went into, but not in `/tmp` or above a folder of their own.
fn may_be_planted(file: &Path, found: &Metadata, root: &Path, start: &Path) -> bool {
    let owner = sys::owner(found);
    if owner == Some(sys::SUPERUSER) || gix::sec::identity::is_path_owned_by_current_user(file).unwrap_or(false) {
        return false;
    }
    let was_entered =
        start == root || start.metadata().is_ok_and(|start| owner.is_some() && sys::owner(&start) == owner);
    let is_closed = root.metadata().is_ok_and(|root| !sys::is_writable_by_all(&root));
    !((was_entered && is_closed) || work_tree::is_safe_directory(root))
}

fn planted(file: &Path, root: &Path) -> Error {
    let folder = text::path(root);
    let word = shlex::try_quote(&folder).unwrap_or_default();
    Error::policy(format!("{} belongs to another user, so skillhold does not trust it", text::path(file)))
        .hint(format!("if you trust them, run `git config --global --add safe.directory {word}`"))
}

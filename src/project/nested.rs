//! The search for every project in a folder and below it.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{LOCK_FILE, MANIFEST_FILE};
use crate::base::error::{IoContext, Result};
use crate::git::work_tree;
use crate::model::SKILL_FILE;

/// The folders of the projects at and below `top`, in order, and why any folder could not be searched.
///
/// No link is followed.
pub fn projects_below(top: &Path) -> Vec<Result<PathBuf>> {
    let walk = WalkDir::new(top).sort_by_file_name().into_iter();
    let folders = walk.filter_entry(|entry| entry.depth() == 0 || may_hold_projects(entry));
    let is_project =
        |folder: &PathBuf| [MANIFEST_FILE, LOCK_FILE].iter().any(|name| folder.join(name).symlink_metadata().is_ok());
    folders
        .map(|entry| entry.map(DirEntry::into_path).at("search", top))
        .filter(|folder| folder.as_ref().map_or(true, is_project))
        .collect()
}

/// A manifest inside a skill or a dependency is a stranger's file, and no project of the user's.
fn may_hold_projects(entry: &DirEntry) -> bool {
    let (name, has) = (entry.file_name(), |name: &str| entry.path().join(name).exists());
    entry.file_type().is_dir()
        && !name.as_encoded_bytes().starts_with(b".")
        && name != "node_modules"
        && !has("CACHEDIR.TAG")
        && (!has(SKILL_FILE) || work_tree::is_top(entry.path()))
}

//! Moves the user's files from one copy into the next. Each move is a rename, so none is ever half done.

use std::fs;
use std::path::Path;

use super::Scan;
use super::leaf::highest;
use crate::base::error::{IoContext, Result};
use crate::base::sys;

/// Moves those of the user's files in `old` that can be theirs in `new` too. Says whether that was all of them.
pub(super) fn hand_over(old: &Scan, new: &Scan) -> Result<bool> {
    if new.root.is_symlink() || !new.root.is_dir() {
        return Ok(false);
    }
    let taken = new.taken();
    let (moving, staying): (Vec<_>, Vec<_>) = old.kept.iter().partition(|leaf| new.admits(leaf, &taken));
    let others = staying.iter().copied().chain(&new.kept).map(|leaf| &*leaf.name).chain(old.fixed()).chain(new.fixed());
    let mut is_all = staying.is_empty();
    for inside in highest(moving.into_iter(), others) {
        let (from, to) = (old.root.join(&inside), new.root.join(&inside));
        let is_no_folder = |path: &Path| path.symlink_metadata().is_ok_and(|found| !found.is_dir());
        if to.ancestors().take(inside.components().count()).any(is_no_folder) {
            is_all = false;
            continue;
        }
        let (above, below) = (from.parent().unwrap_or(&old.root), to.parent().unwrap_or(&new.root));
        [above, &from].into_iter().for_each(sys::make_writable);
        fs::create_dir_all(below).at("create", below)?;
        is_all &= sys::rename(&from, &to).is_ok();
    }
    Ok(is_all)
}

//! Windows keeps no executable bit, but a copy's digest covers it. So the bit is taken from a list of the copy's files.
//!
//! A wrong list can only make a copy fail its digest.

use std::collections::HashSet;
use std::path::Path;

use crate::base::events::Silent;
use crate::base::sys;
use crate::git::work_tree::Ignored;
use crate::model::{Digest, RelPath, Tree};
use crate::project::Project;
use crate::store::Store;

/// The store lists only pinned files, and a copy may have others.
fn lists(project: &Project) -> Option<Store> {
    Store::open(&project.settings.cache.as_ref().filter(|_| !sys::HAS_EXECUTABLE_BIT)?.join("copy-trees")).ok()
}

/// Keeps the list of a copy's files, so that the copy is still known as unchanged after its pin has moved.
pub(super) fn remember(project: &Project, tree: &Tree) {
    if let Some(lists) = lists(project).filter(|_| tree.entries().iter().any(|entry| entry.executable)) {
        // Without it, the copy is skipped as if it had been edited.
        let _ = lists.writer(&Silent).put_tree(tree);
    }
}

/// The list that [`remember`] kept.
pub(super) fn remembered(project: &Project, digest: Digest) -> Option<Tree> {
    lists(project)?.tree(digest).ok()
}

/// The files of the committed copy at `root` that git has as executable.
pub(super) fn in_git(project: &Project, root: &Path, tree: &Tree) -> HashSet<RelPath> {
    let Ok(git) = Ignored::new(&project.root) else { return HashSet::new() };
    tree.entries()
        .iter()
        .map(|entry| &entry.path)
        .filter(|path| git.has_as_executable(&path.under(root)))
        .cloned()
        .collect()
}

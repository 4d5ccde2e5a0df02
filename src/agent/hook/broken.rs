//! What can be said of a name when the manifest or the lock cannot be used.

use std::path::Path;

use super::{copies, plugins};
use crate::model::{SkillId, fold};
use crate::project::{Checkout, LOCK_FILE, Settings};

/// Whether `name` could call a pinned skill of the project at `root`, whose copies for Claude Code are in `folder`.
///
/// It reads the lock as lines, so that a merge conflict names the skills of both sides. Where no line names a
/// skill, every folder could be a copy.
pub(super) fn may_be_pinned(root: &Path, settings: &Settings, folder: Option<&Path>, name: &str) -> bool {
    let lock = Checkout::new(root, settings).read_text(LOCK_FILE).ok().flatten().unwrap_or_default();
    let ids =
        lock.lines().filter_map(|line| line.split_once('=').filter(|(_, unit)| unit.trim_start().starts_with('{')));
    let ids: std::collections::HashSet<_> =
        ids.map(|(id, _)| fold(id.trim().trim_matches(['"', '\''])).into_owned()).collect();
    let is_locked = |id: &str| ids.contains(&*fold(id)) || fold(id) == SkillId::RESERVED;
    let holder = name.split(':').next().unwrap_or(name);
    let is_copy = |folder: &Path| match copies::answering(folder, holder, |_| true) {
        Ok(found) => found.iter().any(|copy| ids.is_empty() || is_locked(&copy.name)),
        Err(_) => true,
    };
    let is_in_plugin = |folder: &Path| {
        let mut copies = folder.read_dir().into_iter().flatten().flatten();
        copies.any(|copy| {
            (ids.is_empty() || is_locked(&copy.file_name().to_string_lossy())) && plugins::answers(&copy.path(), name)
        })
    };
    is_locked(holder) || folder.is_some_and(|folder| is_copy(folder) || is_in_plugin(folder))
}

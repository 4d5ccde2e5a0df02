//! The git objects below a commit.

use std::collections::HashSet;

use crate::git::{ItemKind, Snapshot};
use crate::model::GitId;

/// Adds the id of every folder, file and link of `snapshot`.
pub(crate) fn add_ids(snapshot: &Snapshot, ids: &mut HashSet<GitId>) {
    let mut folders = vec![snapshot.root()];
    while let Some(folder) = folders.pop() {
        let new = snapshot.items(folder).iter().filter(|item| ids.insert(item.id));
        folders.extend(new.filter(|item| item.kind == ItemKind::Folder).map(|item| item.id));
    }
}

//! The small blobs that finding and listing skills depend on: the targets of links, and manifests.

use std::collections::{HashMap, HashSet};

use super::Lister;
use super::plugin::{MARKETPLACE, PLUGIN_MANIFEST};
use crate::base::error::Result;
use crate::git::{ItemKind, Snapshot, Wanted};
use crate::model::GitId;

/// Runs `listing` until it meets no link whose target `targets` lacks. `load` adds those that it is given.
pub fn with_links<T>(
    snapshot: &Snapshot,
    targets: &mut HashMap<GitId, Vec<u8>>,
    listing: impl Fn(&mut Lister<'_>) -> Result<T>,
    mut load: impl FnMut(Vec<Wanted<'_>>, &mut HashMap<GitId, Vec<u8>>) -> Result<()>,
) -> Result<T> {
    let mut spent = 0;
    loop {
        let mut lister = Lister::new(snapshot, targets).after(spent);
        let listed = listing(&mut lister)?;
        spent = lister.spent();
        let unread = lister.unread;
        if unread.is_empty() {
            return Ok(listed);
        }
        load(unread.iter().map(|(id, path)| Wanted { id: *id, path }).collect(), targets)?;
    }
}

/// The files of a commit that only discovery reads: the marketplace and the manifests of its plugins.
pub fn manifests(snapshot: &Snapshot) -> Vec<Wanted<'static>> {
    let file = |folder, path: &'static str| {
        let (parent, name) = path.split_once('/')?;
        let item = snapshot.child(snapshot.child(folder, parent.as_bytes())?.id, name.as_bytes())?;
        matches!(item.kind, ItemKind::File | ItemKind::Executable).then_some(Wanted { id: item.id, path })
    };
    let mut found = Vec::from_iter(file(snapshot.root(), MARKETPLACE));
    let has_marketplace = !found.is_empty();
    let (mut pending, mut seen) = (vec![snapshot.root()], HashSet::new());
    while let Some(folder) = pending.pop() {
        found.extend(file(folder, PLUGIN_MANIFEST));
        let below = snapshot.items(folder).iter().filter(|item| has_marketplace && item.kind == ItemKind::Folder);
        pending.extend(below.map(|item| item.id).filter(|id| seen.insert(*id)));
    }
    found.retain(|wanted| seen.insert(wanted.id));
    found
}

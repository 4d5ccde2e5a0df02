//! The small blobs that finding and listing skills depend on: the targets of links, and manifests.

use std::collections::HashMap;

use super::{Lister, PLUGIN_MANIFEST};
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

/// The files of a commit that only discovery reads.
pub fn manifests(snapshot: &Snapshot) -> Vec<Wanted<'static>> {
    let file = |path| match snapshot.at(path)? {
        (ItemKind::File | ItemKind::Executable, id) => Some(Wanted { id, path }),
        _ => None,
    };
    [PLUGIN_MANIFEST].into_iter().filter_map(file).collect()
}

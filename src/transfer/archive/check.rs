//! Whether an entry is what its commit holds at its path.

use std::collections::{BTreeSet, HashMap};

use super::entries::damaged;
use super::name::{Name, Part};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::git::{ItemKind, Snapshot, Wanted};
use crate::model::GitId;
use crate::pack;
use crate::project::{Lock, LockedPack};
use crate::store::Store;

fn stray(name: Name<'_>) -> Error {
    damaged(format_args!("`{name}` is not in its commit"))
}

pub fn differs(name: &str) -> Error {
    damaged(format_args!("`{name}` differs from the file in its commit"))
}

/// `None` for a path that leads through a link.
pub fn blob_at(snapshot: &Snapshot, path: &str, name: Name<'_>) -> Result<Option<GitId>> {
    let mut folder = snapshot.root();
    let mut parts = path.split('/').peekable();
    while let Some(item) = parts.next().and_then(|part| snapshot.child(folder, part.as_bytes())) {
        match item.kind {
            ItemKind::Link => return Ok(None),
            ItemKind::Folder => folder = item.id,
            ItemKind::File | ItemKind::Executable if parts.peek().is_none() => return Ok(Some(item.id)),
            _ => break,
        }
    }
    Err(stray(name))
}

fn blob_behind_links(
    store: &Store,
    snapshot: &Snapshot,
    targets: &mut HashMap<GitId, Vec<u8>>,
    path: &str,
) -> Option<GitId> {
    let path = path.parse().ok()?;
    let files = pack::with_links(snapshot, targets, |lister| lister.list(&path), stored_targets(store)).ok()?;
    files.first().filter(|file| file.path == path).map(|file| file.blob)
}

/// Gives [`pack::with_links`] the targets that the store has.
pub fn stored_targets(store: &Store) -> impl Fn(Vec<Wanted<'_>>, &mut HashMap<GitId, Vec<u8>>) -> Result<()> {
    |links, targets| {
        for Wanted { id, path } in links {
            let missing =
                |fault| Error::mismatch(format!("cannot read the link `{path}` from the store (found {fault})"));
            targets.insert(id, store.blob(id).map_err(missing)?);
        }
        Ok(())
    }
}

/// Checks the files that came apart from their proof or lie behind a link, each given by name and git id.
///
/// A commit that the store still lacks is passed over: nothing of it can be restored yet.
pub fn check_late(store: &Store, files: &[(String, GitId)]) -> Result<()> {
    let mut by_commit: HashMap<_, Vec<_>> = HashMap::new();
    for (written, id) in files {
        if let Some(name @ Name::Of(_, commit, Part::File(path))) = Name::parse(written) {
            by_commit.entry(commit).or_default().push((name, path, *id));
        }
    }
    for (commit, files) in by_commit {
        let (Ok(snapshot), mut targets) = (store.snapshot(commit), HashMap::new()) else { continue };
        for (name, path, id) in files {
            let held =
                blob_at(&snapshot, path, name)?.or_else(|| blob_behind_links(store, &snapshot, &mut targets, path));
            if held.ok_or_else(|| stray(name))? != id {
                return Err(differs(&name.to_string()));
            }
        }
    }
    Ok(())
}

/// Entries that were not asked for must at least be of a commit that the archive's own lock pins.
pub fn check_skipped(lock: &[u8], mut commits: BTreeSet<GitId>) -> Result<()> {
    if commits.is_empty() {
        return Ok(());
    }
    // A bundle has no lock, and whoever needs a damaged one reports it.
    let Ok(lock) = Lock::parse(&text::decode(lock)) else { return Ok(()) };
    for revision in lock.entries().map(|(_, entry)| entry).flat_map(LockedPack::revisions) {
        commits.remove(&revision.commit);
    }
    commits.first().map_or(Ok(()), |commit| Err(damaged(format_args!("its lock does not pin commit {commit}"))))
}

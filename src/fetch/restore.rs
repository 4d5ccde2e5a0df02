//! Makes the store whole for a lock, by the lock's own paths, and proves commit → path → bytes.
//!
//! Restoring and proving are one walk: a proof is a restore with nowhere to fetch from.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::route::{Fallback, NoFallback};
use super::{Artifact, Ingest, ListedFiles, plugin, read_stored};
use crate::adapt::carry::Surroundings;
use crate::adapt::{self, Steps};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel;
use crate::base::remedy::Remedy;
use crate::git::Wanted;
use crate::model::{Digest, Entry, RelPath, SkillId, Tree};
use crate::pack::{self, Planned, PluginEntry};
use crate::project::{Choice, LockedPack, Revision};
use crate::store::{BlobHints, Fault, IndexedSkill, Store, Writer};

/// Checks, from the store alone and without writing, that each digest of a pack follows from its commit.
pub fn prove(store: &Store, pack: &LockedPack) -> Result<()> {
    restore(store, None, Box::new(NoFallback), pack).map(drop)
}

/// Restores every revision of a pack. Gives the number of files that came from its source.
pub(super) fn restore<'a>(
    store: &'a Store,
    writer: Option<&'a Writer>,
    mut fallback: Box<dyn Fallback + 'a>,
    pack: &LockedPack,
) -> Result<(usize, Box<dyn Fallback + 'a>)> {
    let mut fetched = 0;
    for revision in pack.revisions() {
        let mut ingest = Ingest::restoring(store, writer, fallback, revision.commit)?;
        if let Some(writer) = writer {
            // Only discovery reads these, so nothing below would notice their damage.
            pack::manifests(&ingest.snapshot()).iter().for_each(|manifest| writer.discard_if_damaged(manifest.id));
        }
        restore_revision(&mut ingest, revision, &pack.choice)?;
        fetched += ingest.fetched();
        fallback = ingest.into_fallback();
    }
    Ok((fetched, fallback))
}

/// Which stored object each blob of a pack is, as far as the store can tell without its index.
pub(super) fn stored_hints(store: &Store, pack: &LockedPack) -> BlobHints {
    let of_revision = |revision: &Revision| {
        let mut ingest = Ingest::restoring(store, None, Box::new(NoFallback), revision.commit).ok()?;
        let (listing, _) = list(&mut ingest, revision, &pack.choice).ok()?;
        Some(hints_of(&folders(store, revision, &listing)))
    };
    pack.revisions().filter_map(of_revision).flatten().collect()
}

/// Whether the store has the commit of `revision` and each link that its proof reads, and no damaged manifest.
pub(super) fn has_listing(store: &Store, revision: &Revision, choice: &Choice) -> bool {
    let Ok(mut ingest) = Ingest::restoring(store, None, Box::new(NoFallback), revision.commit) else { return false };
    let snapshot = ingest.snapshot();
    let is_sound = |manifest: &Wanted<'_>| matches!(store.blob(manifest.id), Ok(_) | Err(Fault::Missing));
    pack::manifests(&snapshot).iter().all(is_sound)
        && (!snapshot.has_links() || list(&mut ingest, revision, choice).is_ok())
}

/// The folder of a unit, or the root for the shared files.
struct LockedFolder<'a> {
    path: RelPath,
    files: &'a [Planned],
    expected: Digest,
    stored: Option<Tree>,
}

fn list(
    ingest: &mut Ingest<'_>,
    revision: &Revision,
    choice: &Choice,
) -> Result<(ListedFiles, HashMap<usize, PluginEntry>)> {
    let mut list = || {
        let mut listing = ingest.listing(&revision.all_paths(), &revision.shared_paths(choice))?;
        plugin::arrange(ingest, revision, choice, &mut listing).map(|entries| (listing, entries))
    };
    list().map_err(|error: Error| match error.kind() {
        ErrorKind::Input => forged(format!("packs.lock does not match commit {}: {error}", revision.commit.short())),
        _ => error,
    })
}

/// The units in the order of their ids, then the shared files.
fn folders<'a>(store: &Store, revision: &Revision, listing: &'a ListedFiles) -> Vec<LockedFolder<'a>> {
    let units = revision
        .lines()
        .map(|(_, unit)| unit)
        .zip(&listing.units)
        .map(|(unit, files)| (unit.path.clone(), files, unit.base()));
    let all: Vec<_> = units.chain([(RelPath::root(), &listing.shared, revision.shared)]).collect();
    parallel::map(&all, |(path, files, expected)| LockedFolder {
        path: path.clone(),
        files,
        expected: *expected,
        stored: store.tree(*expected).ok(),
    })
}

fn hints_of(folders: &[LockedFolder<'_>]) -> BlobHints {
    let pair = |folder: &LockedFolder<'_>, file: &Planned| {
        Some((file.blob, folder.stored.as_ref()?.get(file.path.below(&folder.path)?.as_str())?.digest))
    };
    folders.iter().flat_map(|folder| folder.files.iter().filter_map(move |file| pair(folder, file))).collect()
}

fn restore_revision(ingest: &mut Ingest<'_>, revision: &Revision, choice: &Choice) -> Result<()> {
    let store = ingest.store();
    if Artifact::of(&ingest.snapshot()).map(|artifact| artifact.digest) != revision.artifact {
        return Err(forged(format!("the `artifact` in the lock does not match commit {}", revision.commit.short())));
    }
    let (listing, entries) = list(ingest, revision, choice)?;
    let folders = folders(store, revision, &listing);
    ingest.hint(hints_of(&folders));
    ingest.ensure(folders.iter().flat_map(|folder| folder.files))?;
    let check = |unit: Option<&SkillId>, expected: Digest, found: Digest| {
        if expected == found {
            return Ok(());
        }
        let subject = unit.map_or_else(|| "the files outside skills".to_owned(), |id| format!("skill {id}"));
        let commit = revision.commit.short();
        Err(forged(format!(
            "the lock's digest of {subject} does not match commit {commit}\n  expected {expected}\n  found    {found}"
        )))
    };
    let (mut trees, mut missing) = (BTreeMap::new(), Vec::new());
    for (place, (folder, unit)) in folders.iter().zip(revision.lines().map(Some).chain([None])).enumerate() {
        let tree = ingest.tree(folder.files, &folder.path)?;
        let tree =
            Arc::new(entries.get(&place).map(|entry| ingest.with_manifest(&tree, entry)).transpose()?.unwrap_or(tree));
        if folder.stored.as_ref() != Some(&tree) {
            check(unit.map(|(id, _)| id), folder.expected, tree.digest())?;
        }
        if let Some((id, unit)) = unit {
            let patched = unit.patch.map(|patch| ingest.patched(&tree, &folder.path, patch)).transpose()?;
            check(Some(id), unit.tree, patched.as_ref().map_or(folder.expected, Tree::digest))?;
            trees.extend(patched.map(|patched| (unit.tree, Arc::new(patched))));
        }
        missing.extend(folder.stored.is_none().then(|| Arc::clone(&tree)));
        trees.insert(folder.expected, tree);
    }
    let changed = revision.lines().filter(|(_, unit)| unit.copies().any(|(_, digest)| digest != unit.tree));
    let read = |entry: &Entry| read_stored(store, entry.digest);
    parallel::try_map(&Vec::from_iter(changed), |&(id, unit)| {
        let tree = |digest| Ok(trees.get(&digest).cloned().unwrap_or_default());
        let (folder, shared) = (&unit.path, revision.shared);
        let around = || Surroundings { folder, skills: revision.folders(), shared, tree: &tree };
        let armed = adapt::copy(Tree::clone(&*tree(unit.tree)?), unit.steps(id, around), read)?;
        unit.copies().filter(|(_, digest)| *digest != unit.tree).try_for_each(|(disarm, expected)| {
            let copy = armed.clone().then(Steps { disarm, ..Steps::default() }, read)?;
            check(Some(id), expected, copy.tree.digest())?;
            revision.units.recent_copies().keep(unit.recipe(id, shared, disarm), copy);
            Ok(())
        })
    })?;
    // Trees go last: without one, nothing of a unit can be read.
    ingest.put_trees(&Vec::from_iter(missing.iter().map(Arc::as_ref)))?;
    if ingest.fetched() > 0 || !missing.is_empty() || !store.index().exists() {
        let indexed = revision.units.iter().map(|(id, unit)| IndexedSkill {
            id: id.to_string(),
            version: unit.version.clone(),
            commit: revision.commit.to_string(),
            tree: unit.tree,
        });
        ingest.record(&indexed.collect::<Vec<_>>());
    }
    Ok(())
}

fn forged(message: String) -> Error {
    Error::mismatch(message).hint(Remedy::InvestigateLock)
}

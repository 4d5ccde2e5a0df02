//! Makes the store whole for a lock, by the lock's own paths, and proves commit → path → bytes.
//!
//! Restoring and proving are one walk: a proof is a restore with nowhere to fetch from.

use std::collections::BTreeSet;

use super::draft::renamed_digest;
use super::ingest::Plan;
use super::{Ingest, Nominations, Nowhere};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel;
use crate::git::Origin;
use crate::model::{Digest, RelPath, Tree};
use crate::pack::{PLUGIN_MANIFEST, Planned};
use crate::project::{LockedPack, Revision};
use crate::store::{IndexedSkill, Store, Writer};

/// Restores every revision of a pack, and gives the number of files that `origin` had to supply.
///
/// `nominated` may point at objects that are already stored.
pub fn restore(writer: &Writer, origin: &mut dyn Origin, pack: &LockedPack, nominated: &Nominations) -> Result<usize> {
    let mut fetched = 0;
    for revision in pack.revisions() {
        let mut ingest = Ingest::open(writer, origin, revision.commit)?;
        ingest.nominate(nominated.clone());
        // Only discovery reads this blob, so nothing below would mend it.
        ingest.snapshot().at(PLUGIN_MANIFEST).into_iter().for_each(|(_, id)| writer.discard_if_damaged(id));
        restore_revision(&mut ingest, revision, &pack.choice.include)?;
        fetched += ingest.fetched();
    }
    Ok(fetched)
}

/// Checks, from the store alone and without writing, that each digest of a pack follows from its commit.
pub fn prove(store: &Store, pack: &LockedPack) -> Result<()> {
    pack.revisions().try_for_each(|revision| {
        restore_revision(
            &mut Ingest::start(store, None, &mut Nowhere, revision.commit)?,
            revision,
            &pack.choice.include,
        )
    })
}

/// Which stored object each blob of a pack is, as far as the store can tell without its index.
pub fn nominations(store: &Store, pack: &LockedPack) -> Nominations {
    let of_revision = |revision: &Revision| {
        let mut nowhere = Nowhere;
        let mut ingest = Ingest::start(store, None, &mut nowhere, revision.commit).ok()?;
        let plan = plan(&mut ingest, revision, &pack.choice.include).ok()?;
        Some(nominated_by(&parts(store, revision, &plan)))
    };
    pack.revisions().filter_map(of_revision).flatten().collect()
}

/// A skill, or the shared files.
struct Part<'a> {
    folder: RelPath,
    files: &'a [Planned],
    expected: Digest,
    stored: Option<Tree>,
}

fn plan(ingest: &mut Ingest<'_>, revision: &Revision, include: &BTreeSet<String>) -> Result<Plan> {
    let paths: Vec<_> = revision.skills.values().map(|skill| &skill.path).collect();
    ingest.plan(&paths, include).map_err(|error| match error.kind() {
        ErrorKind::Input => {
            forged(format!("packs.lock names what commit {} cannot give: {error}", revision.commit.short()))
        }
        _ => error,
    })
}

/// The skills in the order of their ids, then the shared files.
fn parts<'a>(store: &Store, revision: &Revision, plan: &'a Plan) -> Vec<Part<'a>> {
    let skills =
        revision.skills.values().zip(&plan.skills).map(|(skill, files)| (skill.path.clone(), files, skill.tree));
    let all: Vec<_> = skills.chain([(RelPath::root(), &plan.shared, revision.shared)]).collect();
    parallel::map(&all, |(folder, files, expected)| Part {
        folder: folder.clone(),
        files,
        expected: *expected,
        stored: store.tree(*expected).ok(),
    })
}

fn nominated_by(parts: &[Part<'_>]) -> Nominations {
    let pair = |part: &Part<'_>, file: &Planned| {
        Some((file.blob, part.stored.as_ref()?.get(file.path.below(&part.folder)?.as_str())?.digest))
    };
    parts.iter().flat_map(|part| part.files.iter().filter_map(move |file| pair(part, file))).collect()
}

/// Restores one revision through an ingest of its commit.
pub fn restore_revision(ingest: &mut Ingest<'_>, revision: &Revision, include: &BTreeSet<String>) -> Result<()> {
    ingest.skip_inspection();
    let store = ingest.store();
    let plan = plan(ingest, revision, include)?;
    let parts = parts(store, revision, &plan);
    ingest.nominate(nominated_by(&parts));
    ingest.ensure(parts.iter().flat_map(|part| part.files))?;
    let mut missing = Vec::new();
    for (part, skill) in parts.iter().zip(revision.skills.iter().map(Some).chain([None])) {
        let tree = ingest.tree(part.files, &part.folder)?;
        let differs = |expected: Digest, found: Digest| {
            let subject = skill.map_or_else(|| "the files outside skills".to_owned(), |(id, _)| format!("skill {id}"));
            let commit = revision.commit.short();
            forged(format!(
                "the lock's digest of {subject} does not follow from commit {commit}\n  expected {expected}\n  found    {found}"
            ))
        };
        if part.stored.as_ref() != Some(&tree) && tree.digest() != part.expected {
            return Err(differs(part.expected, tree.digest()));
        }
        if let Some((id, expected)) = skill.and_then(|(id, skill)| Some((id, skill.copy?))) {
            let found = renamed_digest(store, &tree, id)?;
            if found != expected {
                return Err(differs(expected, found));
            }
        }
        missing.extend(part.stored.is_none().then_some(tree));
    }
    // Trees go last: without one, nothing of a skill can be read.
    ingest.put_trees(&missing.iter().collect::<Vec<_>>())?;
    if ingest.fetched() > 0 || !missing.is_empty() || !store.index().exists() {
        let indexed = revision.skills.iter().map(|(id, skill)| IndexedSkill {
            id: id.to_string(),
            version: skill.version.clone(),
            commit: revision.commit.to_string(),
            tree: skill.tree,
        });
        ingest.record(&indexed.collect::<Vec<_>>());
    }
    Ok(())
}

fn forged(message: String) -> Error {
    Error::mismatch(message)
        .hint("find out who changed packs.lock; `skillhold sync --relock` rebuilds it from its commits")
}

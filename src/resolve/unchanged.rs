//! The skills of a directory that an edit has not touched, so that `sync` redoes only the others.
//!
//! The directory's files were all hashed to get its commit, and the stored files of these skills are hashed here.

use std::collections::HashMap;

use super::draft::DraftUnit;
use crate::adapt::carry::ancestors;
use crate::fetch::{Ingest, proved};
use crate::git::{Item, ItemKind, Snapshot};
use crate::model::{GitId, RelPath, SkillId};
use crate::project::{LockedPack, LockedUnit, Project, Revision};

/// What can be taken over from the entry that a pack had.
#[derive(Debug, Default)]
pub(super) struct Unchanged<'a> {
    /// By its directory, each skill that has the same files. With it is its line, if no step made its copy.
    skills: HashMap<&'a RelPath, Option<(&'a SkillId, &'a LockedUnit)>>,
    /// The earlier revision, if the edits changed only the content of files in its units.
    alike: Option<&'a Revision>,
}

impl<'a> Unchanged<'a> {
    /// Compares the commit of `ingest` with that of `old`. Nothing is taken from an entry that this user has not proved.
    pub fn find(ingest: &mut Ingest<'_>, project: &Project, old: &'a LockedPack) -> Self {
        let now = ingest.snapshot();
        // What a link leads to can change while its directory does not.
        let is_usable = proved::is_proved(project, old) && !now.has_links();
        let Some(before) = is_usable.then(|| project.store.snapshot(old.pin.commit).ok()).flatten() else {
            return Self::default();
        };
        let is_same = |unit: &LockedUnit| before.at(unit.path.as_str()) == now.at(unit.path.as_str());
        let same: Vec<_> = old.pin.skills().filter(|(_, unit)| unit.patch.is_none() && is_same(unit)).collect();
        let is_stored = ingest.take_proved(&Vec::from_iter(same.iter().map(|(_, unit)| (&unit.path, unit.tree))));
        let skills = same.into_iter().zip(is_stored).filter(|(_, is_stored)| *is_stored).map(|((id, unit), _)| {
            let is_plain = unit.copy.is_none() && old.choice.rename.values().all(|renamed| renamed != id);
            (&unit.path, is_plain.then_some((id, unit)))
        });
        let edits = Edits { before: &before, now: &now, revision: &old.pin };
        Self { skills: skills.collect(), alike: edits.are_in_units("", before.root(), now.root()).then_some(&old.pin) }
    }

    /// Whether the store has the skill at `path` whole.
    pub fn has(&self, path: &RelPath) -> bool {
        self.skills.contains_key(path)
    }

    /// The id and the line of the skill at `path`, if they need not be worked out again.
    pub fn line(&self, path: &RelPath) -> Option<(&'a SkillId, &'a LockedUnit)> {
        *self.skills.get(path)?
    }

    /// Whether every path that leaves a skill leads where it did, now that the pack has these `units`.
    pub fn has_layout_of(&self, units: &[DraftUnit]) -> bool {
        self.alike.map(Revision::folders).is_some_and(|earlier| {
            let keeps_id = |unit: &DraftUnit| {
                earlier.get(&unit.path).is_some_and(|(id, _)| *id == unit.upstream || self.has(&unit.path))
            };
            earlier.len() == units.len() && units.iter().all(keeps_id)
        })
    }
}

struct Edits<'a> {
    before: &'a Snapshot,
    now: &'a Snapshot,
    revision: &'a Revision,
}

impl Edits<'_> {
    /// Whether two versions of the directory at `path` have the same names, and differ only inside units.
    fn are_in_units(&self, path: &str, old: GitId, new: GitId) -> bool {
        let (old, new) = (self.before.items(old), self.now.items(new));
        let is_alike = |(old, new): (&Item, &Item)| match old.kind {
            _ if old.name != new.name || old.kind != new.kind => false,
            _ if old.id == new.id => true,
            ItemKind::Folder => {
                let below = format!("{path}/{}", String::from_utf8_lossy(&old.name));
                self.are_in_units(below.trim_start_matches('/'), old.id, new.id)
            }
            _ => ancestors(path).any(|folder| self.revision.folders().contains_key(folder)),
        };
        old.len() == new.len() && old.iter().zip(new).all(is_alike)
    }
}

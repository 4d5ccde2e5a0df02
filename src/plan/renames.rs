//! Keeps `allow`, `copy` and `writable` with a skill whose id or directory changes.

use std::collections::{HashMap, HashSet};

use crate::model::{Consent, PackName, SkillId};
use crate::project::{Lock, LockedPack, Manifest, PackSpec, Project};

/// Rewrites those keys in `after`, for the packs that were `pinned`. `written` is the manifest as the user left it.
pub(super) fn follow<'n>(
    written: &Manifest,
    earlier: &Lock,
    after: &mut Project,
    pinned: impl Iterator<Item = &'n PackName>,
) {
    for name in pinned {
        let (Some(old), Some(new)) = (earlier.packs.get(name), after.lock.packs.get(name)) else { continue };
        // Whoever edits `rename` by hand may have edited the other keys to match.
        let is_untouched = written.packs.get(name).is_some_and(|spec| spec.choice.rename == old.choice.rename);
        if let Some(spec) = after.manifest.packs.get_mut(name).filter(|_| is_untouched) {
            follow_in(spec, old, new);
        }
    }
}

fn follow_in(spec: &mut PackSpec, old: &LockedPack, new: &LockedPack) {
    let (mut ids, mut paths) = (HashMap::new(), HashMap::new());
    for ((id, unit), (new_id, new_unit)) in old.pin.same_units(&new.pin) {
        if new_id != id {
            ids.insert(id.key(), new_id);
        } else if new_unit.path != unit.path && unit.path.as_str() != id.as_str() {
            paths.insert(unit.path.as_str(), new_unit.path.as_str());
        }
    }
    if ids.is_empty() && paths.is_empty() {
        return;
    }
    let new_id = |id: &str| ids.get(&crate::model::fold(id)).copied();
    // Consent that was left behind by one skill must not pass to the next with its id.
    let taken: HashSet<_> = ids.values().map(|id| id.key()).collect();
    let consent = |entry: &Consent| match &entry.skill {
        Some(id) if ids.contains_key(&id.key()) => Some(Consent { skill: new_id(id.as_str()).cloned(), ..*entry }),
        Some(id) if taken.contains(&id.key()) => None,
        _ => Some(entry.clone()),
    };
    spec.allow = Vec::from_iter(spec.allow.iter().filter_map(consent)).into();
    if spec.inherited.is_some() {
        return;
    }
    let copy = |entry: &String| {
        new_id(entry).map(SkillId::as_str).or_else(|| paths.get(entry.as_str()).copied()).unwrap_or(entry).to_owned()
    };
    spec.copy = spec.copy.as_ref().map(|entries| entries.iter().map(copy).collect());
    let writable = |entry: &String| {
        let moved = entry.split_once('/').and_then(|(id, inside)| Some(format!("{}/{inside}", new_id(id)?)));
        moved.unwrap_or_else(|| entry.clone())
    };
    spec.writable = spec.writable.iter().map(writable).collect();
}

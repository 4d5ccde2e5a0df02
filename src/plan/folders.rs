//! The folders that a change would write to: those outside the project, and those that are the user's own.

use std::collections::BTreeSet;

use super::Question;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::text;
use crate::catalog::Pin;
use crate::install::{Folder, Room, Scan, State};
use crate::model::{PackName, SkillId};
use crate::project::{Lock, LockedPack, Project};
use crate::source::Source;

/// A cloned project could name any folder, or link to one, to have copies written there.
pub(super) fn outside<'n>(
    project: &Project,
    packs: impl Iterator<Item = &'n PackName>,
    state: &mut State,
    is_agreed: impl Fn(&Folder) -> bool,
) -> Result<Vec<Question>> {
    let mut asked = BTreeSet::new();
    for spec in packs.filter_map(|name| project.manifest.packs.get(name)) {
        for folder in Folder::of_pack(project, spec)? {
            match state.may_write(project, &folder) {
                true => {}
                false if is_agreed(&folder) => state.allow_outside(&folder),
                false => drop(asked.insert(folder)),
            }
        }
    }
    Ok(asked.into_iter().map(Question::Folder).collect())
}

/// Refuses a pack's folder that overlaps one for copies, where its skills would be replaced and removed.
pub(super) fn keep_sources_apart(project: &Project, state: &State) -> Result<()> {
    for (name, spec) in &project.manifest.packs {
        let Source::Folder(path) = &spec.source else { continue };
        let named = project.manifest.packs.values().flat_map(|spec| Folder::of_pack(project, spec).unwrap_or_default());
        let mut folders = named.chain(state.folders(project).into_iter().map(|(folder, _)| folder));
        if let Some(folder) = folders.find(|folder| folder.overlaps(project, &spec.source)) {
            let copies = text::line(&folder.name);
            return Err(Error::input(format!(
                "{name}: skills are installed in {copies}, so a pack cannot come from {path}"
            ))
            .hint("move the skills to a directory of their own, such as ./skills, and add that"));
        }
    }
    Ok(())
}

/// Names under `overrides` each new id for which the project has a different folder that skillhold did not write.
pub(super) fn keep_own(
    before: &Project,
    after: &mut Project,
    earlier: &Lock,
    pinned: &BTreeSet<PackName>,
    state: &State,
    observer: &dyn Observer,
) -> Result<()> {
    // With no earlier entry for a pack that the manifest had, an edited copy would look like the project's own.
    let is_known = |name: &&PackName| earlier.packs.contains_key(*name) || !before.manifest.packs.contains_key(*name);
    for name in pinned.iter().filter(is_known) {
        let own = own_folders(after, name, earlier.packs.get(name), state)?;
        let (Some(spec), Some(entry)) = (after.manifest.packs.get_mut(name), after.lock.packs.get_mut(name)) else {
            continue;
        };
        if !own.is_empty() {
            let ids = text::some_of(&own, 5);
            let warning = format!(
                "{name}: kept the project's own version of {ids} instead of the pack's; see `overrides` in packs.toml"
            );
            observer.note(Level::Warning, &warning);
            spec.choice.overrides.extend(own);
            *entry = entry.clone().edited(name, |entry| entry.choice = spec.choice.clone());
        }
    }
    Ok(())
}

fn own_folders(project: &Project, name: &PackName, old: Option<&LockedPack>, state: &State) -> Result<Vec<SkillId>> {
    let (spec, entry) = project.entry(name)?;
    let mut folders = Folder::of_pack(project, spec)?;
    let shared = Folder::of_agent(project, "agents").ok();
    folders.extend(shared.filter(|shared| folders.iter().all(|folder| folder.path != shared.path)));
    folders.retain(|folder| folder.path.is_dir());
    let mut own = Vec::new();
    let skills = Pin::current(&project.store, name, entry)?.skills();
    for skill in skills.filter(|skill| old.is_none_or(|old| !old.pin.units.contains_key(skill.id))) {
        let (id, unit) = (skill.id, skill.locked);
        for folder in folders.iter().filter(|folder| state.digests(folder, id).is_none() && !state.links.has(id)) {
            let Some(scan) = Scan::of(&folder.copy(id), &Room::of(project, &skill))? else { continue };
            let is_twin = || {
                gix::path::realpath(&scan.root)
                    .is_ok_and(|real| folders.iter().any(|other| other != folder && other.copy(id) == real))
            };
            if !scan.is_empty() && unit.copies().all(|(_, copy)| !scan.matches(copy)) && !is_twin() {
                own.push(id.clone());
                break;
            }
        }
    }
    Ok(own)
}

//! Follows skills whose folders moved, were renamed or became links, so that the manifest goes on meaning them.

use std::collections::{BTreeMap, BTreeSet};

use super::heads;
use super::homes::{Excluded, Known, NewHome, excluded_that_left, new_homes};
use super::select::discover;
use crate::base::error::Result;
use crate::fetch::Ingest;
use crate::git::ItemKind;
use crate::model::{PackName, RelPath, SkillId, obeys_specification};
use crate::pack::{above, is_glob, is_skill, is_within};
use crate::project::Choice;

/// How the manifest must change to go on meaning the same skills.
#[derive(Debug, Default)]
pub struct Moves {
    /// The new `path`, if it changes. The inner `None` searches the whole commit.
    pub scope: Option<Option<RelPath>>,
    /// Old and new forms of entries in `skills`, `exclude` and `rename`.
    pub paths: Vec<(String, String)>,
    /// Names in `exclude`, each with the path that is added for a skill that it no longer matches.
    pub exclusions: Vec<(String, String)>,
    /// The skills whose authors changed their names: the new folder, and the id that they keep here.
    pub ids: Vec<(String, SkillId)>,
}

/// Rewrites `choice` for the commit of `ingest`, and says what changed.
pub fn follow_moves(
    ingest: &mut Ingest<'_>,
    pack: &PackName,
    choice: &mut Choice,
    known: &Known<'_, '_>,
) -> Result<Moves> {
    if !choice.takes_skills() {
        return Ok(Moves::default());
    }
    let snapshot = ingest.snapshot();
    let is_gone = |path: &str| !matches!(snapshot.at(path), Some((ItemKind::Folder, _)));
    let in_scope = |path: &str| choice.path.as_ref().is_some_and(|scope| !is_gone(&format!("{scope}/{path}")));
    let patterns = choice.skills.iter().flatten().chain(&choice.exclude).chain(choice.rename.keys());
    let lost: BTreeSet<_> = patterns
        .filter(|pattern| pattern.contains('/') && is_gone(&fixed_part(pattern)) && !in_scope(&fixed_part(pattern)))
        .cloned()
        .collect();
    let left: Vec<_> = known.skills.iter().filter(|(_, path)| !is_skill(&snapshot, path.as_str())).collect();
    let names_any =
        choice.path.is_some() || choice.skills.is_some() || !choice.rename.is_empty() || !choice.patches.is_empty();
    let (excluded, mut moves) = (excluded_that_left(ingest, pack, choice, known)?, Moves::default());
    if lost.is_empty() && excluded.is_empty() && (left.is_empty() || !names_any) {
        return Ok(moves);
    }
    let mut sought: BTreeMap<_, _> = lost.iter().map(|pattern| (fixed_part(pattern), None)).collect();
    sought.extend(known.heads(pack, left.iter().map(|(_, path)| path.as_str())));
    sought.extend(excluded.iter().map(|skill| (skill.path.clone(), Some(skill.head.clone()))));
    let homes = new_homes(ingest, pack, &sought, known)?;
    // A folder of skills went to wherever all of them now are.
    let new_folder = |old: &str| {
        let held = left.iter().filter(|(_, path)| path.as_str() != old && is_within(path.as_str(), old));
        let parents = held.filter_map(|(_, path)| above(&homes.get(path.as_str())?.path).next());
        parents.reduce(|a, b| {
            above(a)
                .chain([a])
                .filter(|folder| is_within(b, folder))
                .max_by_key(|folder| (*folder != ".", folder.len()))
                .unwrap_or(".")
        })
    };
    let new_home = |old: &str| homes.get(old).map(|home| home.path.as_str());
    if let Some(old) = &choice.path {
        let linked = heads::behind_link(ingest, old.as_str())?;
        if linked.is_some() || discover(ingest, Some(old))?.found.is_empty() {
            let new = linked.as_deref().or_else(|| new_folder(old.as_str())).or_else(|| new_home(old.as_str()));
            moves.scope = new.map(|new| (new != ".").then(|| new.parse()).transpose()).transpose()?;
        }
    }
    for skill in excluded.iter().filter(|skill| !lost.contains(&skill.entry)) {
        moves.follow_excluded(skill, homes.get(&skill.path), is_skill(&snapshot, &skill.path));
    }
    for old in lost {
        let fixed = fixed_part(&old);
        let linked = heads::behind_link(ingest, &fixed)?;
        let new =
            linked.as_deref().or_else(|| new_folder(&fixed).filter(|new| *new != ".")).or_else(|| new_home(&fixed));
        moves.paths.extend(new.map(|new| (old.clone(), old.replacen(&fixed, new, 1))));
    }
    let scope = moves.scope.as_ref().unwrap_or(&choice.path).as_ref().map_or(".", RelPath::as_str).to_owned();
    for (id, path) in left {
        let Some(NewHome { path: new, id: new_id }) = homes.get(path.as_str()) else { continue };
        let old_id = sought.get(path.as_str()).and_then(Option::as_ref).map_or(*id, |head| &head.id);
        let is_entry = |name: &str| choice.skills.iter().any(|skills| skills.contains(name));
        let names = BTreeSet::from([path.as_str(), path.name(), old_id.as_str(), id.as_str()]);
        let is_named = names.iter().any(|name| is_entry(name) || choice.rename.contains_key(*name))
            || choice.patches.contains_key(*id)
            || choice.path.as_ref() == Some(*path);
        let new_id = new_id.as_ref().unwrap_or(old_id);
        let keeps_id = is_named && new_id != old_id && obeys_specification(id.as_str());
        moves.ids.extend(keeps_id.then(|| (new.clone(), (*id).clone())));
        // A bare name needs no change while it still finds the skill.
        let is_found =
            |name: &str| is_within(new, &scope) && (name == new_id.as_str() || new.rsplit('/').next() == Some(name));
        let is_traced = |name: &str| name == id.as_str() && (keeps_id || *id != old_id);
        let is_key = |name: &str| choice.rename.contains_key(name) && name != new_id.as_str();
        let stale = names.into_iter().filter(|name| !name.contains('/'));
        let stale = stale.filter(|name| (is_entry(name) && !is_found(name) && !is_traced(name)) || is_key(name));
        moves.paths.extend(stale.map(|name| (name.to_owned(), new.clone())));
    }
    moves.apply(choice);
    Ok(moves)
}

/// The folders of a pattern before its first wildcard.
fn fixed_part(pattern: &str) -> String {
    pattern.trim_start_matches('/').split('/').take_while(|part| !is_glob(part)).collect::<Vec<_>>().join("/")
}

impl Moves {
    /// Keeps `skill` out at its new `home`, or else in its old folder if that `still_has_skill`.
    fn follow_excluded(&mut self, skill: &Excluded, home: Option<&NewHome>, still_has_skill: bool) {
        let Excluded { entry, path, .. } = skill;
        if entry.contains('/') {
            return self.paths.extend(home.map(|home| (entry.clone(), home.path.clone())));
        }
        let has_id = home.is_some_and(|home| home.id.iter().any(|id| id.as_str() == entry));
        let new = home.map(|home| &home.path).or(still_has_skill.then_some(path));
        // A name stays, since it may mean other skills too, now or later.
        let unmatched = new.filter(|new| !has_id && new.rsplit('/').next() != Some(entry));
        self.exclusions.extend(unmatched.map(|new| (entry.clone(), new.clone())));
    }

    /// Gives each of `patterns` its new form.
    fn rewrite(&self, patterns: &mut BTreeSet<String>) {
        for (old, new) in &self.paths {
            if patterns.remove(old) {
                patterns.insert(new.clone());
            }
        }
    }

    /// The same for entries of `exclude`.
    pub(super) fn rewrite_exclude(&self, exclude: &mut BTreeSet<String>) {
        self.rewrite(exclude);
        let added = Vec::from_iter(self.exclusions.iter().filter(|(name, _)| exclude.contains(name)));
        exclude.extend(added.into_iter().map(|(_, path)| path.clone()));
    }

    fn apply(&self, choice: &mut Choice) {
        if let Some(scope) = &self.scope {
            choice.path.clone_from(scope);
        }
        choice.skills.iter_mut().for_each(|patterns| self.rewrite(patterns));
        self.rewrite_exclude(&mut choice.exclude);
        for (old, new) in &self.paths {
            if let Some(id) = choice.rename.remove(old) {
                choice.rename.insert(new.trim_start_matches('/').to_owned(), id);
            }
        }
        choice.rename.extend(self.ids.iter().cloned());
    }
}

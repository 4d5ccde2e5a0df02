//! What a lock already has of a pack. A pinned skill stays until the manifest lets it go, whatever the defaults are.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::follow::Moves;
use crate::model::{GitId, PackName, RelPath, SkillId, fold};
use crate::pack::builds::Build;
use crate::pack::{is_glob, is_within};
use crate::project::{Choice, LockedPack, LockedUnit, Revision};

/// The pinned skills that a choice still asks for.
#[derive(Debug, Default)]
pub struct Earlier {
    /// Their folders.
    pub(super) paths: HashSet<String>,
    /// If the choice can only be the same or narrower: the skills that are left, and the new entries of `exclude`.
    pub(super) settled: Option<(Vec<RelPath>, BTreeSet<String>)>,
    /// The builds that those skills have.
    pub(super) builds: BTreeMap<RelPath, Build>,
}

impl Earlier {
    /// What `entries` have, for making `choice` at `commit`.
    pub fn of<'a>(
        name: &PackName,
        entries: impl IntoIterator<Item = &'a LockedPack>,
        choice: &Choice,
        commit: GitId,
    ) -> Self {
        let mut earlier = Self::default();
        for entry in entries.into_iter().filter(|entry| entry.choice.path == choice.path) {
            let same = entry.revisions().find(|revision| revision.commit == commit);
            let (before, now) = (patterns(&entry.choice), patterns(choice));
            let dropped: Vec<_> = before.difference(&now).copied().collect();
            let settled = same
                .filter(|_| entry.check_intact(name).is_ok() && entry.choice.plugins == choice.plugins)
                .and_then(|revision| {
                    let paths = if before == now {
                        revision.skills().map(|(_, unit)| unit.path.clone()).collect()
                    } else {
                        named(revision, &now)?
                    };
                    let exclude = choice.exclude.difference(&entry.choice.exclude).cloned().collect();
                    choice.exclude.is_superset(&entry.choice.exclude).then_some((paths, exclude))
                });
            if let Some(revision) = same.filter(|_| settled.is_some() && earlier.settled.is_none()) {
                (earlier.settled, earlier.builds) = (settled, builds_of(revision));
            }
            if !dropped.iter().any(|pattern| is_glob(pattern)) {
                let dropped: HashSet<_> = dropped.into_iter().map(|pattern| meaning(&entry.choice, pattern)).collect();
                let units = same.unwrap_or(&entry.pin).skills();
                let staying =
                    units.filter(|(id, unit)| !names(id, &unit.path, choice).any(|name| dropped.contains(&name)));
                earlier.paths.extend(staying.map(|(_, unit)| unit.path.to_string()));
            }
        }
        earlier
    }

    /// The same, for the choice as `moves` have rewritten it.
    pub(super) fn after(mut self, moves: &Moves) -> Self {
        self.settled.iter_mut().for_each(|(_, exclude)| moves.rewrite_exclude(exclude));
        self
    }
}

fn builds_of(revision: &Revision) -> BTreeMap<RelPath, Build> {
    let builds = revision.builds.iter().flat_map(|(agent, units)| units.iter().map(move |line| (agent, line)));
    let build = |(agent, (id, unit)): (&String, (&SkillId, &LockedUnit))| {
        Some((unit.path.clone(), Build { agent: agent.clone(), of: revision.units.get(id)?.path.to_string() }))
    };
    builds.filter_map(build).collect()
}

fn patterns(choice: &Choice) -> BTreeSet<&str> {
    choice.skills.as_ref().map_or_else(
        || choice.takes_skills().then_some("*").into_iter().collect(),
        |skills| skills.iter().map(String::as_str).collect(),
    )
}

/// The id that a renamed skill has, or else the pattern.
fn meaning(choice: &Choice, pattern: &str) -> String {
    fold(choice.rename.get(pattern).map_or(pattern, |id| id.as_str())).into_owned()
}

/// Every entry without a wildcard that could have chosen a skill.
fn names<'a>(id: &'a SkillId, path: &'a RelPath, choice: &'a Choice) -> impl Iterator<Item = String> {
    let scope = choice.path.as_ref().filter(|scope| !scope.is_root() && is_within(path.as_str(), scope.as_str()));
    let in_scope = scope.and_then(|scope| path.as_str().get(scope.as_str().len() + 1..));
    let folders = [Some(path.as_str()), in_scope].into_iter().flatten();
    let folders = folders.flat_map(|path| crate::pack::above(path).chain([path]));
    folders.chain([id.as_str(), path.name()]).map(|name| fold(name).into_owned())
}

/// The skills that `patterns` name, if each is the id or the path of one whose folder has a name of its own.
fn named(revision: &Revision, patterns: &BTreeSet<&str>) -> Option<Vec<RelPath>> {
    let paths: BTreeSet<_> = revision.skills().map(|(_, unit)| unit.path.as_str()).collect();
    let (mut seen, folders) = (HashSet::new(), revision.units.values().map(|unit| fold(unit.path.name())));
    let shared: HashSet<_> = folders.filter(|folder| !seen.insert(folder.clone())).collect();
    let path = |pattern: &&str| match revision.units.get(*pattern).filter(|unit| !unit.is_plugin()) {
        // An id also chooses its twins, which only a search finds.
        Some(unit) => Some(unit.path.clone()).filter(|_| !shared.contains(&fold(pattern))),
        None => paths.get(pattern)?.parse().ok(),
    };
    patterns.iter().map(path).collect()
}

//! Follows skills that moved in their repository, where the manifest names them by path.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::select::discover;
use crate::base::error::Result;
use crate::fetch::Ingest;
use crate::model::RelPath;
use crate::pack::{is_glob, is_skill};
use crate::project::Choice;

/// How the manifest must change to go on meaning the same skills.
#[derive(Debug, Default)]
pub struct Moves {
    /// The new `path`, if it changes. The inner `None` searches the whole commit.
    pub scope: Option<Option<RelPath>>,
    /// Old and new forms of entries in `skills`, `exclude` and `rename`.
    pub paths: Vec<(String, String)>,
}

/// Rewrites `choice` for the commit of `ingest`, and says what changed. `previous` is where it found skills before.
///
/// A skill has moved when its folder is gone and exactly one other has its name.
pub fn follow_moves(ingest: &mut Ingest<'_>, choice: &mut Choice, previous: &[RelPath]) -> Result<Moves> {
    let snapshot = ingest.snapshot();
    let is_gone = |path: &str| snapshot.at(path).is_none();
    let fixed_part = |pattern: &str| pattern.split('/').take_while(|part| !is_glob(part)).collect::<Vec<_>>().join("/");
    let in_scope = |path: &str| choice.path.as_ref().is_some_and(|scope| !is_gone(&format!("{scope}/{path}")));
    let patterns = choice.skills.iter().flatten().chain(&choice.exclude).chain(choice.rename.keys());
    let mut lost: BTreeSet<_> = patterns
        .filter(|pattern| pattern.contains('/') && is_gone(&fixed_part(pattern)) && !in_scope(&fixed_part(pattern)))
        .cloned()
        .collect();
    let scoped = choice.path.as_ref().map(|scope| discover(ingest, Some(scope))).transpose()?;
    let scope_is_lost = scoped.as_ref().is_some_and(|scoped| scoped.found.is_empty());
    // A skill that is chosen by name may have left `path` on its own.
    if let Some(scoped) = scoped.filter(|_| !scope_is_lost) {
        let stayed: HashSet<_> = scoped.found.iter().map(|skill| skill.folder()).collect();
        let left = previous.iter().filter(|path| is_gone(path.as_str()) && !stayed.contains(path.name()));
        lost.extend(left.filter_map(|path| choice.skills.as_ref()?.get(path.name()).cloned()));
    }
    let mut moves = Moves::default();
    if lost.is_empty() && !scope_is_lost {
        return Ok(moves);
    }
    let discovery = discover(ingest, None)?;
    let mut homes: HashMap<_, Vec<_>> = HashMap::new();
    for skill in &discovery.found {
        homes.entry(skill.folder()).or_default().push(skill);
    }
    let new_home = |old: &str| {
        let mut found = homes.get(old.rsplit('/').next()?)?.clone();
        if found.len() > 1 {
            found.retain(|skill| skill.passed_over.is_none());
        }
        found.first().filter(|_| found.len() == 1).map(|skill| skill.path.as_str())
    };
    // A folder of skills went to wherever all of them now are.
    let new_folder = |old: &str| {
        let held = previous.iter().map(RelPath::as_str);
        let held = held.filter(|path| {
            path.strip_prefix(old).is_some_and(|rest| rest.starts_with('/')) && !is_skill(&snapshot, path)
        });
        let parents = held
            .filter_map(new_home)
            .map(|path| path.split('/').rev().skip(1).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>());
        let common = parents.reduce(|a, b| a.into_iter().zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect());
        common.map(|parts| parts.join("/"))
    };
    if let Some(old) = choice.path.as_ref().filter(|_| scope_is_lost) {
        let new = new_folder(old.as_str()).or_else(|| new_home(old.as_str()).map(str::to_owned));
        moves.scope =
            new.map(|new| Some(new).filter(|new| !new.is_empty()).map(|new| new.parse()).transpose()).transpose()?;
    }
    for old in lost {
        let fixed = fixed_part(&old);
        let new = new_folder(&fixed).filter(|new| !new.is_empty()).or_else(|| new_home(&fixed).map(str::to_owned));
        moves.paths.extend(new.map(|new| (old.clone(), old.replacen(&fixed, &new, 1))));
    }
    moves.apply(choice);
    Ok(moves)
}

impl Moves {
    fn apply(&self, choice: &mut Choice) {
        if let Some(scope) = &self.scope {
            choice.path.clone_from(scope);
        }
        for (old, new) in &self.paths {
            for patterns in choice.skills.iter_mut().chain([&mut choice.exclude]) {
                if patterns.remove(old) {
                    patterns.insert(new.clone());
                }
            }
            if let Some(id) = choice.rename.remove(old) {
                choice.rename.insert(new.clone(), id);
            }
        }
    }
}

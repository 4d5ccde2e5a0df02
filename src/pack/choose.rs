//! Applies `skills` and `exclude` to what discovery found.
//!
//! An id is known only from a skill's `SKILL.md`, so as few of those are asked for as will do.

use std::collections::{BTreeSet, HashMap};

use super::index::NameIndex;
use super::pattern::is_glob;
use super::{Discovery, Found, is_skill};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::git::Snapshot;
use crate::model::{RelPath, SkillId, fold};
use crate::project::Choice;

/// For how many entries that match nothing a likely spelling is sought. Each search tries every skill.
const MOST_SUGGESTIONS: usize = 10;

/// A skill whose id is wanted.
#[derive(Debug, Clone, Copy)]
pub struct Candidate<'a> {
    /// Its folder.
    pub path: &'a str,
    /// Whether it will probably be chosen, so that all its files may as well be fetched.
    pub likely: bool,
}

/// Gives each candidate's id, or `None` where it cannot have one.
pub type Declared<'a> = dyn FnMut(&[Candidate<'_>]) -> Result<Vec<Option<SkillId>>> + 'a;

/// The outcome of a choice.
#[derive(Debug, Default)]
pub struct Selection {
    /// The folders of the chosen skills, in order.
    pub paths: Vec<RelPath>,
    /// For each entry of `skills` that matched nothing, the error that says so.
    pub unmatched: Vec<Error>,
    /// Entries of `exclude` that matched nothing.
    pub idle_excludes: Vec<String>,
}

/// Chooses among the skills of `discovery`.
pub fn choose(
    snapshot: &Snapshot,
    discovery: &Discovery,
    choice: &Choice,
    declared: &mut Declared<'_>,
) -> Result<Selection> {
    let mut by_folder: HashMap<_, Vec<_>> = HashMap::new();
    for skill in &discovery.found {
        by_folder.entry(fold(skill.folder()).into_owned()).or_default().push(skill);
    }
    let mut chooser = Chooser {
        snapshot,
        found: &discovery.found,
        by_folder,
        by_path: NameIndex::new(discovery.found.iter().map(|skill| (&skill.path, skill))),
        by_id: None,
        defaults_by_id: None,
        // Of several entries with one new id, the first counts.
        sources: choice.rename.iter().rev().map(|(from, to)| (to.as_str(), from.as_str())).collect(),
        choice,
        declared,
        ids: HashMap::new(),
    };
    let mut selection = Selection::default();
    let mut chosen = BTreeSet::new();
    match &choice.skills {
        None => chosen.extend(defaults(discovery.found.iter()).map(|skill| skill.path.clone())),
        Some(patterns) => {
            let likely: Vec<_> = patterns.iter().flat_map(|pattern| chooser.in_folders_named(pattern)).collect();
            chooser.learn(likely.iter().map(|skill| skill.path.as_str()), true)?;
            for pattern in patterns {
                let matched = chooser.matching(pattern)?;
                if matched.is_empty() {
                    let suggests = selection.unmatched.len() < MOST_SUGGESTIONS;
                    selection.unmatched.push(chooser.no_match(pattern, suggests));
                }
                chosen.extend(matched);
            }
        }
    }
    if !choice.exclude.is_empty() {
        selection.idle_excludes = chooser.exclude(&mut chosen)?;
    }
    let checked = |path: &String| path.parse().map_err(|error: Error| error.hint(Remedy::ExcludeSkill));
    selection.paths = chosen.iter().map(checked).collect::<Result<_>>()?;
    Ok(selection)
}

fn defaults<'a>(found: impl Iterator<Item = &'a Found>) -> impl Iterator<Item = &'a Found> {
    found.filter(|skill| skill.passed_over.is_none())
}

fn with_paths<'a>(found: impl Iterator<Item = &'a Found>) -> Vec<(&'a str, &'a Found)> {
    found.map(|skill| (skill.path.as_str(), skill)).collect()
}

/// The defaults among `matches`; without any, the one that ranks first.
fn preferred<'a>(matches: &[&'a Found]) -> Vec<&'a Found> {
    let chosen: Vec<_> = defaults(matches.iter().copied()).collect();
    if chosen.is_empty() {
        matches.iter().copied().min_by_key(|skill| skill.rank()).into_iter().collect()
    } else {
        chosen
    }
}

/// The defaults among `matches`; without any, all of them, since an explicit path beats every rule.
fn defaults_or_all(matches: &[&Found]) -> Vec<String> {
    let any_default = defaults(matches.iter().copied()).next().is_some();
    matches.iter().filter(|skill| !any_default || skill.passed_over.is_none()).map(|skill| skill.path.clone()).collect()
}

struct Chooser<'a, 'd> {
    snapshot: &'a Snapshot,
    found: &'a [Found],
    by_folder: HashMap<String, Vec<&'a Found>>,
    by_path: NameIndex<&'a Found>,
    /// Made when first needed, because every `SKILL.md` in them has to be read.
    by_id: Option<NameIndex<&'a Found>>,
    defaults_by_id: Option<NameIndex<&'a Found>>,
    /// What each new id from `rename` stands for.
    sources: HashMap<&'a str, &'a str>,
    choice: &'a Choice,
    declared: &'a mut Declared<'d>,
    /// The folded id of each skill that was asked about.
    ids: HashMap<String, Option<String>>,
}

impl<'a> Chooser<'a, '_> {
    fn learn<'p>(&mut self, paths: impl Iterator<Item = &'p str>, likely: bool) -> Result<()> {
        let unknown: Vec<_> =
            paths.filter(|path| !self.ids.contains_key(*path)).map(|path| Candidate { path, likely }).collect();
        if !unknown.is_empty() {
            for (candidate, id) in unknown.iter().zip((self.declared)(&unknown)?) {
                self.ids.insert(candidate.path.to_owned(), id.map(|id| id.key().into_owned()));
            }
        }
        Ok(())
    }

    fn id(&self, path: &str) -> Option<&str> {
        self.ids.get(path)?.as_deref()
    }

    /// What a pattern stands for, once a new id from `rename` is traced back.
    fn source<'p>(&self, pattern: &'p str) -> &'p str
    where
        'a: 'p,
    {
        self.sources.get(pattern).copied().unwrap_or(pattern)
    }

    fn in_folders_named(&self, name: &str) -> Vec<&'a Found> {
        preferred(self.by_folder.get(&*fold(self.source(name))).map_or(&[], Vec::as_slice))
    }

    fn matching(&mut self, pattern: &str) -> Result<Vec<String>> {
        let pattern = self.source(pattern);
        let is_path = pattern.contains('/') || pattern == ".";
        if !is_path && !is_glob(pattern) {
            let matched = self.with_id(&fold(pattern))?;
            if !matched.is_empty() {
                return Ok(matched.iter().map(|skill| skill.path.clone()).collect());
            }
        }
        let in_scope = self.choice.path.as_ref().map(|scope| format!("{scope}/{pattern}"));
        for path in [Some(pattern), in_scope.as_deref()].into_iter().flatten() {
            let path = path.trim_matches('/');
            if is_skill(self.snapshot, path) {
                return Ok(vec![path.to_owned()]);
            }
            let matches = match path {
                "." => self.found.iter().collect(),
                _ if is_path && is_glob(path) => self.by_path.matching(path)?,
                _ => self.by_path.within(path)?,
            };
            if !matches.is_empty() {
                return Ok(defaults_or_all(&matches));
            }
        }
        if is_glob(pattern) && !is_path {
            return Ok(self.defaults_matching(pattern)?.iter().map(|skill| skill.path.clone()).collect());
        }
        Ok(self.in_folders_named(pattern).iter().map(|skill| skill.path.clone()).collect())
    }

    /// A folder that has the id for its name settles it; otherwise every skill has to be read.
    fn with_id(&mut self, id: &str) -> Result<Vec<&'a Found>> {
        let mut matches = self.in_folders_named(id);
        self.learn(matches.iter().map(|skill| skill.path.as_str()), false)?;
        matches.retain(|skill| self.id(&skill.path) == Some(id));
        if matches.is_empty() {
            let index = self.by_id.take().map_or_else(|| self.index_ids(with_paths(self.found.iter())), Ok)?;
            matches = self.by_id.insert(index).named(id)?;
        }
        Ok(preferred(&matches))
    }

    /// The default skills whose ids a glob matches.
    fn defaults_matching(&mut self, pattern: &str) -> Result<Vec<&'a Found>> {
        let skills = defaults(self.found.iter());
        if pattern == "*" {
            return Ok(skills.collect());
        }
        let index = self.defaults_by_id.take().map_or_else(|| self.index_ids(with_paths(skills)), Ok)?;
        self.defaults_by_id.insert(index).matching(&fold(pattern))
    }

    /// The value of each path, under the id of the skill there.
    fn index_ids<T: Copy>(&mut self, skills: Vec<(&str, T)>) -> Result<NameIndex<T>> {
        self.learn(skills.iter().map(|(path, _)| *path), false)?;
        Ok(NameIndex::new(skills.into_iter().filter_map(|(path, value)| Some((self.id(path)?, value)))))
    }

    /// Removes what `exclude` names, and gives its entries that match nothing.
    ///
    /// Unlike choosing, excluding takes every skill that the pattern could mean. `/PATH` means only one.
    fn exclude(&mut self, chosen: &mut BTreeSet<String>) -> Result<Vec<String>> {
        let (choice, all) = (self.choice, chosen.clone());
        let by_path = NameIndex::new(all.iter().flat_map(|path| {
            let in_scope = choice.path.as_ref().and_then(|scope| path.strip_prefix(scope.as_str())?.strip_prefix('/'));
            let names = [Some(path.as_str()), in_scope, path.rsplit('/').next()];
            names.into_iter().flatten().map(move |name| (name, path.as_str()))
        }));
        let (mut by_id, mut idle) = (None, Vec::new());
        for written in &choice.exclude {
            let (before, pattern) = (chosen.len(), self.source(written));
            if let Some(exact) = written.strip_prefix('/').filter(|path| is_skill(self.snapshot, path)) {
                chosen.remove(exact);
            } else if pattern == "*" {
                chosen.clear();
            } else {
                for path in [by_path.within(pattern)?, by_path.matching(pattern)?].concat() {
                    chosen.remove(path);
                }
                if !pattern.contains('/') {
                    let left = all.iter().filter(|path| chosen.contains(*path)).map(|path| (path.as_str(), path));
                    let index = by_id.take().map_or_else(|| self.index_ids(left.collect()), Ok)?;
                    for path in by_id.insert(index).matching(&fold(pattern))? {
                        chosen.remove(path);
                    }
                }
            }
            if chosen.len() == before && self.matching(written)?.is_empty() {
                idle.push(written.clone());
            }
        }
        Ok(idle)
    }

    fn no_match(&self, pattern: &str, suggests: bool) -> Error {
        let names =
            self.ids.values().flatten().map(String::as_str).chain(self.found.iter().map(|skill| skill.path.as_str()));
        let hint = match suggests.then(|| text::nearest(pattern, names)).flatten() {
            Some(name) => format!("did you mean `{}`?", text::line(name)).into(),
            None => Remedy::ListSourceSkills,
        };
        Error::input(format!("no skill matches `{}`", text::line(pattern))).hint(hint)
    }
}

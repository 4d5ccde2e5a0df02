//! Applies `skills` and `exclude` to what discovery found.
//!
//! An id is known only from a skill's `SKILL.md`, so as few of those are asked for as will do.

use std::collections::{BTreeSet, HashMap};

use super::pattern::{glob, is_glob, is_within};
use super::{Discovery, Found, is_skill};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::git::Snapshot;
use crate::model::{RelPath, SkillId, fold};
use crate::project::Choice;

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
    let mut chooser = Chooser { snapshot, found: &discovery.found, by_folder, choice, declared, ids: HashMap::new() };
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
                    selection.unmatched.push(chooser.no_match(pattern));
                }
                chosen.extend(matched);
            }
        }
    }
    for pattern in &choice.exclude {
        let excluded = chooser.excluded_by(pattern, &chosen)?;
        if excluded.is_empty() && chooser.matching(pattern)?.is_empty() {
            selection.idle_excludes.push(pattern.clone());
        }
        excluded.iter().for_each(|path| _ = chosen.remove(path));
    }
    let checked = |path: &String| path.parse().map_err(|error: Error| error.hint(Remedy::ExcludeSkill));
    selection.paths = chosen.iter().map(checked).collect::<Result<_>>()?;
    Ok(selection)
}

fn defaults<'a>(found: impl Iterator<Item = &'a Found>) -> impl Iterator<Item = &'a Found> {
    found.filter(|skill| skill.passed_over.is_none())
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
        self.choice.rename.iter().find(|(_, to)| to.as_str() == pattern).map_or(pattern, |(from, _)| from)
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
            let matches: Vec<_> = match is_glob(path).then(|| glob(path)).transpose()? {
                Some(matcher) if is_path => self.found.iter().filter(|skill| matcher.is_match(&skill.path)).collect(),
                _ => self.found.iter().filter(|skill| is_within(&skill.path, path)).collect(),
            };
            if !matches.is_empty() {
                return Ok(defaults_or_all(&matches));
            }
        }
        if is_glob(pattern) && !is_path {
            return self.globbed_ids(pattern, defaults(self.found.iter()).map(|skill| skill.path.as_str()).collect());
        }
        Ok(self.in_folders_named(pattern).iter().map(|skill| skill.path.clone()).collect())
    }

    /// A folder that has the id for its name settles it; otherwise every skill has to be read.
    fn with_id(&mut self, id: &str) -> Result<Vec<&'a Found>> {
        for candidates in [self.in_folders_named(id), self.found.iter().collect()] {
            self.learn(candidates.iter().map(|skill| skill.path.as_str()), false)?;
            let matches: Vec<_> = candidates.into_iter().filter(|skill| self.id(&skill.path) == Some(id)).collect();
            if !matches.is_empty() {
                return Ok(preferred(&matches));
            }
        }
        Ok(Vec::new())
    }

    fn globbed_ids(&mut self, pattern: &str, mut paths: Vec<&str>) -> Result<Vec<String>> {
        if pattern != "*" {
            let matcher = glob(&fold(pattern))?;
            self.learn(paths.iter().copied(), false)?;
            paths.retain(|path| self.id(path).is_some_and(|id| matcher.is_match(id)));
        }
        Ok(paths.into_iter().map(str::to_owned).collect())
    }

    /// Unlike choosing, excluding takes every skill that the pattern could mean. `/PATH` means only one.
    fn excluded_by(&mut self, pattern: &str, chosen: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        if let Some(exact) = pattern.strip_prefix('/').filter(|path| is_skill(self.snapshot, path)) {
            return Ok(chosen.get(exact).into_iter().cloned().collect());
        }
        let pattern = self.source(pattern);
        let matcher = is_glob(pattern).then(|| glob(pattern)).transpose()?;
        let by_path = |path: &&str| {
            let in_scope =
                self.choice.path.as_ref().and_then(|scope| path.strip_prefix(scope.as_str())?.strip_prefix('/'));
            [Some(*path), in_scope, path.rsplit('/').next()].into_iter().flatten().any(|path| {
                (pattern != "." && is_within(path, pattern))
                    || path == pattern
                    || matcher.as_ref().is_some_and(|matcher| matcher.is_match(path))
            })
        };
        let (excluded, others): (Vec<_>, Vec<_>) = chosen.iter().map(String::as_str).partition(by_path);
        let mut excluded: BTreeSet<_> = excluded.into_iter().map(str::to_owned).collect();
        if !pattern.contains('/') {
            excluded.extend(self.globbed_ids(pattern, others)?);
        }
        Ok(excluded)
    }

    fn no_match(&self, pattern: &str) -> Error {
        let names =
            self.ids.values().flatten().map(String::as_str).chain(self.found.iter().map(|skill| skill.path.as_str()));
        let hint = match text::nearest(pattern, names) {
            Some(name) => format!("did you mean `{}`?", text::line(name)).into(),
            None => Remedy::ListSourceSkills,
        };
        Error::input(format!("no skill matches `{}`", text::line(pattern))).hint(hint)
    }
}

//! Applies `skills` and `exclude` to what discovery found.
//!
//! An id is known only from a skill's `SKILL.md`, so as few of those are asked for as will do.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::copies::{Head, Twin, copies, rank};
use super::index::NameIndex;
use super::pattern::is_glob;
use super::{Discovery, Found, SkipReason, is_skill};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::git::Snapshot;
use crate::model::fold;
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

/// Reads each candidate's `SKILL.md`, or gives `None` where it cannot.
pub type Declared<'a> = dyn FnMut(&[Candidate<'_>]) -> Result<Vec<Option<Head>>> + 'a;

/// A skill that a choice takes.
#[derive(Debug)]
pub struct Chosen {
    /// Its folder, whose path no one has checked yet.
    pub path: String,
    /// Whether it was asked for by name or is pinned, so that it may not be left out.
    pub is_required: bool,
    /// Whether it was asked for by its own path.
    pub is_exact: bool,
    /// Whether its `SKILL.md` could be read.
    pub is_readable: bool,
}

/// The outcome of a choice.
#[derive(Debug, Default)]
pub struct Selection {
    /// The chosen skills, in path order.
    pub chosen: Vec<Chosen>,
    /// The skills that a rule kept out, in path order.
    pub skipped: Vec<(String, SkipReason)>,
    /// For each entry of `skills` that matched nothing, the error that says so.
    pub unmatched: Vec<Error>,
    /// Entries of `exclude` that matched nothing.
    pub idle_excludes: Vec<String>,
}

/// How an entry of `skills` means a skill, from the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Asked {
    /// With others, by a glob or a folder.
    Loosely,
    ByName,
    /// By its own path, which means that copy and no other.
    ByPath,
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
        heads: HashMap::new(),
    };
    let mut selection = Selection::default();
    let mut asked = BTreeMap::new();
    match &choice.skills {
        None => asked.extend(defaults(discovery.found.iter()).map(|skill| (skill.path.clone(), Asked::Loosely))),
        Some(patterns) => {
            let named: Vec<_> = patterns.iter().flat_map(|pattern| chooser.in_folders_named(pattern)).collect();
            chooser.learn_likely(&named, true)?;
            for pattern in patterns {
                let (matched, how) = chooser.matching(pattern)?;
                if matched.is_empty() {
                    let suggests = selection.unmatched.len() < MOST_SUGGESTIONS;
                    selection.unmatched.push(chooser.no_match(pattern, suggests));
                }
                for path in matched {
                    asked.entry(path).and_modify(|before: &mut Asked| *before = how.max(*before)).or_insert(how);
                }
            }
        }
    }
    if let Some(how) = choice.path.as_ref().and_then(|scope| asked.get_mut(scope.as_str())) {
        *how = Asked::ByPath;
    }
    // Copies go before `exclude` is applied, so that none takes the place of a skill that is left out.
    let mut skipped = chooser.unwanted(&asked)?;
    let mut chosen: BTreeSet<_> = asked.keys().filter(|path| !skipped.contains_key(*path)).cloned().collect();
    if !choice.exclude.is_empty() {
        selection.idle_excludes = chooser.exclude(&mut chosen)?;
    }
    let others = discovery.found.iter().filter(|skill| choice.skills.is_none() && !asked.contains_key(&skill.path));
    skipped.extend(others.filter_map(|skill| Some((skill.path.clone(), skill.skipped?))));
    selection.skipped = skipped.into_iter().collect();
    let pinned: HashSet<_> = discovery.found.iter().filter(|skill| skill.is_pinned).map(|skill| &skill.path).collect();
    let take = |path: String| Chosen {
        is_required: asked.get(&path) > Some(&Asked::Loosely) || pinned.contains(&path),
        is_exact: asked.get(&path) == Some(&Asked::ByPath),
        is_readable: chooser.head(&path).is_some(),
        path,
    };
    selection.chosen = chosen.into_iter().map(take).collect();
    Ok(selection)
}

fn defaults<'a>(found: impl Iterator<Item = &'a Found>) -> impl Iterator<Item = &'a Found> {
    found.filter(|skill| skill.skipped.is_none() || skill.is_pinned)
}

fn with_paths<'a>(found: impl Iterator<Item = &'a Found>) -> Vec<(&'a str, &'a Found)> {
    found.map(|skill| (skill.path.as_str(), skill)).collect()
}

/// The defaults among `matches`; without any, the one that ranks first.
fn preferred<'a>(matches: &[&'a Found]) -> Vec<&'a Found> {
    let chosen: Vec<_> = defaults(matches.iter().copied()).collect();
    if chosen.is_empty() {
        matches.iter().copied().min_by_key(|skill| rank(skill)).into_iter().collect()
    } else {
        chosen
    }
}

/// The defaults among `matches`; without any, all of them, since an explicit path beats every rule.
fn defaults_or_all(matches: &[&Found]) -> Vec<String> {
    let best = matches.iter().map(|skill| skill.skipped).min().flatten();
    // A skill that lies inside another comes with that one.
    let is_taken = |skill: &Found| match skill.skipped {
        Some(SkipReason::Inside) => best == Some(SkipReason::Inside),
        skipped => skipped.is_none() || best.is_some(),
    };
    matches.iter().filter(|skill| skill.is_pinned || is_taken(skill)).map(|skill| skill.path.clone()).collect()
}

fn paths(skills: &[&Found]) -> Vec<String> {
    skills.iter().map(|skill| skill.path.clone()).collect()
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
    /// For each skill that was asked about.
    heads: HashMap<String, Option<Head>>,
}

impl<'a> Chooser<'a, '_> {
    fn learn<'p>(&mut self, skills: impl Iterator<Item = Candidate<'p>>) -> Result<()> {
        let unknown: Vec<_> = skills.filter(|skill| !self.heads.contains_key(skill.path)).collect();
        if !unknown.is_empty() {
            let heads = (self.declared)(&unknown)?;
            self.heads.extend(unknown.iter().map(|skill| skill.path.to_owned()).zip(heads));
        }
        Ok(())
    }

    /// If they are `wanted`, all the files of the best of each folder name come in the same request.
    fn learn_likely(&mut self, skills: &[&Found], wanted: bool) -> Result<()> {
        let (mut skills, mut names) = (skills.to_vec(), HashSet::new());
        skills.sort_by_cached_key(|skill| (!skill.is_pinned, rank(skill)));
        self.learn(
            skills.iter().map(|skill| Candidate { path: &skill.path, likely: wanted && names.insert(skill.folder()) }),
        )
    }

    fn head(&self, path: &str) -> Option<&Head> {
        self.heads.get(path)?.as_ref()
    }

    fn id(&self, path: &str) -> Option<Cow<'_, str>> {
        self.head(path).map(|head| head.id.key())
    }

    /// Those of `asked` that are internal, or are copies of another of them.
    fn unwanted(&mut self, asked: &BTreeMap<String, Asked>) -> Result<BTreeMap<String, SkipReason>> {
        let how = |skill: &Found| asked.get(&skill.path).copied().filter(|how| *how != Asked::ByPath);
        let open: Vec<_> = self.found.iter().filter(|skill| how(skill).is_some()).collect();
        if open.iter().all(|skill| skill.is_pinned) {
            return Ok(BTreeMap::new());
        }
        self.learn_likely(&open, self.choice.exclude.is_empty())?;
        let twin = |skill: &'a Found| Twin {
            skill,
            head: self.head(&skill.path),
            is_named: how(skill) == Some(Asked::ByName),
        };
        let twins: Vec<_> = open.into_iter().map(twin).collect();
        let is_internal = |twin: &&Twin<'_>| {
            !twin.is_named && !twin.skill.is_pinned && twin.head.is_some_and(|head| head.is_internal)
        };
        let internal = twins.iter().filter(is_internal).map(|twin| (twin.skill.path.clone(), SkipReason::Internal));
        Ok(copies(&twins).into_iter().map(|path| (path.to_owned(), SkipReason::Copy)).chain(internal).collect())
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

    fn matching(&mut self, pattern: &str) -> Result<(Vec<String>, Asked)> {
        let pattern = self.source(pattern);
        let is_path = pattern.contains('/') || pattern == ".";
        if !is_path && !is_glob(pattern) {
            let matched = self.with_id(&fold(pattern))?;
            if !matched.is_empty() {
                return Ok((paths(&matched), Asked::ByName));
            }
        }
        let in_scope = self.choice.path.as_ref().map(|scope| format!("{scope}/{pattern}"));
        for path in [Some(pattern), in_scope.as_deref()].into_iter().flatten() {
            let path = path.trim_matches('/');
            if is_skill(self.snapshot, path) {
                return Ok((vec![path.to_owned()], Asked::ByPath));
            }
            let matches = match path {
                "." => self.found.iter().collect(),
                _ if is_path && is_glob(path) => self.by_path.matching(path)?,
                _ => self.by_path.within(path)?,
            };
            if !matches.is_empty() {
                return Ok((defaults_or_all(&matches), Asked::Loosely));
            }
        }
        if is_glob(pattern) && !is_path {
            return Ok((paths(&self.defaults_matching(pattern)?), Asked::Loosely));
        }
        Ok((paths(&self.in_folders_named(pattern)), Asked::ByName))
    }

    /// A folder that has the id for its name settles it; otherwise every skill has to be read.
    fn with_id(&mut self, id: &str) -> Result<Vec<&'a Found>> {
        let mut matches = self.in_folders_named(id);
        self.learn_likely(&matches, false)?;
        matches.retain(|skill| self.id(&skill.path).as_deref() == Some(id));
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
        self.learn(skills.iter().map(|(path, _)| Candidate { path, likely: false }))?;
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
            if chosen.len() == before && self.matching(written)?.0.is_empty() {
                idle.push(written.clone());
            }
        }
        Ok(idle)
    }

    fn no_match(&self, pattern: &str, suggests: bool) -> Error {
        let names = self
            .heads
            .values()
            .flatten()
            .map(|head| head.id.as_str())
            .chain(self.found.iter().map(|skill| skill.path.as_str()));
        let hint = match suggests.then(|| text::nearest(pattern, names)).flatten() {
            Some(name) => format!("did you mean `{}`?", text::line(name)).into(),
            None => Remedy::ListSourceSkills,
        };
        Error::input(format!("no skill matches `{}`", text::line(pattern))).hint(hint)
    }
}

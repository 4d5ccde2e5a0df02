//! Follows skills whose folders moved, were renamed or became links, so that the manifest goes on meaning them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use super::heads::{self, SkillFile};
use super::select::discover;
use crate::base::error::Result;
use crate::fetch::{Ingest, read_stored};
use crate::git::{ItemKind, Snapshot};
use crate::model::Digest;
use crate::model::{GitId, PackName, RelPath, SKILL_FILE, SkillId, fold, obeys_specification};
use crate::pack::{self, Candidate, Found, Head, above, is_glob, is_skill, is_within};
use crate::project::{Choice, Revision};
use crate::skill::Frontmatter;

/// How the manifest must change to go on meaning the same skills.
#[derive(Debug, Default)]
pub struct Moves {
    /// The new `path`, if it changes. The inner `None` searches the whole commit.
    pub scope: Option<Option<RelPath>>,
    /// Old and new forms of entries in `skills`, `exclude` and `rename`.
    pub paths: Vec<(String, String)>,
    /// The skills whose authors changed their names: the new folder, and the id that they keep here.
    pub ids: Vec<(String, SkillId)>,
}

/// The skills that a choice found at another commit.
pub struct Known<'a> {
    pub commit: GitId,
    /// The id, the folder and the tree of each.
    pub skills: Vec<(&'a SkillId, &'a RelPath, Digest)>,
}

impl<'a> From<&'a Revision> for Known<'a> {
    fn from(revision: &'a Revision) -> Self {
        Self {
            commit: revision.commit,
            skills: revision.skills().map(|(id, unit)| (id, &unit.path, unit.tree)).collect(),
        }
    }
}

/// Rewrites `choice` for the commit of `ingest`, and says what changed.
pub fn follow_moves(ingest: &mut Ingest<'_>, pack: &PackName, choice: &mut Choice, known: &Known<'_>) -> Result<Moves> {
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
    let left: Vec<_> = known.skills.iter().filter(|(_, path, _)| !is_skill(&snapshot, path.as_str())).collect();
    let names_any =
        choice.path.is_some() || choice.skills.is_some() || !choice.rename.is_empty() || !choice.patches.is_empty();
    let mut moves = Moves::default();
    if lost.is_empty() && (left.is_empty() || !names_any) {
        return Ok(moves);
    }
    let mut sought: BTreeMap<_, _> = lost.iter().map(|pattern| (fixed_part(pattern), None)).collect();
    sought.extend(left.iter().map(|(_, path, tree)| (path.to_string(), stored_head(ingest, pack, path, *tree))));
    let homes = new_homes(ingest, pack, &sought, known)?;
    // A folder of skills went to wherever all of them now are.
    let new_folder = |old: &str| {
        let held = left.iter().filter(|(_, path, _)| path.as_str() != old && is_within(path.as_str(), old));
        let parents = held.filter_map(|(_, path, _)| above(&homes.get(path.as_str())?.path).next());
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
    for old in lost {
        let fixed = fixed_part(&old);
        let linked = heads::behind_link(ingest, &fixed)?;
        let new =
            linked.as_deref().or_else(|| new_folder(&fixed).filter(|new| *new != ".")).or_else(|| new_home(&fixed));
        moves.paths.extend(new.map(|new| (old.clone(), old.replacen(&fixed, new, 1))));
    }
    let scope = moves.scope.as_ref().unwrap_or(&choice.path).as_ref().map_or(".", RelPath::as_str).to_owned();
    for (id, path, _) in left {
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

fn stored_head(ingest: &Ingest<'_>, pack: &PackName, folder: &RelPath, tree: Digest) -> Option<Head> {
    let digest = ingest.store().tree(tree).ok()?.get(SKILL_FILE)?.digest;
    let bytes = read_stored(ingest.store(), digest).ok()?;
    SkillFile { folder, digest, bytes: &bytes, frontmatter: Frontmatter::parse(&bytes).ok()? }.head(pack)
}

/// Where a skill is now.
struct NewHome {
    path: String,
    id: Option<SkillId>,
}

/// Where each folder of `sought` went: behind its link, or to the one new skill with its name, id or description.
fn new_homes(
    ingest: &mut Ingest<'_>,
    pack: &PackName,
    sought: &BTreeMap<String, Option<Head>>,
    known: &Known<'_>,
) -> Result<HashMap<String, NewHome>> {
    let (snapshot, mut found) = (ingest.snapshot(), discover(ingest, None)?.found);
    let pinned: HashSet<_> = known.skills.iter().map(|(_, path, _)| path.as_str()).collect();
    found.retain(|skill| !pinned.contains(skill.path.as_str()));
    let by_folder = index(found.iter().map(|skill| (skill.folder(), skill)));
    let mut homes = BTreeMap::new();
    for old in sought.keys() {
        let linked = heads::behind_link(ingest, old)?
            .filter(|real| is_skill(&snapshot, real) && !pinned.contains(real.as_str()));
        let named = || by_folder.get(old.rsplit('/').next()?).map(|path| (*path).to_owned());
        homes.extend(linked.or_else(named).map(|new| (old, new)));
    }
    let before: Option<Snapshot> = ingest.store().snapshot(known.commit).ok();
    let is_new = |skill: &&Found| before.as_ref().is_none_or(|before| !is_skill(before, &skill.path));
    let others: Vec<_> = found.iter().filter(|_| homes.len() < sought.len()).filter(is_new).collect();
    let paths = others.iter().map(|skill| skill.path.as_str()).chain(homes.values().map(String::as_str));
    let candidates: Vec<_> = paths.map(|path| Candidate { path, likely: false }).collect();
    let read = heads::read(ingest, &candidates, |file| file.head(pack))?;
    let heads: HashMap<_, _> =
        candidates.iter().zip(read).filter_map(|(skill, head)| Some((skill.path.to_owned(), head?))).collect();
    let read = || others.iter().filter_map(|skill| Some((heads.get(&skill.path)?, *skill)));
    let by_id = index(read().map(|(head, skill)| (head.id.key(), skill)));
    let by_description = index(read().filter_map(|(head, skill)| Some((head.description?, skill))));
    let mut taken = HashSet::new();
    let home = |(old, head): (&String, &Option<Head>)| {
        let id = head.as_ref().map_or_else(|| fold(old.rsplit('/').next().unwrap_or(old)), |head| head.id.key());
        let described = || by_description.get(&head.as_ref()?.description?).filter(|_| before.is_some());
        let path = homes.get(old).map(String::as_str).or_else(|| by_id.get(&id).or_else(described).copied())?;
        // Two pinned skills never become one.
        let is_free = !pinned.contains(old.as_str()) || taken.insert(path.to_owned());
        let id = heads.get(path).map(|head| head.id.clone());
        is_free.then(|| (old.clone(), NewHome { path: path.to_owned(), id }))
    };
    Ok(sought.iter().filter_map(home).collect())
}

/// The path under each key that means one skill.
fn index<'a, K: Hash + Eq>(skills: impl Iterator<Item = (K, &'a Found)>) -> HashMap<K, &'a str> {
    let mut all: HashMap<_, Vec<_>> = HashMap::new();
    for (key, skill) in skills {
        all.entry(key).or_default().push(skill);
    }
    all.into_iter().filter_map(|(key, skills)| Some((key, pack::the_one(&skills)?.path.as_str()))).collect()
}

impl Moves {
    /// Gives each of `patterns` its new form.
    pub(super) fn rewrite(&self, patterns: &mut BTreeSet<String>) {
        for (old, new) in &self.paths {
            if patterns.remove(old) {
                patterns.insert(new.clone());
            }
        }
    }

    fn apply(&self, choice: &mut Choice) {
        if let Some(scope) = &self.scope {
            choice.path.clone_from(scope);
        }
        choice.skills.iter_mut().chain([&mut choice.exclude]).for_each(|patterns| self.rewrite(patterns));
        for (old, new) in &self.paths {
            if let Some(id) = choice.rename.remove(old) {
                choice.rename.insert(new.trim_start_matches('/').to_owned(), id);
            }
        }
        choice.rename.extend(self.ids.iter().cloned());
    }
}

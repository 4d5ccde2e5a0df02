//! Finds where the skills of one commit are in another.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use super::heads;
use super::select::discover;
use crate::base::error::Result;
use crate::fetch::{Fetcher, Ingest};
use crate::git::Snapshot;
use crate::model::{GitId, PackName, RelPath, SKILL_FILE, SkillId, fold};
use crate::pack::{self, Candidate, Found, Head, is_glob, is_skill};
use crate::project::{Choice, LockedPack};
use crate::source::Source;

/// The skills that a choice found at another commit.
pub struct Known<'a, 'f> {
    pub fetcher: &'a Fetcher<'f>,
    pub source: &'a Source,
    pub commit: GitId,
    /// The id and the folder of each.
    pub skills: Vec<(&'a SkillId, &'a RelPath)>,
    /// The entry of a lock whose stored files may help to read them.
    pub entry: Option<&'a LockedPack>,
}

impl<'a, 'f> Known<'a, 'f> {
    /// What `entry` pins now.
    pub fn of(fetcher: &'a Fetcher<'f>, entry: &'a LockedPack) -> Self {
        let skills = entry.pin.skills().map(|(id, unit)| (id, &unit.path)).collect();
        Self { fetcher, source: &entry.source, commit: entry.pin.commit, skills, entry: Some(entry) }
    }

    fn paths(&self) -> HashSet<&str> {
        self.skills.iter().map(|(_, path)| path.as_str()).collect()
    }

    /// Reads from the commit, so that the answer does not depend on what the store has. Upstream may have dropped it.
    fn read<T: Default>(&self, read: impl FnOnce(&mut Ingest<'_>) -> Result<T>) -> T {
        self.fetcher.open(self.source, self.commit, self.entry).and_then(|mut old| read(&mut old)).unwrap_or_default()
    }

    /// Each of `paths`, with what its `SKILL.md` said.
    pub fn heads<'p>(&self, pack: &PackName, paths: impl Iterator<Item = &'p str>) -> Vec<(String, Option<Head>)> {
        let paths = Vec::from_iter(paths);
        if paths.is_empty() {
            return Vec::new();
        }
        let mut heads = self.read(|old| heads_at(old, pack, paths.iter().copied()));
        paths.into_iter().map(|path| (path.to_owned(), heads.remove(path))).collect()
    }
}

fn heads_at<'p>(
    ingest: &mut Ingest<'_>,
    pack: &PackName,
    paths: impl Iterator<Item = &'p str>,
) -> Result<HashMap<String, Head>> {
    let candidates: Vec<_> = paths.map(|path| Candidate { path, likely: false }).collect();
    let read = heads::read(ingest, &candidates, |file| file.head(pack))?;
    Ok(candidates.iter().zip(read).filter_map(|(skill, head)| Some((skill.path.to_owned(), head?))).collect())
}

/// A skill of the known commit that an entry of `exclude` names by its path, its folder's name or its id.
pub struct Excluded {
    pub entry: String,
    pub path: String,
    pub head: Head,
}

/// The excluded skills whose folders are gone or hold another skill, or that lost the id which excluded them.
pub fn excluded_that_left(
    ingest: &mut Ingest<'_>,
    pack: &PackName,
    choice: &Choice,
    known: &Known<'_, '_>,
) -> Result<Vec<Excluded>> {
    let (snapshot, pinned) = (ingest.snapshot(), known.paths());
    let entry = |skill: &Found| {
        let names = [&skill.path, &format!("/{}", skill.path), skill.folder()];
        names.into_iter().find_map(|name| choice.exclude.get(name))
    };
    // Reading the known commit can take requests, and is in vain unless some skill may be one that came back.
    let may_be_new = |skill: &Found| !pinned.contains(skill.path.as_str()) && entry(skill).is_none();
    if choice.exclude.iter().all(|entry| is_glob(entry)) || !discover(ingest, None)?.found.iter().any(may_be_new) {
        return Ok(Vec::new());
    }
    let mut changed: Vec<_> = known.read(|old| {
        let (before, mut found) = (old.snapshot(), discover(old, None)?.found);
        let differs = |file: String| before.at(&file) != snapshot.at(&file);
        found.retain(|skill| !pinned.contains(skill.path.as_str()) && differs(format!("{}/{SKILL_FILE}", skill.path)));
        let mut heads = heads_at(old, pack, found.iter().map(|skill| skill.path.as_str()))?;
        let excluded = |skill: Found| {
            let head = heads.remove(&skill.path)?;
            let entry = entry(&skill).or_else(|| choice.exclude.get(head.id.as_str()))?.clone();
            Some(Excluded { entry, head, path: skill.path })
        };
        Ok(found.into_iter().filter_map(excluded).collect())
    });
    let paths = changed.iter().map(|skill| skill.path.as_str());
    let now = heads_at(ingest, pack, paths.filter(|path| is_skill(&snapshot, path)))?;
    let is_another = |now: &Head, before: &Head| now.id != before.id && now.description != before.description;
    let is_renamed = |now: &Head, skill: &Excluded| now.id != skill.head.id && skill.entry == skill.head.id.as_str();
    changed
        .retain(|skill| now.get(&skill.path).is_none_or(|now| is_another(now, &skill.head) || is_renamed(now, skill)));
    Ok(changed)
}

/// Where a skill is now.
pub struct NewHome {
    pub path: String,
    pub id: Option<SkillId>,
}

/// Where each folder of `sought` went: behind its link, or to the one new skill with its name, id or description.
pub fn new_homes(
    ingest: &mut Ingest<'_>,
    pack: &PackName,
    sought: &BTreeMap<String, Option<Head>>,
    known: &Known<'_, '_>,
) -> Result<HashMap<String, NewHome>> {
    let (snapshot, mut found) = (ingest.snapshot(), discover(ingest, None)?.found);
    let pinned = known.paths();
    found.retain(|skill| !pinned.contains(skill.path.as_str()) && !sought.contains_key(&skill.path));
    let by_folder = index(found.iter().map(|skill| (skill.folder(), skill)));
    let mut homes = BTreeMap::new();
    for old in sought.keys().filter(|old| !is_skill(&snapshot, old)) {
        let linked = heads::behind_link(ingest, old)?
            .filter(|real| is_skill(&snapshot, real) && !pinned.contains(real.as_str()));
        let named = || by_folder.get(old.rsplit('/').next()?).map(|path| (*path).to_owned());
        homes.extend(linked.or_else(named).map(|new| (old, new)));
    }
    let before: Option<Snapshot> = ingest.store().snapshot(known.commit).ok();
    let is_new = |skill: &&Found| before.as_ref().is_none_or(|before| !is_skill(before, &skill.path));
    let others: Vec<_> = found.iter().filter(|_| homes.len() < sought.len()).filter(is_new).collect();
    let paths = others.iter().map(|skill| skill.path.as_str()).chain(homes.values().map(String::as_str));
    let heads = heads_at(ingest, pack, paths)?;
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

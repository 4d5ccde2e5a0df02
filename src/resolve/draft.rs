//! A revision whose files are stored, and whose units have no ids in the project yet.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::heads::upstream_id;
use crate::adapt::{self, Disarm, Steps};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{limits, parallel, text};
use crate::fetch::{Artifact, Ingest, Listing, read_stored};
use crate::git::{ItemKind, Snapshot};
use crate::model::{Digest, Entry, GitId, Grant, PackName, RelPath, SKILL_FILE, SkillId, Tree};
use crate::pack::{is_skill, licence_includes};
use crate::project::{LockedUnit, Revision};
use crate::skill::grants::{self, GrantUse};
use crate::skill::{Frontmatter, SpecViolation, links};
use crate::store::{IndexedSkill, Store};

/// A unit of a [`Draft`].
#[derive(Debug)]
pub struct DraftUnit {
    /// Its folder.
    pub path: RelPath,
    /// The id it has unless it is renamed.
    pub upstream: SkillId,
    pub(super) tree: Tree,
    /// The tree as committed and the patch file, if `tree` is patched.
    patch: Option<(Digest, Digest)>,
    version: Option<String>,
    grants: Vec<GrantUse>,
    pub(super) problems: Vec<SpecViolation>,
}

/// The chosen content of one commit.
#[derive(Debug)]
pub struct Draft {
    commit: GitId,
    artifact: Option<Digest>,
    /// The units, in path order.
    pub units: Vec<DraftUnit>,
    shared: Digest,
    /// Files outside any skill that were added because chosen skills link to them.
    pub linked: BTreeSet<String>,
    /// Where there are hidden characters: file, line and the first of them.
    pub(super) hidden: Vec<(RelPath, usize, char)>,
}

impl Draft {
    /// Stores the skills at `paths` and the files that `include` names.
    ///
    /// With `follow_links`, it also stores the files outside any skill that those skills link to.
    pub fn build(
        ingest: &mut Ingest<'_>,
        pack: &PackName,
        paths: &[RelPath],
        include: &BTreeSet<String>,
        follow_links: bool,
    ) -> Result<Self> {
        let mut listing = ingest.listing(paths, include)?;
        ingest.ensure(listing.units.iter().flatten().chain(&listing.shared))?;
        let (mut hidden, mut climbing, mut total) = (Vec::new(), HashSet::new(), 0);
        for file in listing.units.iter().flatten() {
            let facts = ingest.facts(file)?;
            if facts.is_lfs_pointer {
                return Err(Error::input(format!("`{}` is a Git LFS pointer, not the file itself", file.path))
                    .hint(Remedy::ExcludeSkill));
            }
            hidden.extend(facts.hidden.map(|(line, c)| (file.path.clone(), line, c)));
            climbing.extend(facts.climbs.then_some(facts.digest));
            total += facts.size;
        }
        limits::PACK_BYTES.check(total, "the pack")?;
        let trees = paths.iter().zip(&listing.units).map(|(path, files)| Ok((path, ingest.tree(files, path)?)));
        let trees = trees.collect::<Result<Vec<_>>>()?;
        let (store, snapshot) = (ingest.store(), ingest.snapshot());
        let read = parallel::try_map(&trees, |(path, tree)| {
            let skill = DraftUnit::read(store, pack, path, tree)
                .map_err(|error| error.about(format_args!("the skill at `{path}`")))?;
            let linked = if follow_links { skill.outside_links(store, &snapshot, &climbing)? } else { Vec::new() };
            Ok((skill, linked))
        })?;
        let (skills, linked): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        let licences = follow_links.then(|| licence_includes(&snapshot, paths));
        let linked =
            Self::add_linked(ingest, &mut listing, paths, linked.into_iter().chain(licences).flatten().collect())?;
        let shared = ingest.tree(&listing.shared, &RelPath::root())?;
        limits::PACK_BYTES.check(total + shared.entries().iter().map(|entry| entry.size).sum::<u64>(), "the pack")?;
        ingest.put_trees(&skills.iter().map(|skill| &skill.tree).chain([&shared]).collect::<Vec<_>>())?;
        let commit = snapshot.commit();
        let indexed = |skill: &DraftUnit| IndexedSkill {
            id: skill.upstream.to_string(),
            version: skill.version.clone(),
            commit: commit.to_string(),
            tree: skill.tree.digest(),
        };
        ingest.record(&skills.iter().map(indexed).collect::<Vec<_>>());
        let artifact = Artifact::of(&snapshot).map(|artifact| artifact.digest);
        Ok(Self { commit, artifact, units: skills, shared: shared.digest(), linked, hidden })
    }

    /// Adds those of `linked` that the listing lacks, and gives them.
    fn add_linked(
        ingest: &mut Ingest<'_>,
        listing: &mut Listing,
        skills: &[RelPath],
        mut linked: BTreeSet<String>,
    ) -> Result<BTreeSet<String>> {
        for file in &listing.shared {
            linked.remove(file.path.as_str());
        }
        if !linked.is_empty() {
            let folders = skills.iter().map(RelPath::as_str).collect();
            let more = ingest.list(|lister| lister.shared(&linked, &folders))?;
            ingest.ensure(&more)?;
            listing.shared.extend(more);
        }
        Ok(linked)
    }

    /// The revision in which each unit has the id at its place in `ids`.
    pub fn to_revision(&self, rev: Option<String>, ids: &[SkillId], store: &Store) -> Result<Revision> {
        let named: Vec<_> = self.units.iter().zip(ids).collect();
        let lines = parallel::try_map(&named, |(unit, id)| Ok(((*id).clone(), unit.to_line(id, store)?)))?;
        Ok(Revision {
            rev,
            artifact: self.artifact,
            commit: self.commit,
            shared: self.shared,
            units: lines.into_iter().collect(),
        })
    }
}

fn skill_file(store: &Store, tree: &Tree) -> Result<Vec<u8>> {
    let entry =
        tree.get(SKILL_FILE).ok_or_else(|| Error::input("its SKILL.md is not a file").hint(Remedy::ExcludeSkill))?;
    limits::SKILL_FILE_BYTES.check(entry.size, SKILL_FILE)?;
    read_stored(store, entry.digest)
}

impl DraftUnit {
    /// Takes `tree`, which the `patch` file made of this unit, in its place.
    pub(super) fn patch(&mut self, store: &Store, pack: &PackName, tree: &Tree, patch: Digest) -> Result<()> {
        let Self { tree, version, grants, problems, .. } = Self::read(store, pack, &self.path, tree)?;
        self.patch = Some((self.tree.digest(), patch));
        (self.tree, self.version, self.grants, self.problems) = (tree, version, grants, problems);
        Ok(())
    }

    fn to_line(&self, id: &SkillId, store: &Store) -> Result<LockedUnit> {
        let read = |entry: &Entry| read_stored(store, entry.digest);
        let make = |disarm| {
            let copy =
                adapt::copy(self.tree.clone(), Steps { rename: (*id != self.upstream).then_some(id), disarm }, read)?;
            let uses = match copy.tree == self.tree {
                true => self.grants.clone(),
                false => grants::find(&copy.tree, |entry| copy.content(entry, read))?,
            };
            Ok::<_, Error>((copy.tree.digest(), uses))
        };
        let (tree, (copy, mut uses)) = (self.tree.digest(), make(None)?);
        uses.extend(self.grants.iter().cloned());
        let grants = grants::kinds(&uses);
        // A command that is meant to run may be why the tools are allowed, and the skill would not load without them.
        let runs_commands = uses.iter().any(|found| found.grant == Grant::Shell && !found.accidental);
        let mut disarmed = BTreeMap::new();
        for disarm in Disarm::ALL.into_iter().filter(|_| !runs_commands) {
            if disarm.grants().iter().all(|grant| grants.contains(grant))
                && let Ok((digest, left)) = make(Some(disarm))
                && left.iter().all(|found| grants.contains(&found.grant) && !disarm.grants().contains(&found.grant))
            {
                disarmed.insert(disarm, digest);
            }
        }
        let (path, version) = (self.path.clone(), self.version.clone());
        Ok(LockedUnit {
            path,
            version,
            tree,
            base: self.patch.map(|(base, _)| base),
            patch: self.patch.map(|(_, patch)| patch),
            copy: Some(copy).filter(|copy| *copy != tree),
            disarmed,
            grants,
            unseen: Vec::new(),
        })
    }

    fn read(store: &Store, pack: &PackName, path: &RelPath, tree: &Tree) -> Result<Self> {
        let head = Frontmatter::parse(&skill_file(store, tree)?).map_err(|error| error.about(SKILL_FILE))?;
        let upstream = upstream_id(&head, path, pack)?;
        let uses = grants::find(tree, |entry| {
            limits::SKILL_FILE_BYTES.check(entry.size, &entry.path)?;
            read_stored(store, entry.digest)
        })?;
        Ok(Self {
            problems: head.problems(if path.is_root() { upstream.as_str() } else { path.name() }),
            version: head.version().map(str::to_owned),
            grants: uses,
            path: path.clone(),
            tree: tree.clone(),
            patch: None,
            upstream,
        })
    }

    /// The files outside any skill that this skill's Markdown points at.
    fn outside_links(&self, store: &Store, snapshot: &Snapshot, climbing: &HashSet<Digest>) -> Result<Vec<String>> {
        let is_shared = |path: &String| {
            matches!(snapshot.at(path), Some((ItemKind::File | ItemKind::Executable, _)))
                && path.parse::<RelPath>().is_ok()
                && !path.match_indices('/').any(|(at, _)| is_skill(snapshot, &path[..at]))
        };
        let mut found = Vec::new();
        for entry in self.tree.entries().iter().filter(|_| !self.path.is_root()) {
            let is_head = entry.path.as_str() == SKILL_FILE;
            let is_markdown = entry.path.as_str().ends_with(".md") && entry.size <= limits::SKILL_FILE_BYTES.max;
            let may_link_out = is_head || (is_markdown && climbing.contains(&entry.digest));
            if !may_link_out {
                continue;
            }
            let from = self.path.join(&entry.path);
            for link in links::relative(&text::decode(&read_stored(store, entry.digest)?)) {
                let beside = links::resolve(from.as_str(), &link.target).filter(|path| snapshot.at(path).is_some());
                // Some packs name their shared documents from the repository's root.
                let names_document = is_head && link.target.contains('/') && link.target.ends_with(".md");
                let from_root = || links::resolve(SKILL_FILE, &link.target).filter(|_| names_document);
                found.extend(beside.or_else(from_root).filter(is_shared));
            }
        }
        Ok(found)
    }
}

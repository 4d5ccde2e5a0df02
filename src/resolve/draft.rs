//! A revision whose files are stored, and whose units have no ids in the project yet.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::Picked;
use super::gaps::GapSite;
use super::heads::upstream_id;
use super::linked::{self, Layout};
use super::plugins::{self, DraftPlugins, PluginOffer};
use super::survey::Survey;
use super::unchanged::Unchanged;
use crate::adapt::carry::Surroundings;
use crate::adapt::{self, Disarm, Step, Steps};
use crate::base::error::{Error, Result};
use crate::base::limits::Tally;
use crate::base::remedy::Remedy;
use crate::base::{limits, parallel, text};
use crate::fetch::{Artifact, Ingest, ListedFiles, read_stored};
use crate::git::Snapshot;
use crate::model::{Digest, Entry, Grant, PackName, RelPath, SKILL_FILE, SkillId, Tree};
use crate::pack::builds::Build;
use crate::pack::licence_includes;
use crate::project::{LockedUnit, Revision, UnitKind, Units};
use crate::skill::grants::{self, GrantUse};
use crate::skill::plugin::PluginFiles;
use crate::skill::{Frontmatter, SpecViolation};
use crate::store::{IndexedSkill, Store};

/// A unit of a [`Draft`].
#[derive(Debug)]
pub struct DraftUnit {
    /// Its folder.
    pub path: RelPath,
    /// The id it has unless it is renamed.
    pub upstream: SkillId,
    /// What it is a build of, if it is one.
    pub(super) build: Option<Build>,
    pub(super) tree: Arc<Tree>,
    /// Its line in the lock, without what depends on its id.
    pub(super) line: LockedUnit,
    /// Whether a path in it leads to a shared file, or to a skill by its folder.
    pub(super) refers_out: bool,
    /// The paths in it that will not resolve from its copy.
    pub(super) gaps: Vec<GapSite>,
    /// What its files say about places outside it.
    pub(super) survey: Survey,
    /// Whether neither it nor anything that it can refer to has changed since it was last pinned.
    pub(super) is_settled: bool,
    /// Absent if it was not read, because its line is the one that the lock has.
    grants: Option<Vec<GrantUse>>,
    pub(super) problems: Vec<SpecViolation>,
}

/// The chosen content of one commit.
#[derive(Debug)]
pub struct Draft {
    pub(super) snapshot: Arc<Snapshot>,
    /// The skills in path order, then the plugins.
    pub units: Vec<DraftUnit>,
    shared: Tree,
    /// What the shared tree has besides the files of `include`.
    linked: BTreeSet<String>,
    /// Where there are hidden characters: file, line and the first of them.
    pub(super) hidden: Vec<(RelPath, usize, char)>,
    /// The skills that were skipped because they cannot be pinned, so that choosing them would not help.
    pub(super) unpinnable: HashSet<String>,
}

impl Draft {
    /// Like [`Self::build`], for skills and their builds.
    pub(super) fn with_builds(
        ingest: &mut Ingest<'_>,
        pack: &PackName,
        Picked { skills: mut paths, mut builds, unpinnable }: Picked,
        plugins: &[PluginOffer],
        include: &BTreeSet<String>,
        unchanged: &Unchanged<'_>,
    ) -> Result<Self> {
        let plugins = plugins::draft(ingest, plugins, include)?;
        paths.retain(|path| !plugins.skills.contains(path));
        builds.retain(|_, build| !build.of.parse().is_ok_and(|of: RelPath| plugins.skills.contains(&of)));
        paths.extend(builds.keys().cloned());
        paths.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        let mut draft = Self::store(ingest, pack, &paths, plugins, include, unchanged)?;
        draft.units.iter_mut().for_each(|unit| unit.build = builds.remove(&unit.path));
        Ok(Self { unpinnable, ..draft })
    }

    /// The units that are no builds.
    pub(super) fn skills(&self) -> impl Iterator<Item = &DraftUnit> {
        self.units.iter().filter(|unit| unit.build.is_none())
    }

    /// Stores `plugins`, the other skills at `paths`, the files that those refer to, and those that `include` names.
    pub fn build(
        ingest: &mut Ingest<'_>,
        pack: &PackName,
        paths: &[RelPath],
        plugins: &[PluginOffer],
        include: &BTreeSet<String>,
    ) -> Result<Self> {
        let picked = Picked { skills: paths.to_vec(), ..Picked::default() };
        Self::with_builds(ingest, pack, picked, plugins, include, &Unchanged::default())
    }

    fn store(
        ingest: &mut Ingest<'_>,
        pack: &PackName,
        paths: &[RelPath],
        plugins: DraftPlugins,
        include: &BTreeSet<String>,
        unchanged: &Unchanged<'_>,
    ) -> Result<Self> {
        let folders = &Vec::from_iter(paths.iter().chain(plugins.units.iter().map(|unit| &unit.path)).cloned());
        let mut listing = ingest.listing(folders, include)?;
        listing.units.splice(paths.len().., plugins.files);
        ingest.ensure(listing.units.iter().flatten().chain(&listing.shared))?;
        let (mut hidden, mut total) = (Vec::new(), 0);
        for file in listing.units.iter().flatten() {
            let facts = ingest.facts(file)?;
            if facts.is_lfs_pointer {
                return Err(Error::input(format!("`{}` is a Git LFS pointer, not the file itself", file.path))
                    .hint(Remedy::ExcludeSkill));
            }
            hidden.extend(facts.hidden.map(|(line, c)| (file.path.clone(), line, c)));
            total += facts.size;
        }
        limits::PACK_BYTES.check(total, "the pack")?;
        let trees = paths.iter().zip(&listing.units).map(|(path, files)| Ok((path, ingest.tree(files, path)?)));
        let trees = trees.collect::<Result<Vec<_>>>()?;
        let (store, snapshot) = (ingest.store(), ingest.snapshot());
        let mut skills = parallel::try_map(&trees, |(path, tree)| match unchanged.line(path) {
            Some((id, line)) => {
                Ok(DraftUnit::unread(id.clone(), tree, LockedUnit { unseen: Vec::new(), ..line.clone() }))
            }
            None => DraftUnit::read(store, pack, path, tree)
                .map_err(|error| error.about(format_args!("the skill at `{path}`")))?
                .counted(&plugins.grants),
        })?;
        skills.extend(plugins.units);
        if unchanged.has_layout_of(&skills) {
            skills.iter_mut().for_each(|skill| skill.is_settled = skill.grants.is_none());
        }
        let mut linked = linked::find(ingest, &mut skills, &listing.shared)?;
        linked.extend(licence_includes(&snapshot, folders));
        let linked = Self::add_linked(ingest, &mut listing, folders, linked)?;
        let shared = ingest.tree(&listing.shared, &RelPath::root())?;
        limits::PACK_BYTES.check(total + shared.entries().iter().map(|entry| entry.size).sum::<u64>(), "the pack")?;
        let new = skills.iter().filter(|skill| skill.line.is_plugin() || !unchanged.has(&skill.path));
        ingest.put_trees(&new.map(|skill| &*skill.tree).chain([&shared]).collect::<Vec<_>>())?;
        let commit = snapshot.commit();
        let indexed = |skill: &DraftUnit| IndexedSkill {
            id: skill.upstream.to_string(),
            version: skill.line.version.clone(),
            commit: commit.to_string(),
            tree: skill.line.tree,
        };
        ingest.record(&skills.iter().map(indexed).collect::<Vec<_>>());
        Ok(Self { snapshot, units: skills, shared, linked, hidden, unpinnable: HashSet::new() })
    }

    /// Adds those of `linked` that the listing lacks, and gives them.
    fn add_linked(
        ingest: &mut Ingest<'_>,
        listing: &mut ListedFiles,
        skills: &[RelPath],
        mut linked: BTreeSet<String>,
    ) -> Result<BTreeSet<String>> {
        for file in &listing.shared {
            linked.remove(file.path.as_str());
        }
        if !linked.is_empty() {
            let folders = skills.iter().map(RelPath::as_str).collect();
            let mut more = ingest.list(|lister| lister.shared(&linked, &folders))?;
            ingest.look_at(&more)?;
            // An export may lack a licence file.
            more.retain(|file| ingest.facts(file).is_ok() || !linked.remove(file.path.as_str()));
            listing.shared.extend(more);
        }
        Ok(linked)
    }

    /// The revision in which each unit has the id at its place in `ids`.
    pub fn to_revision(&self, rev: Option<String>, ids: &[SkillId], store: &Store) -> Result<Revision> {
        let named: Vec<_> = self.units.iter().zip(ids).collect();
        let mut layout = Layout::new(&self.units, ids, self.shared.clone());
        // The project's patch is for every agent, so a patched skill has no builds.
        let patched: HashSet<_> =
            named.iter().filter(|(unit, _)| unit.line.patch.is_some()).map(|(_, id)| *id).collect();
        let (dropped, named): (Vec<_>, Vec<_>) =
            named.into_iter().partition(|(unit, id)| unit.build.is_some() && patched.contains(id));
        for (unit, _) in dropped {
            layout.skills.remove(&unit.path);
        }
        let line = |(unit, id): &(&DraftUnit, &SkillId)| {
            Ok(((*id).clone(), layout.around(&unit.path, |around| unit.to_line(id, around, store))?))
        };
        let (mut units, mut builds) = (Vec::new(), BTreeMap::<_, Units>::new());
        for ((unit, _), (id, line)) in named.iter().zip(parallel::try_map(&named, line)?) {
            match &unit.build {
                None => units.push((id, line)),
                Some(build) => drop(builds.entry(build.agent.clone()).or_default().insert(id, line)),
            }
        }
        let artifact = Artifact::of(&self.snapshot).map(|artifact| artifact.digest);
        Ok(Revision {
            rev,
            tag: None,
            artifact,
            commit: self.snapshot.commit(),
            shared: layout.shared,
            linked: self.linked.clone(),
            units: units.into_iter().collect(),
            builds,
        })
    }
}

pub(super) fn skill_file(store: &Store, tree: &Tree) -> Result<Vec<u8>> {
    let entry =
        tree.get(SKILL_FILE).ok_or_else(|| Error::input("its SKILL.md is not a file").hint(Remedy::ExcludeSkill))?;
    limits::SKILL_FILE_BYTES.check(entry.size, SKILL_FILE)?;
    read_stored(store, entry.digest)
}

impl DraftUnit {
    /// Takes `tree`, which the `patch` file made of this unit, in its place.
    pub(super) fn patch(&mut self, store: &Store, pack: &PackName, tree: &Tree, patch: Digest) -> Result<()> {
        let Self { tree, line, grants, problems, .. } = match self.line.is_plugin() {
            true => Self::read_plugin(store, self.upstream.clone(), &self.path, tree, self.line.entry.clone())?.0,
            false => Self::read(store, pack, &self.path, tree)?,
        };
        self.line = LockedUnit { base: Some(self.line.tree), patch: Some(patch), ..line };
        (self.tree, self.grants, self.problems, self.refers_out) = (tree, grants, problems, !self.line.is_plugin());
        Ok(())
    }

    /// Adds its grants to those of its pack.
    pub(super) fn counted(self, tally: &Tally) -> Result<Self> {
        tally.add(grants::bytes(self.grants.as_deref().unwrap_or_default())).map(|()| self)
    }

    fn to_line(&self, id: &SkillId, around: Surroundings<'_>, store: &Store) -> Result<LockedUnit> {
        let read = |entry: &Entry| read_stored(store, entry.digest);
        // A plugin keeps the name in its manifest, whatever its folder is called.
        let rename =
            Steps { rename: (*id != self.upstream && !self.line.is_plugin()).then_some(id), ..Steps::default() };
        let renamed = adapt::copy(Tree::clone(&self.tree), rename, read)?;
        let carry = Steps { carry: self.refers_out.then_some(around), ..Steps::default() };
        let armed = renamed.clone().then(carry, read)?;
        let steps = match (renamed.tree != *self.tree, armed.tree != renamed.tree) {
            (_, false) => Vec::new(),
            (false, true) => vec![Step::Carry],
            (true, true) => vec![Step::Rename, Step::Carry],
        };
        let own = match &self.grants {
            None if steps.is_empty() && renamed.tree == *self.tree => return Ok(self.line.clone()),
            None => &grants_of(store, &self.tree)?,
            Some(grants) => grants,
        };
        let make = |disarm| {
            let copy = armed.clone().then(Steps { disarm, ..Steps::default() }, read)?;
            let uses = match copy.tree == *self.tree {
                true => own.clone(),
                false => grants::find(&copy.tree, |entry| copy.content(entry, read))?,
            };
            Ok::<_, Error>((copy.tree.digest(), uses))
        };
        let (tree, (copy, mut uses)) = (self.line.tree, make(None)?);
        uses.extend(own.iter().cloned());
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
        Ok(LockedUnit { steps, copy: Some(copy).filter(|copy| *copy != tree), disarmed, grants, ..self.line.clone() })
    }

    /// The plugin that `tree` is, and the folders of its skills.
    pub(super) fn read_plugin(
        store: &Store,
        name: SkillId,
        path: &RelPath,
        tree: &Tree,
        entry: Option<String>,
    ) -> Result<(Self, Vec<RelPath>)> {
        let plugin = PluginFiles::of(tree, |entry| read_stored(store, entry.digest))?;
        let plugin = plugin.ok_or_else(|| Error::input("it has no plugin manifest"))?;
        let line = LockedUnit {
            kind: UnitKind::plugin(),
            version: plugin.manifest["version"].as_str().map(|version| text::summary(version, 64)),
            entry,
            standard: plugin.is_standard(),
            parts: plugin.parts(),
            ..LockedUnit::new(path.clone(), tree.digest())
        };
        Ok((Self::new(store, name, tree, line)?, plugin.skills().iter().map(|skill| path.join(skill)).collect()))
    }

    fn read(store: &Store, pack: &PackName, path: &RelPath, tree: &Tree) -> Result<Self> {
        let head = Frontmatter::parse(&skill_file(store, tree)?).map_err(|error| error.about(SKILL_FILE))?;
        let upstream = upstream_id(&head, path, pack)?;
        let problems = head.problems(if path.is_root() { upstream.as_str() } else { path.name() });
        let version = head.version().map(str::to_owned);
        let line = LockedUnit { version, ..LockedUnit::new(path.clone(), tree.digest()) };
        Ok(Self { problems, ..Self::new(store, upstream, tree, line)? })
    }

    fn new(store: &Store, upstream: SkillId, tree: &Tree, line: LockedUnit) -> Result<Self> {
        Ok(Self { grants: Some(grants_of(store, tree)?), ..Self::unread(upstream, tree, line) })
    }

    fn unread(upstream: SkillId, tree: &Tree, line: LockedUnit) -> Self {
        let (path, tree) = (line.path.clone(), Arc::new(tree.clone()));
        let (build, refers_out, gaps, survey, is_settled, grants, problems) = Default::default();
        Self { path, upstream, build, tree, line, refers_out, gaps, survey, is_settled, grants, problems }
    }
}

fn grants_of(store: &Store, tree: &Tree) -> Result<Vec<GrantUse>> {
    grants::find(tree, |entry| {
        limits::SKILL_FILE_BYTES.check(entry.size, &entry.path)?;
        read_stored(store, entry.digest)
    })
}

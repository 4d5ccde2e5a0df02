//! `packs.lock`: what is pinned. It is the only root of trust.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use serde::Deserialize;

use super::{Choice, LOCK_FILE, PackSpec};
use crate::adapt::carry::{SkillFolders, Surroundings};
use crate::adapt::{Disarm, Recipe, Step, Steps};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::model::{Digest, GitId, Grant, PackName, PluginPart, RelPath, SkillId};
use crate::source::Source;
use crate::source::versions::is_same_version;
use crate::store::Roots;

mod index;
mod kind;
mod read;
mod units;
mod write;

pub(super) use index::LockIndex;
pub use kind::{InnerSkill, UnitKind};
pub use units::Units;

/// The domain in which an entry's digest is taken.
const PACK_CONTEXT: &str = "skillhold pack v1";

/// The format that this release writes.
const VERSION: u64 = 2;

/// A prefix of a commit or digest must be this long, so that `2` can only be a version.
const SHORTEST_PREFIX: usize = 4;

/// A parsed `packs.lock`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    /// The format that it was read in. That is part of its text, and so of its digest.
    version: u64,
    /// The baselines, by name. Each is an entry with no units, whose shared tree holds its files.
    #[serde(default)]
    pub baselines: BTreeMap<PackName, LockedPack>,
    /// The packs, by name.
    #[serde(default)]
    pub packs: BTreeMap<PackName, LockedPack>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, baselines: BTreeMap::new(), packs: BTreeMap::new() }
    }
}

/// One pack's entry.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "read::PackTable")]
pub struct LockedPack {
    /// Where it comes from.
    pub source: Source,
    /// The baseline that brought it, unless it is the project's own.
    pub baseline: Option<PackName>,
    /// The manifest keys that chose the content.
    pub choice: Choice,
    /// The current revision.
    pub pin: Revision,
    /// Older revisions that stay pinned, in the order of their `rev`.
    pub kept: Vec<Revision>,
    digest: Digest,
    intact: OnceLock<bool>,
}

/// What is pinned from one commit.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "read::RevisionTable")]
pub struct Revision {
    /// What the manifest asked for.
    pub rev: Option<String>,
    /// The tag that a range in `rev` resolved to.
    pub tag: Option<String>,
    /// The bytes that were downloaded, if the commit was made up from them.
    pub artifact: Option<Digest>,
    /// What `rev` was when it was pinned.
    pub commit: GitId,
    /// The tree of the files outside any skill.
    pub shared: Digest,
    /// The files and folders that this tree has besides those of `include`: what skills refer to, and licences.
    pub linked: BTreeSet<String>,
    /// The units, by id.
    pub units: Units,
    /// What single agents get in place of some of the units.
    pub builds: BTreeMap<String, Units>,
}

/// The line of a unit: what is reviewed, consented to, verified and exported whole.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedUnit {
    /// What it is.
    #[serde(skip)]
    pub kind: UnitKind,
    /// Its folder in the repository.
    pub path: RelPath,
    /// The version that it declares.
    pub version: Option<String>,
    /// For a plugin, the entry in a marketplace that its manifest was made from.
    pub entry: Option<String>,
    /// Whether it is a plugin of the Agent Plugins standard, with no manifest for Claude Code.
    #[serde(default)]
    pub standard: bool,
    /// What a plugin holds. It only decides which folders get a copy.
    #[serde(default)]
    pub parts: Vec<PluginPart>,
    /// The tree of its files: as committed, or as its patch leaves them.
    pub tree: Digest,
    /// The tree as committed, if there is a patch.
    pub base: Option<Digest>,
    /// The patch file.
    pub patch: Option<Digest>,
    /// The steps that make its copy. Without any, a `copy` is made by a rename.
    #[serde(default)]
    pub steps: Vec<Step>,
    /// The tree of its copy, where a step makes that differ.
    pub copy: Option<Digest>,
    /// The trees of the copies that do without some of its grants.
    #[serde(default)]
    pub disarmed: BTreeMap<Disarm, Digest>,
    /// Its grants, for people who read the lock. No decision rests on them.
    #[serde(default)]
    pub grants: Vec<Grant>,
    /// The grants that a change to the pack brought, and that nobody has agreed to. `allow` does not cover them.
    #[serde(default)]
    pub unseen: Vec<Grant>,
}

impl Lock {
    /// Refuses a lock with any entry that is not intact.
    pub(crate) fn check_intact(&self) -> Result<()> {
        self.entries().try_for_each(|(name, pack)| pack.check_intact(name))
    }

    /// Refuses a lock that was read in part, if more of it was needed and could not be read any more.
    pub(crate) fn check_read(&self) -> Result<()> {
        self.packs.values().try_for_each(|pack| pack.pin.units.check_read())
    }

    /// The one text that this lock has.
    pub fn render(&self) -> String {
        write::lock(self)
    }

    /// The lock with these entries. It stays in its format unless one of them differs.
    #[must_use]
    pub fn with_packs(&self, packs: BTreeMap<PackName, LockedPack>) -> Self {
        self.changed_to(Self { version: VERSION, baselines: self.baselines.clone(), packs })
    }

    /// The same, for the entries of its baselines.
    #[must_use]
    pub fn with_baselines(&self, baselines: BTreeMap<PackName, LockedPack>) -> Self {
        self.changed_to(Self { version: VERSION, baselines, packs: self.packs.clone() })
    }

    /// The entries of its baselines, then those of its packs.
    pub fn entries(&self) -> impl Iterator<Item = (&PackName, &LockedPack)> {
        self.baselines.iter().chain(&self.packs)
    }

    /// The baseline that the baseline `child` extends, or without one that the project does.
    pub fn baseline_of(&self, child: Option<&PackName>) -> Option<(&PackName, &LockedPack)> {
        self.baselines.iter().find(|(_, entry)| entry.baseline.as_ref() == child)
    }

    fn changed_to(&self, changed: Self) -> Self {
        if changed.has_entries_of(self) { Self { version: self.version, ..changed } } else { changed }
    }

    /// Whether both locks have the same entries.
    pub fn has_entries_of(&self, other: &Self) -> bool {
        let is_same = |(own, other): (&LockedPack, &LockedPack)| {
            own.digest == other.digest && own.pin == other.pin && own.kept == other.kept
        };
        [(&self.baselines, &other.baselines), (&self.packs, &other.packs)]
            .iter()
            .all(|(own, other)| own.keys().eq(other.keys()) && own.values().zip(other.values()).all(is_same))
    }

    /// Refuses a lock whose digest is not the `expected` one.
    pub fn check_digest(&self, expected: Option<Digest>) -> Result<()> {
        match expected.map(|expected| (expected, self.digest())) {
            Some((expected, found)) if expected != found => Err(Error::mismatch(format!(
                "its digest is not the expected one\n  expected {expected}\n  found    {found}"
            ))
            .hint("compare it with the digest that `export` printed, and find out what changed")),
            _ => Ok(()),
        }
    }

    /// The commits and trees that it names.
    pub fn roots(&self) -> Roots {
        let mut roots = Roots::default();
        self.entries().for_each(|(_, pack)| roots.extend(pack.roots()));
        roots
    }

    /// Identifies the whole lock, however an editor has saved it.
    pub fn digest(&self) -> Digest {
        Digest::in_domain("skillhold lock v1", self.render().as_bytes())
    }
}

impl LockedPack {
    /// An entry, sealed with its digest.
    pub fn new(name: &PackName, source: Source, choice: Choice, pin: Revision, kept: Vec<Revision>) -> Self {
        let mut pack =
            Self { source, baseline: None, choice, digest: pin.shared, pin, kept, intact: OnceLock::from(true) };
        pack.digest = pack.computed_digest(name);
        pack
    }

    /// The digest that the entry states for itself.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    fn computed_digest(&self, name: &PackName) -> Digest {
        Digest::in_domain(PACK_CONTEXT, write::pack(name, self, None).as_bytes())
    }

    /// Refuses an entry that a hand edit or a bad merge has changed.
    pub fn check_intact(&self, name: &PackName) -> Result<()> {
        if *self.intact.get_or_init(|| self.computed_digest(name) == self.digest) {
            return Ok(());
        }
        let (expected, found) = (self.digest, self.computed_digest(name));
        Err(Error::mismatch(format!(
            "{LOCK_FILE}: the entry of pack {name} was edited or badly merged\n  expected {expected}\n  found    {found}"
        ))
        .hint(Remedy::RestoreLock))
    }

    /// Refuses the entry of a folder in the project, if the folder now gives another `commit`.
    pub fn check_follows_folder(&self, name: &PackName, commit: GitId) -> Result<()> {
        if self.pin.commit == commit {
            return Ok(());
        }
        Err(Error::mismatch(format!(
            "{LOCK_FILE} is out of date: the files in {} (pack {name}) have changed",
            self.source
        ))
        .hint(Remedy::SyncUnlocked))
    }

    /// Whether this entry pins the source and revision that `spec` names.
    pub fn has_source_of(&self, spec: &PackSpec) -> bool {
        self.source == spec.source && self.pin.rev == spec.rev
    }

    /// Whether this entry was made from the keys that `spec` has now.
    pub fn is_fresh(&self, spec: &PackSpec) -> bool {
        self.has_source_of(spec) && self.choice == spec.choice && self.baseline.as_ref() == spec.baseline()
    }

    /// The current revision, then the kept ones.
    pub fn revisions(&self) -> impl Iterator<Item = &Revision> {
        [&self.pin].into_iter().chain(&self.kept)
    }

    fn revisions_mut(&mut self) -> impl Iterator<Item = &mut Revision> {
        [&mut self.pin].into_iter().chain(&mut self.kept)
    }

    /// Each patched unit, with its patch file in the project and that file's digest.
    pub fn patches(&self) -> impl Iterator<Item = (&SkillId, &RelPath, Digest)> {
        self.choice.patches.iter().filter_map(|(id, file)| Some((id, file, self.pin.units.get_key_value(id)?.1.patch?)))
    }

    /// The revision that `name` means. One that was pinned by exactly that name comes first.
    pub fn revision(&self, name: &str) -> Option<&Revision> {
        let kept_first = || self.kept.iter().chain([&self.pin]);
        let exact = kept_first().find(|revision| revision.rev.as_deref() == Some(name));
        exact.or_else(|| self.revisions().find(|revision| revision.is_called(name)))
    }

    /// The commits and trees that it names.
    pub fn roots(&self) -> Roots {
        Roots {
            commits: self.revisions().map(|revision| revision.commit).collect(),
            trees: self.revisions().flat_map(Revision::trees).collect(),
            files: self.patches().map(|(.., digest)| digest).collect(),
        }
    }

    /// The same entry under another name or with other content, with a digest to match.
    #[must_use]
    pub fn edited(mut self, name: &PackName, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        Self { digest: self.computed_digest(name), intact: OnceLock::from(true), ..self }
    }
}

type UnitLine<'a> = (&'a SkillId, &'a LockedUnit);

impl Revision {
    /// Whether `name` is what it was pinned by, give or take a `v`, or the start of its commit.
    pub fn is_called(&self, name: &str) -> bool {
        self.rev.iter().chain(&self.tag).any(|rev| is_same_version(rev, name))
            || is_prefix(name, &self.commit.to_string())
    }

    /// What people call it.
    pub fn name(&self) -> String {
        self.git_name().map_or_else(|| self.commit.short(), str::to_owned)
    }

    /// The tag, branch or commit that it was pinned by. For a range, that is its tag.
    pub fn git_name(&self) -> Option<&str> {
        self.tag.as_deref().or(self.rev.as_deref())
    }

    /// The trees of each unit, and that of the shared files.
    pub fn trees(&self) -> impl Iterator<Item = Digest> {
        self.lines().flat_map(|(_, unit)| unit.base.into_iter().chain([unit.tree])).chain([self.shared])
    }

    /// The units in the order of their ids, then their builds.
    pub fn lines(&self) -> impl Iterator<Item = (&SkillId, &LockedUnit)> {
        self.units.iter().chain(self.builds.values().flatten())
    }

    /// Each unit that `later` still has, with its line there. Its id or its path may have changed.
    pub(crate) fn same_units<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = (UnitLine<'a>, UnitLine<'a>)> {
        let by_path: BTreeMap<_, _> = later.units.iter().map(|line| (&line.1.path, line)).collect();
        self.units.iter().filter_map(move |(id, unit)| {
            let same_path = by_path.get(&unit.path).copied();
            // Within a commit only ids change. Between commits, a skill that kept its id is surely the same.
            let found = match self.commit == later.commit {
                true => same_path,
                false => later.units.get_key_value(id).or(same_path.filter(|(new, _)| !self.units.contains_key(*new))),
            };
            Some(((id, unit), found?))
        })
    }

    /// The id and the tree of each of its [`lines`](Self::lines), by folder.
    pub fn folders(&self) -> &SkillFolders {
        self.units.folders(&self.builds)
    }

    /// The folder of each of its [`lines`](Self::lines).
    pub fn all_paths(&self) -> Vec<RelPath> {
        self.lines().map(|(_, unit)| unit.path.clone()).collect()
    }

    /// The units that are skills.
    pub fn skills(&self) -> impl Iterator<Item = (&SkillId, &LockedUnit)> {
        self.units.iter().filter(|(_, unit)| !unit.is_plugin())
    }

    /// How many of its units are plugins.
    pub fn plugins(&self) -> usize {
        self.units.values().filter(|unit| unit.is_plugin()).count()
    }

    /// What names its shared files, for a pack that has this `choice`.
    pub fn shared_paths(&self, choice: &Choice) -> BTreeSet<String> {
        &choice.include | &self.linked
    }

    /// The folder of each unit.
    pub fn paths(&self) -> Vec<RelPath> {
        self.units.values().map(|unit| unit.path.clone()).collect()
    }
}

fn is_prefix(typed: &str, hex: &str) -> bool {
    typed.len() >= SHORTEST_PREFIX && hex.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
}

impl LockedUnit {
    /// The line of a skill that is copied as it is, and takes no grants.
    pub fn new(path: RelPath, tree: Digest) -> Self {
        let (kind, version, entry, standard, parts) = Default::default();
        let (base, patch, steps, copy, disarmed, grants, unseen) = Default::default();
        Self { kind, path, version, entry, standard, parts, tree, base, patch, steps, copy, disarmed, grants, unseen }
    }

    /// The tree of its files, as committed.
    pub fn base(&self) -> Digest {
        self.base.unwrap_or(self.tree)
    }

    /// Whether `name` is the version that it declares, give or take a `v`, or the start of its digest.
    pub fn is_called(&self, name: &str) -> bool {
        self.version.as_deref().is_some_and(|version| is_same_version(version, name))
            || is_prefix(name.strip_prefix("blake3:").unwrap_or(name), &self.tree.hex())
    }

    /// The steps that make its copy with every grant, when it is called `id`.
    pub fn steps<'a>(&self, id: &'a SkillId, around: impl FnOnce() -> Surroundings<'a>) -> Steps<'a> {
        let renames = self.steps.is_empty() || self.steps.contains(&Step::Rename);
        Steps { rename: self.copy.filter(|_| renames).map(|_| id), carry: self.carries().then(around), disarm: None }
    }

    /// The words for those steps.
    pub fn step_names(&self) -> impl Iterator<Item = &'static str> {
        let implied = self.copy.filter(|_| self.steps.is_empty()).map(|_| Step::Rename);
        implied.into_iter().chain(self.steps.iter().copied()).map(Step::name)
    }

    /// Whether its copy depends on the shared files or on other units.
    pub fn carries(&self) -> bool {
        self.copy.is_some() && self.steps.contains(&Step::Carry)
    }

    /// The digest of its copy that does without `disarm`, or else of the one with every grant.
    pub fn copy_digest(&self, disarm: Option<Disarm>) -> Digest {
        disarm.and_then(|disarm| self.disarmed.get(&disarm).copied()).or(self.copy).unwrap_or(self.tree)
    }

    /// What tells that copy from the others, when it is called `id` beside the `shared` files.
    pub(crate) fn recipe(&self, id: &SkillId, shared: Digest, disarm: Option<Disarm>) -> Recipe {
        let expected = self.copy_digest(disarm);
        Recipe { id: id.clone(), folder: self.path.clone(), tree: self.tree, shared, disarm, expected }
    }

    /// The digest of each copy that it can have, with what that copy does without.
    pub fn copies(&self) -> impl Iterator<Item = (Option<Disarm>, Digest)> {
        let disarmed = self.disarmed.iter().map(|(disarm, digest)| (Some(*disarm), *digest));
        [(None, self.copy_digest(None))].into_iter().chain(disarmed)
    }
}

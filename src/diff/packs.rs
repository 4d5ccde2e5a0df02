//! The skills that differ between two pins, with their grants and licences.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::files::Comparer;
use super::{Depth, DiffStatus, FileDiff, InstalledCopy};
use crate::base::error::Result;
use crate::base::parallel;
use crate::catalog::{Pin, PinnedSkill};
use crate::model::{Digest, GitId, Grant, PackName, RelPath, SkillId, build_label};
use crate::skill::grants::GrantUse;
use crate::source::Source;

/// The packs that differ.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Diff {
    /// In the order of their names.
    pub packs: Vec<PackDiff>,
}

/// How one pack differs.
#[derive(Debug, Clone, Serialize)]
pub struct PackDiff {
    /// Its name.
    pub name: PackName,
    /// What happened to it.
    pub status: DiffStatus,
    /// What it was.
    pub from: Option<PackState>,
    /// What it is.
    pub to: Option<PackState>,
    /// The skills that differ, by id.
    pub skills: Vec<SkillDiff>,
    /// The files outside any skill that differ.
    pub shared: Vec<FileDiff>,
}

/// One side of a [`PackDiff`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PackState {
    /// The repository.
    pub url: Source,
    /// The tag, branch or commit that was asked for.
    pub rev: Option<String>,
    /// The commit.
    pub commit: GitId,
    /// What its root licence files say.
    pub licence: Option<String>,
    /// The older commits that stay pinned beside it.
    pub kept: Vec<GitId>,
    /// The ids for which the project's own folder wins.
    pub overrides: Vec<SkillId>,
    /// Whether its files could not be had, so that only the lock's word on it is known.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unavailable: bool,
}

/// How one skill differs.
#[derive(Debug, Clone, Serialize)]
pub struct SkillDiff {
    /// Its id on the new side, or else on the old.
    pub id: SkillId,
    /// What happened to it.
    pub status: DiffStatus,
    /// What it was.
    pub from: Option<SkillState>,
    /// What it is.
    pub to: Option<SkillState>,
    /// The grants that it gained or lost.
    pub grants: Vec<GrantChange>,
    /// The files that differ.
    pub files: Vec<FileDiff>,
    /// The agent whose build of the skill this is about, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// The copy that is the new side, when that is not a pin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<InstalledCopy>,
    /// The steps that make the new side from the old, when that is the difference.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<&'static str>,
}

/// One side of a [`SkillDiff`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct SkillState {
    /// Its id.
    pub id: SkillId,
    /// Its folder in the pack.
    pub path: RelPath,
    /// The version that it declares.
    pub version: Option<String>,
    /// The digest of its tree.
    pub digest: Digest,
    /// Its licence, or else the pack's.
    pub licence: Option<String>,
}

/// What a skill gained and lost of one kind of grant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct GrantChange {
    /// The kind.
    pub grant: Grant,
    /// What only the new side asks for, as the pack wrote it.
    pub added: Vec<String>,
    /// What only the old side asked for.
    pub removed: Vec<String>,
}

impl SkillDiff {
    /// Its id, with the agent if it is about a build.
    pub fn label(&self) -> String {
        build_label(self.id.as_str(), self.build.as_deref())
    }
}

impl PackDiff {
    /// What a reader has to know if the earlier files could not be had.
    pub fn caveat(&self) -> Option<&'static str> {
        let note = "not available, so skills that changed are shown whole, and deleted files are not listed";
        self.from.as_ref().filter(|from| from.unavailable).map(|_| note)
    }

    /// Every file that differs: those of skills, then the shared ones.
    pub fn files(&self) -> impl Iterator<Item = &FileDiff> {
        self.skills.iter().flat_map(|skill| &skill.files).chain(&self.shared)
    }
}

/// How two pins of a pack differ, if they do. An absent pin is a pack that was added or removed.
pub fn pins(old: Option<Pin<'_>>, new: Option<Pin<'_>>, depth: Depth) -> Result<Option<PackDiff>> {
    Comparer::new(depth).pins(old, true, new)
}

/// The same when the files of `old` cannot be had. Each skill that differs then has all its new files as added.
pub fn pins_without_old_files(old: Pin<'_>, new: Option<Pin<'_>>, depth: Depth) -> Result<Option<PackDiff>> {
    Comparer::new(depth).pins(Some(old), false, new)
}

/// The licence of a side whose files cannot be had.
const UNKNOWN: &str = "unknown";

type Pair<'a> = (Option<PinnedSkill<'a>>, Option<PinnedSkill<'a>>);

impl Comparer {
    fn pins(&self, old: Option<Pin<'_>>, has_old_files: bool, new: Option<Pin<'_>>) -> Result<Option<PackDiff>> {
        let Some(either) = new.or(old) else { return Ok(None) };
        let skills = parallel::try_map(&differing(old, new), |&(old, new)| self.skills(old, has_old_files, new))?;
        let readable = old.filter(|_| has_old_files);
        let is_same = old.map(|old| old.revision.shared) == new.map(|new| new.revision.shared);
        let [before, after] = [readable, new].map(|pin| pin.filter(|_| !is_same).map(|pin| pin.shared()).transpose());
        let pack = PackDiff {
            name: either.name.clone(),
            status: DiffStatus::of(old, new),
            from: readable.map(PackState::of).transpose()?.or_else(|| old.map(PackState::in_lock)),
            to: new.map(PackState::of).transpose()?,
            skills: skills.into_iter().flatten().collect(),
            shared: self.files(before?.as_ref(), after?.as_ref())?,
        };
        Ok(Some(pack).filter(|pack| pack.from != pack.to || !pack.skills.is_empty() || !pack.shared.is_empty()))
    }

    fn skills(
        &self,
        old: Option<PinnedSkill<'_>>,
        has_old_files: bool,
        new: Option<PinnedSkill<'_>>,
    ) -> Result<Option<SkillDiff>> {
        let Some(either) = new.or(old) else { return Ok(None) };
        let grants = |skill: Option<PinnedSkill<'_>>| skill.map_or_else(|| Ok(Vec::new()), |skill| skill.grants());
        let readable = old.filter(|_| has_old_files);
        let [before, after] = [readable, new].map(|skill| skill.map(|skill| skill.files()).transpose());
        Ok(Some(SkillDiff {
            id: either.id.clone(),
            status: DiffStatus::of(old, new),
            from: readable.map(SkillState::of).transpose()?.or_else(|| old.map(SkillState::in_lock)),
            to: new.map(SkillState::of).transpose()?,
            grants: GrantChange::between(&grants(readable)?, &grants(new)?),
            files: self.files(before?.as_ref(), after?.as_ref())?,
            build: old.iter().chain(&new).find_map(PinnedSkill::built_for).map(str::to_owned),
            copy: None,
            steps: Vec::new(),
        }))
    }
}

/// Pairs skills by id, and then by folder, so that one whose id changed is still one skill.
fn differing<'a>(old: Option<Pin<'a>>, new: Option<Pin<'a>>) -> Vec<Pair<'a>> {
    let in_pin = |pin: Option<Pin<'a>>, id: &SkillId| pin?.skill(id.as_str());
    let gone = old.into_iter().flat_map(Pin::skills).filter(|skill| in_pin(new, skill.id).is_none());
    let mut pairs: BTreeMap<_, Pair<'a>> = gone.map(|skill| (skill.id, (Some(skill), None))).collect();
    let by_path: HashMap<_, _> =
        pairs.values().filter_map(|pair| pair.0).map(|old| (&old.locked.path, old.id)).collect();
    for skill in new.into_iter().flat_map(Pin::skills) {
        let before = in_pin(old, skill.id).or_else(|| pairs.remove(by_path.get(&skill.locked.path)?)?.0);
        if before.is_none_or(|before| before.id != skill.id || before.locked != skill.locked) {
            pairs.insert(skill.id, (before, Some(skill)));
        }
    }
    let agents: BTreeSet<_> = old.iter().chain(&new).flat_map(|pin| pin.revision.builds.keys()).collect();
    let mut builds = Vec::new();
    for skill in new.into_iter().flat_map(Pin::skills) {
        let before = in_pin(old, skill.id);
        // What the agent had, against what it gets.
        for agent in &agents {
            let [was, is] = [before, Some(skill)].map(|skill| skill?.build_for(agent));
            let pair = (was.or(before), is.or(Some(skill)));
            builds.extend(
                was.or(is).filter(|_| pair.0.map(|was| was.locked) != pair.1.map(|is| is.locked)).map(|_| pair),
            );
        }
    }
    pairs.into_values().chain(builds).collect()
}

impl PackState {
    pub(super) fn of(pin: Pin<'_>) -> Result<Self> {
        Ok(Self {
            licence: pin.licence()?.map(|licence| licence.to_string()),
            unavailable: false,
            ..Self::in_lock(pin)
        })
    }

    fn in_lock(pin: Pin<'_>) -> Self {
        Self {
            url: pin.pack.source.clone(),
            rev: pin.revision.git_name().map(str::to_owned),
            commit: pin.revision.commit,
            licence: Some(UNKNOWN.to_owned()),
            kept: pin.pack.kept.iter().map(|kept| kept.commit).collect(),
            overrides: pin.pack.choice.overrides.iter().cloned().collect(),
            unavailable: true,
        }
    }
}

impl SkillState {
    pub(super) fn of(skill: PinnedSkill<'_>) -> Result<Self> {
        Ok(Self { licence: skill.licence()?.map(|licence| licence.to_string()), ..Self::in_lock(skill) })
    }

    fn in_lock(skill: PinnedSkill<'_>) -> Self {
        Self {
            id: skill.id.clone(),
            path: skill.locked.path.clone(),
            version: skill.locked.version.clone(),
            digest: skill.locked.tree,
            licence: Some(UNKNOWN.to_owned()),
        }
    }
}

impl GrantChange {
    pub(super) fn between(old: &[GrantUse], new: &[GrantUse]) -> Vec<Self> {
        let of_kind = |grant| {
            let [old, new] = [old, new].map(|uses| {
                uses.iter().filter(|found| found.grant == grant).map(|found| &found.detail).collect::<BTreeSet<_>>()
            });
            let [added, removed] =
                [new.difference(&old), old.difference(&new)].map(|only| only.copied().cloned().collect());
            (old != new).then_some(Self { grant, added, removed })
        };
        Grant::ALL.into_iter().filter_map(of_kind).collect()
    }
}

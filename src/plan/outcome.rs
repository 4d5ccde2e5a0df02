//! What a change did.

use serde::Serialize;

use crate::base::error::Error;
use crate::catalog::Pin;
use crate::diff::{self, Depth, PackDiff};
use crate::install::Installed;
use crate::model::{GitId, PackName, SkillId};
use crate::project::{Lock, LockedPack, Project};
use crate::resolve::Gap;
use crate::source::Source;

/// The result of a change that was saved, though some of it may not have been installed.
#[derive(Debug, Serialize)]
pub struct Outcome {
    /// How the baseline changed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineChange>,
    /// Each pack that was worked on.
    pub packs: Vec<PackChange>,
    /// What happened to the copies.
    pub installed: Installed,
    /// What the skills that are new or changed need, and their copies do not have.
    pub gaps: Vec<Gap>,
    /// Whether nothing was saved.
    pub dry_run: bool,
    /// Whether `packs.toml` changes.
    #[serde(skip)]
    pub changes_manifest: bool,
    /// Why some packs could not be restored.
    #[serde(skip)]
    pub failures: Vec<Error>,
    /// The lock as it was.
    #[serde(skip)]
    #[doc(hidden)]
    pub before: Lock,
    /// The project as it is now, or would be after a dry run.
    #[serde(skip)]
    pub project: Project,
}

impl Outcome {
    /// What changed in each moved pack, without lines. A pack whose old files are not stored is left out.
    pub(crate) fn changes(&self) -> Vec<PackDiff> {
        let compare = |name| {
            let [old, new] = [&self.before, &self.project.lock]
                .map(|lock| Pin::current(&self.project.store, name, lock.packs.get(name)?).ok());
            diff::pins(Some(old?), new, Depth::Names).ok()?
        };
        self.packs.iter().filter(|pack| pack.previous != pack.commit).filter_map(|pack| compare(&pack.name)).collect()
    }

    /// Why the store and the copies do not yet follow the lock, if they do not.
    pub fn failure(&self) -> Option<Error> {
        Error::first_of(&self.failures, "failure").or_else(|| self.installed.failure())
    }
}

/// How the pin of a project's baseline changed.
#[derive(Debug, Clone, Serialize)]
pub struct BaselineChange {
    /// Its name.
    pub name: PackName,
    /// Its tag, branch or commit.
    pub rev: Option<String>,
    /// Its commit, unless the project no longer extends it.
    pub commit: Option<GitId>,
    /// Its commit before, unless it is new.
    pub previous: Option<GitId>,
}

impl BaselineChange {
    pub(super) fn between(before: &Lock, after: &Lock) -> Option<Self> {
        let (old, new) = (before.baseline_of(None), after.baseline_of(None));
        let [previous, commit] = [old, new].map(|side| side.map(|(_, entry)| entry.pin.commit));
        let (name, either) = new.or(old).filter(|_| previous != commit)?;
        Some(Self { name: name.clone(), rev: either.pin.git_name().map(str::to_owned), commit, previous })
    }
}

/// How one pack's entry changed.
#[derive(Debug, Clone, Serialize)]
pub struct PackChange {
    /// Its name.
    pub name: PackName,
    /// Its source.
    pub url: Source,
    /// Its revision.
    pub rev: Option<String>,
    /// Its commit, unless it was removed.
    pub commit: Option<GitId>,
    /// Its commit before, unless it is new.
    pub previous: Option<GitId>,
    /// How many skills it has.
    pub skills: usize,
    /// How many plugins it has.
    #[serde(skip_serializing_if = "is_zero")]
    pub plugins: usize,
    /// How many of the removed ones are plugins.
    #[serde(skip)]
    pub(crate) removed_plugins: usize,
    /// Skills and plugins that are new.
    pub added: Vec<SkillId>,
    /// Those that are gone.
    pub removed: Vec<SkillId>,
    /// Those whose files differ.
    pub changed: Vec<SkillId>,
    /// How many files were fetched.
    pub fetched: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl PackChange {
    pub(super) fn between(name: &PackName, before: &Lock, after: &Lock, fetched: usize) -> Option<Self> {
        let (old, new) = (before.packs.get(name), after.packs.get(name));
        let none = Default::default();
        // An entry that was salvaged from a merge lists no skills, which does not make them all new.
        let known = old.filter(|old| old.pin.units.is_empty() && old.check_intact(name).is_err()).and(new).or(old);
        let [was, is] = [known, new].map(|pack| pack.map_or(&none, |pack| &pack.pin.units));
        let (either, plugins) = (new.or(old)?, new.map_or(0, |pack| pack.pin.plugins()));
        let builds = |pack: Option<&LockedPack>, id: &SkillId| {
            let builds = pack.iter().flat_map(|pack| &pack.pin.builds);
            builds.filter_map(|(agent, units)| Some((agent.clone(), units.get(id)?.tree))).collect::<Vec<_>>()
        };
        Some(Self {
            name: name.clone(),
            url: either.source.clone(),
            rev: either.pin.git_name().map(str::to_owned),
            commit: new.map(|pack| pack.pin.commit),
            previous: old.map(|pack| pack.pin.commit),
            skills: is.len() - plugins,
            plugins,
            removed_plugins: was.iter().filter(|(id, unit)| unit.is_plugin() && !is.contains_key(*id)).count(),
            added: is.keys().filter(|id| !was.contains_key(*id)).cloned().collect(),
            removed: was.keys().filter(|id| !is.contains_key(*id)).cloned().collect(),
            changed: is
                .iter()
                .filter(|(id, now)| {
                    was.get(*id).is_some_and(|then| then.tree != now.tree || builds(known, id) != builds(new, id))
                })
                .map(|(id, _)| id.clone())
                .collect(),
            fetched,
        })
    }
}

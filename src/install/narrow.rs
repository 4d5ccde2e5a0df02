//! Which skills go without a copy: those that a pack's `copy` leaves on demand, and those that the user disabled.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use globset::GlobMatcher;

use super::Scan;
use super::slots::{Purpose, Slot};
use crate::base::error::{Error, IoContext, Result, optional};
use crate::base::remedy::Remedy;
use crate::base::{limits, sys, text};
use crate::catalog::{Pin, PinnedSkill};
use crate::git::work_tree::Ignored;
use crate::model::{PackName, SkillId, fold};
use crate::pack::{glob, is_glob};
use crate::project::{PackSpec, Project};

const FOLDER: &str = "personal";
const FILE: &str = "disabled";

/// The skills that a pack's `copy` names.
#[derive(Debug, Default)]
pub struct Copied {
    is_narrowed: bool,
    names: HashSet<String>,
    globs: Vec<GlobMatcher>,
}

impl Copied {
    /// What `spec` chooses.
    pub fn of(spec: &PackSpec) -> Result<Self> {
        spec.copy.as_ref().map_or_else(|| Ok(Self::default()), Self::named)
    }

    fn named<'p>(patterns: impl IntoIterator<Item = &'p String>) -> Result<Self> {
        let (globs, names): (Vec<_>, Vec<_>) = patterns.into_iter().partition(|pattern| is_glob(pattern));
        let globs = globs.into_iter().map(|pattern| glob(&fold(pattern))).collect::<Result<_>>()?;
        Ok(Self { is_narrowed: true, names: names.into_iter().map(|name| fold(name).into_owned()).collect(), globs })
    }

    /// Whether `skill` is to be copied, by its id or its path. A plugin always is.
    pub fn has(&self, skill: &PinnedSkill<'_>) -> bool {
        let is_named = |name: &str| self.names.contains(name) || self.globs.iter().any(|glob| glob.is_match(name));
        !self.is_narrowed
            || skill.unit().locked.is_plugin()
            || is_named(&skill.id.key())
            || is_named(&fold(skill.locked.path.as_str()))
    }

    /// Fails on the first of `patterns` that names no skill of `pin`.
    pub fn check<'p>(pin: Pin<'_>, patterns: impl IntoIterator<Item = &'p String>) -> Result<()> {
        for pattern in patterns {
            let one = Self::named([pattern])?;
            if pin.skill(pattern).is_none() && !pin.skills().any(|skill| !skill.locked.is_plugin() && one.has(&skill)) {
                let near = text::nearest(pattern, pin.skills().map(|skill| skill.id.as_str()));
                let error = Error::input(format!("pack {} has no skill `{}` to copy", pin.name, text::line(pattern)));
                return Err(error.hint(near.map_or(Remedy::SearchSkills, |id| format!("did you mean `{id}`?").into())));
            }
        }
        Ok(())
    }
}

/// The ids that the user of this checkout does not want. They are kept where git does not look.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Disabled(pub BTreeSet<SkillId>);

impl Disabled {
    /// Reads the list. One that is missing, or closed to this user, is empty.
    pub fn load(project: &Project) -> Result<Self> {
        use std::io::ErrorKind::{NotADirectory, PermissionDenied};
        let Ok(file) = project.local_path(FOLDER).map(|folder| folder.join(FILE)) else { return Ok(Self::default()) };
        let bytes = match optional(sys::read_regular(&file, limits::LISTING_BYTES.max)) {
            Err(error) if matches!(error.kind(), NotADirectory | PermissionDenied) => None,
            read => read.at("read", &file)?,
        };
        Ok(Self(text::decode(&bytes.unwrap_or_default()).lines().filter_map(|id| id.trim().parse().ok()).collect()))
    }

    /// Writes the list. The caller holds the project.
    pub fn save(&self, project: &Project) -> Result<()> {
        let lines: String = self.0.iter().map(|id| format!("{id}\n")).collect();
        sys::replace_file(&project.create_local_dir(FOLDER)?.join(FILE), lines.as_bytes())
    }

    /// The ids under which the user may have a skill of their own. A policy allows only pinned skills.
    pub fn yielding(project: &Project) -> BTreeSet<SkillId> {
        Self::load(project).ok().filter(|_| !project.has_policy()).unwrap_or_default().0
    }

    /// Refuses a skill that is on the list.
    pub fn check(&self, id: &SkillId) -> Result<()> {
        match self.0.contains(id) {
            true => {
                Err(Error::input(format!("{id} is disabled in this checkout")).hint(Remedy::Enable(id.to_string())))
            }
            false => Ok(()),
        }
    }
}

/// Turns the slots of skills that get no copy into places to clear.
pub(super) struct Narrowing<'a> {
    project: &'a Project,
    copied: HashMap<&'a PackName, Copied>,
    disabled: Disabled,
    git: OnceCell<Option<Ignored>>,
}

impl<'a> Narrowing<'a> {
    pub fn new(project: &'a Project) -> Result<Self> {
        let narrowed = project.manifest.packs.iter().filter(|(_, spec)| spec.copy.is_some());
        let copied = narrowed.map(|(name, spec)| Ok((name, Copied::of(spec).map_err(|error| error.about(name))?)));
        let (copied, disabled) = (copied.collect::<Result<_>>()?, Disabled::load(project)?);
        Ok(Self { project, copied, disabled, git: OnceCell::new() })
    }

    pub fn apply<'s>(&self, mut slot: Slot<'s>) -> Slot<'s> {
        let Purpose::Skill(skill, _) = slot.purpose else { return slot };
        // An agent's own build has another path than the one that `copy` names.
        let plain = || skill.pin.skill(skill.unit().id.as_str()).unwrap_or(skill);
        let is_on_demand = self.copied.get(skill.pin.name).is_some_and(|copied| !copied.has(&plain()));
        // Removing a copy that git tracks would be a change for everyone.
        if is_on_demand || (self.disabled.0.contains(skill.unit().id) && !self.is_committed(&slot)) {
            // Where git has no copy and none was written, anything else is the user's own skill of that name.
            let is_other = |scan: Scan| skill.locked.copies().all(|(_, digest)| !scan.matches(digest));
            let may_be_own = !is_on_demand && slot.ours.is_empty() && !self.project.has_policy();
            let is_own = may_be_own && slot.scan().is_ok_and(|scan| scan.is_some_and(is_other));
            slot.purpose = if slot.is_source || is_own { Purpose::Overridden } else { Purpose::Leftover };
            // A copy that came by a clone has no record, and must not stay behind unchecked.
            if matches!(slot.purpose, Purpose::Leftover) && slot.holds_skill() {
                slot.ours.extend(skill.locked.copies().map(|(_, digest)| digest));
            }
        }
        slot
    }

    fn is_committed(&self, slot: &Slot<'_>) -> bool {
        let git = self.git.get_or_init(|| Ignored::new(&self.project.root).ok());
        git.as_ref().is_some_and(|git| git.tracks(&slot.folder.copy(&slot.id), true))
    }
}

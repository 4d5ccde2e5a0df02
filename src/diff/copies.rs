//! How the copies in the agents' folders differ from their pins.

use serde::Serialize;

use super::files::{Comparer, Side};
use super::{Depth, DiffStatus, GrantChange, PackDiff, PackState, SkillDiff, SkillState};
use crate::base::error::{Error, IoContext, Result};
use crate::base::{limits, parallel, sys, text};
use crate::catalog::{Pin, PinnedSkill};
use crate::install::{Folder, Placement, Room, Scan, State};
use crate::model::{Digest, Entry, Tree};
use crate::project::Project;

/// The folder on disk that is the new side of a [`SkillDiff`].
#[derive(Debug, Clone, Serialize)]
pub struct InstalledCopy {
    /// Its path from the project's root.
    pub path: String,
    /// The links and other things in it that no tree can hold. `.` is the folder itself.
    pub strays: Vec<String>,
}

impl Side for Scan {
    fn tree(&self) -> &Tree {
        &self.tree
    }

    fn bytes(&self, entry: &Entry) -> Result<Vec<u8>> {
        let path = entry.path.under(&self.root);
        let bytes = sys::read_regular(&path, limits::FILE_BYTES.max).at("read", &path)?;
        Some(bytes).filter(|bytes| Digest::of_file(bytes) == entry.digest).ok_or_else(|| {
            Error::io(format!("{} changed while it was read", text::path(&path))).hint("run the command again")
        })
    }
}

/// How the copies of a pack differ from its pin, if any does.
pub fn copies<'a>(project: &'a Project, pin: Pin<'a>, depth: Depth) -> Result<Option<PackDiff>> {
    let (state, comparer) = (State::load(project)?, Comparer::new(depth));
    let folders = state.folders_of(project, project.entry(pin.name)?.0)?;
    let (placement, mut slots) = (Placement::of(project), Vec::new());
    for folder in &folders {
        slots.extend(placement.units(project, folder, pin)?.into_iter().map(|skill| (skill, folder)));
    }
    slots.retain(|(skill, _)| !pin.pack.choice.overrides.contains(skill.id));
    slots.sort_by_key(|(skill, _)| skill.id);
    let skills = parallel::try_map(&slots, |&(skill, folder)| {
        let path = folder.copy(skill.id);
        let is_twin = |real| folders.iter().any(|other| other != folder && other.copy(skill.id) == real);
        let scan = Scan::of(&path, &Room::of(project, &skill))?;
        let is_as_pinned = match &scan {
            // A skill that was held back, or never installed, has not been edited.
            None => state.digests(folder, skill.id).is_none(),
            Some(scan) => scan.matches(skill.installed()) || dunce::canonicalize(&path).is_ok_and(is_twin),
        };
        if is_as_pinned { Ok(None) } else { comparer.copy(skill, folder, scan.as_ref()).map(Some) }
    })?;
    let skills: Vec<_> = skills.into_iter().flatten().collect();
    if skills.is_empty() {
        return Ok(None);
    }
    let side = Some(PackState::of(pin)?);
    let name = pin.name.clone();
    Ok(Some(PackDiff { name, status: DiffStatus::Changed, from: side.clone(), to: side, skills, shared: Vec::new() }))
}

impl Comparer {
    fn copy(&self, skill: PinnedSkill<'_>, folder: &Folder, scan: Option<&Scan>) -> Result<SkillDiff> {
        let from = SkillState { digest: skill.installed(), ..SkillState::of(skill)? };
        let strays =
            scan.iter().flat_map(|scan| &scan.strays).map(|(path, _)| if path.is_empty() { "." } else { path });
        Ok(SkillDiff {
            id: skill.id.clone(),
            status: if scan.is_some() { DiffStatus::Changed } else { DiffStatus::Removed },
            to: scan.map(|scan| SkillState { digest: scan.tree.digest(), ..from.clone() }),
            from: Some(from),
            grants: GrantChange::between(&skill.grants()?, &scan.map(Scan::grants).transpose()?.unwrap_or_default()),
            files: self.files(Some(&skill.installed_files()?), scan)?,
            steps: Vec::new(),
            build: skill.built_for().map(str::to_owned),
            copy: Some(InstalledCopy {
                path: format!("{}/{}", folder.name, skill.id),
                strays: strays.map(str::to_owned).collect(),
            }),
        })
    }
}

//! What the steps that make a copy have changed in each skill.

use super::files::Comparer;
use super::{Depth, DiffStatus, GrantChange, PackDiff, PackState, SkillDiff, SkillState};
use crate::base::error::Result;
use crate::base::parallel;
use crate::catalog::{Pin, PinnedSkill};
use crate::skill::grants;

/// How the copies that a pack's skills get differ from their pinned files, if any does. No folder is read.
pub fn adapted(pin: Pin<'_>, depth: Depth) -> Result<Option<PackDiff>> {
    let comparer = Comparer::new(depth);
    let compare = |skill: &PinnedSkill<'_>| {
        let (pinned, from) = (skill.files()?, SkillState::of(*skill)?);
        let before = grants::find(pinned.tree(), |entry| pinned.content(entry))?;
        let steps = skill.locked.step_names().chain(skill.disarm().map(|_| "disarm"));
        Ok(SkillDiff {
            id: skill.id.clone(),
            status: DiffStatus::Changed,
            to: Some(SkillState { digest: skill.installed(), ..from.clone() }),
            from: Some(from),
            grants: GrantChange::between(&before, &skill.installed_grants()?),
            files: comparer.files(Some(&pinned), Some(&skill.installed_files()?))?,
            build: skill.built_for().map(str::to_owned),
            copy: None,
            steps: steps.collect(),
        })
    };
    let changed: Vec<_> = pin.skills_and_builds().filter(|skill| skill.installed() != skill.locked.tree).collect();
    if changed.is_empty() {
        return Ok(None);
    }
    let (name, side, skills) = (pin.name.clone(), Some(PackState::of(pin)?), parallel::try_map(&changed, compare)?);
    Ok(Some(PackDiff { name, status: DiffStatus::Changed, from: side.clone(), to: side, skills, shared: Vec::new() }))
}

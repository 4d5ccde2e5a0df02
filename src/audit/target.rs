//! Decides what a name given to the audit means: a pack, a pinned skill or a folder.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::folder::folder;
use super::pinned::{open, pinned};
use super::{PackAudit, UnitAudit};
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::limits::Tally;
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, PinnedSkill};
use crate::model::{Digest, PackName, RelPath, SKILL_FILE, Tree};
use crate::pack::above;
use crate::project::Project;
use crate::trust::Gate;

/// Audits `target`, or else everything that `project` pins.
///
/// A bare name means what is pinned before it means a folder, so that no folder can stand in for a pack.
pub fn audit(project: &Project, target: Option<&Path>, observer: &dyn Observer) -> Result<Vec<PackAudit>> {
    let catalog = Catalog::new(project);
    let (gate, tally) = (catalog.gate()?, Tally::of_results());
    let Some(target) = target else {
        project.require().map_err(|error| error.hint(Remedy::AuditFolder))?;
        let audits = catalog.pins()?.into_iter().map(|pack| pinned(project, pack, &|_| true, &gate, &tally));
        return Ok(audits.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect());
    };
    let typed = target.to_string_lossy();
    if !typed.contains(std::path::is_separator) && !matches!(&*typed, "." | "..") {
        if let Ok(name) = project.pack_name(&typed) {
            return pinned(project, catalog.pin(name)?, &|_| true, &gate, &tally);
        }
        if let Some(skill) = catalog.find(&typed)? {
            return one_skill(project, skill, &gate, &tally);
        }
    }
    let place = match target.parent().filter(|_| target.ends_with(SKILL_FILE) && target.is_file()) {
        Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
        parent => parent.unwrap_or(target),
    };
    if place.is_dir() {
        return Ok(vec![folder(place, &gate, observer)?]);
    }
    let packs = project.lock.packs.iter();
    let names = packs.flat_map(|(name, pack)| pack.pin.units.keys().map(|id| id.as_str()).chain([name.as_str()]));
    let hint = match text::nearest(&typed, names) {
        Some(near) => format!("did you mean `{near}`?").into(),
        None => Remedy::AuditPinnedPack,
    };
    Err(Error::input(format!("`{}` is not a pack, a pinned skill or a directory", text::path(target))).hint(hint))
}

/// Audits a skill, and the shared files that are installed inside it.
fn one_skill(project: &Project, skill: PinnedSkill<'_>, gate: &Gate, tally: &Tally) -> Result<Vec<PackAudit>> {
    let carried = skill.with_builds().map(|build| build.carried()).collect::<Result<Vec<_>>>()?;
    let carried: HashSet<_> = carried.iter().flatten().map(String::as_str).collect();
    let wants = |unit: &UnitAudit| unit.id().map_or(!carried.is_empty(), |id| id == skill.id.as_str());
    let mut audits = pinned(project, skill.pin, &wants, gate, tally)?;
    let is_carried = |path: &RelPath| above(path.as_str()).chain([path.as_str()]).any(|own| carried.contains(own));
    for shared in audits.iter_mut().flat_map(|pack| &mut pack.units).filter(|unit| unit.id().is_none()) {
        shared.findings.retain(|finding| is_carried(&finding.path));
        shared.tree =
            Tree::new(shared.tree.entries().iter().filter(|entry| is_carried(&entry.path)).cloned().collect());
    }
    Ok(audits)
}

/// Audits the pinned units with these packs and trees.
pub fn selected(project: &Project, units: &HashSet<(&PackName, Digest)>) -> Result<Vec<PackAudit>> {
    let catalog = Catalog::new(project);
    let (gate, tally, mut audits) = (catalog.gate()?, Tally::of_results(), Vec::new());
    for name in units.iter().map(|(name, _)| *name).collect::<BTreeSet<_>>() {
        audits.extend(pinned(
            project,
            catalog.pin(name)?,
            &|unit| units.contains(&(name, unit.digest)),
            &gate,
            &tally,
        )?);
    }
    audits.retain(|pack| !pack.units.is_empty());
    Ok(audits)
}

/// Every revision that `project` pins, with what its skills say about themselves, and no findings.
pub fn inventory(project: &Project) -> Result<Vec<PackAudit>> {
    project.require()?;
    let revisions = Catalog::new(project).pins()?.into_iter().flat_map(|pack| pack.revisions());
    let tally = Tally::of_results();
    revisions.map(|revision| Ok(open(project, revision, &tally)?.0)).collect()
}

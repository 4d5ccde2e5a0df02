//! Audits what a project pins. Every byte comes from the catalog, so it was hashed against the lock.

use std::collections::HashSet;

use super::scan::holds;
use super::{PackAudit, PackContext, PackOrigin, SkillFacts, UnitAudit, scan_files, scan_skill};
use crate::base::error::Result;
use crate::base::limits::Tally;
use crate::base::parallel;
use crate::catalog::{self, Files, PinnedSkill};
use crate::deliver::Library;
use crate::model::{Entry, RelPath};
use crate::project::Project;
use crate::trust::{Gate, Subject};

/// Audits the current revision of a pack, and whatever differs from it in the kept ones.
///
/// Only the units that `wants` picks are audited.
pub(super) fn pinned(
    project: &Project,
    pack: catalog::Pin<'_>,
    wants: &(dyn Fn(&UnitAudit) -> bool + Sync),
    gate: &Gate,
    tally: &Tally,
) -> Result<Vec<PackAudit>> {
    let mut audits = Vec::new();
    let mut seen = HashSet::new();
    for revision in pack.revisions() {
        let (mut audit, files) = open(project, revision, tally)?;
        let is_wanted = |unit: &UnitAudit| !seen.contains(&unit.digest) && wants(unit);
        let units: Vec<_> = audit.units.iter().zip(&files).collect();
        let pack_has = |path: &str| audit.units.iter().any(|unit| reaches(unit, path));
        let examined = parallel::map_heavy(&units, |(unit, files)| {
            let context = PackContext { root: unit.root.as_str(), pack_has: &pack_has, tally };
            is_wanted(unit).then(|| examine(unit, files, revision.pack.source.name(), &context, gate))
        });
        audit.units = examined.into_iter().flatten().collect::<Result<_>>()?;
        seen.extend(audit.units.iter().map(|unit| unit.digest));
        if revision.is_current() || !audit.units.is_empty() {
            audits.push(audit);
        }
    }
    Ok(audits)
}

/// A revision, and the files of each of its units.
pub(super) fn open<'a>(project: &Project, pin: catalog::Pin<'a>, tally: &Tally) -> Result<(PackAudit, Vec<Files<'a>>)> {
    let licence = pin.licence()?;
    let unit = |skill, root, digest, files: &Files<'_>| UnitAudit {
        skill,
        root,
        tree: files.tree().clone(),
        digest,
        build: None,
        base: None,
        findings: Vec::new(),
        review: None,
    };
    let of_skill = |skill: &PinnedSkill<'a>| {
        let files = skill.files()?;
        let facts = SkillFacts::read(files.tree(), licence.as_ref(), tally, |entry| files.content(entry))?;
        let unit = unit(Some((skill.id.to_string(), facts)), skill.locked.path.clone(), skill.locked.tree, &files);
        Ok((UnitAudit { build: skill.built_for().map(str::to_owned), base: skill.locked.base, ..unit }, files))
    };
    let mut units = parallel::try_map(&Vec::from_iter(pin.skills_and_builds()), of_skill)?;
    let shared = pin.shared()?;
    if !shared.tree().entries().is_empty() {
        units.push((unit(None, RelPath::root(), pin.revision.shared, &shared), shared));
    }
    let revision = pin.revision;
    let (label, category) = Library::new(project).pack_label_and_category(&pin);
    let name = match &revision.rev {
        _ if pin.is_current() => pin.name.to_string(),
        Some(rev) => format!("{}@{rev}", pin.name),
        None => format!("{}@{}", pin.name, revision.commit.short()),
    };
    let pin = PackOrigin {
        pack: pin.name.clone(),
        label,
        category,
        url: pin.pack.source.clone(),
        rev: revision.rev.clone(),
        commit: revision.commit,
        artifact: revision.artifact,
    };
    let (units, files) = units.into_iter().unzip();
    Ok((PackAudit { name, pin: Some(pin), licence, units }, files))
}

fn examine(
    unit: &UnitAudit,
    files: &Files<'_>,
    repository: &str,
    context: &PackContext<'_>,
    gate: &Gate,
) -> Result<UnitAudit> {
    let read = |entry: &Entry| files.content(entry);
    let folder = if unit.root.is_root() { repository } else { unit.root.name() };
    let (findings, subject) = match unit.facts() {
        Some(facts) => (scan_skill(&unit.tree, folder, facts, context, read)?, Subject::Skill(unit.digest)),
        None => (scan_files(&unit.tree, context, read)?, Subject::Shared(unit.digest)),
    };
    Ok(UnitAudit { findings, review: Some(gate.review_state(subject)?), ..unit.clone() })
}

/// Whether `path`, from the root of the pack, is `unit` or something in it.
fn reaches(unit: &UnitAudit, path: &str) -> bool {
    let inside = match path.strip_prefix(unit.root.as_str()) {
        _ if unit.root.is_root() => Some(path),
        Some("") => Some(""),
        rest => rest.and_then(|rest| rest.strip_prefix('/')),
    };
    inside.is_some_and(|path| holds(&unit.tree, path))
}

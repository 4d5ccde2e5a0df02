//! Audits what a project pins. Every byte comes from the catalog, so it was hashed against the lock.

use std::collections::HashSet;

use super::scan::holds;
use super::{Facts, PackAudit, Part, Pin, Setting, scan_files, scan_skill};
use crate::base::error::Result;
use crate::base::parallel;
use crate::catalog::{self, Files, PinnedSkill};
use crate::deliver::Library;
use crate::model::{Entry, RelPath, SkillId};
use crate::project::Project;
use crate::trust::{Gate, Subject};

/// Audits the current revision of a pack, and whatever differs from it in the kept ones.
///
/// With `only`, the audit is of that skill alone.
pub(super) fn pinned(
    project: &Project,
    pack: catalog::Pin<'_>,
    only: Option<&SkillId>,
    gate: &Gate,
) -> Result<Vec<PackAudit>> {
    let mut audits = Vec::new();
    let mut seen = HashSet::new();
    for revision in pack.revisions() {
        let (mut audit, files) = open(project, revision)?;
        let is_wanted =
            |part: &Part| !seen.contains(&part.digest) && only.is_none_or(|id| part.id() == Some(id.as_str()));
        let parts: Vec<_> = audit.parts.iter().zip(&files).collect();
        let pack_has = |path: &str| audit.parts.iter().any(|part| reaches(part, path));
        let examined = parallel::map_heavy(&parts, |(part, files)| {
            is_wanted(part).then(|| examine(part, files, revision.pack.git.repo_name(), &pack_has, gate))
        });
        audit.parts = examined.into_iter().flatten().collect::<Result<_>>()?;
        seen.extend(audit.parts.iter().map(|part| part.digest));
        if revision.is_current() || !audit.parts.is_empty() {
            audits.push(audit);
        }
    }
    Ok(audits)
}

/// A revision, and the files of each of its parts.
pub(super) fn open<'a>(project: &Project, pin: catalog::Pin<'a>) -> Result<(PackAudit, Vec<Files<'a>>)> {
    let licence = pin.licence()?;
    let part = |skill, root, digest, files: &Files<'_>| Part {
        skill,
        root,
        tree: files.tree().clone(),
        digest,
        findings: Vec::new(),
        review: None,
    };
    let of_skill = |skill: &PinnedSkill<'a>| {
        let files = skill.files()?;
        let facts = Facts::read(files.tree(), licence.as_ref(), |entry| files.content(entry))?;
        Ok((part(Some((skill.id.to_string(), facts)), skill.locked.path.clone(), skill.locked.tree, &files), files))
    };
    let mut parts = parallel::try_map(&Vec::from_iter(pin.skills()), of_skill)?;
    let shared = pin.shared()?;
    if !shared.tree().entries().is_empty() {
        parts.push((part(None, RelPath::root(), pin.revision.shared, &shared), shared));
    }
    let revision = pin.revision;
    let (label, category) = Library::new(project).pack_label_and_category(&pin);
    let name = match &revision.rev {
        _ if pin.is_current() => pin.name.to_string(),
        Some(rev) => format!("{}@{rev}", pin.name),
        None => format!("{}@{}", pin.name, revision.commit.short()),
    };
    let pin = Pin { label, category, url: pin.pack.git.clone(), rev: revision.rev.clone(), commit: revision.commit };
    let (parts, files) = parts.into_iter().unzip();
    Ok((PackAudit { name, pin: Some(pin), licence, parts }, files))
}

fn examine(
    part: &Part,
    files: &Files<'_>,
    repository: &str,
    pack_has: &(dyn Fn(&str) -> bool + Sync),
    gate: &Gate,
) -> Result<Part> {
    let (setting, read) = (Setting { root: part.root.as_str(), pack_has }, |entry: &Entry| files.content(entry));
    let folder = if part.root.is_root() { repository } else { part.root.name() };
    let (findings, subject) = match part.facts() {
        Some(facts) => (scan_skill(&part.tree, folder, facts, &setting, read)?, Subject::Skill(part.digest)),
        None => (scan_files(&part.tree, &setting, read)?, Subject::Shared(part.digest)),
    };
    Ok(Part { findings, review: Some(gate.review_state(subject)?), ..part.clone() })
}

/// Whether `path`, from the root of the pack, is `part` or something in it.
fn reaches(part: &Part, path: &str) -> bool {
    let inside = match path.strip_prefix(part.root.as_str()) {
        _ if part.root.is_root() => Some(path),
        Some("") => Some(""),
        rest => rest.and_then(|rest| rest.strip_prefix('/')),
    };
    inside.is_some_and(|path| holds(&part.tree, path))
}

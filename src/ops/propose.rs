//! `update --propose`: moves each pin that it can for a person to judge, and consents to nothing.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::Serialize;

use super::update::{self, Update};
use crate::audit::{self, Finding};
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::catalog::{Catalog, Pin};
use crate::diff::{Depth, Diff, DiffStatus, PackDiff};
use crate::fetch::Fetcher;
use crate::install::SkillGrant;
use crate::model::{Digest, RelPath};
use crate::plan::baseline::with_baseline;
use crate::project::{Project, Settings};

/// What was moved, and what a person has to look at.
#[derive(Debug, Default, Serialize)]
pub struct Proposal {
    /// The changes.
    #[serde(flatten)]
    pub diff: Diff,
    /// The grants of new and changed skills that stay off until someone allows them.
    pub grants: Vec<SkillGrant>,
    /// What the audit finds now, and did not find before.
    pub findings: Vec<NewFinding>,
    /// The skills that a policy does not admit, because they or it changed, each with the reason.
    pub refused: BTreeMap<String, String>,
    /// Why each pack that could not be moved stays where it is.
    #[serde(skip)]
    pub failures: Vec<Error>,
}

/// A finding of the audit.
#[derive(Debug, Serialize)]
pub struct NewFinding {
    /// The skill, or the pack for a file outside any skill.
    pub id: String,
    /// The rule.
    pub rule: &'static str,
    /// The file.
    pub path: RelPath,
    /// The line, from 1.
    pub line: usize,
    /// The evidence.
    pub detail: String,
}

/// Moves the pins that `update` names, or all. It writes the manifest and the lock, and no copies.
pub fn propose(settings: Settings, update: &Update, observer: &dyn Observer) -> Result<Proposal> {
    let found = Project::open(settings.clone(), observer)?;
    // After an edit of `extends` the lock is stale, and every finding counts as new.
    let before = with_baseline(&found, observer).unwrap_or(Cow::Borrowed(&found));
    let attempt = |packs: Vec<String>| {
        let update = Update { packs, allow: Vec::new(), no_install: true, propose: true, ..update.clone() };
        let outcome = update::update(settings.clone(), update, observer)?.0.apply(observer)?;
        outcome.failure().map_or(Ok(()), Err)
    };
    let names = match update.packs.is_empty() {
        true => update::movable(&before).map(ToString::to_string).collect(),
        false => update.packs.clone(),
    };
    // One change for all of them is the usual case, and costs the least.
    let failures = match attempt(update.packs.clone()) {
        Ok(()) => Vec::new(),
        Err(error) if names.len() < 2 => return Err(error),
        Err(_) => names.into_iter().filter_map(|name| attempt(vec![name]).err()).collect(),
    };
    let after = Project::open(settings, observer)?;
    let diff = super::diff::locks(&Fetcher::new(&after, observer)?, [&before.lock, &after.lock], &[], Depth::Lines)?;
    let mut proposal = Proposal { failures, ..Proposal::default() };
    for pack in diff.packs.iter().filter(|pack| pack.status != DiffStatus::Removed) {
        let Some((name, _)) = after.lock.packs.get_key_value(&pack.name) else { continue };
        proposal.judge(&after, Catalog::new(&after).pin(name)?, pack)?;
        proposal.findings.extend(new_findings(&before, &after, pack, observer)?);
    }
    if diff.packs.iter().any(|pack| after.lock.baselines.contains_key(&pack.name)) {
        proposal.judge_unchanged(&before, &after)?;
    }
    Ok(Proposal { diff, ..proposal })
}

impl Proposal {
    fn judge(&mut self, project: &Project, pin: Pin<'_>, changes: &PackDiff) -> Result<()> {
        let gate = Catalog::new(project).gate()?;
        for skill in changes.skills.iter().filter_map(|skill| pin.skill(skill.id.as_str())) {
            let grants = SkillGrant::of(&skill, &skill.grants()?);
            self.grants.extend(grants.into_iter().filter(|own| !skill.lacks_consent(&[own.grant]).is_empty()));
            self.refused.extend(skill.admit(&gate).err().map(|why| (skill.id.to_string(), why.to_string())));
        }
        if !changes.shared.is_empty() {
            self.refused.extend(pin.admit_shared(&gate).err().map(|why| (pin.name.to_string(), why.to_string())));
        }
        Ok(())
    }

    /// A new baseline brings a new policy, which may refuse skills that did not change.
    fn judge_unchanged(&mut self, before: &Project, after: &Project) -> Result<()> {
        let (old, new) = (Catalog::new(before).gate(), Catalog::new(after).gate()?);
        for skill in Catalog::new(after).pins()?.into_iter().flat_map(Pin::skills) {
            let was_admitted = || old.as_ref().map_or(true, |old| skill.admit(old).is_ok());
            let refusal = skill.admit(&new).err().filter(|_| was_admitted());
            self.refused.extend(refusal.map(|why| (skill.id.to_string(), why.to_string())));
        }
        Ok(())
    }
}

/// A finding that has only moved to another line is not new. One more of the same is.
fn new_findings(
    before: &Project,
    after: &Project,
    pack: &PackDiff,
    observer: &dyn Observer,
) -> Result<Vec<NewFinding>> {
    let findings = |project: &Project| -> Result<Vec<(String, Finding)>> {
        if !project.lock.packs.contains_key(&pack.name) {
            return Ok(Vec::new());
        }
        let audits = audit::audit(project, Some(Path::new(pack.name.as_str())), observer)?;
        let current = audits.into_iter().take(1).flat_map(|audit| audit.units);
        let located = current.flat_map(|unit| {
            let id = unit.id().unwrap_or(pack.name.as_str()).to_owned();
            unit.findings.into_iter().map(move |finding| (id.clone(), finding))
        });
        Ok(located.collect())
    };
    let key = |id: &str, Finding { rule, path, detail, .. }: &Finding| {
        Digest::of_file(format!("{id}\n{}\n{path}\n{detail}", rule.id()).as_bytes())
    };
    let mut known: HashMap<_, usize> = HashMap::new();
    // If the old pin cannot be audited, every finding counts as new.
    for (id, finding) in findings(before).unwrap_or_default() {
        *known.entry(key(&id, &finding)).or_default() += 1;
    }
    let mut found = findings(after)?;
    found.retain(|(id, finding)| match known.get_mut(&key(id, finding)) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => true,
    });
    found.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.rule.level()));
    let shown = |(id, Finding { rule, path, line, detail, .. }): (String, Finding)| NewFinding {
        id,
        rule: rule.id(),
        path,
        line,
        detail,
    };
    Ok(found.into_iter().map(shown).collect())
}

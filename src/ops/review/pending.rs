//! What still lacks approval, and how little of it has to be read.

use std::collections::HashSet;

use serde::Serialize;

use super::baseline::{self, History};
use super::scope::ReviewScope;
use crate::base::error::Result;
use crate::base::events::Observer;
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::diff::{self, Depth, FileDiff};
use crate::fetch::Fetcher;
use crate::model::{Digest, GitId, PackName, RelPath, SkillId};
use crate::project::Project;
use crate::trust::{ReviewState, ReviewStatus, Subject};

/// A skill, or a pack's shared files, that is not approved.
#[derive(Debug, Clone, Serialize)]
pub struct Pending<'a> {
    /// The skill's id. Shared files have none.
    pub id: Option<&'a SkillId>,
    /// The skill's folder in the pack.
    pub path: Option<&'a RelPath>,
    /// The agent that gets these files in place of the skill's own, if they are a build.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<&'a str>,
    /// The pack.
    pub pack: &'a PackName,
    /// The commit.
    pub commit: GitId,
    /// Whether that is the pack's current pin rather than a kept one.
    pub current: bool,
    /// The tree.
    pub digest: Digest,
    /// The reviews it has so far.
    #[serde(flatten)]
    pub state: ReviewState,
    /// The commit of the last approved version, if `files` is the change since then.
    pub since: Option<GitId>,
    /// How much there is to read.
    pub bytes: u64,
    /// What changed, or else every file. Those are compared to the depth that was asked for.
    pub files: Vec<FileDiff>,
}

impl Pending<'_> {
    /// `ID@DIGEST`, or `PACK@DIGEST` for shared files: the name that stands for these bytes and no others.
    pub fn exact_name(&self) -> String {
        format!("{}@{}", self.id.map_or(self.pack.as_str(), SkillId::as_str), self.digest)
    }
}

/// What [`pending`] found.
#[derive(Debug, Clone)]
pub struct PendingList<'a> {
    /// The units that lack approval.
    pub units: Vec<Pending<'a>>,
    /// Why some statements, or all, do not count.
    pub warnings: Vec<String>,
}

/// What lacks approval among `names`, or in the whole project: smallest first, and rejected last.
///
/// An approved version that the store lacks is fetched from the pack's source, unless offline.
pub fn pending<'a>(
    project: &'a Project,
    names: &[String],
    depth_of_new: Depth,
    observer: &dyn Observer,
) -> Result<PendingList<'a>> {
    project.require()?;
    let catalog = Catalog::new(project);
    let fetcher = Fetcher::new(project, observer)?;
    let gate = &fetcher.gate;
    let scopes = match names {
        [] => catalog.pins()?.into_iter().flat_map(Pin::revisions).map(ReviewScope::whole).collect(),
        _ => ReviewScope::named(project, names)?,
    };
    let warnings = if gate.has_signers() {
        gate.uncounted()?
    } else {
        vec!["no policy sets `signers`, so reviews have no effect yet".to_owned()]
    };

    let (history, mut seen, mut all) = (History::of(gate)?, HashSet::new(), Vec::new());
    let patched = diff::tally();
    for ReviewScope { pin, skills, .. } in scopes {
        let (source, mut lacking) = (pin.pack.source.canonical(), Vec::new());
        // Approving a skill approves the shared files too, so they are always shown with it.
        let shared = (!pin.shared()?.tree().entries().is_empty()).then_some(None);
        for skill in skills.into_iter().map(Some).chain(shared) {
            let subject = skill.map_or(Subject::Shared(pin.revision.shared), |skill| Subject::Skill(skill.locked.tree));
            let state = gate.review_state(subject)?;
            if state.status != ReviewStatus::Approved && seen.insert((pin.name, subject)) {
                lacking.push((skill, subject, state, history.last(&source, skill.map(|skill| skill.locked))?));
            }
        }
        baseline::fetch(&fetcher, pin, lacking.iter().filter_map(|(.., last)| *last));
        for (skill, subject, state, last) in lacking {
            let last = last.filter(|last| baseline::is_stored(project, last.subject.digest()));
            let old = last.map(|last| catalog.tree("the approved version", last.subject.digest())).transpose()?;
            let new = skill.as_ref().map_or_else(|| pin.shared(), PinnedSkill::files)?;
            let files = diff::files(old.as_ref(), Some(&new), if old.is_some() { Depth::Lines } else { depth_of_new })?;
            let size = files.iter().map(|file| file.patch.len()).sum();
            patched.add(size).map_err(|error| error.hint("name fewer skills at a time"))?;
            all.push(Pending {
                id: skill.map(|skill| skill.id),
                path: skill.map(|skill| &skill.locked.path),
                build: skill.and_then(|skill| skill.built_for()),
                pack: pin.name,
                commit: pin.revision.commit,
                current: pin.is_current(),
                digest: subject.digest(),
                state,
                since: last.map(|last| last.commit),
                bytes: files.iter().map(to_read).sum(),
                files,
            });
        }
    }
    all.sort_by_key(|pending| (pending.state.status == ReviewStatus::Rejected, pending.bytes));
    Ok(PendingList { units: all, warnings })
}

fn to_read(file: &FileDiff) -> u64 {
    match (file.from, file.to) {
        (Some(_), Some(_)) if file.unshown.is_none() => file.patch.len() as u64,
        (_, to) => to.map_or(0, |to| to.size),
    }
}

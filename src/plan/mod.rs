//! What a change to a project would do, as a value. Nothing here writes in the project: `apply` does.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::{Error, Result};
use crate::catalog::{Catalog, Pin};
use crate::install::{self, Folder, State};
use crate::model::{Consent, PackName, RelPath, SkillId};
use crate::project::{Lock, PatchFiles, Project, ProjectGuard};
use crate::resolve::{Gap, Request};
use crate::store::Writer;
use crate::transfer::ProjectFiles;
use crate::trust::Gate;

pub mod baseline;
mod consent;
mod folders;
mod links;
mod outcome;
mod patches;
mod question;
mod renames;
#[cfg(test)]
mod tests;
mod transaction;

pub use outcome::{BaselineChange, Outcome, PackChange};
pub use patches::check_patch_files;
pub use question::{MovedTag, Question};
pub use transaction::{LockReading, Transaction};

/// What a command wants. It starts as "make everything follow the manifest as it is".
#[derive(Debug)]
pub struct Intent {
    /// The manifest, and the packs to pin.
    pub request: Request,
    /// Consent given now. It is recorded for each pack that is pinned.
    pub allow: Vec<Consent>,
    /// Whether a new or changed grant is marked as unseen, where it would otherwise be a question.
    pub marks_grants: bool,
    /// Whether a stale lock is an error.
    pub is_locked: bool,
    /// Whether a folder of the project's that has a new skill's id is written under `overrides`.
    pub keeps_own_folders: bool,
    /// Whether to ask about the skills that the chosen ones refer to.
    pub offers_siblings: bool,
    /// The folders that the user has just typed. One outside the project needs no more consent.
    pub typed_folders: Vec<Folder>,
    /// What the command itself needs the user to agree to.
    pub questions: Vec<Question>,
    /// What else `apply` is to do.
    pub chores: Chores,
}

/// What `apply` does besides saving the manifest and the lock.
#[derive(Debug, Default)]
pub struct Chores {
    /// The reviews to file.
    pub reviews: Option<ProjectFiles>,
    /// What `remove` was asked to remove. It is remembered until the copies are gone.
    pub removing: BTreeSet<String>,
    /// The skills whose copies another installer left, by pack and folder in the pack.
    pub take_over: BTreeSet<(PackName, RelPath)>,
    /// The pack to link, with its link, or with none to undo it.
    pub link: Option<(PackName, Option<install::Link>)>,
    /// A copy whose edits a patch now holds.
    pub edited: Option<install::EditedCopy>,
    /// Whether the patch files that are replaced may hold edits which the new ones lack.
    pub backs_up_patches: bool,
    /// The new list of the skills that the user has disabled.
    pub disabled: Option<install::Disabled>,
    /// Whether to leave the agents' folders as they are.
    pub no_install: bool,
    /// How copies are installed.
    pub install: install::Options,
}

/// A change that is ready to be applied. Other writers wait until it is applied or dropped.
#[derive(Debug)]
pub struct Plan {
    pub(crate) guard: ProjectGuard,
    /// Keeps the store from being collected.
    pub(crate) writer: Writer,
    pub(crate) gate: Gate,
    /// The project as it was found.
    pub(crate) before: Project,
    /// The project as it will be.
    pub(crate) after: Project,
    /// The entries that the new ones were made from.
    pub(crate) earlier: Lock,
    pub(crate) saves_lock: bool,
    pub(crate) patch_files: PatchFiles,
    /// Whether every pack was worked on.
    pub(crate) is_whole: bool,
    /// The packs that the store has whole, with the number of files that were fetched for each.
    pub(crate) fetched: BTreeMap<PackName, usize>,
    pub(crate) failures: Vec<Error>,
    pub(crate) gaps: Vec<Gap>,
    /// The record of copies, with the folders that were agreed to.
    pub(crate) state: State,
    /// The same record, as it is on disk.
    pub(crate) saved_state: State,
    pub(crate) questions: Vec<Question>,
    /// The grants that the user has read and agreed to in this run.
    pub(crate) agreed: BTreeSet<SkillId>,
    pub(crate) chores: Chores,
}

impl Plan {
    /// How each pack that was worked on changes.
    pub fn packs(&self) -> Vec<PackChange> {
        let (earlier, lock) = (&self.earlier, &self.after.lock);
        let dropped = earlier.packs.keys().filter(|name| !lock.packs.contains_key(*name)).map(|name| (name, &0));
        let packs = self.fetched.iter().chain(dropped);
        packs.filter_map(|(name, files)| PackChange::between(name, earlier, lock, *files)).collect()
    }

    /// The new text of `packs.toml`, if it changes.
    pub fn manifest(&self) -> Result<Option<String>> {
        self.guard.manifest_text(&self.before.manifest, &self.after.manifest)
    }

    /// The new text of `packs.lock`, if it changes.
    pub fn lock(&self) -> Option<String> {
        self.saves_lock.then(|| self.after.lock.render())
    }

    /// The copies that are written or removed. A folder outside the project has to be agreed to first.
    pub fn copies(&self) -> Result<install::CopyChanges> {
        if self.chores.no_install {
            return Ok(install::CopyChanges::default());
        }
        let mut state = self.state.clone();
        state.claim_copies_of(&self.before);
        install::preview(&self.after, &self.pins()?, &self.gate, &state)
    }

    pub(crate) fn pins(&self) -> Result<Vec<Pin<'_>>> {
        self.fetched.keys().map(|name| Catalog::new(&self.after).pin(name)).collect()
    }

    /// What the user has still to agree to.
    pub fn questions(&self) -> &[Question] {
        &self.questions
    }

    /// Records that the user agrees to one of the [`questions`](Self::questions).
    pub fn agree(&mut self, question: &Question) {
        let Some(place) = self.questions.iter().position(|own| own == question) else { return };
        match self.questions.remove(place) {
            Question::Grants { grants, .. } | Question::FirstGrants(grants) => {
                self.agreed.extend(grants.into_iter().map(|grant| grant.id))
            }
            Question::Offer { pack, grant, grants } => {
                if let Some(spec) = self.after.manifest.packs.get_mut(&pack) {
                    spec.allow.extend([Consent { grant: Some(grant), skill: None }]);
                }
                self.agreed.extend(grants.into_iter().map(|grant| grant.id));
            }
            Question::Folder(folder) => self.state.allow_outside(&folder),
            Question::IgnoreCopies => self.after.manifest.ignore_copies = true,
            Question::MovedTag(_) | Question::Siblings { .. } | Question::Agent { .. } => {}
        }
    }

    /// Records that the user says no. A question that has a [`refusal`](Question::refusal) stays open, and
    /// declined grants become such a question.
    pub fn decline(&mut self, question: &Question) {
        if !self.questions.contains(question) || question.refusal().is_some() {
            return;
        }
        if let Question::FirstGrants(grants) = question {
            let consent = consent::consent_for(grants, &self.after);
            self.questions.push(Question::Grants { grants: grants.clone(), consent });
        }
        self.questions.retain(|own| own != question);
        if let Question::Agent { name, .. } = question {
            self.after.manifest.agents.iter_mut().for_each(|agents| agents.retain(|agent| agent != name));
        }
    }

    /// What applying it would report, but for the copies.
    pub fn dry_run(self) -> Outcome {
        Outcome { dry_run: true, ..self.into_outcome(install::Installed::default()) }
    }

    pub(crate) fn into_outcome(self, installed: install::Installed) -> Outcome {
        let changes_manifest = self.manifest().is_ok_and(|text| text.is_some());
        let (packs, Self { before, earlier, after, failures, gaps, .. }) = (self.packs(), self);
        let baseline = BaselineChange::between(&before.lock, &after.lock);
        Outcome {
            baseline,
            packs,
            installed,
            gaps,
            dry_run: false,
            changes_manifest,
            failures,
            before: earlier,
            project: after,
        }
    }
}

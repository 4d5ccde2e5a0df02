//! Holds a project, lets a command state its intent, and works out the plan.

use std::collections::BTreeSet;

use super::baseline::{self, BaselineIntent, Settled};
use super::{Chores, Intent, Plan, Question, consent, folders, links, patches, renames};
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::catalog::Catalog;
use crate::fetch::Fetcher;
use crate::install::{State, check_record_place};
use crate::model::PackName;
use crate::project::{Lock, LockedPack, PackSpec, Project, ProjectGuard, Settings, salvage};
use crate::resolve::{Request, resolve};

/// How far the lock on disk is believed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LockReading {
    /// It must parse, and each entry that is used must be intact.
    AsWritten,
    /// Only its commits are taken, even from both sides of a merge conflict.
    CommitsOnly,
    /// As written if it parses, and otherwise only its commits.
    Salvaging,
}

/// A project that is held for writing.
#[derive(Debug)]
pub struct Transaction {
    guard: ProjectGuard,
    /// The project as it was found.
    pub project: Project,
    /// Whether only the commits of its lock are believed.
    is_salvaged: bool,
    /// The packs for which the two sides of a merge pin different commits.
    disputed: BTreeSet<PackName>,
    /// The project under the baseline that the command asked for.
    settled: Option<Settled>,
}

impl Transaction {
    /// Waits for other writers, and reads the project.
    pub fn begin(settings: Settings, reading: LockReading, observer: &dyn Observer) -> Result<Self> {
        let guard = ProjectGuard::acquire(settings, observer)?;
        let (mut project, mut disputed) = (guard.project(Lock::default())?, None);
        if let Some(text) = guard.lock_text() {
            project.lock = match (reading, guard.lock()) {
                (LockReading::AsWritten, lock) | (LockReading::Salvaging, lock @ Ok(_)) => lock?,
                _ => {
                    let (lock, packs) = salvage(text, &project.manifest)?;
                    disputed = Some(packs);
                    lock
                }
            };
            project.inherit();
        }
        Ok(Self {
            guard,
            project,
            settled: None,
            is_salvaged: disputed.is_some(),
            disputed: disputed.unwrap_or_default(),
        })
    }

    /// The same, for a command that exists to change the manifest or the lock, which `locked` forbids.
    pub fn edit(settings: Settings, reading: LockReading, observer: &dyn Observer) -> Result<Self> {
        if settings.locked {
            return Err(Error::input("this would change packs.toml or packs.lock, which locked mode forbids")
                .hint(Remedy::Unlock));
        }
        Self::begin(settings, reading, observer)
    }

    /// Whether the project has a lock.
    pub fn has_lock(&self) -> bool {
        self.guard.lock_text().is_some()
    }

    /// Fetches the baseline that `intend` asks for. Without this call, the baseline stays as it is pinned.
    pub fn settle_baseline(
        &mut self,
        observer: &dyn Observer,
        intend: impl FnOnce(&mut Fetcher<'_>, &mut BaselineIntent) -> Result<()>,
    ) -> Result<()> {
        self.settled = baseline::settle(&self.project, observer, intend)?;
        if let Some(settled) = self.settled.as_ref().filter(|settled| settled.was_aimed) {
            self.disputed.retain(|name| !settled.project.lock.baselines.contains_key(name));
        }
        Ok(())
    }

    /// Plans what `intend` asks for.
    pub fn plan(
        mut self,
        observer: &dyn Observer,
        intend: impl FnOnce(&mut Fetcher<'_>, &mut Intent) -> Result<()>,
    ) -> Result<Plan> {
        if self.settled.is_none() && !self.project.baselines().is_ok_and(<[_]>::is_empty) {
            self.settle_baseline(observer, |_, _| Ok(()))?;
        }
        let mut fetcher = Fetcher::new(self.working(), observer)?;
        let mut intent = self.first_intent(observer);
        intend(&mut fetcher, &mut intent)?;
        let Intent {
            mut request,
            allow,
            is_locked,
            keeps_own_folders,
            offers_siblings,
            marks_grants,
            typed_folders,
            mut questions,
            chores,
        } = intent;
        if let Some(settled) = &self.settled {
            questions.extend_from_slice(&settled.questions);
            baseline::follow(&fetcher, &mut request, &self.project.lock, is_locked)?;
        }
        if is_locked {
            Catalog::new(self.working()).pins()?;
        }
        if let Some(name) = self.disputed.iter().find(|name| !request.targets.contains_key(*name)) {
            let error = Error::mismatch("the two sides of the merge pin different commits").about(name);
            return Err(error.hint(Remedy::Update(name.to_string())));
        }
        patches::follow_edits(&fetcher, &mut request, is_locked)?;
        let resolution = resolve(&fetcher, &mut request)?;
        if let Some(failure) = Error::first_of(&resolution.failures, "pack").filter(|_| fetcher.is_confined()) {
            return Err(failure);
        }
        baseline::check_unchanged(&request.manifest)?;
        let is_whole = request.rebuilds || request.only.is_none();
        let Request { manifest, files: mut patch_files, earlier, rebuilds, .. } = request;
        let mut after = self.working().with(manifest, earlier.with_packs(resolution.packs));
        renames::follow(&self.project.manifest, &earlier, &mut after, resolution.pinned.iter());
        let saved_state = State::load(&self.project)?;
        let mut state = saved_state.clone();
        fetcher.agreed_paths().iter().for_each(|path| state.allow_reading(path));
        folders::keep_sources_apart(&after, &state)?;
        links::settle(&earlier, &after, &mut state, &chores, observer)?;
        if keeps_own_folders && !rebuilds {
            folders::keep_own(&self.project, &mut after, &earlier, &resolution.pinned, &state, observer)?;
        }
        questions.extend(Question::siblings(&resolution.gaps, &after.manifest).filter(|_| offers_siblings));
        let worked_on = resolution.fetched.keys();
        patches::add_received(&after, worked_on.clone(), &mut patch_files)?;
        questions.extend(consent::check(
            &fetcher,
            &earlier,
            &mut after,
            worked_on.clone(),
            &resolution.pinned,
            &allow,
            marks_grants,
        )?);
        if chores.no_install {
            questions.retain(|question| !matches!(question, Question::FirstGrants(_)));
        } else {
            check_record_place(&after)?;
            let is_agreed = |folder: &_| chores.install.allow_outside || typed_folders.contains(folder);
            questions.extend(folders::outside(&after, worked_on, &mut state, is_agreed)?);
        }
        after.lock = earlier.with_packs(std::mem::take(&mut after.lock.packs));
        let is_missing = !self.has_lock() && !is_locked;
        let saves_lock = rebuilds || is_missing || !after.lock.has_entries_of(&self.project.lock);
        let (writer, gate) = fetcher.finish();
        let (Self { guard, project: before, .. }, fetched, failures) = (self, resolution.fetched, resolution.failures);
        let agreed = BTreeSet::new();
        Ok(Plan {
            guard,
            writer,
            gate,
            before,
            after,
            earlier,
            saves_lock,
            patch_files,
            is_whole,
            fetched,
            failures,
            gaps: resolution.gaps,
            state,
            saved_state,
            questions,
            agreed,
            chores,
        })
    }

    fn working(&self) -> &Project {
        self.settled.as_ref().map_or(&self.project, |settled| &settled.project)
    }

    fn first_intent(&self, observer: &dyn Observer) -> Intent {
        let Project { manifest, lock, settings, .. } = self.working();
        let earlier = if settings.locked { lock.clone() } else { self.follow_renamed_tables(observer) };
        Intent {
            request: Request { rebuilds: self.is_salvaged, ..Request::new(manifest.clone(), earlier) },
            allow: Vec::new(),
            marks_grants: false,
            is_locked: settings.locked,
            keeps_own_folders: false,
            offers_siblings: false,
            typed_folders: Vec::new(),
            questions: Vec::new(),
            chores: Chores::default(),
        }
    }

    /// The lock, with the entry of each pack whose table was renamed under its new name. Its pin must not move.
    fn follow_renamed_tables(&self, observer: &dyn Observer) -> Lock {
        let (Project { manifest, lock, .. }, mut packs) = (self.working(), self.project.lock.packs.clone());
        let likenesses: [fn(&LockedPack, &PackSpec) -> bool; 3] =
            [LockedPack::is_fresh, LockedPack::has_source_of, |entry, spec| entry.source.is_same(&spec.source)];
        for is_alike in likenesses {
            for (name, spec) in &manifest.packs {
                if packs.contains_key(name) {
                    continue;
                }
                let is_old = |(old, entry): &(&PackName, &LockedPack)| {
                    let is_believed = self.is_salvaged || entry.check_intact(old).is_ok();
                    !manifest.packs.contains_key(*old) && is_alike(entry, spec) && is_believed
                };
                let old = packs.iter().find(is_old).map(|(old, _)| old.clone());
                if let Some((old, entry)) = old.and_then(|old| packs.remove_entry(&old)) {
                    observer.note(Level::Status, &format!("Pack {old} is now called {name}"));
                    packs.insert(name.clone(), entry.edited(name, |_| ()));
                }
            }
        }
        lock.with_packs(packs)
    }
}

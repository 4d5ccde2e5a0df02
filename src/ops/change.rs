//! One change to a project, all or nothing: edit the manifest, pin, save, then install.
//!
//! The order of writes makes any interruption safe. Objects are flushed before the lock names
//! them; the manifest goes before the lock, so the worst state is a stale lock that `sync` mends;
//! and copies come last, each recorded before it is written.

use std::collections::{BTreeMap, BTreeSet};

use super::outcome::{Outcome, PackChange};
use super::pinning::{self, Pinned, Target};
use super::{consent, proved, restore};
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::{parallel, sys, text};
use crate::catalog::Catalog;
use crate::deliver::{Library, Skill};
use crate::git::Access;
use crate::install::{self, Folder, State};
use crate::model::{Consent, PackName, SkillId};
use crate::project::{Editor, Lock, Project, ProjectGuard, Settings, sides_of};
use crate::store::Writer;
use crate::trust::Gate;

/// How far the lock on disk is believed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// It must parse, and each entry that is used must be intact.
    AsWritten,
    /// Only its commits are taken, even from both sides of a merge conflict.
    CommitsOnly,
    /// As written if it parses, and otherwise only its commits.
    Salvaging,
}

/// What a change should do besides following the manifest.
#[derive(Default)]
pub struct Request<'a> {
    /// The packs to work on. Absent means all.
    pub only: Option<BTreeSet<PackName>>,
    /// Packs to pin again, even if the lock is fresh.
    pub targets: BTreeMap<PackName, Target<'a>>,
    /// Consent given now. It is recorded for each pack that is pinned again.
    pub allow: Vec<Consent>,
    /// Whether a folder of the project's that has a new skill's id is written under `overrides`.
    pub notes_overrides: bool,
    /// The agents that the user has just typed. A path outside the project among them needs no more consent.
    pub typed_agents: Vec<String>,
    /// What `remove` was asked to remove. It is remembered until the copies are gone.
    pub removing: BTreeSet<String>,
    /// Whether to leave the agents' folders as they are.
    pub no_install: bool,
    /// Whether to stop before anything in the project is written.
    pub dry_run: bool,
    /// How copies are installed.
    pub install: install::Options,
}

/// A project that is held for writing.
pub struct Change<'a> {
    guard: ProjectGuard,
    /// The project as it was found.
    pub before: Project,
    /// The manifest as it will be saved.
    pub editor: Editor,
    /// The store, held against collection.
    pub writer: Writer,
    /// The policies in force.
    pub gate: Gate,
    /// Who hears of progress and answers questions.
    pub observer: &'a dyn Observer,
    /// Where missing objects are looked for before git.
    pub(super) supply: restore::Supply,
    /// Set when only commits were read: the packs whose two sides disagree.
    pub(super) disputed: Option<BTreeSet<PackName>>,
}

impl<'a> Change<'a> {
    /// Waits for the project, and reads it.
    pub fn begin(settings: Settings, reading: Reading, observer: &'a dyn Observer) -> Result<Self> {
        let guard = ProjectGuard::acquire(settings, observer)?;
        let written = guard.lock_text().map(Lock::parse).transpose();
        let (before, disputed) = match (reading, written) {
            (Reading::AsWritten, written) => (guard.project(written?.unwrap_or_default())?, None),
            (Reading::Salvaging, Ok(written)) | (_, Ok(written @ None)) => {
                (guard.project(written.unwrap_or_default())?, None)
            }
            _ => salvage(&guard).map(|(project, disputed)| (project, Some(disputed)))?,
        };
        sys::remove_temp_files(&before.root);
        let (gate, writer) = (Catalog::new(&before).gate()?, before.store.writer(observer));
        Ok(Self {
            editor: guard.editor()?,
            guard,
            before,
            writer,
            gate,
            observer,
            disputed,
            supply: restore::Supply::default(),
        })
    }

    /// Refuses a command that exists to change the manifest or the lock, under `--locked`.
    pub fn require_unlocked(&self, command: &str) -> Result<()> {
        if self.before.settings.locked {
            return Err(Error::input(format!("`{command}` changes packs.toml or packs.lock, which --locked forbids"))
                .hint("leave out --locked, and unset SKILLHOLD_LOCKED"));
        }
        Ok(())
    }

    /// Makes the lock, the store and the copies follow the edited manifest.
    pub fn settle(mut self, mut request: Request<'_>) -> Result<Outcome> {
        let mut after = Project { manifest: self.editor.manifest()?, exists: true, ..self.before.clone() };
        if after.settings.locked {
            Catalog::new(&after).pins()?;
        }
        let only = request.only.take().filter(|_| self.disputed.is_none());
        let in_scope = |name: &PackName| only.as_ref().is_none_or(|only| only.contains(name));
        after.lock.packs.retain(|name, _| after.manifest.packs.contains_key(name) || !in_scope(name));
        let names: Vec<_> = after.manifest.packs.keys().filter(|name| in_scope(name)).cloned().collect();
        let mut saved = State::load(&self.before)?;
        let mut state = saved.clone();
        state.removing.append(&mut request.removing);
        if !request.no_install && !request.dry_run {
            self.agree_on_folders(&after, &names, &mut state, &request)?;
        }

        let (pinned, fetched, mut failures) = self.fetch(&after, &names, &mut request)?;
        let repinned: Vec<_> = pinned.keys().cloned().collect();
        pinning::seal(&mut self, &mut after, pinned, &state, request.notes_overrides)?;
        consent::settle(&mut self, &mut after, &repinned, &request)?;

        let manifest = self.editor.changed_text();
        let is_relocked = self.disputed.is_some() || (self.guard.lock_text().is_none() && !after.settings.locked);
        let lock_changed = is_relocked || !after.lock.has_entries_of(&self.before.lock);
        if !request.dry_run {
            if manifest.is_some() || lock_changed {
                state.claim_copies_of(&self.before);
            }
            state.save(&after, &mut saved)?;
            if !repinned.is_empty() {
                self.writer.flush()?;
            }
            self.guard.save(manifest.as_deref(), lock_changed.then_some(&after.lock))?;
            restore::remember(&self, &after);
            fetched.keys().filter_map(|name| after.lock.packs.get(name)).for_each(|pack| proved::note(&after, pack));
        }

        let mut installed = install::Installed::default();
        if !request.dry_run && !request.no_install {
            let catalog = Catalog::new(&after);
            if only.is_none() && failures.is_empty() {
                catalog.pins()?;
            }
            let pins = fetched.keys().map(|name| catalog.pin(name)).collect::<Result<Vec<_>>>()?;
            installed = install::install(&after, &pins, &self.gate, request.install)?;
            failures.extend(install::keep_agents_md(&after).err());
            warn_of_idle_overrides(&after, self.observer);
        }
        let dropped =
            self.before.lock.packs.keys().filter(|name| !after.lock.packs.contains_key(*name)).map(|name| (name, &0));
        let packs = fetched
            .iter()
            .chain(dropped)
            .filter_map(|(name, files)| PackChange::between(name, &self.before.lock, &after.lock, *files));
        Ok(Outcome {
            packs: packs.collect(),
            installed,
            dry_run: request.dry_run,
            failures,
            before: self.before.lock,
            project: after,
        })
    }

    /// Restores each fresh pack and pins each other one, side by side.
    ///
    /// A pack that cannot be restored spoils no other. One that cannot be pinned stops the change.
    #[allow(clippy::type_complexity)]
    fn fetch(
        &self,
        after: &Project,
        names: &[PackName],
        request: &mut Request<'_>,
    ) -> Result<(BTreeMap<PackName, Pinned>, BTreeMap<PackName, usize>, Vec<Error>)> {
        let jobs =
            names.iter().filter_map(|name| Some((name, after.manifest.packs.get(name)?, request.targets.remove(name))));
        let results = parallel::side_by_side(jobs.collect(), |(name, spec, target)| {
            let locked = after.lock.packs.get(name).filter(|_| target.is_none() && self.disputed.is_none());
            match locked.filter(|locked| locked.is_fresh(spec) || locked.check_intact(name).is_err()) {
                Some(locked) if proved::is_whole(after, name, locked) => Ok((None, Ok(0))),
                Some(locked) => Ok((
                    None,
                    locked.check_intact(name).and_then(|()| restore::restore_pack(self, after, name, locked)),
                )),
                None => {
                    let pinned = pinning::pin(self, name, spec, target.unwrap_or_default())
                        .map_err(|error| error.about(name))?;
                    Ok((Some(pinned.0), Ok(pinned.1)))
                }
            }
        });
        let (mut pinned, mut fetched, mut failures) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (name, result) in names.iter().zip(results) {
            let (pin, files): (_, Result<usize>) = result?;
            pinned.extend(pin.map(|pin| (name.clone(), pin)));
            match files {
                Ok(files) => drop(fetched.insert(name.clone(), files)),
                Err(error) => failures.push(error),
            }
        }
        Ok((pinned, fetched, failures))
    }

    /// A cloned project could name any folder, or link to one, to have copies written there.
    fn agree_on_folders(
        &self,
        project: &Project,
        names: &[PackName],
        state: &mut State,
        request: &Request<'_>,
    ) -> Result<()> {
        let typed: Vec<_> =
            request.typed_agents.iter().filter_map(|agent| Folder::of_agent(project, agent.trim()).ok()).collect();
        for spec in names.iter().filter_map(|name| project.manifest.packs.get(name)) {
            for folder in Folder::of_pack(project, spec)? {
                if state.may_write(project, &folder) {
                    continue;
                }
                let name = text::line(&folder.name);
                // Whoever types a path in the project may not know that it is a link.
                let (leads, is_typed) = match &folder.left_through {
                    Some(link) => (format!("{} leads out of the project, to {name}", text::line(link)), false),
                    None => (format!("`agents` names {name}, which is outside the project"), typed.contains(&folder)),
                };
                if !is_typed
                    && !request.install.allow_outside
                    && !self.observer.confirm(&format!("{leads}. Write copies there?"))
                {
                    return Err(Error::policy(leads).hint("to write copies there, pass --allow-outside once"));
                }
                state.allow_outside(&folder);
            }
        }
        Ok(())
    }
}

/// Warns of each id under `overrides` for which the project has no folder that can be served.
pub(super) fn warn_of_idle_overrides(project: &Project, observer: &dyn Observer) {
    let library = Library::new(project);
    for (name, pack) in &project.lock.packs {
        let is_idle = |id: &&SkillId| {
            pack.pin.skills.contains_key(*id) && matches!(library.find(id.as_str()), Ok(Skill::Pinned(_)))
        };
        let idle: Vec<_> = pack.choice.overrides.iter().filter(is_idle).collect();
        if !idle.is_empty() {
            let why = if project.has_policy() {
                "a policy rules out the project's own"
            } else {
                "the project has no usable folder for it"
            };
            let ids = text::some_of(idle, 8);
            observer.note(
                Level::Warning,
                &format!("{name}: `overrides` names {ids}, but {why}: it gets no copy, and `show` serves the pack's"),
            );
            observer.note(
                Level::Hint,
                "take it out of `overrides`, or give it a real folder with a SKILL.md in the project",
            );
        }
    }
}

/// How the repositories of `project` are reached.
pub fn access<'a>(project: &'a Project, observer: &'a dyn Observer) -> Access<'a> {
    Access { project_root: &project.root, offline: project.settings.offline, observer }
}

/// For each pack, takes the side whose source the merged manifest has.
fn salvage(guard: &ProjectGuard) -> Result<(Project, BTreeSet<PackName>)> {
    let [ours, theirs] = sides_of(guard.lock_text().unwrap_or_default())?;
    let mut project = guard.project(ours)?;
    let mut disputed = BTreeSet::new();
    for (name, their) in theirs.packs {
        let Some(spec) = project.manifest.packs.get(&name) else { continue };
        match project.lock.packs.get(&name) {
            Some(our) if our.has_source_of(spec) && their.has_source_of(spec) && our.pin.commit != their.pin.commit => {
                disputed.insert(name);
            }
            Some(our) if our.has_source_of(spec) || !their.has_source_of(spec) => {}
            _ => drop(project.lock.packs.insert(name, their)),
        }
    }
    Ok((project, disputed))
}

//! The record of which copies skillhold wrote. Losing it loses nothing: an unrecorded folder is left alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::record::{Claims, Record};
use super::slots::Sources;
use super::{AGENTS, Agent, Disabled, Folder, Links};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{sys, text};
use crate::catalog::Pin;
use crate::model::{Digest, SkillId};
use crate::project::{PackSpec, Project};

/// What is known about a project's copies on this machine.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct State {
    /// Folders outside the project that the user agreed to have copies written to.
    followed: BTreeSet<String>,
    /// What the user agreed to have packs read from, outside the project.
    readable: BTreeSet<String>,
    /// The working folders that stand in for packs.
    pub links: Links,
    /// A claim on a folder outside counts only while that folder is agreed.
    copies: Claims,
    /// The names given to a `remove` that has not finished, so that the same command can finish it.
    pub(crate) removing: BTreeSet<String>,
    /// The entries of `writable` under which the copies were last used. They outlive their pack, for its leftovers.
    pub(super) writable: BTreeSet<String>,
    /// For the user's own set: by agent, the folders that the environment has given it.
    profiles: BTreeMap<String, BTreeSet<String>>,
}

impl State {
    /// Reads a project's records. One that is missing, damaged or committed is empty.
    pub fn load(project: &Project) -> Result<Self> {
        let Record { mut copies, removing, writable, profiles, .. } = Record::in_checkout(&project.root)?;
        let users = Record::with_user(project.settings.state.as_deref(), &project.root)?;
        if project.settings.global.is_some() {
            return Ok(Self { links: users.links, copies, removing, writable, profiles, ..Self::default() });
        }
        // The checkout cannot prove a claim on a folder outside, so it may only say which pin a pinned skill had there.
        let is_pinned = |id: &SkillId| project.lock.packs.values().any(|pack| pack.pin.units.contains_key(id));
        copies.retain(|folder, ids| {
            if Path::new(folder).is_absolute() {
                ids.retain(|id, _| is_pinned(id) && !users.followed.contains(folder));
            }
            !ids.is_empty()
        });
        copies.extend(users.copies);
        let profiles = BTreeMap::new();
        Ok(Self {
            followed: users.followed,
            readable: users.readable,
            links: users.links,
            copies,
            removing,
            writable,
            profiles,
        })
    }

    /// Writes what differs from `saved`, which then becomes the same.
    pub fn save(&self, project: &Project, saved: &mut Self) -> Result<()> {
        if self == saved {
            return Ok(());
        }
        let ([users, checkouts], [old_users, old_checkouts]) = (self.records(), saved.records());
        if users != old_users {
            users.save_with_user(project)?;
        }
        if checkouts != old_checkouts {
            checkouts.save_in_checkout(project)?;
        }
        saved.clone_from(self);
        Ok(())
    }

    /// The part that is kept with the user, and the part that is kept in the checkout.
    fn records(&self) -> [Record; 2] {
        let (agreed, rest) = self.copies.clone().into_iter().partition(|(folder, _)| self.followed.contains(folder));
        [
            Record {
                followed: self.followed.clone(),
                readable: self.readable.clone(),
                links: self.links.clone(),
                copies: agreed,
                ..Record::default()
            },
            Record {
                removing: self.removing.clone(),
                writable: self.writable.clone(),
                profiles: self.profiles.clone(),
                copies: rest,
                ..Record::default()
            },
        ]
    }

    /// Notes the copies that `project` would have, before its manifest or lock changes.
    ///
    /// Committed copies arrive by a clone or a pull, with no record, and must still be known once the lock has moved on.
    pub fn claim_copies_of(&mut self, project: &Project) {
        self.note_writable(project);
        let (mut sources, disabled) = (Sources::default(), Disabled::yielding(project));
        for (name, pack) in &project.lock.packs {
            let (Some(spec), Ok(pin)) = (project.manifest.packs.get(name), Pin::current(&project.store, name, pack))
            else {
                continue;
            };
            let mut folders = Folder::of_pack(project, spec).unwrap_or_default();
            let is_source =
                |folder: &Folder| project.lock.packs.values().any(|pack| folder.overlaps(project, &pack.source));
            folders.retain(|folder| self.may_write(project, folder) && !is_source(folder));
            for folder in folders {
                for skill in folder.skills(project, pin.with_consent(&spec.allow)) {
                    let may_be_own = pack.choice.overrides.contains(skill.id)
                        || (disabled.contains(skill.id) && self.digests(&folder, skill.id).is_none());
                    let was_wanted = !may_be_own && skill.has_allowed_copy();
                    if sources.has(&folder.copy(skill.id), &skill.locked.path, pack.pin.commit) {
                        self.set(&folder, skill.id, BTreeSet::new());
                    } else if was_wanted && folder.copy(skill.id).is_dir() {
                        self.claim(&folder, skill.id, skill.installed());
                    }
                }
            }
        }
    }

    /// The digests that skillhold's own copy of `id` may have, if it wrote one.
    pub fn digests(&self, folder: &Folder, id: &SkillId) -> Option<&BTreeSet<Digest>> {
        self.copies.get(&folder.name)?.get(id)
    }

    pub(super) fn claim(&mut self, folder: &Folder, id: &SkillId, digest: Digest) {
        self.copies.entry(folder.name.clone()).or_default().entry(id.clone()).or_default().insert(digest);
    }

    /// Replaces what is recorded for one copy. With no digests it is forgotten.
    pub(super) fn set(&mut self, folder: &Folder, id: &SkillId, digests: BTreeSet<Digest>) {
        let copies = self.copies.entry(folder.name.clone()).or_default();
        if digests.is_empty() {
            copies.remove(id);
        } else {
            copies.insert(id.clone(), digests);
        }
        if copies.is_empty() {
            self.copies.remove(&folder.name);
        }
    }

    /// Each recorded folder that is still where it was and may be written, with its ids.
    pub fn folders(&self, project: &Project) -> Vec<(Folder, Vec<SkillId>)> {
        let recorded = |(name, copies): (&String, &BTreeMap<SkillId, _>)| {
            let folder = recorded_folder(project, name).filter(|folder| self.may_write(project, folder))?;
            Some((folder, copies.keys().cloned().collect()))
        };
        self.copies.iter().filter_map(recorded).collect()
    }

    /// The folders that get copies of a pack. One outside the project is not even read until the user agrees to it.
    pub fn folders_of(&self, project: &Project, spec: &PackSpec) -> Result<Vec<Folder>> {
        let mut folders = Folder::of_pack(project, spec)?;
        let profiles = project.manifest.agents_of(spec).into_iter().filter_map(Agent::named);
        let profiles = profiles.filter_map(|agent| self.profiles.get(agent.name())).flatten();
        for folder in profiles.filter_map(|name| recorded_folder(project, name)) {
            if folder.path.is_dir() && folders.iter().all(|own| own.path != folder.path) {
                folders.push(folder);
            }
        }
        match folders.iter().find(|folder| !self.may_write(project, folder)) {
            Some(folder) => Err(Error::policy(format!(
                "copies would go to {}, which is outside the project, and you have not allowed that",
                text::line(&folder.name)
            ))
            .hint(Remedy::AllowOutside)),
            None => Ok(folders),
        }
    }

    /// Notes where the environment has put the agents' folders, so that a run under another profile keeps these too.
    pub(super) fn note_profiles(&mut self, project: &Project) {
        for agent in AGENTS.iter().filter(|agent| project.settings.global.is_some() && agent.is_movable()) {
            let folder = Folder::of_agent(project, agent.name()).ok().map(|folder| folder.name);
            let folders = self.profiles.entry(agent.name().to_owned()).or_default();
            folders.extend(folder);
            folders.retain(|folder| self.copies.contains_key(folder));
        }
        self.profiles.retain(|_, folders| !folders.is_empty());
    }

    pub(super) fn note_writable(&mut self, project: &Project) {
        self.writable.extend(project.manifest.packs.values().flat_map(|spec| &spec.writable).cloned());
    }

    /// The ids that have a copy in `folder`.
    pub(super) fn ids(&self, folder: &Folder) -> BTreeSet<&SkillId> {
        self.copies.get(&folder.name).into_iter().flat_map(BTreeMap::keys).collect()
    }

    /// Whether `folder` is in the project, or the user agreed to have copies written there.
    pub fn may_write(&self, project: &Project, folder: &Folder) -> bool {
        !folder.is_outside(project) || self.followed.contains(&folder.name)
    }

    /// Whether the user agreed to have a pack read from `real`, which is outside the project.
    pub fn may_read(&self, real: &Path) -> bool {
        self.readable.contains(&sys::path_to_text(real))
    }

    /// Records that the user did.
    pub fn allow_reading(&mut self, real: &Path) {
        self.readable.insert(sys::path_to_text(real));
    }

    /// Records that the user agreed to have copies written to `folder`.
    pub fn allow_outside(&mut self, folder: &Folder) {
        self.followed.insert(folder.name.clone());
    }
}

/// The folder that a record names, if it is still where it was.
fn recorded_folder(project: &Project, name: &str) -> Option<Folder> {
    Folder::at(project, &project.root.join(sys::path_from_text(name)?)).ok().filter(|folder| folder.name == name)
}

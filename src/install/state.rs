//! The record of which copies skillhold wrote. Losing it loses nothing: an unrecorded folder is left alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Folder;
use crate::base::error::{Error, IoContext, Result};
use crate::base::{limits, sys, text};
use crate::model::{Digest, SkillId};
use crate::project::Project;

const VERSION: u64 = 1;

/// What is known about a project's copies on this machine.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    version: u64,
    /// The project that wrote this. What it says of places outside counts only there.
    root: String,
    /// Folders outside the project that the user agreed to have copies written to.
    followed: BTreeSet<String>,
    /// By folder and id, the digests that an unchanged copy may have.
    copies: BTreeMap<String, BTreeMap<SkillId, BTreeSet<Digest>>>,
    /// The names given to a `remove` that has not finished, so that the same command can finish it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) removing: BTreeSet<String>,
}

/// What every version of the record starts with.
#[derive(Deserialize)]
struct Head {
    version: u64,
}

fn file(project: &Project) -> PathBuf {
    project.local_path("state").join("installed.json")
}

impl State {
    /// Reads a project's record. One that is missing or damaged is empty.
    pub fn load(project: &Project) -> Result<Self> {
        use std::io::ErrorKind::{FileTooLarge, InvalidInput, NotADirectory, NotFound, PermissionDenied};
        let bytes = match sys::read_regular(&file(project), limits::LISTING_BYTES.max) {
            Err(error)
                if matches!(
                    error.kind(),
                    NotFound | NotADirectory | PermissionDenied | InvalidInput | FileTooLarge
                ) =>
            {
                Vec::new()
            }
            // After a passing fault, an empty record would be saved over a good one.
            read => read.at("read", &file(project))?,
        };
        let json = text::decode(&bytes);
        let mut state: Self = serde_json::from_str(&json).unwrap_or_else(|_| Self {
            version: serde_json::from_str(&json).map_or(VERSION, |head: Head| head.version),
            ..Self::default()
        });
        if state.version > VERSION {
            return Err(
                Error::other_format(text::path(&file(project)), state.version, VERSION).hint("upgrade skillhold")
            );
        }
        let root = project.root.to_string_lossy().into_owned();
        if state.root != root {
            state.followed.clear();
            state.copies.retain(|folder, _| Path::new(folder).is_relative());
        }
        Ok(Self { version: VERSION, root, ..state })
    }

    /// Writes the record, unless it equals `saved`, which it then becomes.
    pub fn save(&self, project: &Project, saved: &mut Self) -> Result<()> {
        if self != saved {
            sys::remove_temp_files(&project.create_local_dir("state")?);
            let json = serde_json::to_vec(self).map_err(|error| Error::io(error.to_string()))?;
            if file(project).is_dir() {
                sys::remove_any(&file(project)).at("remove", &file(project))?;
            }
            sys::replace_file(&file(project), &json)?;
            saved.clone_from(self);
        }
        Ok(())
    }

    /// Notes the copies that `project` would have, before its manifest or lock changes.
    ///
    /// Committed copies arrive by a clone or a pull, with no record, and must still be known once the lock has moved on.
    pub fn claim_copies_of(&mut self, project: &Project) {
        for (name, pack) in &project.lock.packs {
            let Some(spec) = project.manifest.packs.get(name).filter(|_| pack.check_intact(name).is_ok()) else {
                continue;
            };
            let mut folders = Folder::of_pack(project, spec).unwrap_or_default();
            folders.retain(|folder| self.may_write(project, folder));
            for folder in folders {
                for (id, skill) in &pack.pin.units {
                    let was_wanted =
                        !pack.choice.overrides.contains(id) && skill.lacks_consent(id, spec, &skill.grants).is_empty();
                    if was_wanted && folder.copy(id).is_dir() {
                        self.claim(&folder, id, skill.installed());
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

    /// Each recorded folder that is still where it was, with its ids.
    pub(super) fn folders(&self, project: &Project) -> Vec<(Folder, Vec<SkillId>)> {
        let recorded = |(name, copies): (&String, &BTreeMap<SkillId, _>)| {
            let folder = Folder::at(project, &project.root.join(name)).ok().filter(|folder| folder.name == *name)?;
            Some((folder, copies.keys().cloned().collect()))
        };
        self.copies.iter().filter_map(recorded).collect()
    }

    /// Whether `folder` is in the project, or the user agreed to have copies written there.
    pub fn may_write(&self, project: &Project, folder: &Folder) -> bool {
        !folder.is_outside(project) || self.followed.contains(&folder.name)
    }

    /// Records that agreement.
    pub fn allow_outside(&mut self, folder: &Folder) {
        self.followed.insert(folder.name.clone());
    }
}

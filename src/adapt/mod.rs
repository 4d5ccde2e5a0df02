//! From a pinned tree to the copy that an agent's folder holds.
//!
//! `store-format.md` fixes each step byte for byte, because the lock holds the digest of the result.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::model::{Digest, Entry, RelPath, SKILL_FILE, SkillId, Tree};
use crate::skill::grants::is_skill_file;
use crate::skill::plugin::is_only_plugin;

pub mod carry;
mod disarm;
mod keys;
mod recent;
mod rename;

pub use disarm::Disarm;
pub use recent::{RecentCopies, Recipe};
pub use rename::with_name;

/// A step that a lock names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    /// The `name:` line gets the skill's id.
    Rename,
    /// Paths that leave the skill resolve from the copy.
    Carry,
}

impl Step {
    /// Its word in a lock.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rename => "rename",
            Self::Carry => "carry",
        }
    }
}

/// The changes that make a copy.
#[derive(Debug, Clone, Copy, Default)]
pub struct Steps<'a> {
    /// The id that the `name:` line gets.
    pub rename: Option<&'a SkillId>,
    /// What the paths that leave the skill lead to.
    pub carry: Option<carry::Surroundings<'a>>,
    /// The grants that are taken out of every `SKILL.md`, and out of a plugin's commands.
    pub disarm: Option<Disarm>,
}

/// The files of a copy.
#[derive(Debug, Clone)]
pub struct Adapted {
    /// Their list.
    pub tree: Tree,
    /// The content of those that a step changed. The store has the others.
    pub changed: BTreeMap<Digest, Vec<u8>>,
    /// What they took from outside the skill.
    pub trace: carry::Trace,
}

/// Makes the copy of `tree`. `read` gives the verified content of a pinned file.
pub fn copy(tree: Tree, steps: Steps<'_>, read: impl Fn(&Entry) -> Result<Vec<u8>>) -> Result<Adapted> {
    Adapted { tree, changed: BTreeMap::new(), trace: carry::Trace::default() }.then(steps, read)
}

impl Adapted {
    /// The copy after further steps, which must all come later than those that made it.
    pub fn then(mut self, steps: Steps<'_>, read: impl Fn(&Entry) -> Result<Vec<u8>>) -> Result<Self> {
        if let Some(id) = steps.rename {
            self.edit(SKILL_FILE, &read, |bytes| with_name(bytes, id))?;
        }
        if let Some(around) = steps.carry {
            carry::apply(&mut self, around, &read)?;
        }
        if let Some(disarm) = steps.disarm {
            let paths = self.tree.entries().iter().map(|entry| entry.path.clone());
            let is_plugin = is_only_plugin(&self.tree);
            let is_command =
                |path: &RelPath| is_plugin && path.as_str().starts_with("commands/") && path.as_str().ends_with(".md");
            for path in paths.filter(|path| is_skill_file(path) || is_command(path)).collect::<Vec<_>>() {
                self.edit(path.as_str(), &read, |bytes| disarm.apply(bytes))?;
            }
        }
        Ok(self)
    }

    /// The content of one of its files.
    pub fn content(&self, entry: &Entry, read: impl Fn(&Entry) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        self.changed.get(&entry.digest).map_or_else(|| read(entry), |bytes| Ok(bytes.clone()))
    }

    /// Replaces the text file at `path` with what `change` makes of it, if anything.
    fn edit(
        &mut self,
        path: &str,
        read: impl Fn(&Entry) -> Result<Vec<u8>>,
        change: impl FnOnce(&[u8]) -> Option<Vec<u8>>,
    ) -> Result<()> {
        let entry = self.tree.get(path).ok_or_else(|| Error::input(format!("its {path} is not a file")))?;
        limits::SKILL_FILE_BYTES.check(entry.size, path)?;
        if let Some(bytes) = change(&self.content(entry, read)?) {
            self.tree = std::mem::take(&mut self.tree).with_content(path, &bytes);
            self.changed.insert(Digest::of_file(&bytes), bytes);
        }
        Ok(())
    }
}

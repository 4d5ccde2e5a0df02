//! What differs between two pins, two skills or two trees, as plain data made from verified bytes.
//!
//! Text from a pack is held as the pack wrote it: whoever shows it must escape it.

use serde::Serialize;

mod adapted;
mod copies;
mod files;
mod packs;

pub use adapted::adapted;
pub use copies::{InstalledCopy, copies};
pub use files::{FileDiff, FileState, NoPatch, files, tally};
pub use packs::{Diff, GrantChange, PackDiff, PackState, SkillDiff, SkillState, pins, pins_without_old_files};

/// What happened to a pack, a skill, a file or a grant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DiffStatus {
    /// Only the new side has it.
    Added,
    /// Only the old side has it.
    Removed,
    /// Both have it, and it differs.
    Changed,
}

impl DiffStatus {
    fn of<T>(old: Option<T>, new: Option<T>) -> Self {
        match (old, new) {
            (None, _) => Self::Added,
            (_, None) => Self::Removed,
            _ => Self::Changed,
        }
    }

    /// The word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
        }
    }
}

/// How closely files are compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Which files differ, from their digests.
    Names,
    /// Also how many lines.
    Counts,
    /// Also the lines themselves.
    Lines,
}

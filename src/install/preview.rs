//! The copies that an installation would write or remove. It goes by the record, and hashes no copy.

use serde::Serialize;

use super::State;
use super::slots::{Purpose, slots};
use crate::base::error::Result;
use crate::catalog::Pin;
use crate::project::Project;
use crate::trust::Gate;

/// The folders that a plan changes. One that turns out to have been edited is skipped when the plan is applied.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct CopyChanges {
    /// Those that get a new copy.
    pub write: Vec<String>,
    /// Those whose copy goes.
    pub remove: Vec<String>,
}

/// What [`install`](super::install) would change for `pins`.
pub fn preview(project: &Project, pins: &[Pin<'_>], gate: &Gate, state: &State) -> Result<CopyChanges> {
    let mut changes = CopyChanges::default();
    for slot in slots(project, pins, state)?.iter().filter(|slot| !slot.is_source) {
        let wanted = match slot.purpose {
            Purpose::Skill(skill, _) if skill.has_allowed_copy() && skill.admit(gate).is_ok() => {
                Some(skill.installed())
            }
            _ => None,
        };
        match (wanted, slot.holds_skill()) {
            (Some(digest), true) if slot.ours.is_empty() || slot.ours.iter().eq([&digest]) => {}
            // A link is the user's, and is never replaced unasked.
            (Some(_), false) if slot.folder.copy(&slot.id).is_symlink() => {}
            (Some(_), _) => changes.write.push(slot.folder.shown(&slot.id)),
            (None, true) if !slot.ours.is_empty() => changes.remove.push(slot.folder.shown(&slot.id)),
            (None, _) => {}
        }
    }
    Ok(changes)
}

//! Keeps the user's files with a skill that gets another id, and keeps it disabled if it was.

use std::collections::HashMap;
use std::fs;

use super::record::copies_of_others;
use super::{Disabled, Room, Scan, State};
use crate::base::error::{IoContext, Result};
use crate::catalog::Pin;
use crate::project::{Lock, Project};

/// Moves each unchanged copy that has files of the user's to its skill's new id, where installing then replaces it.
pub fn follow_renames(project: &Project, earlier: &Lock, pins: &[Pin<'_>]) -> Result<()> {
    for (pin, old) in pins.iter().filter_map(|pin| Some((pin, earlier.packs.get(pin.name)?))) {
        if old.digest() == pin.pack.digest() {
            continue;
        }
        let ids: HashMap<_, _> = old.pin.same_units(&pin.pack.pin).map(|((old, _), (new, _))| (new, old)).collect();
        let renamed = pin.skills().filter_map(|skill| Some((*ids.get(skill.id)?, skill)));
        let renamed: Vec<_> = renamed.filter(|(old_id, skill)| *old_id != skill.id).collect();
        if renamed.is_empty() {
            continue;
        }
        let mut disabled = Disabled::load(project)?;
        let stay_off: Vec<_> = renamed.iter().filter(|(old_id, _)| disabled.0.remove(*old_id)).collect();
        if !stay_off.is_empty() {
            disabled.0.extend(stay_off.into_iter().map(|(_, skill)| skill.id.clone()));
            disabled.save(project)?;
        }
        let (mut saved, others) = (State::load(project)?, copies_of_others(project));
        let mut state = saved.clone();
        for folder in state.folders_of(project, project.entry(pin.name)?.0)? {
            for (old_id, skill) in &renamed {
                let (from, to) = (folder.copy(old_id), folder.copy(skill.id));
                let written = state.digests(&folder, old_id).cloned().unwrap_or_default();
                let scan = Scan::of(&from, &Room::of(project, skill).after(written.iter().copied()))?;
                let Some(scan) = scan.filter(|scan| !scan.kept.is_empty()) else { continue };
                let is_free = to.symlink_metadata().is_err() && !others.contains(&from);
                if let Some(digest) = written.into_iter().find(|digest| is_free && scan.matches(*digest)) {
                    // Recorded first, so that after a kill the copy is still known as ours.
                    state.claim(&folder, skill.id, digest);
                    state.save(project, &mut saved)?;
                    fs::rename(&from, &to).at("move", &from)?;
                }
            }
        }
    }
    Ok(())
}

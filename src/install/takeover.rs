//! Finishes a copy that another installer left, so that installing adopts it as it lies.

use std::fs;
use std::io::Write;

use super::{Folder, Room, Scan};
use crate::base::error::{IoContext, Result};
use crate::base::sys::{self, Mode};
use crate::catalog::PinnedSkill;
use crate::model::{Entry, RelPath, SKILL_FILE, Tree};
use crate::project::Project;

/// Whether `skills` or apm leaves this file out of its copies.
fn is_omitted(path: &RelPath) -> bool {
    path.components().any(|name| ["metadata.json", "__pycache__", "__pypackages__"].contains(&name))
}

/// Adds the files that installers omit, and the new name, to each copy of `skill` that is the pin in all else.
///
/// Such a copy also loses the grants that have no consent. Any other is left exactly as it is.
/// Gives the folders in which a copy was changed.
pub fn take_over(project: &Project, skill: PinnedSkill<'_>) -> Result<Vec<Folder>> {
    let mut changed = Vec::new();
    for folder in Folder::of_pack(project, project.entry(skill.pin.name)?.0)? {
        if complete_copy(skill, &folder, &Room::of(project, &skill))? {
            changed.push(folder);
        }
    }
    Ok(changed)
}

fn complete_copy(skill: PinnedSkill<'_>, folder: &Folder, room: &Room<'_>) -> Result<bool> {
    let Some(mut scan) = Scan::of(&folder.copy(skill.id), room)? else { return Ok(false) };
    let (upstream, files) = (skill.files()?, skill.installed_files()?);
    let is_due = |entry: &&Entry| match scan.tree.get(entry.path.as_str()) {
        None => is_omitted(&entry.path),
        Some(found) if found == *entry => false,
        // Other installers keep no modes from an archive, and a folder's are told from the content.
        Some(found) if found.digest == entry.digest => !skill.pin.pack.source.is_git(),
        Some(found) => upstream.tree().get(SKILL_FILE) == Some(found),
    };
    let due: Vec<_> = files.tree().entries().iter().filter(is_due).cloned().collect();
    scan.tree = Tree::new(due.iter().chain(scan.tree.entries()).cloned().collect());
    if !scan.matches(skill.installed()) {
        return Ok(false);
    }
    // Each file is written outside the folder that agents scan, so a kill leaves no half of one there.
    let unfinished = folder.path.with_file_name(format!("{}import", sys::TEMP_PREFIX));
    for entry in &due {
        let (path, bytes) = (entry.path.under(&scan.root), files.content(entry)?);
        let write = || {
            sys::remove_any(&unfinished)?;
            let mode = if entry.executable { Mode::Executable } else { Mode::Plain };
            sys::create_new(&unfinished, mode)?.write_all(&bytes)?;
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::rename(&unfinished, &path)
        };
        write().at("write", &path)?;
    }
    Ok(!due.is_empty())
}

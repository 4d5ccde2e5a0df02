//! A verified folder for a skill whose scripts are to be run, wherever the skill is delivered from.

use std::fs;
use std::path::PathBuf;

use super::stage::Stage;
use super::{Folder, Scan, State};
use crate::base::error::{Error, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::sys::{self, Sharing};
use crate::base::text;
use crate::catalog::PinnedSkill;
use crate::project::Project;

/// A folder that was just found, or made, to hold exactly the files of `skill`.
pub fn verified_folder(project: &Project, skill: &PinnedSkill<'_>, observer: &dyn Observer) -> Result<PathBuf> {
    let expected = skill.installed();
    // A copy's digest is derived, not believed: reviews cover only the upstream tree.
    if skill.installed() != skill.locked.tree {
        skill.installed_files()?;
    }
    let is_exact = |scan: &Scan| scan.matches(expected, &project.store).is_some_and(|litter| litter.is_empty());
    let is_agreed = |folder: &Folder| {
        !folder.is_outside(project) || State::load(project).is_ok_and(|state| state.may_write(project, folder))
    };
    for folder in Folder::of_pack(project, project.entry(skill.pin.name)?.0)?.into_iter().filter(is_agreed) {
        if Scan::of(&folder.copy(skill.id)).is_ok_and(|scan| scan.as_ref().is_some_and(is_exact)) {
            return Ok(folder.copy(skill.id));
        }
    }
    let name = format!("{:.16}", &*expected.hex());
    let in_project = project.create_local_dir("copies").and_then(|base| own_folder(base.join(&name)));
    let folder = match (in_project, &project.settings.cache) {
        (Ok(folder), _) if !sys::is_closed(&folder) => folder,
        // A checkout that is read-only, or where another user came first, can still run a skill.
        (_, Some(cache)) => own_folder(cache.join("copies").join(&name))?,
        (folder, None) => folder?,
    };
    let target = folder.join(skill.id.as_str());
    let _held = sys::lock_folder(&folder, Sharing::Exclusive, format_args!("copying {}", skill.id), observer)?;
    let scan = Scan::of(&target)?;
    if scan.as_ref().is_some_and(is_exact) {
        return Ok(target);
    }
    let stage = Stage::new(project, &folder)?;
    let built = stage.build(&skill.installed_files()?)?;
    let backup = match scan {
        None => stage.place(&built, &target).map(|()| None)?,
        Some(scan) if scan.matches(expected, &project.store).is_some() => stage.replace(project, &built, &scan)?,
        Some(_) => {
            let backup = stage.back_up(project, &target)?;
            stage.place(&built, &target).map(|()| Some(backup))?
        }
    };
    if let Some(backup) = backup {
        let moved = format!("the last copy of {} was changed, and is now at {}", skill.id, text::path(&backup));
        observer.note(Level::Warning, &moved);
    }
    Ok(target)
}

fn own_folder(folder: PathBuf) -> Result<PathBuf> {
    if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        // This cannot remove a folder that another run has just made.
        let _ = fs::remove_file(&folder);
    }
    if folder.is_symlink() {
        return Err(Error::io(format!("{} is a link", text::path(&folder))).hint("remove it"));
    }
    sys::create_private_dir(&folder).at("create", &folder).map(|()| folder)
}

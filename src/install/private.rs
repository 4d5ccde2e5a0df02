//! A verified folder for a skill whose scripts are to be run, wherever the skill is delivered from.

use std::fs;
use std::path::PathBuf;

use super::stage::Stage;
use super::{Folder, Scan};
use crate::base::error::{IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::sys::{self, Sharing};
use crate::base::text;
use crate::catalog::PinnedSkill;
use crate::project::Project;

/// A folder that was just found, or made, to hold exactly the files of `skill`.
pub fn verified_folder(project: &Project, skill: &PinnedSkill<'_>, observer: &dyn Observer) -> Result<PathBuf> {
    let expected = skill.locked.installed();
    // A renamed copy's digest is derived, not believed: reviews cover only the upstream tree.
    if skill.locked.copy.is_some() {
        skill.installed_files()?;
    }
    let is_exact = |scan: &Scan| scan.matches(expected, &project.store).is_some_and(|litter| litter.is_empty());
    for folder in Folder::of_pack(project, project.entry(skill.pin.name)?.0)? {
        if Scan::of(&folder.copy(skill.id)).is_ok_and(|scan| scan.as_ref().is_some_and(is_exact)) {
            return Ok(folder.copy(skill.id));
        }
    }
    let base = match (project.create_local_dir("copies"), &project.settings.cache) {
        (Ok(base), _) if sys::temp_file_in(&base).is_ok() => base,
        // A read-only checkout can still run a skill.
        (_, Some(cache)) => cache.join("copies"),
        (base, None) => base?,
    };
    let folder = base.join(format!("{:.16}", &*expected.hex()));
    let target = folder.join(skill.id.as_str());
    if folder.is_symlink() {
        fs::remove_file(&folder).at("remove", &folder)?;
    }
    sys::create_private_dir(&folder).at("create", &folder)?;
    let held = sys::open_folder_for_locking(&folder).at("lock", &folder)?;
    let waiting =
        || observer.note(Level::Status, &format!("Waiting for another skillhold that is copying {}", skill.id));
    sys::lock(&held, Sharing::Exclusive, waiting).at("lock", &folder)?;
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

//! A verified folder for a skill whose scripts are to be run, wherever the skill is delivered from.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::handover::hand_over;
use super::stage::Stage;
use super::{Folder, Room, Scan, State};
use crate::base::error::{Error, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::sys::{self, Sharing};
use crate::base::text;
use crate::catalog::{Pin, PinnedSkill};
use crate::model::{Digest, SkillId};
use crate::project::Project;

/// A folder that was just found, or made, to hold the files of `skill`, and no others but the user's.
pub fn verified_folder(project: &Project, skill: &PinnedSkill<'_>, observer: &dyn Observer) -> Result<PathBuf> {
    let expected = skill.installed();
    // A copy's digest is derived, not believed: reviews cover only the upstream tree.
    if skill.installed() != skill.locked.tree {
        skill.installed_files()?;
    }
    let room = Room::of(project, skill);
    let is_exact = |scan: &Scan| scan.matches(expected) && scan.clear_litter().is_ok();
    let is_agreed = |folder: &Folder| {
        !folder.is_outside(project) || State::load(project).is_ok_and(|state| state.may_write(project, folder))
    };
    for folder in Folder::of_pack(project, project.entry(skill.pin.name)?.0)?.into_iter().filter(is_agreed) {
        if Scan::of(&folder.copy(skill.id), &room).is_ok_and(|scan| scan.as_ref().is_some_and(is_exact)) {
            return Ok(folder.copy(skill.id));
        }
    }
    let name = folder_name(expected);
    let in_project = project.create_local_dir("copies").and_then(|base| own_folder(base.join(&name)));
    let folder = match (in_project, &project.settings.cache) {
        (Ok(folder), _) if !sys::is_closed(&folder) => folder,
        // A checkout that is read-only, or where another user came first, can still run a skill.
        (_, Some(cache)) => own_folder(cache.join("copies").join(&name))?,
        (folder, None) => folder?,
    };
    let target = folder.join(skill.id.as_str());
    let _held = sys::lock_folder(&folder, Sharing::Exclusive, format_args!("copying {}", skill.id), observer)?;
    let stage = Stage::new(project, &folder)?;
    let mut backup = stage.resume(&room, &target)?;
    match Scan::of(&target, &room)? {
        Some(scan) if is_exact(&scan) => {}
        Some(scan) if scan.matches(expected) => {
            backup = stage.replace(&room, &stage.build(&skill.installed_files()?)?, &scan)?;
        }
        Some(scan) => stage.force(&room, &stage.build(&skill.installed_files()?)?, &scan, &mut backup)?,
        None => {
            stage.place(&stage.build(&skill.installed_files()?)?, &target)?;
            if skill.pin.is_current() && folder.starts_with(&project.root) {
                inherit(skill, &room, &folder, observer)?;
            }
        }
    }
    if let Some(backup) = backup {
        let moved = format!("the last copy of {} was changed, and is now at {}", skill.id, text::path(&backup));
        observer.note(Level::Warning, &moved);
    }
    Ok(target)
}

fn folder_name(copy: Digest) -> String {
    format!("{:.16}", &*copy.hex())
}

/// Moves the user's files into the new copy in `folder`, from the private copies of pins that the project has left.
fn inherit(skill: &PinnedSkill<'_>, room: &Room<'_>, folder: &Path, observer: &dyn Observer) -> Result<()> {
    let pinned = skill.pin.revisions().filter_map(|pin| pin.skill(skill.id.as_str()));
    let pinned: Vec<_> = pinned.map(|skill| folder_name(skill.installed())).collect();
    for other in folder.parent().into_iter().flat_map(Path::read_dir).flatten().flatten() {
        if other.file_type().is_ok_and(|kind| kind.is_dir())
            && !pinned.iter().any(|name| other.file_name() == **name)
            && let Ok(Some(old)) = Scan::of(&other.path().join(skill.id.as_str()), room)
            && let Some(new) = Scan::of(&folder.join(skill.id.as_str()), room)?
        {
            // In a copy that was changed, the old pin's files cannot be told from the user's.
            let is_unchanged = other.file_name() == *folder_name(old.tree.digest());
            if is_unchanged && hand_over(&old, &new)? {
                continue;
            }
            warn_of_files_in(&old, skill.id, observer);
        }
    }
    Ok(())
}

/// Warns of the user's files in the private copies that `path` no longer gives, since a skill left or was `copied`.
///
/// They are not moved: these copies are hidden from git, and an agent's may not be.
pub fn warn_of_stranded_files(project: &Project, before: &Project, copied: &HashSet<SkillId>, observer: &dyn Observer) {
    let Some(folders) = project.local_path("copies").ok().and_then(|base| base.read_dir().ok()) else { return };
    let pins = Vec::from_iter(
        before.lock.packs.iter().filter_map(|(name, pack)| Pin::current(&before.store, name, pack).ok()),
    );
    for copy in folders.flatten().flat_map(|folder| folder.path().read_dir()).flatten().flatten() {
        let Some(skill) = pins.iter().find_map(|pin| pin.skill(copy.file_name().to_str()?)) else { continue };
        let has_left = project.lock.packs.values().all(|pack| !pack.pin.units.contains_key(skill.id));
        if (has_left || copied.contains(skill.id))
            && let Ok(Some(old)) = Scan::of(&copy.path(), &Room::of(before, &skill))
            && !old.kept.is_empty()
        {
            warn_of_files_in(&old, skill.id, observer);
        }
    }
}

fn warn_of_files_in(old: &Scan, id: &SkillId, observer: &dyn Observer) {
    let left = old.kept_names().into_iter().filter(|name| old.root.join(name).exists());
    let (path, left) = (text::path(&old.root), text::indented(left.map(|name| text::line(&name).into_owned()), 10));
    observer.note(Level::Warning, &format!("an earlier copy of {id} may still contain files of yours: {path}{left}"));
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

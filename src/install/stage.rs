//! Builds a copy beside the folder that agents scan, then moves it in whole.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use walkdir::WalkDir;

use super::handover::hand_over;
use super::{Room, Scan};
use crate::base::error::{IoContext, Result, optional};
use crate::base::sys::{self, Mode};
use crate::catalog::Files;
use crate::model::Digest;
use crate::project::Project;

/// Scratch space on the same file system as one folder of skills.
///
/// The next run deletes the scratch folder. So a copy with the user's files in it is swapped in a folder next to
/// that, where the next run finishes what a killed one began.
#[derive(Debug)]
pub(super) struct Stage {
    folder: PathBuf,
    /// Where the scratch folder goes, out of agents' sight.
    beside: PathBuf,
    /// Where it stays if nothing can be renamed out of the folder, as when that is a mount point.
    inside: PathBuf,
    /// The folders of swaps that a killed run left.
    interrupted: Vec<PathBuf>,
    scratch: OnceLock<Result<PathBuf>>,
    next: AtomicUsize,
}

impl Stage {
    /// The stage of `folder`, cleared of whatever a killed run left. The caller holds the project.
    pub fn new(project: &Project, folder: &Path) -> Result<Self> {
        // Projects that share a folder must not share its stage.
        let owner = [project.root.as_os_str().as_encoded_bytes(), folder.as_os_str().as_encoded_bytes()].join(&0);
        let name = format!("{}{:.12}", sys::TEMP_PREFIX, &*Digest::of_file(&owner).hex());
        let parent = folder.parent().filter(|_| folder != project.root).unwrap_or(folder);
        let (beside, inside) = (parent.join(&name), folder.join(&name));
        let mut interrupted = Vec::new();
        for left in [&beside, &inside] {
            sys::remove_any(left).at("remove", left)?;
            let swaps = swaps_of(left);
            if is_kept_folder(&swaps)? {
                interrupted.push(swaps);
            }
        }
        Ok(Self {
            folder: folder.to_owned(),
            beside,
            inside,
            interrupted,
            scratch: OnceLock::new(),
            next: AtomicUsize::new(0),
        })
    }

    fn spare_path(&self) -> Result<PathBuf> {
        let make = || {
            fs::create_dir_all(&self.inside).at("write to", &self.folder)?;
            Ok(if sys::rename(&self.inside, &self.beside).is_ok() { self.beside.clone() } else { self.inside.clone() })
        };
        Ok(self.scratch.get_or_init(make).clone()?.join(self.next.fetch_add(1, Ordering::Relaxed).to_string()))
    }

    /// Writes `files` into a new folder of the stage.
    pub fn build(&self, files: &Files<'_>) -> Result<PathBuf> {
        let root = self.spare_path()?;
        let parents = files.tree().entries().iter().flat_map(|entry| {
            let path = entry.path.as_str();
            path.match_indices('/').map(move |(at, _)| &path[..at])
        });
        for dir in
            [root.clone()].into_iter().chain(parents.collect::<BTreeSet<_>>().into_iter().map(|dir| root.join(dir)))
        {
            fs::create_dir(&dir).at("create", &dir)?;
        }
        files.each(|entry, bytes| {
            let (path, mode) = (entry.path.under(&root), if entry.executable { Mode::Executable } else { Mode::Plain });
            sys::create_new(&path, mode).and_then(|mut file| file.write_all(&bytes)).at("write", &path)
        })?;
        Ok(root)
    }

    /// Moves a built copy to `target`, where nothing is.
    pub fn place(&self, built: &Path, target: &Path) -> Result<()> {
        sys::rename(built, target).at("create", target)
    }

    /// Swaps a built copy for the one that was `seen`, and moves the user's files over.
    ///
    /// What is left is deleted if it is an unchanged copy. Otherwise it is backed up, and the backup is given.
    pub fn replace(&self, room: &Room<'_>, built: &Path, seen: &Scan) -> Result<Option<PathBuf>> {
        let target = &seen.root;
        sys::make_writable(target);
        if seen.kept.is_empty() {
            let old = self.spare_path()?;
            sys::swap_into_place(built, target, &old).at("replace", target)?;
            return self.discard(room, &old, target).inspect_err(|_| drop(sys::swap_into_place(&old, target, built)));
        }
        let swap = swaps_of(built.parent().unwrap_or(built)).join(target.file_name().unwrap_or_default());
        let [old, new] = SIDES.map(|side| swap.join(side));
        fs::create_dir_all(&swap).and_then(|()| sys::rename(built, &new)).at("write to", &swap)?;
        sys::swap_into_place(&new, target, &old).at("replace", target)?;
        self.finish(room, &swap, target)
    }

    /// Whether a killed run left a swap unfinished.
    pub fn was_interrupted(&self) -> bool {
        !self.interrupted.is_empty()
    }

    /// Finishes the swap at `target` that a killed run began, if there is one. Gives the backup that this needed.
    pub fn resume(&self, room: &Room<'_>, target: &Path) -> Result<Option<PathBuf>> {
        let mut backup = None;
        for swap in self.interrupted.iter().map(|swaps| swaps.join(target.file_name().unwrap_or_default())) {
            if is_kept_folder(&swap)? {
                backup = self.finish(room, &swap, target)?.or(backup);
            }
        }
        Ok(backup)
    }

    /// Until a swap is over, either of its sides may be the old copy.
    fn finish(&self, room: &Room<'_>, swap: &Path, target: &Path) -> Result<Option<PathBuf>> {
        let mut backup = None;
        for side in SIDES.map(|side| swap.join(side)) {
            let Some(old) = Scan::of(&side, room)? else { continue };
            let Some(new) = Scan::of(target, room)? else {
                fs::create_dir_all(&self.folder).at("create", &self.folder)?;
                self.place(&side, target)?;
                continue;
            };
            if hand_over(&old, &new)? && is_disposable(&old, room) {
                backup = self.discard(room, &self.take_out(&side)?, target)?.or(backup);
            } else {
                backup = Some(self.back_up_as(room.project, &side, target)?);
            }
        }
        fs::remove_dir(swap).at("remove", swap).map(|()| backup)
    }

    /// Takes away the copy that was `seen`, in one step. If the user has files in it, it is backed up.
    pub fn remove(&self, room: &Room<'_>, seen: &Scan) -> Result<Option<PathBuf>> {
        if !seen.kept.is_empty() {
            return self.back_up(room.project, &seen.root).map(Some);
        }
        let old = self.take_out(&seen.root)?;
        self.discard(room, &old, &seen.root).inspect_err(|_| drop(sys::rename(&old, &seen.root)))
    }

    /// Puts a built copy in the place of whatever was `seen`, which is backed up but for the user's files.
    pub fn force(&self, room: &Room<'_>, built: &Path, seen: &Scan, backup: &mut Option<PathBuf>) -> Result<()> {
        if !seen.kept.is_empty() {
            return self.replace(room, built, seen).map(|made| *backup = made);
        }
        *backup = Some(self.back_up(room.project, &seen.root)?);
        self.place(built, &seen.root)
    }

    fn take_out(&self, target: &Path) -> Result<PathBuf> {
        let old = self.spare_path()?;
        sys::make_writable(target);
        sys::rename(target, &old).at("remove", target).map(|()| old)
    }

    /// Editors take no lock, so only a look after the move shows that nothing is lost. On failure `old` is whole.
    fn discard(&self, room: &Room<'_>, old: &Path, target: &Path) -> Result<Option<PathBuf>> {
        if Scan::of(old, room)?.is_some_and(|now| !now.kept.is_empty() || !is_disposable(&now, room)) {
            return self.back_up_as(room.project, old, target).map(Some);
        }
        // Another user's files in it would keep the stage from being cleared. Whatever else stays goes with the stage.
        if sys::remove_any(old).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) {
            let _ = self.back_up_as(room.project, old, target);
        }
        Ok(None)
    }

    /// Moves whatever is at `target` to a new backup, and says where.
    pub fn back_up(&self, project: &Project, target: &Path) -> Result<PathBuf> {
        self.back_up_as(project, target, target)
    }

    fn back_up_as(&self, project: &Project, from: &Path, target: &Path) -> Result<PathBuf> {
        let (backups, dir) = new_backup(project)?;
        let backup = dir.path().join(target.file_name().unwrap_or_default());
        sys::make_writable(from);
        match sys::rename(from, &backup) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                copy_whole(from, &backup).and_then(|files| sys::flush_all(&backups, &files)).at("back up", target)?;
                self.take_out(from)?;
            }
            moved => moved.at("back up", target)?,
        }
        let _ = dir.keep();
        Ok(backup)
    }

    /// Removes the scratch folder.
    pub fn clear(&self) -> Result<()> {
        let scratch = self.scratch.get().and_then(|scratch| scratch.as_ref().ok());
        for swaps in self.interrupted.iter().cloned().chain(scratch.map(|scratch| swaps_of(scratch))) {
            // One that is not empty waits for a run that works on that skill.
            if swaps.read_dir().is_ok_and(|mut left| left.next().is_none()) {
                fs::remove_dir(&swaps).at("remove", &swaps)?;
            }
        }
        scratch.map_or(Ok(()), |scratch| sys::remove_any(scratch).at("remove", scratch))
    }
}

/// The folder of backups, and a new one in it.
fn new_backup(project: &Project) -> Result<(PathBuf, tempfile::TempDir)> {
    let (backups, stamp) = (backups_folder(project)?, jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ-").to_string());
    let dir = tempfile::Builder::new().prefix(&stamp).tempdir_in(&backups).at("write to", &backups)?;
    Ok((backups, dir))
}

/// Copies a file of the project to a new backup, and says where.
pub fn back_up_file(project: &Project, file: &Path) -> Result<PathBuf> {
    let backup = new_backup(project)?.1.keep().join(file.file_name().unwrap_or_default());
    fs::copy(file, &backup).at("back up", file).map(|_| backup)
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = self.clear();
    }
}

/// The folders of one swap.
const SIDES: [&str; 2] = ["old", "new"];

fn swaps_of(scratch: &Path) -> PathBuf {
    scratch.with_added_extension("swap")
}

/// Whether a real folder is at `path`. Anything else there is removed: a clone could have brought a link.
fn is_kept_folder(path: &Path) -> Result<bool> {
    match optional(path.symlink_metadata()).at("read", path)? {
        Some(found) if !found.is_dir() => sys::remove_any(path).at("remove", path).map(|()| false),
        found => Ok(found.is_some()),
    }
}

/// Whether all that is not the user's in a folder can be made again.
fn is_disposable(scan: &Scan, room: &Room<'_>) -> bool {
    scan.is_empty() || room.earlier.iter().chain(&room.current()).any(|digest| scan.matches(*digest))
}

/// In the project, or with the user if the project is closed to them.
fn backups_folder(project: &Project) -> Result<PathBuf> {
    match (project.create_local_dir("backups"), &project.settings.state) {
        (Ok(own), _) if !sys::is_closed(&own) => Ok(own),
        (_, Some(state)) => {
            let users = state.join("backups");
            sys::create_private_dir(&users).at("create", &users).map(|()| users)
        }
        (own, None) => own,
    }
}

/// Gives the regular files that it made.
fn copy_whole(from: &Path, to: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let copy: PathBuf = to.iter().chain(entry.path().strip_prefix(from).map_err(io::Error::other)?).collect();
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(&copy)?,
            kind if kind.is_symlink() && entry.path().is_dir() => {
                sys::symlink_folder(&fs::read_link(entry.path())?, &copy)?
            }
            kind if kind.is_symlink() => sys::symlink(&fs::read_link(entry.path())?, &copy)?,
            kind if kind.is_file() => fs::copy(entry.path(), &copy).map(|_| files.push(copy))?,
            _ => return Err(io::Error::other("it contains something that is not a file, directory or link")),
        }
    }
    Ok(files)
}

//! Builds a copy beside the folder that agents scan, then moves it in whole.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use walkdir::WalkDir;

use crate::base::error::{IoContext, Result};
use crate::base::sys::{self, Mode};
use crate::catalog::Files;
use crate::model::Digest;
use crate::project::Project;

/// Scratch space on the same file system as one folder of skills. It holds nothing of the user's.
#[derive(Debug)]
pub(super) struct Stage {
    folder: PathBuf,
    scratch: PathBuf,
    made: OnceLock<Result<()>>,
    next: AtomicUsize,
}

impl Stage {
    /// The stage of `folder`, cleared of whatever a killed run left. The caller holds the project.
    pub fn new(project: &Project, folder: &Path) -> Result<Self> {
        // Projects that share a folder must not share its stage.
        let owner = [project.root.as_os_str().as_encoded_bytes(), folder.as_os_str().as_encoded_bytes()].join(&0);
        let name = format!("{}{:.12}", sys::TEMP_PREFIX, &*Digest::of_file(&owner).hex());
        let scratch = folder.parent().unwrap_or(folder).join(name);
        sys::remove_any(&scratch).at("remove", &scratch)?;
        Ok(Self { folder: folder.to_owned(), scratch, made: OnceLock::new(), next: AtomicUsize::new(0) })
    }

    fn spare_path(&self) -> Result<PathBuf> {
        let make =
            || [&self.folder, &self.scratch].into_iter().try_for_each(|dir| fs::create_dir_all(dir).at("create", dir));
        self.made.get_or_init(make).clone()?;
        Ok(self.scratch.join(self.next.fetch_add(1, Ordering::Relaxed).to_string()))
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
        fs::rename(built, target).at("create", target)
    }

    /// Swaps a built copy for the one at `target`, which is deleted.
    pub fn replace(&self, built: &Path, target: &Path) -> Result<()> {
        let old = self.spare_path()?;
        sys::swap_into_place(built, target, &old).at("replace", target)?;
        sys::remove_any(&old).at("remove", &old)
    }

    /// Deletes a copy, which leaves the agent's sight in one step.
    pub fn remove(&self, target: &Path) -> Result<()> {
        let old = self.spare_path()?;
        fs::rename(target, &old).at("remove", target)?;
        sys::remove_any(&old).at("remove", &old)
    }

    /// Moves whatever is at `target` to a new backup in the project, and says where.
    pub fn back_up(&self, project: &Project, target: &Path) -> Result<PathBuf> {
        let backups = project.create_local_dir("backups")?;
        let stamp = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ-").to_string();
        let dir = tempfile::Builder::new().prefix(&stamp).tempdir_in(&backups).at("write to", &backups)?.keep();
        let backup = dir.join(target.file_name().unwrap_or_default());
        match fs::rename(target, &backup) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                copy_whole(target, &backup).and_then(|()| sys::flush_batch(&dir)).at("back up", target)?;
                self.remove(target)?;
            }
            moved => moved.at("back up", target)?,
        }
        Ok(backup)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if self.made.get().is_some() {
            let _ = sys::remove_any(&self.scratch);
        }
    }
}

fn copy_whole(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let copy: PathBuf = to.iter().chain(entry.path().strip_prefix(from).map_err(io::Error::other)?).collect();
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(&copy)?,
            kind if kind.is_symlink() => sys::symlink(&fs::read_link(entry.path())?, &copy)?,
            kind if kind.is_file() => drop(fs::copy(entry.path(), &copy)?),
            _ => return Err(io::Error::other("it holds something that is neither file, folder nor link")),
        }
    }
    Ok(())
}

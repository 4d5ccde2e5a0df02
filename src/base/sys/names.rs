//! Renames, removes and links files and directories.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use super::make_writable;
use crate::base::error::{may_be_in_use, optional};

/// Removes a file, link or folder, if there is one.
pub fn remove_any(path: &Path) -> io::Result<()> {
    let removed = match optional(fs::symlink_metadata(path))? {
        Some(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => {
                open_up(path);
                fs::remove_dir_all(path)
            }
            _ => Err(error),
        }),
        // On Windows a link to a directory is removed as a directory.
        Some(found) if cfg!(windows) && found.is_symlink() => fs::remove_file(path).or_else(|_| fs::remove_dir(path)),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    };
    optional(removed).map(drop)
}

fn open_up(folder: &Path) {
    make_writable(folder);
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).for_each(|entry| open_up(&entry.path()));
}

/// Renames a file or a directory. Windows refuses while a virus scanner or an indexer has it open, so this waits
/// up to two seconds for that to pass.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    for milliseconds in (0..8).map(|tries| 8 << tries) {
        match fs::rename(from, to) {
            Err(error) if may_be_in_use(&error) => std::thread::sleep(Duration::from_millis(milliseconds)),
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

/// Puts the folder `new` at `target`, and moves what was there to `old`.
///
/// Where the system can exchange two names, `target` is never absent.
pub fn swap_into_place(new: &Path, target: &Path, old: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, new, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return fs::rename(new, old);
        }
    }
    rename(target, old)?;
    rename(new, target).inspect_err(|_| drop(rename(old, target)))
}

/// Makes a symbolic link at `link`.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, link);
}

/// Makes a symbolic link at `link` to a folder.
pub fn symlink_folder(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return symlink(target, link);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(target, link);
}

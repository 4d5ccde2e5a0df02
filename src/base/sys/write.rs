//! Creates and replaces files, so that each appears whole or not at all.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::rename;
use crate::base::error::{IoContext, Result, optional};

/// Who may do what with a new file. The umask applies on top.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// An ordinary file.
    Plain = 0o666,
    /// A program.
    Executable = 0o777,
    /// Never written again.
    ReadOnly = 0o444,
    /// For its owner alone.
    Private = 0o600,
}

/// Creates a file that must not exist yet.
pub fn create_new(path: &Path, mode: Mode) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode as u32);
    #[cfg(not(unix))]
    let _ = mode;
    options.open(path)
}

/// Creates a folder, and its parents, for its owner alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// A temporary file in `dir`, ready to be renamed into place.
///
/// On Unix it is locked while it is open, which tells [`remove_temp_files`] that its writer lives.
pub(super) fn temp_file(dir: &Path, mode: Mode) -> io::Result<tempfile::NamedTempFile> {
    // Read-only files are the store's: there are thousands, and the store's own lock protects them.
    let needs_lock = cfg!(unix) && mode != Mode::ReadOnly;
    tempfile::Builder::new().prefix(TEMP_PREFIX).make_in(dir, |path| {
        let file = create_new(path, mode)?;
        let was_swept = needs_lock && file.lock().is_ok() && matches!(path.try_exists(), Ok(false));
        // This kind of error has another name tried.
        if was_swept { Err(io::ErrorKind::AlreadyExists.into()) } else { Ok(file) }
    })
}

/// How the names of unfinished files start.
pub const TEMP_PREFIX: &str = ".skillhold-tmp-";

/// When a [`NewFile`] has to survive a power cut.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flush {
    /// Before it has its name.
    Now,
    /// Not by itself: its reader notices a torn file, or [`flush_all`] follows.
    Never,
}

/// A file that appears at its path whole or not at all. Dropping it leaves nothing.
#[derive(Debug)]
pub struct NewFile<'a> {
    temp: tempfile::NamedTempFile,
    path: &'a Path,
}

impl<'a> NewFile<'a> {
    /// Starts the file, in the folder of `path`, which must exist.
    pub fn create(path: &'a Path, mode: Mode) -> io::Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Ok(Self { temp: temp_file(folder, mode)?, path })
    }

    /// Starts the file with this content.
    pub fn with(path: &'a Path, mode: Mode, content: &[u8]) -> io::Result<Self> {
        let new = Self::create(path, mode)?;
        new.file().write_all(content).map(|()| new)
    }

    /// The file to write to.
    pub fn file(&self) -> &File {
        self.temp.as_file()
    }

    /// Gives it its name, in place of any file or link that is there.
    pub fn replace(mut self, flush: Flush) -> io::Result<()> {
        self.flush(flush)?;
        // On Windows `persist` takes no long path, and cannot replace a file that is being read.
        rename(self.temp.path(), self.path)?;
        self.temp.disable_cleanup(true);
        Ok(())
    }

    /// Gives it its name, which must be free.
    pub fn add(self, flush: Flush) -> io::Result<()> {
        self.flush(flush)?;
        #[cfg(windows)]
        return Ok(tempfile::TempPath::try_from_path(super::paths::verbatim(self.temp.path())?)?
            .persist_noclobber(super::paths::verbatim(self.path)?)?);
        #[cfg(not(windows))]
        return Ok(self.temp.persist_noclobber(self.path).map(drop)?);
    }

    fn flush(&self, flush: Flush) -> io::Result<()> {
        match flush {
            Flush::Now => self.file().sync_data(),
            Flush::Never => Ok(()),
        }
    }
}

/// Replaces a file whole and durably, keeping its permissions. A link at `path` is replaced.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, bytes, Flush::Now)
}

/// The same without waiting for the disk, for a file that can be made again if a power cut tears it.
pub fn replace_file_quickly(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, bytes, Flush::Never)
}

fn replace_with(path: &Path, bytes: &[u8], flush: Flush) -> Result<()> {
    let write = || {
        let new = NewFile::with(path, Mode::Plain, bytes)?;
        if let Some(old) = optional(fs::symlink_metadata(path))?.filter(Metadata::is_file) {
            new.file().set_permissions(old.permissions())?;
        }
        new.replace(flush)
    };
    write().at("write", path)
}

/// Makes files, and their names in the folders up to `top`, survive a power cut.
///
/// A few are flushed one by one, which waits for no other program's data. For many, Linux flushes
/// the whole file system in far less time.
pub fn flush_all(top: &Path, files: &[PathBuf]) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        const MANY: usize = 256;
        if files.len() > MANY {
            return Ok(rustix::fs::syncfs(File::open(top)?)?);
        }
    }
    let above = files.iter().flat_map(|file| file.ancestors().skip(1).take_while(|folder| folder.starts_with(top)));
    let folders: BTreeSet<_> = above.filter(|_| cfg!(unix)).collect();
    files.iter().map(PathBuf::as_path).chain(folders).try_for_each(|path| {
        // Plain fsync: on macOS the full flush of the drive's cache comes once, with the lock.
        #[cfg(unix)]
        return Ok(rustix::fs::fsync(File::open(path)?)?);
        #[cfg(not(unix))]
        return OpenOptions::new().write(true).open(path)?.sync_data();
    })
}

/// Removes the unfinished files that a killed run left in `dir`.
pub fn remove_temp_files(dir: &Path) {
    for entry in dir.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(TEMP_PREFIX)
            && let Some(_held) = open_if_abandoned(&entry.path())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Opens a temporary file whose writer is gone.
fn open_if_abandoned(path: &Path) -> Option<File> {
    #[cfg(unix)]
    return {
        let (file, _) = super::open_regular(path).ok()?;
        (!matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock))).then_some(file)
    };
    #[cfg(windows)]
    return {
        /// Sharing nothing else fails while a writer has the file open.
        const FILE_SHARE_DELETE: u32 = 4;
        std::os::windows::fs::OpenOptionsExt::share_mode(OpenOptions::new().read(true), FILE_SHARE_DELETE)
            .open(path)
            .ok()
    };
}

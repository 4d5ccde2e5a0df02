//! Every call that differs between operating systems, and the file idioms built on them.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::{IoContext, Result, may_be_in_use, optional};
use super::events::{Level, Observer};

mod paths;
mod process;

pub use paths::{as_on_disk, path_from_text, path_to_text, with_slashes};
pub use process::{hand_over, user_command};

/// Whether files here have an executable bit.
pub const HAS_EXECUTABLE_BIT: bool = cfg!(unix);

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

/// Opens a regular file. A link is not followed, and a pipe or device cannot make it wait.
pub fn open_regular(path: &Path) -> io::Result<(File, Metadata)> {
    let irregular = || io::Error::new(io::ErrorKind::InvalidInput, "it is a link or not a regular file");
    let mut options = OpenOptions::new();
    options.read(true);
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        use std::os::unix::fs::OpenOptionsExt;
        options.custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed());
    }
    #[cfg(not(unix))]
    if path.is_symlink() {
        return Err(irregular());
    }
    let file = options.open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => error,
        _ if path.is_symlink() => irregular(),
        _ => error,
    })?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata)) } else { Err(irregular()) }
}

/// Reads a regular file of at most `max` bytes, without following a link.
pub fn read_regular(path: &Path, max: u64) -> io::Result<Vec<u8>> {
    let (file, metadata) = open_regular(path)?;
    read_opened(file, &metadata, max)
}

/// Reads what [`open_regular`] opened, if it is at most `max` bytes.
pub fn read_opened(mut file: File, metadata: &Metadata, max: u64) -> io::Result<Vec<u8>> {
    let len = metadata.len();
    if len > max {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {max} bytes")));
    }
    let mut bytes = vec![0; usize::try_from(len).map_err(io::Error::other)?];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Whether a regular file holds exactly `bytes`. It is compared in pieces, so that it is not in memory twice.
pub fn has_content(path: &Path, bytes: &[u8]) -> bool {
    const PIECE: usize = 1 << 16;
    let Ok((mut file, found)) = open_regular(path) else { return false };
    let mut buffer = vec![0; bytes.len().min(PIECE)];
    found.len() == bytes.len() as u64
        && bytes.chunks(PIECE).all(|expected| {
            let piece = &mut buffer[..expected.len()];
            file.read_exact(piece).is_ok() && piece == expected
        })
}

/// Reads whatever the user named, even a pipe. It stops one byte past `max`, which shows the excess.
pub fn read_capped(path: &Path, max: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(max.saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether the owner may execute the file.
pub fn is_executable(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    return {
        let _ = metadata;
        false
    };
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
fn temp_file(dir: &Path, mode: Mode) -> io::Result<tempfile::NamedTempFile> {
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
        return Ok(tempfile::TempPath::try_from_path(paths::verbatim(self.temp.path())?)?
            .persist_noclobber(paths::verbatim(self.path)?)?);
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

/// Lets the owner of a read-only folder move it and remove its files. Where this fails, so will that.
pub fn make_writable(folder: &Path) {
    #[cfg(unix)]
    if let Some(found) =
        fs::symlink_metadata(folder).ok().filter(|found| found.is_dir() && mode(found) & 0o700 != 0o700)
    {
        let _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(mode(&found) | 0o700));
    }
    #[cfg(not(unix))]
    let _ = folder;
}

/// Gives others the access to `path` that they have to the folder `model`, if `path` is this user's.
pub fn share_like(path: &Path, model: &Metadata) {
    #[cfg(unix)]
    if let Some(found) = fs::symlink_metadata(path).ok().filter(|found| !found.is_symlink()) {
        let shared = mode(&found) | (mode(model) & if found.is_dir() { 0o3077 } else { 0o044 });
        if shared != mode(&found) {
            let _ = fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(shared));
        }
    }
    #[cfg(not(unix))]
    let _ = (path, model);
}

/// Whether this user may not make files in `folder`.
pub fn is_closed(folder: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(folder, rustix::fs::Access::WRITE_OK | rustix::fs::Access::EXEC_OK).is_err();
    #[cfg(not(unix))]
    return temp_file(folder, Mode::Plain).is_err();
}

fn mode(metadata: &Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata);
    #[cfg(not(unix))]
    return {
        let _ = metadata;
        0
    };
}

/// Whether the members of its group may write to it.
pub fn is_writable_by_group(metadata: &Metadata) -> bool {
    mode(metadata) & 0o020 != 0
}

/// Whether every user may write to it.
pub fn is_writable_by_all(metadata: &Metadata) -> bool {
    mode(metadata) & 0o002 != 0
}

/// The user who can write any file.
pub const SUPERUSER: u32 = 0;

/// Who owns it, on systems that number their users.
pub fn owner(metadata: &Metadata) -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::uid(metadata));
    #[cfg(not(unix))]
    return {
        let _ = metadata;
        None
    };
}

/// What tells a folder from an earlier or later one at its path: the time of its birth, or else its inode.
pub fn stamp(folder: &Path) -> Option<String> {
    let found = folder.metadata().ok()?;
    let born = found.created().ok().and_then(|born| born.duration_since(std::time::UNIX_EPOCH).ok());
    let stamp = born.map(|born| born.as_nanos());
    #[cfg(unix)]
    let stamp = stamp.or(Some(std::os::unix::fs::MetadataExt::ino(&found).into()));
    stamp.map(|stamp| stamp.to_string())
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

/// Who else may hold a file lock at the same time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Other sharers.
    Shared,
    /// Nobody.
    Exclusive,
}

/// Locks `file` until it is closed or the process dies. Calls `waiting` before it has to wait.
pub fn lock(file: &File, sharing: Sharing, waiting: impl FnOnce()) -> io::Result<()> {
    let shared = sharing == Sharing::Shared;
    match if shared { file.try_lock_shared() } else { file.try_lock() } {
        Ok(()) => Ok(()),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => {
            waiting();
            if shared { file.lock_shared() } else { file.lock() }
        }
    }
}

/// Locks `folder` for as long as the result lives. `doing` completes "another skillhold that is …", for a wait.
pub fn lock_folder(folder: &Path, sharing: Sharing, doing: impl Display, observer: &dyn Observer) -> Result<File> {
    let waiting = || observer.note(Level::Status, &format!("Waiting for another skillhold process that is {doing}"));
    let file = open_folder_for_locking(folder).at("lock", folder)?;
    lock(&file, sharing, waiting).at("lock", folder).map(|()| file)
}

/// Opens or creates a file that exists only to be locked, never through a link.
pub fn open_lock_file(path: &Path) -> io::Result<File> {
    if path.is_symlink() || path.is_dir() {
        remove_any(path)?;
    }
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}

/// Something to [`lock`] that stands for a folder. On Unix that is the folder, so nothing is written.
pub fn open_folder_for_locking(folder: &Path) -> io::Result<File> {
    if cfg!(unix) {
        return File::open(folder);
    }
    // Every spelling of its path must lead to one file.
    let path = as_on_disk(std::path::absolute(folder)?).to_string_lossy().to_lowercase();
    let name = blake3::hash(path.as_bytes()).to_hex();
    open_lock_file(&std::env::temp_dir().join(format!("skillhold-{name}.lock")))
}

/// Whether `ulimit -v` leaves too little for threads. glibc sets 64 MiB of addresses aside for each.
pub fn is_address_space_tight() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::As).current.is_some_and(|bytes| bytes < 2 << 30);
    #[cfg(not(target_os = "linux"))]
    return false;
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

/// Acknowledges what arrives next at once. Git's daemon holds back the end of an answer until then.
pub fn acknowledge_promptly(stream: &std::net::TcpStream) {
    #[cfg(target_os = "linux")]
    let _ = std::os::linux::net::TcpStreamExt::set_quickack(stream, true);
    #[cfg(not(target_os = "linux"))]
    let _ = stream;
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
        let (file, _) = open_regular(path).ok()?;
        (!matches!(file.try_lock(), Err(TryLockError::WouldBlock))).then_some(file)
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

/// Random bytes from the system.
///
/// The TLS provider asks the kernel directly. Other crates fall back to `/dev/urandom` in a static
/// binary, and a bare chroot has none.
pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    #[expect(deprecated, reason = "only its source of randomness is used")]
    let source = rustls::crypto::ring::default_provider().secure_random;
    let mut bytes = [0; N];
    source.fill(&mut bytes).map_err(|_| io::Error::other("the system gives no random bytes"))?;
    Ok(bytes)
}

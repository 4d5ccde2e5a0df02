//! The one way from a path in a project to the file that is opened.
//!
//! A cloned repository can ship any of its paths as a link, so each link is followed here first.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};

use gix::validate::path::component;
use walkdir::WalkDir;

use super::{LOCK_FILE, Settings};
use crate::base::error::{Error, ErrorKind, IoContext, Result, optional};
use crate::base::{limits, sys, text};

/// A project's folder, and whose links it holds.
#[derive(Debug, Clone, Copy)]
pub struct Checkout<'a> {
    root: &'a Path,
    settings: &'a Settings,
}

impl<'a> Checkout<'a> {
    /// The checkout at `root`, which has no links in it.
    pub fn new(root: &'a Path, settings: &'a Settings) -> Self {
        Self { root, settings }
    }

    /// Where `path` really is. A relative one starts at the root, and it need not exist.
    ///
    /// A path that looks as if it were in the project must be there, and none may lie in `.git`.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let written = self.root.join(path);
        let real = self.follow(&written)?;
        if self.is_left_by_link(&written, &real) && !self.is_users_own() {
            let (name, real) = (self.shown(&written), text::path(&real));
            return Err(Error::input(format!("{name} is a link that points outside the project, to {real}"))
                .hint("replace the link with the real file or directory; if you typed this path, type the real one"));
        }
        Ok(real)
    }

    /// Like [`Self::resolve`], for a path that the user typed, which starts at the current folder.
    pub fn resolve_typed(&self, path: &Path) -> Result<PathBuf> {
        let here = dunce::canonicalize(".").unwrap_or_default();
        let written = gix::path::normalize(here.join(path).into(), &here).map(PathBuf::from);
        match written.filter(|written| written.starts_with(self.root)) {
            Some(written) => self.resolve(written).and_then(|_| self.follow(&here.join(path))),
            None => Ok(path.to_owned()),
        }
    }

    /// Like [`Self::resolve`], for a folder and every link below it.
    pub fn resolve_folder(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.resolve(path)?;
        let mut links = WalkDir::new(&folder).into_iter().flatten().filter(walkdir::DirEntry::path_is_symlink);
        links.try_for_each(|link| self.resolve(link.path()).map(drop)).map(|()| folder)
    }

    /// The text of the manifest or the lock, if there is one.
    pub fn read_text(&self, name: &str) -> Result<Option<String>> {
        self.read_bytes(name)?.map(|bytes| decode(&self.root.join(name), &bytes)).transpose()
    }

    /// The content of a file of the project, if there is one.
    pub fn read_bytes(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let read = |(file, found)| sys::read_opened(file, &found, limits::LISTING_BYTES.max);
        self.open(name)?.map(read).transpose().at("read", &self.root.join(name))
    }

    pub(super) fn open(&self, name: &str) -> Result<Option<(File, Metadata)>> {
        let path = &self.root.join(name);
        let opened = match sys::open_regular(path) {
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                match sys::open_regular(&self.resolve(name)?) {
                    // A link that leads nowhere is not the same as no file.
                    Err(missing) if missing.kind() == io::ErrorKind::NotFound => Err(error),
                    opened => opened,
                }
            }
            opened => opened,
        };
        let Some((file, found)) = optional(opened).at("read", path)? else { return Ok(None) };
        let limit = limits::LISTING_BYTES;
        limit.check(found.len(), text::path(path)).map_err(|error| error.hint("restore it from version control"))?;
        Ok(Some((file, found)))
    }

    /// Where `written` really is, even outside the project. Only the user can agree to that.
    pub fn follow(&self, written: &Path) -> Result<PathBuf> {
        // The root has no links in it, so the search for them can start there.
        let below = written.strip_prefix(self.root).ok().filter(|below| !below.as_os_str().is_empty());
        let real = match below {
            Some(below) => gix::path::realpath_opts(below, self.root, gix::path::realpath::MAX_SYMLINKS),
            None => gix::path::realpath(written),
        };
        let real = real.map(sys::as_on_disk).map_err(|error| {
            Error::io(format!("cannot follow {}: {error}", text::path(written))).hint("check the links on that path")
        })?;
        // `.git` may itself be a link, to a folder of any name.
        let git_dir = || dunce::canonicalize(self.root.join(".git"));
        if real.strip_prefix(self.root).unwrap_or(&real).components().any(is_dot_git)
            || (real != written && git_dir().is_ok_and(|git_dir| real.starts_with(git_dir)))
        {
            return Err(Error::input(format!("{} points into .git", self.shown(written))).hint(if real == written {
                "choose another path"
            } else {
                "remove the link, or choose another path"
            }));
        }
        Ok(real)
    }

    /// Whether `written` looks as if it were in the project, and `real` is not.
    pub fn is_left_by_link(&self, written: &Path, real: &Path) -> bool {
        let plain = || gix::path::normalize(written.into(), self.root);
        !real.starts_with(self.root) && plain().is_some_and(|plain| plain.starts_with(self.root))
    }

    /// Nobody clones a stranger's repository as their home or their own set, and dotfile managers link files there.
    fn is_users_own(&self) -> bool {
        let Settings { global, config, home, .. } = self.settings;
        let mut own = [global, config, home].into_iter().flatten();
        own.any(|folder| dunce::canonicalize(folder).is_ok_and(|folder| folder == self.root))
    }

    fn shown(&self, path: &Path) -> String {
        text::path(path.strip_prefix(self.root).unwrap_or(path))
    }
}

/// Whether some file system takes this name for `.git`.
fn is_dot_git(part: Component<'_>) -> bool {
    let spellings = component::Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    matches!(part, Component::Normal(name) if component(name.as_encoded_bytes().into(), None, spellings).is_err())
}

/// The text of the manifest or the lock that was read from `path`.
pub(super) fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    let decoded = text::decode(bytes);
    // What could not be decoded would be misread now, and lost at the next save.
    match decoded.find(char::REPLACEMENT_CHARACTER).filter(|_| str::from_utf8(bytes).is_err()) {
        Some(at) => {
            let line = 1 + decoded[..at].matches('\n').count();
            let kind = if path.ends_with(LOCK_FILE) { ErrorKind::Mismatch } else { ErrorKind::Input };
            Err(Error::new(kind, format!("{}, line {line}: this is not UTF-8", text::path(path)))
                .hint("save the file as UTF-8"))
        }
        None => Ok(decoded.into_owned()),
    }
}

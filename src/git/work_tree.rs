//! What the user's own git checkout says of its files. Nothing here runs git.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use gix::bstr::{BString, ByteSlice};
use gix::glob::pattern::Case;
use gix_ignore::Search;
use gix_ignore::search::Ignore;

use crate::base::error::{IoContext, Result};
use crate::base::{limits, sys};
use crate::model::{GitId, RelPath};
use crate::net::GitConfig;

/// Whether a work tree starts at `folder`.
pub fn is_top(folder: &Path) -> bool {
    folder.join(".git").symlink_metadata().is_ok()
}

/// The top of the work tree that holds `path`.
pub fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| is_top(folder))
}

/// Only the index, refs and objects are read and nothing is run, so the owner does not matter.
pub(super) fn open(top: &Path) -> Option<gix::Repository> {
    gix::open_opts(top, gix::open::Options::isolated().with_trust(gix::sec::Trust::Full)).ok()
}

/// `path` as git writes it in the work tree at `top`.
pub fn git_path(top: &Path, path: &Path) -> BString {
    let inside = path.strip_prefix(top).unwrap_or(path).as_os_str().as_encoded_bytes();
    gix::path::to_unix_separators_on_windows(inside.as_bstr()).into_owned()
}

fn expand_home(value: &str) -> PathBuf {
    let below_home = value.strip_prefix("~/").and_then(|rest| Some(gix::path::env::home_dir()?.join(rest)));
    below_home.unwrap_or_else(|| value.into())
}

/// Whether a commit may have brought `file`: git tracks it in some letter case, or the index cannot be read.
pub fn may_be_tracked(file: &Path) -> bool {
    let Some(top) = top_of(file) else { return false };
    let path = git_path(top, file);
    let index = open(top).and_then(|repository| repository.index_or_empty().ok());
    index.is_none_or(|index| index.entries().iter().any(|entry| entry.path(&index).eq_ignore_ascii_case(&path)))
}

/// Whether the work tree at `top` is a checkout of the repository that has `commit`.
pub fn has_commit(top: &Path, commit: GitId) -> bool {
    let id = gix::ObjectId::from_hex(commit.to_string().as_bytes());
    is_top(top) && open(top).zip(id.ok()).is_some_and(|(repository, id)| repository.has_object(id))
}

/// Whether the user's `safe.directory` names `folder` or its work tree.
pub fn is_safe_directory(folder: &Path) -> bool {
    let Ok(config) = GitConfig::from_files(folder) else { return false };
    let real = |written: &str| dunce::canonicalize(expand_home(written)).ok();
    let names = |entry: &str| match entry.strip_suffix("/*") {
        Some(above) => real(above).is_some_and(|above| folder.starts_with(above)),
        None if entry == "*" => true,
        None => {
            expand_home(entry).is_absolute()
                && real(entry).is_some_and(|own| own == folder || Some(&*own) == top_of(folder))
        }
    };
    // An empty entry cancels those before it.
    let entries = config.values("safe.directory").collect::<Vec<_>>();
    entries.iter().rev().take_while(|entry| !entry.is_empty()).any(|entry| names(entry))
}

/// Tells which files git ignores. Outside a work tree the `.gitignore` files still count.
pub struct Ignored {
    top: PathBuf,
    repository: Option<gix::Repository>,
    patterns: Search,
    folders_read: HashSet<PathBuf>,
    /// Whether git checks links out as links here.
    has_links: bool,
}

impl Ignored {
    /// For the files of the project at `root`.
    pub fn new(root: &Path) -> Result<Self> {
        Self::below(top_of(root).unwrap_or(root), root)
    }

    /// For a pack in `folder`, which is or lies in `root`. If git ignores all of it, only its own rules count.
    pub fn for_pack(folder: &Path, root: &Path) -> Result<Self> {
        let mut ignored = Self::new(root)?;
        if ignored.is_or_lies_in_named(folder, true)? && !ignored.tracks(folder, true) {
            return Self::below(folder, root);
        }
        Ok(ignored)
    }

    fn below(top: &Path, root: &Path) -> Result<Self> {
        let repository = open(top);
        let users = GitConfig::from_files(root)?.value("core.excludesFile").map(expand_home);
        let users = users.or_else(|| gix::path::env::xdg_config("ignore", &mut gix::path::env::var));
        let git_dir = repository.as_ref().map_or_else(|| top.join(".git"), |found| found.common_dir().to_owned());
        let patterns = Search::from_git_dir(&git_dir, users, &mut Vec::new(), Ignore::default());
        let patterns = patterns.at("read what git ignores in", top)?;
        let has_links = repository.iter().all(|found| found.config_snapshot().boolean("core.symlinks") != Some(false));
        Ok(Self { top: top.to_owned(), repository, patterns, folders_read: HashSet::new(), has_links })
    }

    /// The highest folder whose rules count.
    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Whether git ignores `file`, and does not track it all the same.
    pub fn has(&mut self, file: &Path) -> Result<bool> {
        Ok(self.is_or_lies_in_named(file, false)? && !self.tracks(file, false))
    }

    fn is_or_lies_in_named(&mut self, path: &Path, is_folder: bool) -> Result<bool> {
        let steps = path.ancestors().take_while(|step| *step != self.top && path.starts_with(&self.top));
        for step in steps.collect::<Vec<_>>().into_iter().rev() {
            if self.names(step, is_folder || step != path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a rule names `path` itself. The folders above it must have been asked about.
    pub fn names(&mut self, path: &Path, is_folder: bool) -> Result<bool> {
        self.read_folder(path.parent().unwrap_or(path))?;
        let path = git_path(&self.top, path);
        let is_excluded = |case| {
            let found = self.patterns.pattern_matching_relative_path(path.as_ref(), Some(is_folder), case);
            found.is_some_and(|found| !found.pattern.is_negative())
        };
        // Where case is ignored, `.ENV` opens `.env`.
        Ok(is_excluded(Case::Sensitive) || is_excluded(Case::Fold))
    }

    /// Whether git tracks the file at `path`, or any file in the folder.
    pub fn tracks(&self, path: &Path, is_folder: bool) -> bool {
        let (path, index) = (git_path(&self.top, path), self.repository.as_ref().and_then(|own| own.index().ok()));
        index.is_some_and(|index| match is_folder {
            true => index.prefixed_entries([&path[..], b"/"].concat().as_bstr()).is_some(),
            false => index.entry_by_path(path.as_ref()).is_some(),
        })
    }

    /// Whether `file` holds the target of a link, which git could not make here.
    pub fn stands_for_link(&self, file: &Path) -> bool {
        !self.has_links && self.mode_of(file) == Some(gix::index::entry::Mode::SYMLINK)
    }

    /// Whether git tracks `file` with the executable bit.
    pub fn has_as_executable(&self, file: &Path) -> bool {
        self.mode_of(file) == Some(gix::index::entry::Mode::FILE_EXECUTABLE)
    }

    fn mode_of(&self, file: &Path) -> Option<gix::index::entry::Mode> {
        let index = self.repository.as_ref()?.index().ok()?;
        index.entry_by_path(git_path(&self.top, file).as_ref()).map(|entry| entry.mode)
    }

    /// Those of the `files` in `folder` that `git add` would leave out.
    ///
    /// [`Self::has`] must have been asked about a file in that folder.
    pub fn left_out<'p>(&mut self, folder: &Path, files: impl Iterator<Item = &'p RelPath>) -> Result<Vec<RelPath>> {
        let folds = |own: &gix::Repository| own.config_snapshot().boolean("core.ignoreCase") == Some(true);
        let case = if self.repository.as_ref().is_some_and(folds) { Case::Fold } else { Case::Sensitive };
        let (mut excluded, mut left_out) = (HashMap::new(), Vec::new());
        for file in files {
            let name = file.as_str();
            for step in name.match_indices('/').map(|(at, _)| &name[..at]).chain([name]) {
                if !excluded.contains_key(step) {
                    let on_disk = folder.join(step);
                    self.read_folder(on_disk.parent().unwrap_or(folder))?;
                    let path = git_path(&self.top, &on_disk);
                    let found = self.patterns.pattern_matching_relative_path(path.as_ref(), Some(step != name), case);
                    excluded.insert(step, found.is_some_and(|found| !found.pattern.is_negative()));
                }
                if excluded.get(step) == Some(&true) {
                    if self.has(&file.under(folder))? {
                        left_out.push(file.clone());
                    }
                    break;
                }
            }
        }
        Ok(left_out)
    }

    fn read_folder(&mut self, folder: &Path) -> Result<()> {
        let file = folder.join(".gitignore");
        // Like git, this follows no link.
        if !self.folders_read.insert(folder.to_owned()) || !file.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Ok(());
        }
        let bytes = sys::read_regular(&file, limits::LISTING_BYTES.max).at("read", &file)?;
        self.patterns.add_patterns_buffer(&bytes, &file, Some(&self.top), Ignore::default()).at("read", &file)
    }
}

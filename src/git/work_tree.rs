//! What the user's own git checkout says of its files. Nothing here runs git.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gix::bstr::{BString, ByteSlice};
use gix::glob::pattern::Case;
use gix_ignore::Search;
use gix_ignore::search::Ignore;

use crate::base::error::{IoContext, Result};
use crate::base::{limits, sys};
use crate::model::GitId;
use crate::net::GitConfig;

/// Whether a work tree starts at `folder`.
pub fn is_top(folder: &Path) -> bool {
    folder.join(".git").symlink_metadata().is_ok()
}

fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| is_top(folder))
}

/// Only the index, refs and objects are read and nothing is run, so the owner does not matter.
fn open(top: &Path) -> Option<gix::Repository> {
    gix::open_opts(top, gix::open::Options::isolated().with_trust(gix::sec::Trust::Full)).ok()
}

fn git_path(top: &Path, path: &Path) -> BString {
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
}

impl Ignored {
    /// For the files of the project at `root`.
    pub fn new(root: &Path) -> Result<Self> {
        let top = top_of(root).unwrap_or(root);
        let repository = open(top);
        let users = GitConfig::from_files(root)?.value("core.excludesFile").map(expand_home);
        let users = users.or_else(|| gix::path::env::xdg_config("ignore", &mut gix::path::env::var));
        let git_dir = repository.as_ref().map_or_else(|| top.join(".git"), |found| found.common_dir().to_owned());
        let patterns = Search::from_git_dir(&git_dir, users, &mut Vec::new(), Ignore::default());
        let patterns = patterns.at("read what git ignores in", top)?;
        Ok(Self { top: top.to_owned(), repository, patterns, folders_read: HashSet::new() })
    }

    /// Whether git ignores `file`, and does not track it all the same.
    pub fn has(&mut self, file: &Path) -> Result<bool> {
        let steps: Vec<_> = file.ancestors().take_while(|path| *path != self.top).collect();
        for step in steps.into_iter().rev().filter(|_| file.starts_with(&self.top)).collect::<Vec<_>>() {
            self.read_folder(step.parent().unwrap_or(step))?;
            let (path, is_folder) = (git_path(&self.top, step), Some(step != file));
            // Where case is ignored, `.ENV` opens `.env`.
            let is_excluded = |case| {
                let found = self.patterns.pattern_matching_relative_path(path.as_ref(), is_folder, case);
                found.is_some_and(|found| !found.pattern.is_negative())
            };
            if is_excluded(Case::Sensitive) || is_excluded(Case::Fold) {
                let index = self.repository.as_ref().and_then(|repository| repository.index().ok());
                return Ok(index.is_none_or(|index| index.entry_by_path(git_path(&self.top, file).as_ref()).is_none()));
            }
        }
        Ok(false)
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

//! What a local repository's work tree has that its last commit lacks. It serves a warning, and decides nothing.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;
use gix::index::entry::{Flags, stat::Time};
use gix::url::Scheme;

use super::local::Local;
use super::work_tree::{self, Ignored};
use super::{Blob, GitUrl, Item, ItemKind, Origin, Snapshot};
use crate::base::{limits, sys};
use crate::model::{GitId, SKILL_FILE};

/// How many names are looked at. A work tree can be of any size.
const MOST_NAMES: usize = 50_000;

/// The files of skills that differ from the commit that is checked out, if `rev` follows that commit.
pub fn uncommitted(url: &GitUrl, project_root: &Path, rev: Option<&str>) -> BTreeSet<String> {
    let compare = || {
        let location = super::url::parse(&url.expanded()).ok().filter(|url| url.scheme == Scheme::File)?;
        let top = dunce::canonicalize(project_root.join(location.path.to_string())).ok()?;
        let repository = work_tree::open(&top).filter(|_| work_tree::is_top(&top))?;
        let branch = repository.head_name().ok()?.map(|name| name.shorten().to_string());
        let is_followed = rev.is_none_or(|rev| rev == "HEAD" || Some(rev) == branch.as_deref());
        let head = repository.head_id().ok().filter(|_| is_followed)?.detach().into();
        let snapshot = Local::open(&top).ok()?.snapshot(head).ok()?;
        let (index, ignored) = (repository.index().ok()?, Ignored::new(&top).ok()?);
        let mut walk = WorkTreeWalk {
            top,
            snapshot: &snapshot,
            index: &index,
            ignored,
            budget: MOST_NAMES,
            changed: BTreeSet::new(),
        };
        walk.folder(&walk.top.clone(), Some(snapshot.root()), false, 0);
        Some(walk.changed)
    };
    compare().unwrap_or_default()
}

struct WorkTreeWalk<'a> {
    top: PathBuf,
    snapshot: &'a Snapshot,
    index: &'a gix::index::State,
    ignored: Ignored,
    budget: usize,
    changed: BTreeSet<String>,
}

impl WorkTreeWalk<'_> {
    fn folder(&mut self, folder: &Path, tree: Option<GitId>, is_in_skill: bool, depth: u64) {
        let items = tree.map_or(&[][..], |tree| self.snapshot.items(tree));
        let on_disk = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let committed = items.iter().filter_map(|item| Some(item.name.to_os_str().ok()?.to_owned()));
        let names: BTreeSet<OsString> = on_disk.take(self.budget).chain(committed).collect();
        let is_in_skill = is_in_skill || names.iter().any(|name| name == SKILL_FILE);
        for name in names {
            let Some(budget) = self.budget.checked_sub(1).filter(|_| depth <= limits::DEPTH.max) else { return };
            self.budget = budget;
            let item = tree.and_then(|tree| self.snapshot.child(tree, name.as_encoded_bytes()));
            let path = folder.join(&name);
            match (item, path.symlink_metadata().ok()) {
                (Some(item), _) if item.kind == ItemKind::Folder => {
                    self.folder(&path, Some(item.id), is_in_skill, depth + 1)
                }
                (Some(item), _) if matches!(item.kind, ItemKind::Link | ItemKind::Submodule) => {}
                (Some(item), found) if is_in_skill && !self.is_same(&path, item, found.as_ref()) => self.note(&path),
                // Installed copies lie in dot-folders, and are nobody's work.
                (None, Some(found)) if !name.as_encoded_bytes().starts_with(b".") => {
                    let probe = if found.is_dir() { path.join(SKILL_FILE) } else { path.clone() };
                    match self.ignored.has(&probe) {
                        Ok(false) if found.is_dir() => self.folder(&path, None, is_in_skill, depth + 1),
                        Ok(false) if is_in_skill => self.note(&path),
                        _ => {}
                    }
                }
                _ => {}
            }
        }
    }

    fn note(&mut self, path: &Path) {
        self.changed.insert(work_tree::git_path(&self.top, path).to_string());
    }

    fn is_same(&self, path: &Path, item: &Item, found: Option<&Metadata>) -> bool {
        let entry = self.index.entry_by_path(work_tree::git_path(&self.top, path).as_ref());
        let entry = entry.filter(|entry| GitId::from(entry.id) == item.id);
        let Some(found) = found else { return entry.is_some_and(|entry| entry.flags.contains(Flags::SKIP_WORKTREE)) };
        // As in git. It also covers a file that a filter wrote.
        let time = found.modified().ok().and_then(|time| Time::try_from(time).ok());
        if entry.is_some_and(|entry| u64::from(entry.stat.size) == found.len() && Some(entry.stat.mtime) == time) {
            return true;
        }
        let is_it = |bytes: &[u8]| Blob::hash(bytes).is_ok_and(|blob| blob.id() == item.id);
        sys::read_regular(path, limits::FILE_BYTES.max)
            .is_ok_and(|bytes| is_it(&bytes) || is_it(&bytes.replace("\r\n", "\n")))
    }
}

//! Hashes a folder on disk, so that it can be held against a tree digest.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::{IoContext, Result, optional};
use crate::base::{limits, parallel, sys};
use crate::model::{Digest, Entry, RelPath, Tree};
use crate::skill::grants::{self, GrantUse};
use crate::store::Store;

/// Everything in a folder, hashed.
#[derive(Debug)]
pub struct Scan {
    /// The folder.
    pub root: PathBuf,
    /// Its regular files.
    pub tree: Tree,
    /// What no tree can hold, each with whether it is a link. An empty path is the folder itself.
    pub strays: Vec<(String, bool)>,
    /// The bytes that were hashed, for the files that grants are found in.
    heads: HashMap<Digest, Vec<u8>>,
}

/// What Python leaves beside a script that it imported.
fn is_bytecode(path: &RelPath) -> bool {
    path.name().ends_with(".pyc") && path.components().rev().nth(1) == Some("__pycache__")
}

fn is_finder_file(path: &RelPath) -> bool {
    path.name() == ".DS_Store"
}

/// Whether a program, and not a person, makes this file.
pub(super) fn is_litter(path: &RelPath) -> bool {
    is_bytecode(path) || is_finder_file(path)
}

impl Scan {
    /// Hashes the folder at `root` without following any link. `None` if nothing is there.
    pub fn of(root: &Path) -> Result<Option<Self>> {
        let Some(found) = optional(fs::symlink_metadata(root)).at("read", root)? else { return Ok(None) };
        let (mut paths, mut strays) = (Vec::new(), Vec::new());
        if found.is_dir() {
            for entry in WalkDir::new(root).min_depth(1) {
                let entry = entry.at("list", root)?;
                if entry.file_type().is_dir() {
                    continue;
                }
                let inside = entry.path().strip_prefix(root).unwrap_or(entry.path());
                let written = sys::with_slashes(&inside.to_string_lossy());
                match written.parse::<RelPath>() {
                    Ok(path) if entry.file_type().is_file() && inside.to_str().is_some() => {
                        paths.push((path, entry.into_path()))
                    }
                    _ => strays.push((written, entry.file_type().is_symlink())),
                }
            }
        } else {
            strays.push((String::new(), found.is_symlink()));
        }
        strays.sort_unstable();
        let hashed = parallel::try_map(&paths, |(path, on_disk)| hash(path, on_disk).at("read", on_disk))?;
        let mut heads = HashMap::new();
        let keep = |(entry, head): (Entry, Option<Vec<u8>>)| {
            heads.extend(head.map(|bytes| (entry.digest, bytes)));
            entry
        };
        let tree = Tree::new(hashed.into_iter().map(keep).collect());
        Ok(Some(Self { root: root.to_owned(), tree, strays, heads }))
    }

    /// Whether it holds nothing that could be lost.
    pub fn is_empty(&self) -> bool {
        self.strays.is_empty() && self.tree.entries().is_empty()
    }

    /// If the folder is the tree `digest` but for litter, that litter.
    ///
    /// The store is asked only when a pack itself tracks files that look like litter.
    pub fn matches(&self, digest: Digest, store: &Store) -> Option<Vec<RelPath>> {
        let without = |is_extra: &dyn Fn(&RelPath) -> bool, known: Option<&Tree>| {
            let (extra, mut own): (Vec<_>, Vec<_>) =
                self.tree.entries().iter().cloned().partition(|entry| is_extra(&entry.path));
            for entry in own.iter_mut().filter(|_| !sys::HAS_EXECUTABLE_BIT) {
                entry.executable =
                    known.and_then(|tree| tree.get(entry.path.as_str())).is_some_and(|known| known.executable);
            }
            (Tree::new(own).digest() == digest).then(|| extra.into_iter().map(|entry| entry.path).collect())
        };
        if !self.strays.is_empty() {
            return None;
        }
        if self.tree.digest() == digest {
            return Some(Vec::new());
        }
        [is_litter, is_bytecode, is_finder_file].iter().find_map(|is_extra| without(is_extra, None)).or_else(|| {
            let known = store.tree(digest).ok()?;
            without(&|path| is_litter(path) && known.get(path.as_str()).is_none(), Some(&known))
        })
    }

    /// The grants in the folder, from the very bytes that were hashed.
    pub fn grants(&self) -> Result<Vec<GrantUse>> {
        grants::find(&self.tree, |entry| {
            limits::SKILL_FILE_BYTES.check(entry.size, &entry.path)?;
            Ok(self.heads.get(&entry.digest).map_or(&[][..], Vec::as_slice))
        })
    }
}

fn hash(path: &RelPath, on_disk: &Path) -> io::Result<(Entry, Option<Vec<u8>>)> {
    let (file, found) = sys::open_regular(on_disk)?;
    let entry = |digest, size| Entry { path: path.clone(), executable: sys::is_executable(&found), size, digest };
    if found.len() > limits::SKILL_FILE_BYTES.max {
        let mut hasher = blake3::Hasher::new();
        // No pinned file is longer, so the rest cannot make this one match.
        hasher.update_reader(io::Read::take(file, limits::FILE_BYTES.max + 1))?;
        return Ok((entry(hasher.finalize().into(), hasher.count()), None));
    }
    let bytes = sys::read_opened(file, &found, limits::SKILL_FILE_BYTES.max)?;
    Ok((entry(Digest::of_file(&bytes), bytes.len() as u64), grants::reads(path).then_some(bytes)))
}

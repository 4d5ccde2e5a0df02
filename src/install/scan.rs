//! Hashes a folder on disk, so that it can be held against a tree digest, and sets the user's files apart.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::leaf::{Hashed, Leaf, hash, highest, name_of};
use super::room::{Reason, Room, Rules};
use super::shadow::Taken;
use super::spare::Spare;
use crate::base::error::{Error, IoContext, Result, optional};
use crate::base::{limits, parallel, sys, text};
use crate::catalog::PinnedSkill;
use crate::model::{Digest, Entry, Grant, Tree};
use crate::skill::grants::{self, GrantUse};

/// Everything in a folder, sorted by whose it is.
#[derive(Debug)]
pub struct Scan {
    /// The folder.
    pub root: PathBuf,
    /// Its regular files, hashed, but for the user's and the litter.
    pub tree: Tree,
    /// What can be neither pinned nor the user's, each with whether it is a link. An empty path is the folder itself.
    pub strays: Vec<(String, bool)>,
    /// The user's files.
    pub(super) kept: Vec<Leaf>,
    /// Bytecode and Finder files that are not pinned.
    pub(super) litter: Vec<Leaf>,
    pub(super) rules: Rules,
    /// The bytes that were hashed, for its `SKILL.md` and the files that rules are found in.
    heads: HashMap<Digest, Vec<u8>>,
}

impl Scan {
    /// Hashes the folder at `root` without following any link. `None` if nothing is there.
    pub fn of(root: &Path, room: &Room<'_>) -> Result<Option<Self>> {
        let Some(found) = optional(fs::symlink_metadata(root)).at("read", root)? else { return Ok(None) };
        let (tree, strays, kept, litter, heads) = Default::default();
        let mut scan = Self { root: root.to_owned(), tree, strays, kept, litter, rules: room.rules(), heads };
        if !found.is_dir() {
            scan.strays.push((String::new(), found.is_symlink()));
            return Ok(Some(scan));
        }
        let (mut hashed, leaves) = scan.read_rules(Leaf::all_in(root)?)?;
        let (mut paths, mut spare) = (Vec::new(), Vec::new());
        for leaf in leaves {
            let may_be_spare = leaf.litter_of().is_some() || scan.rules.reason(&leaf.name).is_some();
            if may_be_spare && !scan.rules.is_loaded(&leaf.name, leaf.kind) {
                spare.push(leaf);
            } else if let Some(path) = leaf.path() {
                paths.push(path);
            } else {
                scan.strays.push((leaf.name.clone(), leaf.is_link()));
            }
        }
        hashed.extend(parallel::try_map(&paths, |path| hash(root, path).at("read", &path.under(root)))?);
        let entries = hashed.into_iter().map(|hashed| scan.keep_head(hashed)).collect();
        let (tree, pinned, spare) = Spare::new(root, Tree::new(entries), spare, &scan.rules).settle(room);
        scan.heads.extend(pinned.into_iter().filter_map(|(entry, head)| Some((entry.digest, head?))));
        scan.tree = tree;
        scan.sort_out(spare);
        scan.strays.sort_unstable();
        Ok(Some(scan))
    }

    fn keep_head(&mut self, (entry, head): Hashed) -> Entry {
        self.heads.extend(head.map(|bytes| (entry.digest, bytes)));
        entry
    }

    /// Hashes the files that have rules in them, outermost first, and gives the other leaves.
    fn read_rules(&mut self, leaves: Vec<Leaf>) -> Result<(Vec<Hashed>, Vec<Leaf>)> {
        let (mut files, mut others): (Vec<_>, Vec<_>) = leaves.into_iter().partition(|leaf| Rules::are_in(&leaf.name));
        files.sort_by_key(|leaf| leaf.name.matches('/').count());
        let mut hashed = Vec::new();
        for leaf in files {
            let is_spare = self.rules.reason(&leaf.name).is_some() && !self.rules.is_loaded(&leaf.name, leaf.kind);
            match leaf.path().filter(|_| !is_spare) {
                Some(path) => {
                    let (entry, head) = hash(&self.root, &path).at("read", &path.under(&self.root))?;
                    self.rules.read(&leaf.name, head.as_deref().unwrap_or_default());
                    hashed.push((entry, head));
                }
                None => others.push(leaf),
            }
        }
        Ok((hashed, others))
    }

    /// Tells the user's files from litter, and from what may not stay.
    fn sort_out(&mut self, spare: Vec<Leaf>) {
        if spare.is_empty() {
            return;
        }
        let (taken, mut refused) = (self.taken(), Vec::new());
        for leaf in spare {
            let is_covered = self.rules.reason(&leaf.name).is_some();
            if leaf.litter_of().is_some_and(|folder| !is_covered || taken.has_folder(folder)) {
                self.litter.push(leaf);
            } else if self.admits(&leaf, &taken) {
                self.kept.push(leaf);
            } else if taken.is_shadowed_by(&leaf.name) {
                self.strays.push((leaf.name, false));
            } else {
                refused.push(leaf);
            }
        }
        let tops = highest(refused.iter(), self.fixed().chain(self.kept.iter().map(|leaf| &*leaf.name)));
        self.strays.extend(tops.iter().map(|top| (name_of(top), false)));
    }

    pub(super) fn taken(&self) -> Taken {
        Taken::by(self.tree.entries().iter().map(|entry| &entry.path))
    }

    /// Whether `leaf` would be the user's in this folder.
    pub(super) fn admits(&self, leaf: &Leaf, taken: &Taken) -> bool {
        self.rules.reason(&leaf.name).is_some_and(|(reason, _)| self.rules.accepts(reason))
            && !self.rules.is_loaded(&leaf.name, leaf.kind)
            && !taken.is_shadowed_by(&leaf.name)
    }

    /// The names of all that is not the user's.
    pub(super) fn fixed(&self) -> impl Iterator<Item = &str> {
        let others = self.strays.iter().map(|(name, _)| &**name).chain(self.litter.iter().map(|leaf| &*leaf.name));
        self.tree.entries().iter().map(|entry| entry.path.as_str()).chain(others)
    }

    /// The highest files and folders that are wholly the user's.
    pub(super) fn kept_names(&self) -> Vec<String> {
        if self.kept.is_empty() {
            return Vec::new();
        }
        highest(self.kept.iter(), self.fixed()).iter().map(|top| name_of(top)).collect()
    }

    /// The user's files that usually hold keys.
    pub(super) fn key_files(&self) -> Vec<PathBuf> {
        let holds_keys = |leaf: &&Leaf| {
            let is_own = || {
                self.rules.reason(&leaf.name).is_some_and(|(reason, top)| reason != Reason::Usual || top == leaf.name)
            };
            !leaf.is_link() && (leaf.inside.ends_with(".env") || leaf.inside.ends_with(".env.local")) && is_own()
        };
        self.kept.iter().filter(holds_keys).map(|leaf| self.root.join(&leaf.inside)).collect()
    }

    /// Whether the file at `path` in it is the user's.
    pub fn keeps(&self, path: &str) -> bool {
        self.kept.iter().any(|leaf| leaf.name == path)
    }

    /// Whether it holds nothing but the user's files and litter.
    pub fn is_empty(&self) -> bool {
        self.strays.is_empty() && self.tree.entries().is_empty()
    }

    /// Whether the folder is the tree `digest`, but for the user's files and litter.
    pub fn matches(&self, digest: Digest) -> bool {
        self.strays.is_empty() && self.tree.digest() == digest
    }

    /// Deletes the litter. Python can run a planted bytecode cache in place of the pinned script.
    pub(super) fn clear_litter(&self) -> Result<()> {
        for file in self.litter.iter().map(|leaf| self.root.join(&leaf.inside)) {
            sys::make_writable(file.parent().unwrap_or(&self.root));
            optional(fs::remove_file(&file)).at("remove", &file)?;
            if let Some(cache) = file.parent().filter(|dir| dir.ends_with("__pycache__")) {
                // This fails until the last file is gone.
                let _ = fs::remove_dir(cache);
            }
        }
        Ok(())
    }

    /// Its `SKILL.md`, as it was hashed.
    pub(super) fn head(&self) -> Option<&[u8]> {
        self.heads.get(&self.tree.get(crate::model::SKILL_FILE)?.digest).map(Vec::as_slice)
    }

    /// The grants in the folder.
    pub fn grants(&self) -> Result<Vec<GrantUse>> {
        grants::find(&self.tree, |entry| self.content(entry))
    }

    /// The kinds of those that `skill` has no consent for.
    pub fn unconsented(&self, skill: &PinnedSkill<'_>) -> Result<Vec<Grant>> {
        skill.unconsented_in(&self.tree, |entry| self.content(entry))
    }

    /// The very bytes that were hashed.
    fn content(&self, entry: &Entry) -> Result<Cow<'_, [u8]>> {
        limits::SKILL_FILE_BYTES.check(entry.size, &entry.path)?;
        if let Some(bytes) = self.heads.get(&entry.digest) {
            return Ok(Cow::Borrowed(bytes));
        }
        // Any other file is read again, and must not have changed.
        let path = entry.path.under(&self.root);
        let bytes = sys::read_regular(&path, limits::SKILL_FILE_BYTES.max).at("read", &path)?;
        let changing =
            || Error::mismatch(format!("another process is changing {}", text::path(&path))).hint("try again");
        (Digest::of_file(&bytes) == entry.digest).then_some(Cow::Owned(bytes)).ok_or_else(changing)
    }
}

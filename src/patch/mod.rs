//! A project's own changes to a third-party skill, as an ordinary unified diff.
//!
//! Everything here works on trees and bytes, and reads no disk.

use std::collections::{BTreeMap, HashMap};

use crate::base::error::{Error, Result};
use crate::model::{Digest, Entry, RelPath, SKILL_FILE, Tree, fold};

mod apply;
mod lines;
mod merge;
#[cfg(test)]
mod tests;
mod write;

pub use apply::{apply, normalised, preamble};
pub use lines::Lines;
pub use merge::{carry_over, rebase};
pub use write::write;

/// Where new patches go, from the project's root.
pub const PATCHES_DIR: &str = "packs.patches";

/// A file as a patch leaves it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PatchedFile {
    /// Whether it is a program.
    pub executable: bool,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// What becomes of each file that differs from the base. `None` removes it.
pub type Edits = BTreeMap<RelPath, Option<PatchedFile>>;

/// Gives the verified content of a file.
pub type Read<'a> = &'a dyn Fn(&Entry) -> Result<Vec<u8>>;

impl PatchedFile {
    /// The file at `path` in `tree`, if there is one.
    pub fn at(tree: &Tree, path: &RelPath, read: Read<'_>) -> Result<Option<Self>> {
        tree.get(path.as_str()).map(|entry| Ok(Self { executable: entry.executable, bytes: read(entry)? })).transpose()
    }
}

/// The tree that `edits` make of `base`. Every system must be able to hold it.
pub fn result(base: &Tree, edits: &Edits) -> Result<Tree> {
    let changed = edits.iter().filter_map(|(path, file)| {
        let PatchedFile { executable, bytes } = file.as_ref()?;
        Some(Entry {
            path: path.clone(),
            executable: *executable,
            size: bytes.len() as u64,
            digest: Digest::of_file(bytes),
        })
    });
    let kept = base.entries().iter().filter(|entry| !edits.contains_key(&entry.path)).cloned();
    let tree = Tree::new(changed.chain(kept).collect());
    if base.get(SKILL_FILE).is_some() && tree.get(SKILL_FILE).is_none() {
        return Err(Error::input("a patch cannot remove SKILL.md").hint("remove the skill instead"));
    }
    let mut names = HashMap::new();
    for path in tree.entries().iter().map(|entry| entry.path.as_str()) {
        let folders = path.match_indices('/').map(|(at, _)| (&path[..at], true));
        for name in folders.chain([(path, false)]) {
            if let Some((other, _)) = names.insert(fold(name.0), name).filter(|other| *other != name) {
                return Err(Error::input(format!("the patch creates `{path}`, which conflicts with `{other}`"))
                    .hint("give one of them another name"));
            }
        }
    }
    Ok(tree)
}

//! The names by which a ban can mean a pinned skill.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::PinnedSkill;
use crate::base::error::Result;
use crate::model::{Digest, SKILL_FILE};
use crate::skill::Frontmatter;

/// How many trees [`IN_TREES`] holds before it starts again.
const MOST_TREES: usize = 20_000;

/// The names in each tree that this process has read. They follow from its digest, and projects often share trees.
static IN_TREES: Mutex<BTreeMap<Digest, Vec<String>>> = Mutex::new(BTreeMap::new());

impl PinnedSkill<'_> {
    /// Its id, and the folder and declared name of each skill in it as committed, which no rename or patch changes.
    pub(super) fn names(&self) -> Result<Vec<String>> {
        let (tree, path) = (self.locked.base(), &self.locked.path);
        let in_trees = || IN_TREES.lock().unwrap_or_else(PoisonError::into_inner);
        let known = in_trees().get(&tree).cloned();
        let mut names = known.map_or_else(|| self.read_names(), Ok)?;
        let mut in_trees = in_trees();
        if in_trees.len() >= MOST_TREES {
            in_trees.clear();
        }
        in_trees.entry(tree).or_insert_with(|| names.clone());
        let folder = if path.is_root() { self.pin.pack.source.name() } else { path.name() };
        names.extend([self.id.to_string(), folder.to_owned(), path.to_string()]);
        Ok(names)
    }

    fn read_names(&self) -> Result<Vec<String>> {
        let (files, mut names) = (self.upstream_files()?, Vec::new());
        for entry in files.tree().entries().iter().filter(|entry| entry.path.name() == SKILL_FILE) {
            names.extend(entry.path.components().rev().nth(1).map(str::to_owned));
            let head = Frontmatter::parse(&files.content(entry)?).ok();
            names.extend(head.as_ref().and_then(Frontmatter::name).map(|name| name.trim().to_owned()));
        }
        Ok(names)
    }
}

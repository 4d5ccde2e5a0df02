//! Remembers the copies that were made last. `sync` proves, judges and writes each, and would otherwise make it three
//! times. A client that reads one file by file would take quadratic time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Adapted, Disarm};
use crate::base::error::Result;
use crate::model::{Digest, RelPath, SkillId};

/// Two of these hold all the changed copies of most packs.
const GENERATION_BYTES: usize = 2 << 20;

/// Roughly what an entry of a tree, or a lookup, takes in memory.
const BYTES_PER_PATH: usize = 256;

/// All that tells a copy from the others of its revision.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub id: SkillId,
    pub folder: RelPath,
    pub tree: Digest,
    pub shared: Digest,
    pub disarm: Option<Disarm>,
    /// The digest that the copy must have.
    pub expected: Digest,
}

/// The last copies of one revision.
#[derive(Debug, Clone, Default)]
pub struct RecentCopies(Arc<Mutex<Generations>>);

/// When the newer one is full it becomes the older. So the last two copies stay, however large they are: one read can
/// need a skill's copy both with and without its grants.
#[derive(Debug, Default)]
struct Generations {
    newer: HashMap<Recipe, Arc<Adapted>>,
    newer_bytes: usize,
    older: HashMap<Recipe, Arc<Adapted>>,
}

impl RecentCopies {
    /// The copy for `recipe`. If it is not at hand, `make` has to make and check it.
    pub fn get_or_make(&self, recipe: Recipe, make: impl FnOnce() -> Result<Adapted>) -> Result<Arc<Adapted>> {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = kept.newer.get(&recipe).or_else(|| kept.older.get(&recipe)).cloned();
        drop(kept);
        found.map_or_else(|| Ok(self.keep(recipe, make()?)), Ok)
    }

    /// Keeps a copy that was made from `recipe` and has been checked.
    pub fn keep(&self, recipe: Recipe, copy: Adapted) -> Arc<Adapted> {
        let paths = copy.tree.entries().len() + copy.trace.lookups.len();
        let bytes = copy.changed.values().map(Vec::len).sum::<usize>() + paths * BYTES_PER_PATH;
        let (copy, mut kept) = (Arc::new(copy), self.0.lock().unwrap_or_else(PoisonError::into_inner));
        if kept.newer_bytes > GENERATION_BYTES {
            (kept.older, kept.newer_bytes) = (std::mem::take(&mut kept.newer), 0);
        }
        kept.newer_bytes += bytes;
        kept.newer.insert(recipe, Arc::clone(&copy));
        copy
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapt::{self, Steps};
    use crate::base::error::Error;
    use crate::model::Tree;

    #[test]
    fn only_the_same_recipe_gets_a_remembered_copy_and_only_the_last_two_large_ones_stay() {
        let digest = Tree::default().digest();
        let (id, folder) = ("a".parse().unwrap(), "a".parse().unwrap());
        let armed = Recipe { id, folder, tree: digest, shared: digest, disarm: None, expected: digest };
        let disarmed = Recipe { disarm: Some(Disarm::ALL[0]), ..armed.clone() };
        let other = Recipe { id: "b".parse().unwrap(), ..armed.clone() };
        for (size, kept) in [(10, [true, true, true]), (GENERATION_BYTES + 1, [false, true, true])] {
            let recent = RecentCopies::default();
            let is_kept = |recipe: &Recipe| recent.get_or_make(recipe.clone(), || Err(Error::io("not made"))).is_ok();
            for recipe in [&armed, &disarmed, &other] {
                assert!(!is_kept(recipe) && !is_kept(recipe));
                let empty = adapt::copy(Tree::default(), Steps::default(), |_| Ok(Vec::new())).unwrap();
                let make = || Ok(Adapted { changed: [(digest, vec![0; size])].into(), ..empty });
                recent.get_or_make(recipe.clone(), make).unwrap();
            }
            assert_eq!([&armed, &disarmed, &other].map(is_kept), kept);
        }
    }
}

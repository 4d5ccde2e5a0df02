//! Remembers the copies that were made last. A client that reads one file by file would otherwise take quadratic time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Adapted, Disarm};
use crate::base::error::Result;
use crate::model::{Digest, RelPath, SkillId};

/// One read can need a skill's copy both with and without its grants.
const KEPT: usize = 2;

/// All that tells a copy from the others of its revision.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recipe {
    pub id: SkillId,
    pub folder: RelPath,
    pub tree: Digest,
    pub shared: Digest,
    pub disarm: Option<Disarm>,
    /// The digest that the copy must have.
    pub expected: Digest,
}

type Copies = VecDeque<(Recipe, Arc<Adapted>)>;

/// The last few copies of one revision.
#[derive(Debug, Clone, Default)]
pub struct RecentCopies(Arc<Mutex<Copies>>);

impl RecentCopies {
    /// The copy for `recipe`. If it is not at hand, `make` has to make and check it.
    pub fn get_or_make(&self, recipe: Recipe, make: impl FnOnce() -> Result<Adapted>) -> Result<Arc<Adapted>> {
        let copies = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, copy)) = copies().iter().find(|(own, _)| *own == recipe) {
            return Ok(Arc::clone(copy));
        }
        let copy = Arc::new(make()?);
        let mut copies = copies();
        copies.truncate(KEPT - 1);
        copies.push_front((recipe, Arc::clone(&copy)));
        Ok(copy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapt::{self, Steps};
    use crate::base::error::Error;
    use crate::model::Tree;

    #[test]
    fn only_the_same_recipe_gets_a_remembered_copy() {
        let (recent, digest) = (RecentCopies::default(), Tree::default().digest());
        let (id, folder) = ("a".parse().unwrap(), "a".parse().unwrap());
        let armed = Recipe { id, folder, tree: digest, shared: digest, disarm: None, expected: digest };
        let disarmed = Recipe { disarm: Some(Disarm::ALL[0]), ..armed.clone() };
        let other = Recipe { id: "b".parse().unwrap(), ..armed.clone() };
        let is_kept = |recipe: &Recipe| recent.get_or_make(recipe.clone(), || Err(Error::io("not made"))).is_ok();
        for recipe in [&armed, &disarmed, &other] {
            assert!(!is_kept(recipe) && !is_kept(recipe));
            let make = || adapt::copy(Tree::default(), Steps::default(), |_| Ok(Vec::new()));
            recent.get_or_make(recipe.clone(), make).unwrap();
        }
        assert_eq!([&armed, &disarmed, &other].map(is_kept), [false, true, true]);
    }
}

//! JSON lists that are made as they are written. As a `Value`, an item takes ten times its text.

use serde::{Serialize, Serializer};

/// The items of an iterator, of which only one is in memory at a time.
pub(super) struct LazyList<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for LazyList<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

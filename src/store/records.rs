//! What the store is asked to keep.

/// One reason to keep some commits and trees.
#[derive(Debug)]
pub struct Record {}

//! The per-user store: write-once files named by their hash, and an index that only nominates.
//!
//! Nothing in it is trusted. Every read hashes what it read, and gives it only if that is the name.

mod cache;
mod check;
mod index;
mod objects;
mod open;
mod records;
mod writer;

pub use cache::{Cache, CacheKey};
pub use check::Stored;
pub use index::{BlobHints, IndexedSkill};
pub use objects::{Area, Fault, Store};
pub use open::{OpenIndexes, SharedDatabase};
pub use records::*;
pub use writer::Writer;

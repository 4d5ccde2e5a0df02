//! Git, in-process: where a pack comes from, and the objects that prove what a commit holds.

mod origin;
mod snapshot;

pub use origin::{Blob, BlobSink, Origin, Wanted};
pub use snapshot::{Item, ItemKind, Snapshot};

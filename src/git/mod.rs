//! Git, in-process: where a pack comes from, and the objects that prove what a commit holds.

mod address;
mod backend;
mod committed;
mod local;
mod origin;
mod pack;
mod refs;
mod remote;
mod snapshot;
#[cfg(test)]
mod tests;
mod uncommitted;
mod url;
mod wire;
pub mod work_tree;

pub use address::Address;
pub use committed::{Committed, CommittedFile};
pub use origin::{Blob, BlobSink, Origin, Oversize, Wanted};
pub use refs::{Refs, Resolved, RevKind};
pub use remote::{Access, Remote};
pub use snapshot::{Item, ItemKind, Snapshot};
pub use uncommitted::uncommitted;
pub use url::GitUrl;

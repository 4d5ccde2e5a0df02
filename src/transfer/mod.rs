//! Moving pinned bytes without git: archives, and mirrors that are made of archives.
//!
//! No place is trusted. What one supplies goes into the store under its own hash, and becomes
//! readable only once `fetch` has proved it against a lock.

mod archive;
mod credentials;
mod ids;
#[cfg(feature = "oci")]
mod image;
mod mirror;
mod place;
mod project_files;
mod reader;

pub use archive::{Contents, Inventory, Written, write_file};
pub(crate) use ids::add_ids;
pub use mirror::{Pruned, prune, publish};
pub use place::Place;
pub use project_files::ProjectFiles;
pub use reader::{Download, PlaceReader, Unpacked};

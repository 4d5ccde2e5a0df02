//! What a commit offers: its skills, the user's choice among them, and their files.
//!
//! Everything here is decided from git trees. Nothing reads a disk or a network.

mod choose;
mod discover;
mod files;
mod index;
mod links;
mod pattern;
mod plugin;

pub use choose::{Candidate, choose};
pub use discover::{Discovery, Found, discover, is_skill};
pub use files::{Lister, Planned, licence_includes};
pub use links::{manifests, with_links};
pub use pattern::is_glob;
pub use plugin::Blobs;

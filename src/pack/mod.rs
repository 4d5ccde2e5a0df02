//! What a commit offers: its skills, the user's choice among them, and their files.
//!
//! Everything here is decided from git trees. Nothing reads a disk or a network.

pub mod builds;
mod choose;
mod copies;
mod discover;
mod files;
mod index;
mod links;
mod marketplace;
mod pattern;
mod plugin;
mod walk;

pub use choose::{Candidate, Chosen, Selection, choose};
pub use copies::{Head, the_one};
pub use discover::{Discovery, Found, SkipReason, discover};
pub use files::{Lister, Planned, licence_includes};
pub use links::{manifests, real_folder, with_links};
pub use marketplace::{Home, Marketplace, PluginEntry, UPSTREAM_MANIFEST};
pub use pattern::{above, glob, is_glob, is_within};
pub use plugin::{MARKETPLACE, ManifestBlobs, PLUGIN_MANIFEST};
pub use walk::is_skill;

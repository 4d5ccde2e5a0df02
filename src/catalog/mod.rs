//! The one verified reader: lock, then tree, then file, each hashed in this run.

mod copy;
mod files;
mod lookup;
mod names;
mod pin;
mod plugin;
mod versions;

pub use files::{Files, Verified};
pub use lookup::Catalog;
pub use pin::{Pin, PinnedSkill};

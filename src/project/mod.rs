//! A project: its manifest, its lock, and the settings it is opened with.

mod editor;
mod lock;
mod manifest;
mod merged_lock;
mod policy;
#[cfg(test)]
mod round_trips;
mod settings;
mod toml_text;
mod workspace;

pub use editor::{Editor, PackEditor};
pub use lock::{Lock, LockedPack, LockedSkill, Revision};
pub use manifest::{Choice, Manifest, PackSpec, tidy_path};
pub use merged_lock::sides_of;
pub use policy::PolicyTable;
pub use settings::Settings;
pub use toml_text::parse_toml;
pub use workspace::{Project, ProjectGuard};

/// The name of the manifest.
pub const MANIFEST_FILE: &str = "packs.toml";
/// The name of the lock.
pub const LOCK_FILE: &str = "packs.lock";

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

#[cfg(any(test, feature = "fuzz-targets"))]
pub use editor::rewrite;
pub use lock::{Lock, LockedPack, LockedUnit, Revision};
pub use manifest::{Choice, Manifest, PackSpec, tidy_path, tidy_paths};
pub use merged_lock::salvage;
pub use policy::PolicyTable;
pub use settings::Settings;
pub use toml_text::parse_toml;
pub use workspace::{Project, ProjectGuard};

/// The name of the manifest.
pub const MANIFEST_FILE: &str = "packs.toml";
/// The name of the lock.
pub const LOCK_FILE: &str = "packs.lock";

//! A project: its manifest, its lock, and the settings it is opened with.

mod baseline;
mod checkout;
mod editor;
mod inherited;
mod lock;
mod manifest;
mod merged_lock;
mod nested;
mod policy;
mod reading;
mod root;
#[cfg(test)]
mod round_trips;
mod settings;
mod toml_text;
mod workspace;

pub use baseline::{Baseline, Chain, Extends, path_in_baseline};
pub use checkout::Checkout;
#[cfg(any(test, feature = "fuzz-targets"))]
pub use editor::rewrite;
pub use inherited::{Inheritance, OwnKeys};
pub use lock::{InnerSkill, Lock, LockedPack, LockedUnit, Revision, UnitKind, Units};
pub use manifest::{Choice, Manifest, PackSpec, tidy_path, tidy_paths, writable_entry};
pub use merged_lock::salvage;
pub use nested::projects_below;
pub use policy::{Ban, PolicyTable};
pub use reading::read_lock;
pub use root::find_root;
pub use settings::Settings;
pub use toml_text::parse_toml;
pub use workspace::{LOCAL_DIR, Project, ProjectGuard};

/// The patch files that a change writes, by their paths in the project. `None` removes one.
pub type PatchFiles = std::collections::BTreeMap<crate::model::RelPath, Option<Vec<u8>>>;

/// The name of the manifest.
pub const MANIFEST_FILE: &str = "packs.toml";
/// The name of the lock.
pub const LOCK_FILE: &str = "packs.lock";
/// The folder beside the manifest that holds a project's statements.
pub const REVIEWS_DIR: &str = "packs.reviews";

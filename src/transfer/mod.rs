//! Moving pinned bytes without git: archives, and mirrors that are made of archives.
//!
//! No place is trusted. What one supplies goes into the store under its own hash, and becomes
//! readable only once `pin::restore` has proved it against a lock.

mod archive;
mod ids;
mod mirror;
mod papers;
mod place;
mod supplier;
mod thorough;

pub use archive::{Contents, Held, Written, write_file};
pub(crate) use ids::add_ids;
pub use mirror::publish;
pub use papers::Papers;
pub use place::Place;
pub use supplier::{Delivery, Supplier};
pub use thorough::Thorough;
use thorough::plugin_manifest;

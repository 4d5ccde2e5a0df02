//! From a commit to the store and the lock, and back from a lock to a whole store.

mod draft;
mod follow;
mod ids;
mod ingest;
mod remarks;
mod restore;
mod select;

pub use draft::{Draft, DraftSkill};
pub use follow::{Moves, follow_moves};
pub use ids::{Naming, assign_ids};
pub use ingest::{Ingest, Nominations, Nowhere};
pub use restore::{nominations, prove, restore};
pub use select::{Offer, Strictness, offers, select};

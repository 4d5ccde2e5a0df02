//! Finds skills by words, and writes the prompt blocks that offer them to an agent.
//!
//! The index only nominates: whatever is returned was read from bytes verified in this run.

mod block;
mod cache;
mod context;
mod find;
mod index;
mod query;
mod rank;
mod shelf;
mod spelling;
mod weights;
mod words;

pub use context::{DEFAULT_BUDGET, catalog, for_task};
pub use find::{DEFAULT_LIMIT, ranked, search};
pub use shelf::Filter;

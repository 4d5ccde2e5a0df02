//! Finds skills by words, and writes the prompt blocks that offer them to an agent.
//!
//! The index only suggests candidates: whatever is returned was read from bytes verified in this run.

mod block;
mod context;
mod find;
mod index;
mod query;
mod rank;
mod skills;
mod spelling;
mod weights;
mod words;

pub use context::{PromptBlock, PromptSkill, prompt_block};
pub use find::{DEFAULT_LIMIT, ranked, search};
pub use skills::Filter;

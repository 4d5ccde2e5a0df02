//! Tells a reviewer where to look in a skill. It makes no claim that a skill is safe.

mod hidden;

pub use hidden::{hidden_characters, is_binary};

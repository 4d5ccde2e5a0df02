//! The Claude Code hook: checks a skill at the moment it is called, and syncs when a session starts.

mod copies;
mod event;
mod gate;
mod settings;

pub use event::{Action, Event};
pub use gate::admit;
pub use settings::install;

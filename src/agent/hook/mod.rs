//! The Claude Code hook: checks a skill at the moment it is called, and syncs when a session starts.

mod broken;
mod cache;
mod copies;
mod event;
mod gate;
mod plugins;
mod settings;
mod subagents;

pub use cache::note_start;
pub use event::{Action, Event};
pub use gate::{ClaudePlaces, admit, admit_subagent};
pub use settings::install;

//! What reaches the prompt of real agents. `scripts/test-agents` runs all of it, and `scripts/test` Claude Code's part.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "--nocapture shows the figures that the docs publish")]

mod delivery;
mod gate;
mod model;
mod plugins;
mod session;

pub use model::call;
pub use session::{Agent, Session, offline, trust};

//! The commands that change or check a project, as functions.

pub mod add;
pub mod allow;
pub mod change;
mod consent;
pub mod diff;
pub mod export;
pub mod gc;
pub mod import;
pub mod outcome;
pub mod outdated;
pub mod pinning;
mod proved;
pub mod remove;
mod restore;
pub mod review;
pub mod sync;
pub mod update;
pub mod verify;

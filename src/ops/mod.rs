//! The commands that change or check a project, as functions.

pub mod add;
pub mod allow;
pub mod change;
mod consent;
pub mod outcome;
pub mod pinning;
pub mod remove;
mod restore;
pub mod sync;
pub mod verify;
pub mod review;
pub mod update;
pub mod outdated;
pub mod import;
pub mod gc;
pub mod export;

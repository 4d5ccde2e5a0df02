//! The commands that change or check a project, as functions.
//!
//! One that changes a project only states its intent, and gives the plan for it.

pub mod add;
pub mod allow;
pub mod baseline;
pub mod diff;
pub mod disable;
pub mod export;
pub mod gc;
pub mod import;
pub mod link;
#[cfg(feature = "cli")]
pub mod lint;
pub mod outdated;
pub mod patch;
pub mod propose;
pub mod receive;
pub mod remove;
pub mod review;
pub mod run;
pub mod sync;
pub mod update;
pub mod verify;
pub mod writable;

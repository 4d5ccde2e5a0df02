//! What every other module stands on: errors, events, text and the operating system.

pub mod duration;
pub mod error;
pub mod events;
pub mod json;
pub mod limits;
pub mod parallel;
pub mod remedy;
pub mod sys;
pub mod text;
pub mod type_errors;
pub mod watch;

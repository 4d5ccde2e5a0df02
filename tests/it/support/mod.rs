//! What the tests share.
#![allow(dead_code, unused_imports)]

mod repo;
mod sandbox;
pub mod servers;

pub use repo::{Repo, skill_text};
pub use sandbox::{Run, Sandbox, write};

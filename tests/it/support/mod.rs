//! What the tests share.
#![allow(dead_code, unused_imports)]

mod forgery;
mod repo;
pub mod samples;
mod sandbox;
pub mod servers;

pub use forgery::{overwrite, resealed};
pub use repo::{Repo, noise, skill_text};
pub use sandbox::{Run, Sandbox, write};

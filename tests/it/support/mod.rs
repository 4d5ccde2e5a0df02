//! What the tests share. Unit tests use it too, but have no binary to run, so `env!` cannot name one here.
#![allow(dead_code, unused_imports)]

mod forgery;
pub mod keys;
mod property;
mod repo;
pub mod samples;
mod sandbox;
pub mod servers;
pub mod snapshot;

pub use forgery::{overwrite, resealed};
pub use property::{Files, check, files, scaled};
pub use repo::{Repo, noise, restrict, skill_text};
pub use sandbox::{Run, Sandbox, write};

/// The optimised binary that `scripts/long-tests` names.
pub fn optimised_binary() -> Option<String> {
    std::env::var("SKILLHOLD_TEST_BINARY").ok()
}

/// The binary under test.
pub fn binary() -> String {
    optimised_binary()
        .unwrap_or(option_env!("CARGO_BIN_EXE_skillhold").unwrap_or("/no-binary-in-unit-tests").to_owned())
}

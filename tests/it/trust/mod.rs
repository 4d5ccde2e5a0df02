//! Signed reviews, and the policy that asks for them.

mod delivery;
mod pending;
mod policy;
mod pull_request;
mod review;
pub mod team;

pub use crate::support::keys;

//! Signed reviews, and the policy that asks for them.

mod delivery;
pub mod keys;
mod openssh;
mod pending;
mod policy;
mod pull_request;
mod review;
mod team;

//! Signed reviews, and the policy that asks for them.

pub mod keys;
mod openssh;
mod policy;
mod review;
mod team;

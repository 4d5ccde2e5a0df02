//! Who approved which bytes, and the policy that gates delivery.
//!
//! `ssh` checks signatures, `files` finds statements on disk, `reviewers` checks them against a list of
//! signers, `policy` has the rules, and [`Gate`] applies every policy in force.

mod ban;
mod files;
mod gate;
mod pattern;
mod policy;
mod reviewers;
mod ssh;
mod state;
mod statement;
#[cfg(test)]
mod tests;

pub use crate::project::REVIEWS_DIR;
pub use gate::{Gate, GateRequest};
pub use state::{ReviewState, ReviewStatus, SignedReview};
pub use statement::{Decision, Statement, Subject};

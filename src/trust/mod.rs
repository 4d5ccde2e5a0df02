//! Who approved which bytes, and the policy that gates delivery.
//!
//! `ssh` checks signatures, `folder` finds the statements that matter, `reviewers` holds them against
//! a list of signers, `policy` has the rules, and [`Gate`] applies every policy in force.

mod folder;
mod gate;
mod pattern;
mod policy;
mod reviewers;
mod ssh;
mod state;
mod statement;
#[cfg(test)]
mod tests;

pub use folder::REVIEWS_DIR;
pub use gate::{Candidate, Gate};
pub use state::{Review, ReviewState, Status};
pub use statement::{Statement, Subject, Verdict};

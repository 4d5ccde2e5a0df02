//! The reviews of some bytes and their outcome, as plain data.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::model::GitId;

/// The outcome of the reviews of one skill, or of one pack's shared files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReviewStatus {
    /// No policy names signers, so no review is trusted or asked for.
    Unreviewed,
    /// Approvals are missing.
    Pending,
    /// Every policy has the approvals it asks for, and at least one.
    Approved,
    /// A trusted signer rejected it.
    Rejected,
}

impl fmt::Display for ReviewStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unreviewed => "unreviewed",
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Rejected => "rejected",
        })
    }
}

/// One verified statement. `by` and `note` are other people's text: escape them for display.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct SignedReview {
    /// The signer's name in the signers file.
    pub by: String,
    /// The commit at which they saw these bytes.
    pub commit: GitId,
    /// What they wrote.
    pub note: String,
    /// The statement.
    #[serde(skip)]
    pub file: PathBuf,
}

/// What the policies in force make of the reviews of some bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ReviewState {
    /// The outcome.
    pub status: ReviewStatus,
    /// How many more people must approve, under the policy that lacks the most.
    pub missing: usize,
    /// The approvals that count.
    pub approvals: Vec<SignedReview>,
    /// The rejections that count.
    pub rejections: Vec<SignedReview>,
}

//! What agents call: Get Skill, receipts, worker contexts and the Claude Code hook.

pub mod get;
pub mod hook;
pub mod json_file;
pub mod marketplace;
pub mod receipt;
pub mod worker;

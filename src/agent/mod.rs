//! What agents call: Get Skill, receipts, worker contexts, the MCP server and the Claude Code hook.

pub mod get;
pub mod hook;
mod json_file;
pub mod marketplace;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod receipt;
pub mod worker;

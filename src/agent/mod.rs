//! What agents call: Get Skill, receipts, worker contexts, the MCP server and the Claude Code hook.

pub mod get;
pub mod receipt;

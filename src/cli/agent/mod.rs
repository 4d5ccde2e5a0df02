//! Commands that agents call: get, receipts, worker, mcp and hook; and run, which starts one.

use std::io::Read;
use std::path::Path;

use clap::Subcommand;

use super::Context;
use crate::base::error::{ErrorKind, IoContext, Result};
use crate::base::{limits, text};

mod get;
mod hook;
mod mcp;
mod receipt_flags;
mod receipts;
mod run;
mod values;
mod worker;

pub use receipt_flags::ReceiptFlags;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AgentCommand {
    /// Print the categories, the skills in a category, or one skill, as JSON
    #[command(after_help = "Examples:
  skillhold get
  skillhold get --category scientific
  skillhold get --category scientific --skill-name scanpy --version v2.63.0")]
    Get(get::Get),
    /// List receipts (records of which files an agent was given), or check them against the lock
    #[command(after_help = "Examples:
  skillhold show scanpy --receipt --task-id T-12 --stage analysis
  skillhold receipts list
  skillhold receipts check --task-id T-12")]
    Receipts(receipts::Receipts),
    /// Bundle a task and its skills for a subagent (a worker), or check a saved bundle
    #[command(after_help = "Examples:
  skillhold worker build --objective \"Cluster the cells\" --skill scanpy > worker.json
  skillhold worker validate worker.json
  skillhold worker render worker.json")]
    Worker(Box<worker::Worker>),
    /// Install and verify the skills, then start an agent
    #[command(after_help = "Examples:
  skillhold run -- claude
  skillhold run --receipt --task-id nightly --stage fix -- codex exec \"Fix the build\"")]
    Run(Box<run::RunArgs>),
    /// Serve the skills over MCP, on standard input and output
    #[command(after_help = "Example:\n  skillhold mcp --install")]
    Mcp(mcp::Mcp),
    /// Stop Claude Code from loading a skill that differs from the lock
    #[command(after_help = "Example:\n  skillhold hook claude --install")]
    Hook(hook::Hook),
}

impl AgentCommand {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Get(command) => command.run(context),
            Self::Receipts(command) => command.run(context),
            Self::Worker(command) => command.run(context),
            Self::Run(command) => command.run(context),
            Self::Mcp(command) => command.run(context),
            Self::Hook(command) => command.run(context),
        }
    }
}

/// Reads a file or a pipe that the user named, or standard input for `-`.
fn read_input(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::new(), limits::FILE_BYTES.max + 1);
    let read = match path == Path::new("-") {
        true => std::io::stdin().take(most).read_to_end(&mut bytes),
        false => std::fs::File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)),
    };
    read.at("read", path).map_err(|error| error.as_kind(ErrorKind::Input))?;
    limits::FILE_BYTES.check(bytes.len(), text::path(path)).map_err(|error| error.hint("use a smaller file"))?;
    Ok(bytes)
}

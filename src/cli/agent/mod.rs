//! Commands that agents call: get, receipts, worker, mcp and hook.

use clap::Subcommand;
use skillhold::base::error::Result;

use super::Context;

mod get;
mod receipt_flags;
mod receipts;

pub use receipt_flags::ReceiptFlags;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Give categories, the skills of one, or one skill, as JSON
    #[command(after_help = "Examples:
  skillhold get
  skillhold get --category scientific
  skillhold get --category scientific --skill-name scanpy --version v2.63.0")]
    Get(get::Get),
    /// List receipts, or check them against the lock
    #[command(after_help = "Examples:
  skillhold show scanpy --receipt --task-id T-12 --stage analysis
  skillhold receipts list
  skillhold receipts check --task-id T-12")]
    Receipts(receipts::Receipts),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Get(command) => command.run(context),
            Self::Receipts(command) => command.run(context),
        }
    }
}

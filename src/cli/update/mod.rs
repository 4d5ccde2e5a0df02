//! Commands that move pins, and show what a move would bring.

use clap::Subcommand;

use super::Context;
use crate::base::error::Result;

mod diff;
mod import;
mod markdown;
mod notices;
mod outdated;
pub mod patch;
mod proposal;
mod repin;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum UpdateCommand {
    /// List the packs that have newer commits or versions
    #[command(after_help = "Examples:\n  skillhold outdated\n  skillhold outdated --exit-code    # in CI")]
    Outdated(outdated::Outdated),
    /// Show what an update, a pull request or a local edit changes
    #[command(after_help = "Examples:
  skillhold diff superpowers                  # what `update` would change
  skillhold diff superpowers v4.0.0 v5.0.0 --stat
  skillhold diff --since origin/main --format markdown
  skillhold diff --installed")]
    Diff(diff::Compare),
    /// Update packs to newer commits; if one fails, nothing changes
    #[command(after_help = "Examples:
  skillhold update
  skillhold update superpowers --latest --keep
  skillhold update superpowers --rev v5.0.0 --dry-run")]
    Update(repin::UpdateArgs),
    /// Switch from `npx skills`, apm or skillcask by importing its lock file
    #[command(
        after_help = "Examples:\n  skillhold import --dry-run\n  skillhold import skills-lock.json --allow tools"
    )]
    Import(import::ImportArgs),
}

impl UpdateCommand {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Outdated(command) => command.run(context),
            Self::Diff(command) => command.run(context),
            Self::Update(command) => command.run(context),
            Self::Import(command) => command.run(context),
        }
    }
}

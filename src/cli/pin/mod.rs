//! Commands that pin packs and keep their copies true.

use clap::{Args, Subcommand};

use super::Context;
use crate::base::error::Result;
use crate::install;

mod add;
mod allow;
mod disable;
mod extend;
mod gaps;
mod grants;
mod link;
mod listing;
mod patch;
mod plugins;
pub mod questions;
mod remove;
pub mod summary;
pub mod sync;
mod verify;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PinCommand {
    /// Pin a pack of skills, and copy them to where agents read
    #[command(after_help = "Examples:
  skillhold add K-Dense-AI/scientific-agent-skills@v2.64.0
  skillhold add obra/superpowers --skill brainstorming --agent claude
  skillhold add https://github.com/obra/superpowers/tree/main/skills --list")]
    Add(Box<add::AddArgs>),
    /// Take the packs and the policy of another project, the baseline
    #[command(
        after_help = "Examples:\n  skillhold extend acme/baseline@^3\n  skillhold extend ../..    # a project inside a monorepo"
    )]
    Extend(extend::ExtendArgs),
    /// Unpin packs or skills, and remove their unchanged copies
    #[command(
        alias = "rm",
        after_help = "Examples:\n  skillhold remove scientific-agent-skills\n  skillhold remove --agent claude"
    )]
    Remove(remove::RemoveArgs),
    /// Make the lock, the store and the copies follow packs.toml
    #[command(
        alias = "install",
        after_help = "Examples:\n  skillhold sync\n  skillhold sync --locked    # in CI, or after a clone"
    )]
    Sync(sync::SyncArgs),
    /// Check every skill against the lock, and change nothing
    #[command(after_help = "Example:\n  skillhold verify --deep")]
    Verify(verify::Verify),
    /// Have the agents read a pack from your working folder, on this machine only
    #[command(after_help = "Examples:\n  skillhold link kit ../kit\n  skillhold link --undo kit")]
    Link(link::LinkArgs),
    /// List, grant or revoke consent to what skills do as they load
    #[command(after_help = "Examples:
  skillhold allow                      # what each skill asks for
  skillhold allow superpowers tools    # a kind, for a whole pack
  skillhold allow hooks:lint           # a kind, for one skill
  skillhold allow --revoke hooks:lint
  skillhold allow --writable pdf/cache # what a skill may keep in its folder")]
    Allow(allow::AllowArgs),
    /// Do without some skills yourself; no committed file changes
    #[command(after_help = "Example:\n  skillhold disable brainstorming writing-plans")]
    Disable(disable::DisableArgs),
    /// Take back skills that you disabled
    #[command(after_help = "Example:\n  skillhold enable brainstorming")]
    Enable(disable::EnableArgs),
    /// Keep your edits to a skill's copy as a patch that survives updates
    #[command(after_help = "Examples:\n  skillhold patch scanpy\n  skillhold patch --drop scanpy")]
    Patch(patch::PatchCommand),
}

impl PinCommand {
    pub fn run(self, context: &Context) -> Result<()> {
        // A format that does not exist is refused before anything changes.
        context.wants_json()?;
        match self {
            Self::Add(command) => command.run(context),
            Self::Extend(command) => command.run(context),
            Self::Remove(command) => command.run(context),
            Self::Sync(command) => command.run(context),
            Self::Verify(command) => command.run(context),
            Self::Link(command) => command.run(context),
            Self::Allow(command) => command.run(context),
            Self::Disable(command) => command.run(context),
            Self::Enable(command) => command.run(context),
            Self::Patch(command) => command.run(context),
        }
    }
}

// The flags of every command that writes copies.
#[derive(Args, Clone, Copy)]
pub struct InstallFlags {
    /// Move edited copies to a backup instead of skipping them
    #[arg(long)]
    force: bool,
    /// Agree to the folders outside the project that packs.toml names, for copies or as packs
    #[arg(long)]
    allow_outside: bool,
}

impl From<InstallFlags> for install::Options {
    fn from(InstallFlags { force, allow_outside }: InstallFlags) -> Self {
        Self { force, allow_outside }
    }
}

//! Commands that pin packs and keep their copies true.

use clap::{Args, Subcommand};

use super::Context;
use crate::base::error::Result;
use crate::install;
use crate::model::Consent;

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
    /// Add a pack of skills, and install them for your agents
    #[command(after_help = "Examples:
  skillhold add K-Dense-AI/scientific-agent-skills@v2.64.0
  skillhold add obra/superpowers --skill brainstorming --agent claude
  skillhold add https://github.com/obra/superpowers/tree/main/skills --list")]
    Add(Box<add::AddArgs>),
    /// Inherit the packs and the policy of another project (a baseline)
    #[command(
        after_help = "Examples:\n  skillhold extend acme/baseline@^3\n  skillhold extend ../..    # a project inside a monorepo"
    )]
    Extend(extend::ExtendArgs),
    /// Remove packs or skills, and their installed copies
    #[command(
        alias = "rm",
        after_help = "Examples:\n  skillhold remove scientific-agent-skills\n  skillhold remove --agent claude"
    )]
    Remove(remove::RemoveArgs),
    /// Install what packs.toml lists, at the commits in packs.lock
    #[command(
        alias = "install",
        after_help = "Examples:\n  skillhold sync\n  skillhold sync --locked    # in CI, or after a clone"
    )]
    Sync(sync::SyncArgs),
    /// Check that the installed skills match packs.lock
    #[command(after_help = "Example:\n  skillhold verify --deep")]
    Verify(verify::Verify),
    /// Have agents read a pack from a local directory while you work on it
    #[command(after_help = "Examples:\n  skillhold link kit ../kit\n  skillhold link --undo kit")]
    Link(link::LinkArgs),
    /// List, allow or revoke the permissions that skills ask for
    #[command(after_help = "Examples:
  skillhold allow                      # list what each skill asks for
  skillhold allow superpowers tools    # one grant, for a whole pack
  skillhold allow hooks:lint           # one grant, for one skill
  skillhold allow --revoke hooks:lint
  skillhold allow --writable pdf/cache # let the skill pdf write to cache/")]
    Allow(allow::AllowArgs),
    /// Turn off skills for yourself, without changing any committed file
    #[command(after_help = "Example:\n  skillhold disable brainstorming writing-plans")]
    Disable(disable::DisableArgs),
    /// Turn skills that you disabled back on
    #[command(after_help = "Example:\n  skillhold enable brainstorming")]
    Enable(disable::EnableArgs),
    /// Save your edits to an installed skill as a patch that survives updates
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

// The flag of every command that brings in new packs.
#[derive(Args)]
pub struct ConsentFlag {
    /// Allow a grant: tools, hooks, shell, plugins or all; KIND:SKILL for one skill
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub allow: Vec<Consent>,
}

// The flags of every command that writes copies.
#[derive(Args, Clone, Copy)]
pub struct InstallFlags {
    /// Move edited copies to a backup instead of skipping them
    #[arg(long)]
    force: bool,
    /// Let skillhold use the directories outside the project that packs.toml lists
    #[arg(long)]
    allow_outside: bool,
}

impl From<InstallFlags> for install::Options {
    fn from(InstallFlags { force, allow_outside }: InstallFlags) -> Self {
        Self { force, allow_outside }
    }
}

//! Commands that read what is pinned.

use clap::Subcommand;

use super::Context;
use crate::base::error::Result;

pub mod list;
mod path;
mod rpc;
pub mod show;
mod versions;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ReadCommand {
    /// Print a skill's instructions (its SKILL.md)
    #[command(
        alias = "read",
        after_help = "Examples:
  skillhold show scanpy
  skillhold show scanpy --outline
  skillhold show scanpy@v2.63.0 --section \"Quick Start\""
    )]
    Show(show::Show),
    /// Print files of a skill, a pack or the project
    #[command(after_help = "Examples:
  skillhold resource skill:scanpy/references/api_reference.md
  skillhold resource repo:LICENSE.md --pack scientific-agent-skills
  skillhold resource project:docs/style.md --lines 1-40")]
    Resource(show::Resource),
    /// List skills with their descriptions
    #[command(
        visible_alias = "candidates",
        alias = "ls",
        after_help = "Example:\n  skillhold list scientific-agent-skills"
    )]
    List(list::List),
    /// List the pinned packs, with their revisions and sources
    #[command(after_help = "Example:\n  skillhold packs --format json")]
    Packs,
    /// List the pinned versions of a skill
    #[command(after_help = "Example:\n  skillhold versions scanpy")]
    Versions(versions::Versions),
    /// Print the path of a verified copy of a skill, to run its scripts
    #[command(after_help = "Example:\n  python \"$(skillhold path scanpy)/scripts/qc_analysis.py\"")]
    Path(path::Path),
    /// Answer the Python and TypeScript clients, on standard input and output
    #[command(hide = true)]
    Rpc(rpc::Rpc),
}

impl ReadCommand {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Show(command) => command.run(context),
            Self::Resource(command) => command.run(context),
            Self::List(command) => command.run(context),
            Self::Packs => list::packs(context),
            Self::Versions(command) => command.run(context),
            Self::Path(command) => command.run(context),
            Self::Rpc(command) => command.run(context),
        }
    }
}

//! `skillhold remove`.

use clap::Args;

use super::{InstallFlags, questions, summary};
use crate::base::error::Result;
use crate::cli::Context;
use crate::ops::remove;

#[derive(Args)]
pub struct RemoveArgs {
    /// Packs, or single skills; write pack:NAME or skill:NAME where both have a name
    #[arg(required_unless_present = "agents", value_name = "PACK|ID")]
    names: Vec<String>,
    /// Keep the pins, and take away this agent's copies: of the packs named, or of all
    #[arg(short, long = "agent", value_name = "AGENT", value_delimiter = ',')]
    agents: Vec<String>,
    #[command(flatten)]
    install: InstallFlags,
}

impl RemoveArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let plan = remove::remove(
            context.settings()?,
            remove::Remove { names: self.names, agents: self.agents, install: self.install.into() },
            &context.ui,
        )?;
        summary::report(&questions::apply(plan, context)?, context)
    }
}

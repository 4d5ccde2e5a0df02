//! `skillhold remove`.

use clap::Args;

use super::{InstallFlags, questions, summary};
use crate::base::error::Result;
use crate::cli::Context;
use crate::ops::remove;

#[derive(Args)]
pub struct RemoveArgs {
    /// Packs or skills; write pack:NAME or skill:NAME if a name could be either
    #[arg(required_unless_present = "agents", value_name = "PACK|ID")]
    names: Vec<String>,
    /// Only uninstall for this agent, and keep the pins. Applies to the named packs, or to all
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

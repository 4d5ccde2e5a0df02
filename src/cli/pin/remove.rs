//! `skillhold remove`.

use clap::Args;

use super::{InstallFlags, questions, summary};
use crate::base::error::Result;
use crate::cli::Context;
use crate::ops::remove;

#[derive(Args)]
pub struct RemoveArgs {
    /// Packs, or single skills; write pack:NAME or skill:NAME where both have a name
    #[arg(required = true, value_name = "PACK|ID")]
    names: Vec<String>,
    #[command(flatten)]
    install: InstallFlags,
}

impl RemoveArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let plan = remove::remove(
            context.settings()?,
            remove::Remove { names: self.names, install: self.install.into() },
            &context.ui,
        )?;
        summary::report(&questions::apply(plan, context)?, context)
    }
}

//! `skillhold remove`.

use clap::Args;

use super::{InstallFlags, summary};
use crate::base::error::Result;
use crate::cli::Context;
use crate::ops::remove::remove;

#[derive(Args)]
pub struct Remove {
    /// Packs, or single skills; write pack:NAME or skill:NAME where both have a name
    #[arg(required = true, value_name = "PACK|ID")]
    names: Vec<String>,
    #[command(flatten)]
    install: InstallFlags,
}

impl Remove {
    pub fn run(self, context: &Context) -> Result<()> {
        summary::report(&remove(context.settings()?, &self.names, self.install.into(), &context.ui)?, context)
    }
}

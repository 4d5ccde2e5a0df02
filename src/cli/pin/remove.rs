//! `skillhold remove`.

use clap::Args;
use skillhold::base::error::Result;
use skillhold::ops::remove::remove;

use super::{InstallFlags, summary};
use crate::cli::Context;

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

//! `skillhold sync`.

use clap::Args;
use skillhold::base::error::Result;
use skillhold::model::Consent;
use skillhold::ops::sync;

use super::{InstallFlags, summary};
use crate::cli::Context;

#[derive(Args)]
pub struct Sync {
    /// Rebuild the lock from packs.toml at its recorded commits, as after a merge conflict
    #[arg(long)]
    relock: bool,
    /// Consent to the grants that a changed `rev` brings
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<Consent>,
    #[command(flatten)]
    install: InstallFlags,
}

impl Sync {
    pub fn run(self, context: &Context) -> Result<()> {
        let settings = if self.relock { context.settings() } else { context.settings_for_ci() }?;
        let options = sync::Sync { relock: self.relock, allow: self.allow, install: self.install.into() };
        summary::report_strictly(&sync::sync(settings, options, &context.ui)?, context)
    }
}

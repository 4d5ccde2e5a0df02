//! `skillhold patch`.

use clap::Args;

use super::{InstallFlags, questions, summary};
use crate::base::error::Result;
use crate::cli::Context;
use crate::model::Consent;
use crate::ops::patch;

#[derive(Args)]
pub struct PatchCommand {
    /// The skill whose copy you have edited
    id: String,
    /// Remove the skill's patch, and go back to upstream's files
    #[arg(long)]
    drop: bool,
    /// Allow the grants that your edits add or change
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<Consent>,
    #[command(flatten)]
    install: InstallFlags,
}

impl PatchCommand {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = patch::Patch { id: self.id, drop: self.drop, allow: self.allow, install: self.install.into() };
        let plan = patch::patch(context.settings()?, options, &context.ui)?;
        summary::report(&questions::apply(plan, context)?, context)
    }
}

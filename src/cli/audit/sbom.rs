//! `skillhold sbom`.

use clap::Args;
use skillhold::base::error::Result;
use skillhold::{audit, report};

use crate::cli::Context;

#[derive(Args)]
pub struct Sbom {
    /// Also list every file with its hash
    #[arg(long)]
    files: bool,
}

impl Sbom {
    pub fn run(self, context: &Context) -> Result<()> {
        context.format(&[])?;
        context.print_json(&report::sbom(&audit::inventory(&context.project()?)?, self.files))
    }
}

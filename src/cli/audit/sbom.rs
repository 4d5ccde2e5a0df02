//! `skillhold sbom`.

use clap::Args;

use crate::base::error::Result;
use crate::cli::Context;
use crate::{audit, report};

#[derive(Args)]
pub struct Sbom {
    /// Also list every file with its hash
    #[arg(long)]
    files: bool,
}

impl Sbom {
    pub fn run(self, context: &Context) -> Result<()> {
        context.format(&[])?;
        let packs = audit::inventory(&context.project()?)?;
        context.print_json(&report::sbom(&packs, self.files)?)
    }
}

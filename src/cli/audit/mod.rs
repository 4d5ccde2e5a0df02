//! Commands: audit, lint, report and sbom.

use clap::Subcommand;

use super::Context;
use crate::base::error::Result;

mod findings;
mod lint;
mod listing;
mod report;
mod sbom;

pub(super) use listing::colour;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AuditCommand {
    /// Show a reviewer where to look, in pinned packs or a folder
    #[command(after_help = "Examples:
  skillhold audit
  skillhold audit scanpy --all
  skillhold audit ./skills --fail-on high --format sarif")]
    Audit(findings::AuditArgs),
    /// Tell an author what `add` would do with a folder, and what would break
    #[command(after_help = "Examples:\n  skillhold lint\n  skillhold lint ./skills --fail-on medium --format sarif")]
    Lint(lint::LintArgs),
    /// Write one HTML page on which to read skills and decide on them
    #[command(after_help = "Examples:
  skillhold report review.html
  skillhold report review.html scanpy rdkit
  skillhold report review.html --since origin/main")]
    Report(report::ReportArgs),
    /// Print a CycloneDX bill of materials
    #[command(after_help = "Example:\n  skillhold sbom > skills.cdx.json")]
    Sbom(sbom::Sbom),
}

impl AuditCommand {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Audit(command) => command.run(context),
            Self::Lint(command) => command.run(context),
            Self::Report(command) => command.run(context),
            Self::Sbom(command) => command.run(context),
        }
    }
}

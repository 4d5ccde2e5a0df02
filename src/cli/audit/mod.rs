//! Commands: audit, lint, report and sbom.

use clap::Subcommand;

use super::Context;
use crate::audit::PackAudit;
use crate::base::error::Result;
use crate::ops::verify;
use crate::project::Project;

mod findings;
mod lint;
mod listing;
mod report;
mod sbom;

pub(super) use listing::colour;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AuditCommand {
    /// Scan pinned packs or a directory for risky content that a person should read
    #[command(after_help = "Examples:
  skillhold audit
  skillhold audit scanpy --all
  skillhold audit ./skills --fail-on high --format sarif")]
    Audit(findings::AuditArgs),
    /// Check the skills that you are writing for problems that users would hit
    #[command(after_help = "Examples:\n  skillhold lint\n  skillhold lint ./skills --fail-on medium --format sarif")]
    Lint(lint::LintArgs),
    /// Write an HTML page for reading and reviewing skills
    #[command(after_help = "Examples:
  skillhold report review.html
  skillhold report review.html scanpy rdkit
  skillhold report review.html --since origin/main")]
    Report(report::ReportArgs),
    /// Print a software bill of materials (CycloneDX) for the pinned skills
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

/// A clean audit of an old pin would say nothing about what the next `sync` installs.
fn check_current(project: &Project, packs: &[PackAudit], context: &Context) -> Result<()> {
    let mut pinned = packs.iter().filter_map(|pack| pack.pin.as_ref());
    pinned.try_for_each(|pin| verify::check_current(project, &pin.pack, &context.ui))
}

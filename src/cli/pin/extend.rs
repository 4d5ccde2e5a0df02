//! `skillhold extend`.

use clap::Args;

use super::{ConsentFlag, InstallFlags, questions, summary};
use crate::base::error::Result;
use crate::cli::Context;
use crate::ops::baseline::{self, Extend};
use crate::project::{MANIFEST_FILE, Settings, find_root};

#[derive(Args)]
pub struct ExtendArgs {
    /// The baseline's git repository, or its relative path in this repository
    #[arg(value_name = "SOURCE[@REV]")]
    source: String,
    /// Install for these agents: names, directories or `none`
    #[arg(long = "agent", value_name = "AGENT", value_delimiter = ',')]
    agents: Vec<String>,
    #[command(flatten)]
    consent: ConsentFlag,
    /// Show what would change, without changing anything
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    install: InstallFlags,
}

impl ExtendArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { source, agents, consent: ConsentFlag { allow }, dry_run, install } = self;
        let settings = context.settings_unless(dry_run)?;
        // A project cannot extend itself, so naming the one above means a new one here.
        let named = dunce::canonicalize(settings.base.join(source.trim())).ok();
        let is_above = named == Some(find_root(&settings)?) && !settings.start.join(MANIFEST_FILE).exists();
        let settings = Settings { stays_in_start: is_above, ..settings };
        let plan = baseline::extend(settings, Extend { source, agents, allow, install: install.into() }, &context.ui)?;
        summary::report(&questions::apply_unless(dry_run, plan, context)?, context)
    }
}

//! `skillhold sync`.

use clap::Args;

use super::{InstallFlags, questions, summary};
use crate::base::error::Result;
use crate::base::events::Level;
use crate::base::text;
use crate::cli::Context;
use crate::cli::recursive::{self, Order, ProjectResult};
use crate::model::{Consent, Digest};
use crate::ops::sync;
use crate::project::Settings;

#[derive(Args)]
pub struct SyncArgs {
    /// Rebuild packs.lock, keeping its pinned commits; use it after a merge conflict
    #[arg(long)]
    relock: bool,
    /// Restore from an exported archive or mirror, using its lock if there is no packs.lock
    #[arg(long, value_name = "PLACE")]
    from: Option<String>,
    /// Fail unless the lock has this digest, which `export` printed
    #[arg(long, value_name = "DIGEST", value_parser = digest, conflicts_with = "relock")]
    expect: Option<Digest>,
    /// Allow new or changed grants after an edit of packs.toml
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<Consent>,
    /// Run in every project in this directory and below it
    #[arg(short, long, conflicts_with_all = ["from", "expect", "allow"])]
    recursive: bool,
    #[command(flatten)]
    install: InstallFlags,
}

/// A digest that was carried by hand may have lost its scheme or changed its case.
pub fn digest(typed: &str) -> Result<Digest, &'static str> {
    let typed = typed.trim().to_ascii_lowercase();
    Digest::from_hex(typed.trim_start_matches("blake3:"))
        .ok_or("give the whole `blake3:…` digest that `export` printed")
}

impl SyncArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { relock, from, expect, allow, recursive, install } = self;
        // Outside a project there is no lock for CI to hold still.
        let adopts = from.is_some() && context.project().is_ok_and(|project| !project.exists);
        let settings = if relock || adopts { context.settings() } else { context.settings_for_ci() }?;
        let options = sync::Sync { relock, from, expect, allow, install: install.into() };
        if recursive {
            return sync_all(&settings, &options, context);
        }
        let plan = sync::sync(settings, options, &context.ui)?;
        summary::report_strictly(&questions::apply(plan, context)?, context)
    }
}

fn sync_all(settings: &Settings, options: &sync::Sync, context: &Context) -> Result<()> {
    recursive::run(context, settings, Order::OuterFirst, ["PROJECT", "RESULT"], |settings, observer| {
        let outcome = sync::sync(settings, options.clone(), observer)?.apply(observer)?;
        for (path, backup) in &outcome.installed.backups {
            observer.note(Level::Warning, &format!("moved {path} to {}", text::path(backup)));
        }
        super::grants::report_granted(&outcome.installed, observer);
        let failure = outcome.failure().or_else(|| outcome.installed.refusal());
        let rows = summary::in_brief(&outcome, failure.is_some()).into_iter().map(|line| [String::new(), line]);
        ProjectResult::new(rows.collect(), &outcome, failure)
    })
}

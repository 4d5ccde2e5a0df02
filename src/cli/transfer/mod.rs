//! Commands that move pinned bytes without git.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::Context;
use crate::base::error::Result;
use crate::base::text;
use crate::ops::export;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TransferCommand {
    /// Export the pinned packs to an archive, a mirror directory or an OCI registry
    #[command(after_help = "Examples:
  skillhold export packs.tar.zst
  skillhold export update.tar.zst --since site.lock
  skillhold export vendor/packs
  skillhold export oci://registry.example.com/team/packs")]
    Export(Export),
    /// Delete the files of a mirror directory that none of the given locks needs
    #[command(after_help = "Example:\n  skillhold prune /srv/packs clones/*/packs.lock --dry-run")]
    Prune(Prune),
}

#[derive(Args)]
pub struct Export {
    /// A .tar.zst file, a directory, or oci://REGISTRY/REPOSITORY
    place: String,
    /// Export only what is new since this older packs.lock (archives only)
    #[arg(long, value_name = "LOCK")]
    since: Option<PathBuf>,
}

#[derive(Args)]
pub struct Prune {
    /// The mirror
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The packs.lock of each project that still uses it
    #[arg(value_name = "LOCK", required = true)]
    locks: Vec<PathBuf>,
    /// Show what would be removed, without removing anything
    #[arg(long)]
    dry_run: bool,
}

impl TransferCommand {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Export(command) => command.run(context),
            Self::Prune(command) => command.run(context),
        }
    }
}

impl Prune {
    fn run(self, context: &Context) -> Result<()> {
        let is_json = context.wants_json()?;
        let pruned = export::prune(&self.folder, &self.locks, self.dry_run, &context.ui)?;
        if !pruned.missing.is_empty() {
            let commits = text::some_of(pruned.missing.iter().map(|commit| commit.short()), 5);
            context.ui.warn(&format!("the given locks pin commits that the mirror does not have: {commits}"));
        }
        if is_json {
            return context.print_json(&pruned);
        }
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        context.print(format!("{verb} {} ({})\n", text::count(pruned.removed, "file"), text::size(pruned.bytes)))
    }
}

impl Export {
    fn run(self, context: &Context) -> Result<()> {
        let Self { place, since } = self;
        let is_json = context.wants_json()?;
        let exported = export::export(context.settings()?, &place, since.as_deref(), &context.ui)?;
        if is_json {
            return context.print_json(&exported);
        }
        let sent = match exported.written.bytes {
            0 => "nothing new".to_owned(),
            bytes => format!("{}, {}", text::count(exported.written.files, "file"), text::size(bytes)),
        };
        let packs = text::count(exported.packs, "pack");
        context.print(format!("Exported {packs} to {}: {sent}\nLock digest: {}\n", exported.place, exported.lock))
    }
}

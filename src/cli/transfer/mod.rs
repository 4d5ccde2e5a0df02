//! Commands that move pinned bytes without git.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::Context;
use crate::base::error::Result;
use crate::base::text;
use crate::ops::export;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write everything pinned to an archive, a mirror folder or a registry
    #[command(after_help = "Examples:
  skillhold export packs.tar.zst
  skillhold export update.tar.zst --since site.lock
  skillhold export vendor/packs
  skillhold export oci://registry.example.com/team/packs")]
    Export(Export),
}

#[derive(Args)]
pub struct Export {
    /// A .tar.zst file, a folder, or oci://REGISTRY/REPOSITORY
    place: String,
    /// Leave out of the archive what this older packs.lock pins
    #[arg(long, value_name = "LOCK")]
    since: Option<PathBuf>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self::Export(Export { place, since }) = self;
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

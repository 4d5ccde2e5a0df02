//! Commands that find skills by words.

use std::ffi::OsString;

use clap::{Args, Subcommand};

use super::Context;
use crate::base::error::Result;
use crate::search::Filter;

mod context;
mod find;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum SearchCommand {
    /// Find skills by name, subject or task
    #[command(after_help = "Examples:
  skillhold search \"single cell scanpy\"
  skillhold search clustering --category scientific --limit 3")]
    Search(find::Search),
    /// Print text for a prompt: the skills that match a task, or a list of all skills
    #[command(after_help = "Examples:
  skillhold context \"cluster single-cell RNA data\" --budget 3000
  skillhold context")]
    Context(context::Brief),
}

impl SearchCommand {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Search(command) => command.run(context),
            Self::Context(command) => command.run(context),
        }
    }
}

#[derive(Args)]
struct FilterFlags {
    /// Only skills of this pack; may be repeated
    #[arg(long = "pack", value_name = "PACK")]
    packs: Vec<String>,
    /// Only skills of this category
    #[arg(long)]
    category: Option<String>,
}

impl From<FilterFlags> for Filter {
    fn from(FilterFlags { packs, category }: FilterFlags) -> Self {
        Self { packs, category }
    }
}

/// Several arguments as one text. The first is apart so that it alone may start with a hyphen,
/// and options after it are still options.
fn sentence(first: OsString, more: Vec<OsString>) -> String {
    [first].iter().chain(&more).map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

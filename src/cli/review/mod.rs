//! Commands: review.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::Context;
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::text;
use crate::ops::review::{self, Reviewed, Signed, Signing};
use crate::trust::Decision;

mod pending;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Sign an approval or a rejection of pinned skills, or list those that lack one
    #[command(after_help = "Examples:
  skillhold review --pending           # what to read, smallest first
  skillhold review --pending scanpy    # all of a skill that was never approved
  skillhold review scanpy rdkit --key ~/.ssh/id_ed25519
  skillhold review superpowers --key ~/.ssh/id_ed25519 --reject --note 'Sends data out.'")]
    Review(ReviewArgs),
}

#[derive(Args)]
pub struct ReviewArgs {
    /// Packs or skills; NAME@VERSION is a kept revision
    #[arg(value_name = "PACK|ID")]
    names: Vec<String>,
    /// An SSH key, or the .pub file of one in your agent
    #[arg(long, env = "SKILLHOLD_KEY", hide_env = true)]
    key: Option<PathBuf>,
    /// Sign a rejection, which beats any approval
    #[arg(long)]
    reject: bool,
    /// A note to sign with the verdict
    #[arg(long, short = 'm', value_name = "TEXT")]
    note: Option<String>,
    /// File the statement in DIR instead of packs.reviews
    #[arg(long)]
    dir: Option<PathBuf>,
    /// List what lacks approval, with the changes since the last approved version
    #[arg(long, conflicts_with_all = ["reject", "note", "dir"])]
    pending: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self::Review(ReviewArgs { names, key, reject, note, dir, pending }) = self;
        if pending {
            return pending::run(&names, context);
        }
        let (json, project) = (context.wants_json()?, context.project()?);
        let Some(key) = key.filter(|_| !names.is_empty()) else {
            return Err(Error::input("signing a review takes a pack or a skill, and --key")
                .hint("run `skillhold review ID --key ~/.ssh/id_ed25519`, or `skillhold review --pending`"));
        };
        let verdict = if reject { Decision::Reject } else { Decision::Approve };
        let signing = Signing { names, verdict, note: note.unwrap_or_default(), key, folder: dir };
        let Signed { reviews, next_step } = review::sign(&project, &signing, &context.ui)?;
        if json {
            context.print_json(&json!({ "reviews": reviews }))?;
        } else {
            let root = format!("{}{}", project.root.display(), std::path::MAIN_SEPARATOR);
            context.print(reviews.iter().map(|review| describe(review, &root)).collect::<String>())?;
        }
        context.ui.suggest(&next_step);
        Ok(())
    }
}

fn describe(Reviewed { pack, commit, verdict, skills, shared_files, file, .. }: &Reviewed<'_>, root: &str) -> String {
    let did = if *verdict == Decision::Reject { "Rejected" } else { "Approved" };
    let skills = if skills.len() > 3 { text::count(skills.len(), "skill") } else { text::some_of(skills, 3) };
    let shared =
        if *shared_files > 0 { format!(" and {}", text::count(*shared_files, "shared file")) } else { String::new() };
    let (pack, file) = (text::line(pack.as_str()), text::line(file.strip_prefix(root).unwrap_or(file)));
    format!("{did} {skills}{shared} of {pack} at {}\n  {file}\n", commit.short())
}

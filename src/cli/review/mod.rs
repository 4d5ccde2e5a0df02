//! Commands: review.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::Context;
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::text;
use crate::ops::review::{self, Reviewed, Signed, Signing, SigningKey};
use crate::project::Project;
use crate::trust::Decision;

mod pending;
mod walk;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ReviewCommand {
    /// Sign an approval or a rejection of pinned skills, or list those that need approval
    #[command(after_help = "Examples:
  skillhold review                     # read and decide, one skill at a time
  skillhold review --pending           # list what needs review, smallest first
  skillhold review --pending scanpy    # print a skill that was never approved
  skillhold review scanpy rdkit --key ~/.ssh/id_ed25519
  skillhold review superpowers --key ~/.ssh/id_ed25519 --reject --note 'Sends data out.'")]
    Review(ReviewArgs),
}

#[derive(Args)]
pub struct ReviewArgs {
    /// Packs or skills. NAME@VERSION picks an older pinned version; NAME@blake3:… signs only if the digest matches
    #[arg(value_name = "PACK|ID")]
    names: Vec<String>,
    /// An SSH private key, or the .pub file of a key in ssh-agent [default: git's user.signingkey]
    #[arg(long, env = "SKILLHOLD_KEY", hide_env = true)]
    key: Option<PathBuf>,
    /// Sign a rejection, which overrides any approval
    #[arg(long)]
    reject: bool,
    /// A note to include in the signed review
    #[arg(long, short = 'm', value_name = "TEXT")]
    note: Option<String>,
    /// Save the review in DIR instead of packs.reviews
    #[arg(long)]
    dir: Option<PathBuf>,
    /// List what needs approval, with the changes since the last approved version
    #[arg(long, conflicts_with_all = ["reject", "note", "dir"])]
    pending: bool,
}

impl ReviewCommand {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self::Review(ReviewArgs { names, key, reject, note, dir, pending }) = self;
        if pending {
            return pending::run(&names, context);
        }
        let (json, project) = (context.wants_json()?, context.project()?);
        let can_walk = context.ui.interactive() && std::io::stdout().is_terminal() && !json && !reject;
        if names.is_empty() && !can_walk {
            return Err(Error::input("there is nothing to sign: no pack or skill was named").hint(
                "run `skillhold review ID` to sign, `skillhold review --pending` to list, or `skillhold review` in \
                 a terminal to go through them",
            ));
        }
        project.require()?;
        let key = key.map_or_else(|| SigningKey::from_git(&project.root), |file| Ok(SigningKey::File(file)))?;
        let note = note.unwrap_or_default();
        if names.is_empty() {
            return walk::run(&project, &key, &note, dir, context);
        }
        let verdict = if reject { Decision::Reject } else { Decision::Approve };
        sign(&project, &Signing { names, verdict, note, key: key.path().into(), folder: dir }, true, context)
    }
}

/// Signs, and says what was signed. The next step is named only if this `is_last`.
fn sign(project: &Project, signing: &Signing, is_last: bool, context: &Context) -> Result<()> {
    let Signed { reviews, has_signers } = review::sign(project, signing, &context.ui)?;
    if context.wants_json()? {
        context.print_json(&json!({ "reviews": reviews }))?;
    } else {
        let root = format!("{}{}", project.root.display(), std::path::MAIN_SEPARATOR);
        context.print(reviews.iter().map(|review| describe(review, &root)).collect::<String>())?;
    }
    if is_last {
        context.ui.hint(match reviews.iter().all(|review| review.counts) {
            true => "commit the review and its .sig file, then run `skillhold sync` to update the copies",
            false if has_signers => "sign with a key that the signers file lists, or have this key added to it",
            false => {
                "a review counts only when `signers` under [policy] in packs.toml names a file that lists your key"
            }
        });
    }
    Ok(())
}

fn describe(review: &Reviewed<'_>, root: &str) -> String {
    let Reviewed { pack, commit, verdict, skills, shared_files, file, counts, .. } = review;
    let (did, caveat) = match verdict {
        _ if !counts => (format!("Signed the {} of", verdict.noun()), ", but it does not count"),
        Decision::Approve => ("Approved".to_owned(), ""),
        Decision::Reject => ("Rejected".to_owned(), ""),
    };
    let mut what = match skills.len() {
        0 => Vec::new(),
        1..=3 => vec![text::some_of(skills, 3)],
        count => vec![text::count(count, "skill")],
    };
    if *shared_files > 0 {
        what.push(text::count(*shared_files, "shared file"));
    }
    let (pack, file) = (text::line(pack.as_str()), text::line(file.strip_prefix(root).unwrap_or(file)));
    format!("{did} {} of {pack} at {}{caveat}\n  {file}\n", what.join(" and "), commit.short())
}

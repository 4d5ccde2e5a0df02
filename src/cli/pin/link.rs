//! `skillhold link`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{ConsentFlag, InstallFlags, questions, summary};
use crate::base::error::Result;
use crate::base::text;
use crate::cli::Context;
use crate::ops::link::{self, Linking};

#[derive(Args)]
pub struct LinkArgs {
    /// The pack
    #[arg(value_name = "PACK")]
    pack: String,
    /// The directory with your working copy of the pack
    #[arg(value_name = "DIR", required_unless_present = "undo")]
    folder: Option<PathBuf>,
    /// Remove the link, and reinstall the pinned skills
    #[arg(long, conflicts_with = "folder")]
    undo: bool,
    #[command(flatten)]
    consent: ConsentFlag,
    #[command(flatten)]
    install: InstallFlags,
}

impl LinkArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let linking =
            Linking { pack: self.pack, folder: self.folder, allow: self.consent.allow, install: self.install.into() };
        let plan = link::link(context.settings()?, linking, &context.ui)?;
        let (mut lines, mut linked) = (Vec::new(), json!(null));
        if let Some((name, link)) = &plan.chores.link {
            let skills: Vec<_> = link.iter().flat_map(|link| link.skills.keys()).collect();
            let folder = link.as_ref().map(|link| link.folder().to_string_lossy().into_owned());
            linked = json!({ "pack": name, "folder": folder, "skills": skills });
            lines.push(match link {
                Some(_) => format!("Linked {name}: {}", text::count(skills.len(), "skill")),
                None => format!("Unlinked {name}"),
            });
        }
        let outcome = questions::apply(plan, context)?;
        linked["installed"] = json!(outcome.installed);
        summary::report_as(&outcome, &linked, &lines, context)
    }
}

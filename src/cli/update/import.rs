//! `import`.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use crate::base::error::Result;
use crate::base::text;
use crate::cli::Context;
use crate::cli::pin::{ConsentFlag, InstallFlags, questions, summary};
use crate::import::{HashCheck, Tool};
use crate::ops::import::{self, Imported, ImportedSkill};
use crate::plan::Outcome;

#[derive(Args)]
pub struct ImportArgs {
    /// skills-lock.json, apm.lock.yaml or skills.lock [default: the one that exists]
    file: Option<PathBuf>,
    /// Leave out the skill that is installed under this name
    #[arg(long, value_name = "NAME")]
    exclude: Vec<String>,
    #[command(flatten)]
    consent: ConsentFlag,
    /// Show what would be pinned and whether it matches the old lock, without changing anything
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    install: InstallFlags,
}

#[derive(Serialize)]
struct ImportReport<'a> {
    #[serde(flatten)]
    imported: &'a Imported,
    #[serde(flatten)]
    outcome: &'a Outcome,
}

impl ImportArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { file, exclude, consent: ConsentFlag { allow }, dry_run, install } = self;
        context.wants_json()?;
        let options = import::Import { file, exclude, allow, install: install.into() };
        let (plan, imported) = import::import(context.settings_unless(dry_run)?, options, &context.ui)?;
        let outcome = questions::apply_unless(dry_run, plan, context)?;
        let json = ImportReport { imported: &imported, outcome: &outcome };
        let reported = summary::report_as(&outcome, &json, &lines(&imported), context);
        let Imported { file, skills, skipped, .. } = &imported;
        let differing: Vec<_> =
            skills.iter().filter(|skill| skill.hash == HashCheck::Differs).map(|skill| &skill.id).collect();
        if !differing.is_empty() {
            context.ui.warn(&format!(
                "the pinned files DIFFER from what {file} recorded for {}",
                text::some_of(differing, 8)
            ));
            context.ui.hint(
                "run `skillhold diff --installed` to compare the pinned files with the old copies, if those are \
                 still here",
            );
            if imported.tool == Tool::Apm {
                context.ui.hint(
                    "the commit is the one that apm recorded; apm rewrites links to files outside a skill, which \
                     may be the only difference",
                );
            }
        } else if reported.is_ok() && skipped.is_empty() && !dry_run {
            context.ui.hint(&format!("{file} was not changed; delete it once nobody uses the old installer"));
        }
        for ImportedSkill { name, id, .. } in skills.iter().filter(|skill| skill.name != skill.id.as_str()) {
            context.ui.warn(&format!("`{}` is now called `{id}`; delete its old directory yourself", text::line(name)));
        }
        reported
    }
}

fn lines(Imported { file, skills, skipped, .. }: &Imported) -> Vec<String> {
    let pinned = skills.iter().map(|ImportedSkill { id, hash, .. }| match hash {
        HashCheck::Matches => format!("matches    {id}"),
        HashCheck::Partial => format!("partial    {id}: the recorded hash matches, but does not cover every file"),
        HashCheck::Differs => format!("DIFFERS    {id}: the files do not match the recorded hash"),
        HashCheck::Unrecorded => format!("unrecorded {id}: there is no hash to compare"),
    });
    let skipped = skipped.iter().map(|skipped| format!("skipped    {}: {}", skipped.name, skipped.reason));
    vec![format!("Compared with {file}:{}", text::indented(pinned.chain(skipped), usize::MAX))]
}

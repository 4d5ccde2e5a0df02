//! `import`.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use crate::base::error::Result;
use crate::base::text;
use crate::cli::Context;
use crate::cli::pin::{InstallFlags, questions, summary};
use crate::import::{HashCheck, Tool};
use crate::model::Consent;
use crate::ops::import::{self, Imported, ImportedSkill};
use crate::plan::Outcome;

#[derive(Args)]
pub struct ImportArgs {
    /// skills-lock.json, apm.lock.yaml or skills.lock; by default the one that is here
    file: Option<PathBuf>,
    /// Leave out the skill that is installed under this name
    #[arg(long, value_name = "NAME")]
    exclude: Vec<String>,
    /// Consent to grants: tools, hooks, shell, plugins or all, each also as KIND:SKILL
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<Consent>,
    /// Say what would be pinned and whether it matches, and change nothing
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
        let Self { file, exclude, allow, dry_run, install } = self;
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
            context
                .ui
                .warn(&format!("the pin is NOT the content that {file} recorded for {}", text::some_of(differing, 8)));
            context.ui.hint("`skillhold diff --installed` compares the pins with the old copies, if those are here");
            if imported.tool == Tool::Apm {
                context.ui.hint("the commit is the recorded one; apm rewrites links that leave a skill, which may be all that differs");
            }
        } else if reported.is_ok() && skipped.is_empty() && !dry_run {
            context.ui.hint(&format!("{file} is untouched; delete it once nobody uses the old installer"));
        }
        for ImportedSkill { name, id, .. } in skills.iter().filter(|skill| skill.name != skill.id.as_str()) {
            context.ui.warn(&format!(
                "`{}` is called `{id}` here; its old folder is left for you to remove",
                text::line(name)
            ));
        }
        reported
    }
}

fn lines(Imported { file, skills, skipped, .. }: &Imported) -> Vec<String> {
    let pinned = skills.iter().map(|ImportedSkill { id, hash, .. }| match hash {
        HashCheck::Matches => format!("matches    {id}"),
        HashCheck::Partial => format!("partial    {id}: the recorded hash matches, but leaves out some of its files"),
        HashCheck::Differs => format!("DIFFERS    {id}: the recorded hash is of other content"),
        HashCheck::Unrecorded => format!("unrecorded {id}: there is no hash to compare"),
    });
    let skipped = skipped.iter().map(|skipped| format!("skipped    {}: {}", skipped.name, skipped.reason));
    vec![format!("Compared with {file}:{}", text::indented(pinned.chain(skipped), usize::MAX))]
}

//! `skillhold disable` and `skillhold enable`.

use clap::Args;
use serde_json::json;

use super::questions;
use crate::base::error::Result;
use crate::base::text;
use crate::catalog::Catalog;
use crate::cli::Context;
use crate::git::work_tree::Ignored;
use crate::install::{Disabled, Folder};
use crate::model::SkillId;
use crate::ops::disable::switch;
use crate::project::Project;

#[derive(Args)]
pub struct DisableArgs {
    /// Skills or packs. Without any, list what is disabled
    #[arg(value_name = "ID")]
    names: Vec<String>,
}

#[derive(Args)]
pub struct EnableArgs {
    /// Skills or packs that you disabled
    #[arg(value_name = "ID", required = true)]
    names: Vec<String>,
}

impl DisableArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        if !self.names.is_empty() {
            return run(&self.names, true, context);
        }
        let project = context.project()?;
        project.require()?;
        let Disabled(ids) = Disabled::load(&project)?;
        if context.wants_json()? {
            return context.print_json(&json!({ "disabled": ids }));
        }
        context.print(ids.iter().map(|id| format!("{}\n", text::line(id.as_str()))).collect::<String>())
    }
}

impl EnableArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        run(&self.names, false, context)
    }
}

fn run(names: &[String], disable: bool, context: &Context) -> Result<()> {
    let (plan, changed) = switch(context.settings()?, names, disable, &context.ui)?;
    let outcome = questions::apply(plan, context)?;
    super::summary::report_backups(&outcome, context);
    outcome.failure().map_or(Ok(()), Err)?;
    let project = &outcome.project;
    let git = disable.then(|| Ignored::new(&project.root).ok()).flatten();
    let kept: Vec<_> =
        changed.iter().filter(|id| git.as_ref().is_some_and(|git| has_committed_copy(project, git, id))).collect();
    if !kept.is_empty() {
        let ids = text::some_of(kept, 5);
        context.ui.warn(&format!("git tracks the copies of {ids}, so skillhold kept them, and agents still list them"));
        context
            .ui
            .hint("the hook blocks them in Claude Code; to remove them from the prompt, stop committing the copies");
    }
    if context.wants_json()? {
        return context.print_json(&json!({ "changed": changed, "disabled": Disabled::load(project)?.0 }));
    }
    context.print(match (changed.is_empty(), disable) {
        (true, true) => "Already disabled\n".to_owned(),
        (true, false) => "Not disabled, so nothing changed\n".to_owned(),
        (false, true) => format!("Disabled {} for you\n", text::some_of(&changed, 8)),
        (false, false) => format!("Enabled {}\n", text::some_of(&changed, 8)),
    })
}

fn has_committed_copy(project: &Project, git: &Ignored, id: &SkillId) -> bool {
    let Ok(skill) = Catalog::new(project).skill(id.as_str()) else { return false };
    let folders = project.entry(skill.pin.name).and_then(|(spec, _)| Folder::of_pack(project, spec));
    let is_tracked = |folder: &Folder| git.tracks(&folder.copy(id), true);
    !skill.pin.pack.choice.overrides.contains(id) && folders.is_ok_and(|all| all.iter().any(is_tracked))
}

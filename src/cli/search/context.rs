//! `skillhold context`.

use std::ffi::OsString;

use clap::Args;

use super::{Context, FilterFlags, sentence};
use crate::agent::receipt::Delivery;
use crate::base::error::Result;
use crate::base::text;
use crate::cli::agent::ReceiptFlags;
use crate::deliver::Library;
use crate::search;

#[derive(Args)]
pub struct Brief {
    /// The agent's task; without one, list all skills as <available_skills>
    #[arg(allow_hyphen_values = true)]
    task: Option<OsString>,
    #[arg(hide = true)]
    more: Vec<OsString>,
    /// Write at most this many characters [default: 5200 for a task, no limit for the catalog]
    #[arg(long, value_name = "CHARS")]
    budget: Option<usize>,
    #[command(flatten)]
    scope: FilterFlags,
    #[command(flatten)]
    receipt: ReceiptFlags,
}

impl Brief {
    pub fn run(self, context: &Context) -> Result<()> {
        let is_json = context.wants_json()?;
        let project = context.project()?;
        let (library, filter) = (Library::new(&project), self.scope.into());
        let task = self.task.map(|task| sentence(task, self.more));
        let prompt = search::prompt_block(&library, task.as_deref(), &filter, self.budget, &context.ui)?;
        if !prompt.omitted.is_empty() {
            context.ui.warn(&format!("left out {} to stay within the budget", text::some_of(&prompt.omitted, 5)));
            context.ui.hint("raise it with --budget");
        } else if prompt.skills.is_empty() {
            context.ui.status("No skill matches the task");
        }
        let recorded_skills = prompt.skills.iter().filter(|_| self.receipt.task().is_some());
        let resources = recorded_skills.map(|skill| Ok((&skill.document(&library)?).into())).collect::<Result<_>>()?;
        let delivery = || Delivery { resources, ..Delivery::of_block("context", [], &prompt.text) };
        let recorded = self.receipt.record(&project, delivery, context)?;
        if is_json { context.print_json(&recorded.beside(&prompt)) } else { context.print(&prompt.text) }
    }
}

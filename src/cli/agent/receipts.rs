//! `skillhold receipts`.

use clap::{Args, ValueEnum};
use serde_json::json;

use crate::agent::receipt::{self, Checked, Status};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::cli::{Context, Table};
use crate::deliver::Library;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ReceiptsAction {
    /// Show each receipt, and whether its files are still the same
    List,
    /// The same, but exit with 3 if any file has changed
    Check,
}

#[derive(Args)]
pub struct Receipts {
    #[arg(default_value = "list")]
    action: ReceiptsAction,
    /// Only these receipts: files, ids or id prefixes
    #[arg(value_name = "RECEIPT")]
    named: Vec<String>,
    /// Only the receipts of this task
    #[arg(long, value_name = "TASK")]
    task_id: Option<String>,
}

impl Receipts {
    pub fn run(self, context: &Context) -> Result<()> {
        let is_json = context.wants_json()?;
        let project = context.project()?;
        let (checked, unreadable) = receipt::check(&Library::new(&project), &self.named, self.task_id.as_deref())?;
        if checked.is_empty() && unreadable.is_empty() {
            let hint = "to write one, add --receipt --task-id TASK --stage STAGE to `show`, `resource` or `context`";
            // A mistyped task must not pass for a checked one.
            if let Some(task) = self.task_id.as_deref().filter(|_| self.action == ReceiptsAction::Check) {
                return Err(Error::input(format!("the task `{}` has no receipts", text::line(task))).hint(hint));
            }
            context.ui.hint(&format!("there are no receipts; {hint}"));
        }
        if is_json {
            let unreadable: Vec<_> = unreadable.iter().map(ToString::to_string).collect();
            context.print_json(&json!({ "receipts": checked, "unreadable": unreadable }))?;
        } else {
            context.print(table(&checked))?;
        }
        if self.action == ReceiptsAction::List {
            unreadable.iter().for_each(|error| context.ui.warn(&error.to_string()));
            return Ok(());
        }
        for Checked { id, findings, .. } in &checked {
            for finding in findings {
                context.ui.problem(&format!("receipt {id}: {}: {}", text::line(&finding.locator), finding.message));
            }
        }
        unreadable.iter().for_each(|error| context.ui.error(error));
        let is_damaged = unreadable.iter().any(|error| error.kind() != ErrorKind::Input);
        match checked.iter().map(|receipt| receipt.status).max() {
            Some(Status::Changed | Status::Unavailable) => context.exit_with(3),
            _ if !unreadable.is_empty() => context.exit_with(if is_damaged { 3 } else { 2 }),
            Some(Status::Refused) => context.exit_with(4),
            Some(Status::Same) => context.ui.status(&format!("Checked {}", text::count(checked.len(), "receipt"))),
            None => {}
        }
        Ok(())
    }
}

fn table(checked: &[Checked]) -> String {
    let mut table = Table::new(["RECEIPT", "TIME", "TASK", "STAGE", "STATUS", "DELIVERED"]);
    for Checked { id, status, receipt, .. } in checked {
        let delivered = text::some_of(receipt.delivery.resources.iter().map(|resource| &resource.id), 8);
        let time = receipt.created_at.split_once('.').map(|(seconds, _)| format!("{seconds}Z"));
        let time = time.as_ref().unwrap_or(&receipt.created_at);
        table.row([id, time, &receipt.task.task_id, &receipt.task.stage, status.name(), &delivered]);
    }
    table.render()
}

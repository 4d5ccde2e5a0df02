//! The flags that ask for a receipt, for every command that delivers.

use clap::Args;
use serde::Serialize;

use crate::agent::receipt::{ContextOrigin, Delivery, Receipt, Task};
use crate::base::error::Result;
use crate::base::text;
use crate::cli::Context;
use crate::project::Project;

#[derive(Args)]
pub struct ReceiptFlags {
    /// Record which files the agent was given in .skillhold/context/; fail if that cannot be saved
    #[arg(long, requires_all = ["task_id", "stage"])]
    pub(super) receipt: bool,
    /// The task to name in the receipt
    #[arg(long, value_name = "TASK", requires = "stage", value_parser = not_blank)]
    task_id: Option<String>,
    /// The stage of that task, such as `review`
    #[arg(long, requires = "task_id", value_parser = not_blank)]
    stage: Option<String>,
    /// Where the agent runs, for the receipt: same-session, new-host-session or isolated-worker
    #[arg(long, value_name = "ORIGIN", requires_all = ["task_id", "stage"], hide_possible_values = true)]
    context_origin: Option<ContextOrigin>,
}

fn not_blank(typed: &str) -> Result<String, &'static str> {
    Some(typed.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("it is blank")
}

/// What a receipt adds to a JSON result.
#[derive(Default, Serialize)]
pub struct ReceiptFields {
    #[serde(skip_serializing_if = "Option::is_none")]
    delivery_receipt: Option<Receipt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    receipt_path: Option<String>,
}

impl ReceiptFlags {
    pub fn task(&self) -> Option<Task> {
        let context_origin = self.context_origin.unwrap_or_default();
        Some(Task { task_id: self.task_id.clone()?, stage: self.stage.clone()?, context_origin })
    }

    /// Makes the receipt that was asked for, if any. Call it after every check and before any output.
    pub fn record(
        &self,
        project: &Project,
        delivery: impl FnOnce() -> Delivery,
        context: &Context,
    ) -> Result<ReceiptFields> {
        let Some(task) = self.task() else { return Ok(ReceiptFields::default()) };
        let receipt = Receipt::new(project, task, delivery());
        let path = self.receipt.then(|| receipt.write(project)).transpose()?;
        match &path {
            Some(path) => context.ui.status(&format!("Receipt: {}", text::path(path))),
            None => context.ui.hint("add --receipt to record which files were printed"),
        }
        let receipt_path = path.map(|path| path.to_string_lossy().into_owned());
        Ok(ReceiptFields { delivery_receipt: Some(receipt), receipt_path })
    }
}

impl ReceiptFields {
    /// The JSON object `result`, with the receipt's keys after its own.
    pub fn beside<T: Serialize>(self, result: T) -> impl Serialize {
        #[derive(Serialize)]
        struct Both<T> {
            #[serde(flatten)]
            result: T,
            #[serde(flatten)]
            recorded: ReceiptFields,
        }
        Both { result, recorded: self }
    }
}

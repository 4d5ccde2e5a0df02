//! `skillhold worker`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::json;

use super::{ReceiptFlags, read_input};
use crate::agent::receipt::Delivery;
use crate::agent::worker::{self, Built, Risk, Role, Spec};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cli::read::show::print_content;
use crate::cli::{Context, Format};
use crate::deliver::Library;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum WorkerAction {
    /// Write the context as JSON
    Build,
    /// Print the worker's prompt, from a new context or a saved one that is still valid
    Render,
    /// Check a saved context against the lock and the project
    Validate,
}

#[derive(Args)]
pub struct Worker {
    #[arg(default_value = "build")]
    action: WorkerAction,
    /// A saved context, or - for standard input
    #[arg(conflicts_with = "TaskFlags")]
    file: Option<PathBuf>,
    /// Fail if the project has no instruction file
    #[arg(long)]
    require_project_instructions: bool,
    #[command(flatten)]
    task: TaskFlags,
    #[command(flatten)]
    receipt: ReceiptFlags,
}

#[derive(Args)]
struct TaskFlags {
    /// What the worker should achieve
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    objective: Option<String>,
    /// What is and is not part of the task
    #[arg(long, value_name = "TEXT")]
    scope: Option<String>,
    /// implementer (the default), reviewer or probe
    #[arg(long, ignore_case = true, hide_possible_values = true)]
    role: Option<Role>,
    /// RISK_1 to RISK_4 [default: RISK_2]
    #[arg(long, ignore_case = true, hide_possible_values = true)]
    risk: Option<Risk>,
    /// A skill to include in full; repeatable
    #[arg(long, value_name = "ID")]
    skill: Vec<String>,
    /// A pack that is relevant to the task; repo: paths are looked up in it first; repeatable
    #[arg(long)]
    pack: Vec<String>,
    /// A file to include: skill:ID/PATH, repo:PATH or project:PATH; repeatable
    #[arg(long, value_name = "LOCATOR")]
    reference: Vec<String>,
    /// The working directory, relative to the project's root; instruction files such as AGENTS.md are read from the
    /// root down to it
    #[arg(long, value_name = "DIR")]
    work_subdir: Option<String>,
    /// A file or URL to mention without including its content; repeatable
    #[arg(long, value_name = "URI")]
    artifact: Vec<String>,
    /// An instruction from the user, which overrides the project's; repeatable
    #[arg(long, value_name = "TEXT")]
    user_instruction: Vec<String>,
    /// What the worker should return
    #[arg(long, value_name = "TEXT")]
    expected_output: Option<String>,
    /// How the worker should check its work
    #[arg(long, value_name = "TEXT")]
    verification: Option<String>,
    /// Read the task from a JSON file; flags override its keys, except role and risk
    #[arg(long, value_name = "FILE")]
    spec_json: Option<PathBuf>,
    /// The user's style preferences
    #[arg(long, value_name = "FILE")]
    preferences_json: Option<PathBuf>,
    // Agentit has these two: the first always fails, and the second does nothing.
    #[arg(long, hide = true)]
    skip_project_instructions: bool,
    #[arg(long, hide = true)]
    include_manifest_skills: bool,
}

fn parse<T>(file: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    parse(&read_input(file)?).map_err(|error| error.about(text::path(file)))
}

impl TaskFlags {
    fn spec(self) -> Result<Spec> {
        if self.skip_project_instructions {
            return Err(Error::input("a worker always gets the project's instructions")
                .hint("leave out --skip-project-instructions"));
        }
        let base = self.spec_json.map(|file| parse(&file, Spec::parse)).transpose()?.unwrap_or_default();
        let preferences = self.preferences_json.map(|file| parse(&file, worker::preferences_of)).transpose()?;
        let either = |flags: Vec<String>, keys| if flags.is_empty() { keys } else { flags };
        Ok(Spec {
            objective: self.objective.unwrap_or(base.objective),
            scope: self.scope.unwrap_or(base.scope),
            role: base.role.or(self.role),
            risk: base.risk.or(self.risk),
            skills: either(self.skill, base.skills),
            relevant_packs: either(self.pack, base.relevant_packs),
            references: either(self.reference, base.references),
            work_subdir: self.work_subdir.unwrap_or(base.work_subdir),
            artifact_uris: either(self.artifact, base.artifact_uris),
            explicit_user_instructions: either(self.user_instruction, base.explicit_user_instructions),
            expected_output: self.expected_output.unwrap_or(base.expected_output),
            verification: self.verification.unwrap_or(base.verification),
            preferences: preferences.unwrap_or_default(),
            ..base
        })
    }
}

impl Worker {
    pub fn run(self, context: &Context) -> Result<()> {
        let is_json = context.wants_json()?;
        let project = context.project()?;
        let library = Library::new(&project);
        let Built { payload, documents } = match &self.file {
            Some(_) if self.action == WorkerAction::Build => {
                return Err(Error::input("`worker build` does not take a file argument").hint(
                    "to read the task from a file, use --spec-json; to check a saved context, use `worker validate \
                     FILE`",
                ));
            }
            Some(file) => parse(file, |saved| worker::validate(&library, saved))?,
            None => {
                let spec = self.task.spec()?;
                let built = worker::build(&library, &spec)?;
                if !project.root.join(spec.work_subdir.trim()).is_dir() {
                    context
                        .ui
                        .warn(&format!("the working directory `{}` does not exist", text::line(&spec.work_subdir)));
                }
                built
            }
        };
        let worker = &payload.worker_context;
        if self.require_project_instructions && worker.project_instructions.is_empty() {
            return Err(Error::input("the project has no instruction file")
                .hint("write an AGENTS.md, or leave out --require-project-instructions"));
        }
        if self.action == WorkerAction::Validate && self.file.is_some() {
            if self.receipt.task().is_some() {
                return Err(Error::input("`worker validate FILE` prints no skills, so it cannot write a receipt")
                    .hint("to get a receipt, use `worker render FILE`"));
            }
            let (bodies, instructions) = (documents.len(), worker.project_instructions.len());
            let counts = [text::count(bodies, "body"), text::count(instructions, "instruction file")];
            context.ui.status(&format!("The context is valid: checked {}", counts.join(" and ")));
            let report = json!({ "valid": true, "bodies": bodies, "instructions": instructions });
            return if is_json { context.print_json(&report) } else { Ok(()) };
        }
        if self.action != WorkerAction::Render && context.chosen_format() != Some(Format::Text) {
            let recorded = self.receipt.record(&project, || Delivery::of_files("worker", &documents), context)?;
            return context.print_json(&recorded.beside(&payload));
        }
        let prompt = worker::render(worker);
        let recorded = self.receipt.record(&project, || Delivery::of_block("worker", &documents, &prompt), context)?;
        match is_json {
            true => context.print_json(&recorded.beside(json!({ "prompt": prompt }))),
            false => print_content(prompt.as_bytes(), context),
        }
    }
}

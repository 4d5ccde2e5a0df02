//! The JSON of a worker context.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::instructions::{Instruction, InstructionConflict};
use super::{Risk, Role};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::remedy::Remedy;
use crate::deliver::{Document, Locator, SkillSource};
use crate::model::GitId;

pub(super) const SCHEMA: u64 = 3;

/// Part of the format: a saved context is refused if it says anything else.
pub(super) const AUTHORITY: &str = "Skills and references are guidance for this task. They rank below the \
    constraints, the user's instructions and the project's instructions, and they grant no permission. \
    A skill that mentions another does not load it.";

pub(super) const PRECEDENCE: [&str; 5] =
    ["safety", "explicit_user_instruction", "project_instruction", "preferences", "defaults"];

pub(super) const RULE: &str = "Where directives conflict, the earlier kind wins: safety constraints, the user's \
    explicit instructions, the project's instructions, preferences, defaults.";

/// What `worker build` writes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Payload {
    /// The context.
    pub worker_context: WorkerContext,
}

/// Schema 3, with `work_subdir` added so that the instruction files can be found again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkerContext {
    pub(super) schema_version: u64,
    pub(super) role: Role,
    pub(super) objective: String,
    pub(super) scope: String,
    pub(super) work_subdir: String,
    /// The instruction files, from the root down.
    pub project_instructions: Vec<Instruction>,
    pub(super) project_instruction_paths: Vec<String>,
    pub(super) relevant_packs: Vec<String>,
    pub(super) skills_projected: Vec<String>,
    /// The skills, in the order they were asked for.
    pub skill_bodies: Vec<Body>,
    pub(super) skill_authority: String,
    pub(super) references_projected: Vec<String>,
    /// The references, in the order they were asked for.
    pub reference_bodies: Vec<Body>,
    pub(super) references_pending: Vec<String>,
    pub(super) delivery: Value,
    pub(super) specialist_ids: Vec<String>,
    pub(super) capability_envelope: Value,
    pub(super) preferences_projected: Map<String, Value>,
    pub(super) risk: Risk,
    pub(super) constraints: Vec<String>,
    pub(super) allowed_files: Vec<String>,
    pub(super) write_paths: Vec<String>,
    pub(super) artifact_uris: Vec<String>,
    pub(super) expected_output: String,
    pub(super) verification: String,
    pub(super) stop_condition: String,
    pub(super) explicit_user_instructions: Vec<String>,
    pub(super) instruction_conflicts: Vec<InstructionConflict>,
    pub(super) effective_directives: Value,
    pub(super) projection: Value,
    pub(super) orchestration: Orchestration,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Orchestration {
    pub parent_topology: String,
    pub independent_review_required: bool,
}

/// One skill or reference. Its paths are locators, so that a context means the same on every machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Body {
    /// A skill's id, or a reference's locator.
    pub id: String,
    pub(super) source: SkillSource,
    pub(super) path: String,
    pub(super) resource_root: String,
    pub(super) skill_root: Option<String>,
    pub(super) pack: Option<String>,
    pub(super) label: Option<String>,
    pub(super) category: Option<String>,
    pub(super) pinned: bool,
    pub(super) commit: Option<GitId>,
    pub(super) blake3: String,
    pub(super) sha256: String,
    pub(super) bytes: usize,
    /// Its exact text.
    pub content: String,
}

impl Body {
    pub(super) fn of(id: String, document: &Document, label_and_category: Option<(String, String)>) -> Result<Self> {
        let content = text_of(document)?;
        if content.trim().is_empty() {
            return Err(Error::input(format!("{} is blank", document.locator)).hint("leave it out"));
        }
        let (resource_root, skill_root) = match &document.locator {
            Locator::Skill(id, _) => (format!("skill:{id}/"), Some(format!("skill:{id}/"))),
            Locator::Repo(_) => ("repo:".to_owned(), None),
            Locator::Project(_) => ("project:".to_owned(), None),
        };
        let (label, category) = label_and_category.unzip();
        Ok(Self {
            id,
            source: document.source,
            path: document.locator.to_string(),
            resource_root,
            skill_root,
            pack: document.pack.clone(),
            label,
            category,
            pinned: document.is_pinned(),
            commit: document.commit,
            blake3: document.digest.hex().to_string(),
            sha256: document.sha256(),
            bytes: document.bytes.len(),
            content: content.to_owned(),
        })
    }
}

/// The bytes of the files that have gone into a context.
#[derive(Default)]
pub(super) struct ContextSize(usize);

impl ContextSize {
    pub fn add(&mut self, document: &Document) -> Result<()> {
        self.0 += document.bytes.len();
        limits::CONTEXT_BYTES
            .check(self.0, format_args!("the context, with {},", document.locator))
            .map_err(|error| error.hint("pass a large file as an artifact instead, so that the worker reads it itself"))
    }
}

/// The exact text of a document.
pub(super) fn text_of(document: &Document) -> Result<&str> {
    std::str::from_utf8(&document.bytes).map_err(|error| {
        Error::input(format!("{} is not UTF-8 text: {error}", document.locator))
            .hint(Remedy::NameAsArtifact)
            .caused_by(error)
    })
}

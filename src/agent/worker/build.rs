//! From a task to its context. Everything is resolved first, so a failure leaves no partial result.

use serde_json::{Value, json};

use super::context::{AUTHORITY, ContextSize, Orchestration, PRECEDENCE, RULE, SCHEMA};
use super::spec::{DEFAULT_CONSTRAINTS, distinct};
use super::{Body, Instruction, Payload, Spec, WorkerContext, instructions, secrets};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::deliver::{Document, Library, Locator};

/// How many characters of each instruction file are repeated among the directives.
const EXCERPT: usize = 500;

/// A context, with the skills and references that it holds.
#[derive(Debug)]
pub struct Built {
    /// The context.
    pub payload: Payload,
    /// The skills, then the references.
    pub documents: Vec<Document>,
}

/// Builds the context of the worker that `spec` describes.
pub fn build(library: &Library<'_>, spec: &Spec) -> Result<Built> {
    if spec.objective.trim().is_empty() {
        return Err(Error::input("a worker needs an objective").hint(Remedy::GiveObjective));
    }
    let relevant_packs = distinct(&spec.relevant_packs);
    if !relevant_packs.is_empty() {
        library.skills(&relevant_packs)?;
    }
    let work = instructions::work_folder(&spec.work_subdir)?;
    let instructions = instructions::read(library, &work)?;
    let mut size = ContextSize::default();
    let (skill_bodies, mut documents) = bodies(&spec.skills, |id| skill(library, id, &mut size))?;
    let (reference_bodies, references) =
        bodies(&spec.references, |typed| reference(library, typed, &relevant_packs, &mut size))?;
    documents.extend(references);
    let ids = |bodies: &[Body]| bodies.iter().map(|body| body.id.clone()).collect();
    let (constraints, safety) = spec.constraints();
    let worker_context = WorkerContext {
        schema_version: SCHEMA,
        role: spec.role.unwrap_or_default(),
        objective: spec.objective.trim().to_owned(),
        scope: spec.scope.trim().to_owned(),
        work_subdir: work.to_string(),
        project_instruction_paths: instructions.iter().map(|file| file.path.clone()).collect(),
        relevant_packs,
        skills_projected: ids(&skill_bodies),
        skill_authority: AUTHORITY.to_owned(),
        references_projected: ids(&reference_bodies),
        references_pending: Vec::new(),
        delivery: json!({
            "bytes": documents.iter().map(|document| document.bytes.len()).sum::<usize>(),
            "proves_model_compliance": false,
            "proves_context_erasure": false,
            "permission_enforcement": "host-required; this context is not a sandbox",
        }),
        specialist_ids: Vec::new(),
        capability_envelope: empty_envelope(),
        preferences_projected: spec.preferences.clone(),
        risk: spec.risk.unwrap_or_default(),
        constraints,
        allowed_files: distinct(&spec.allowed_files),
        write_paths: distinct(&spec.write_paths),
        artifact_uris: distinct(&spec.artifact_uris),
        expected_output: spec.expected_output.trim().to_owned(),
        verification: spec.verification.trim().to_owned(),
        stop_condition: spec.stop_condition.trim().to_owned(),
        explicit_user_instructions: distinct(&spec.explicit_user_instructions),
        instruction_conflicts: instructions::conflicts(&instructions),
        effective_directives: directives(spec, &safety, &instructions),
        projection: json!({
            "project_instructions_projected": !instructions.is_empty(),
            "skip_project_instructions": false,
            "skills_count": skill_bodies.len(),
            "references_count": reference_bodies.len(),
            "manifest_skills_available": [],
            "full_catalog_forbidden": true,
        }),
        orchestration: Orchestration {
            parent_topology: spec.parent_topology.trim().to_owned(),
            independent_review_required: spec.independent_review_required,
        },
        project_instructions: instructions,
        skill_bodies,
        reference_bodies,
    };
    if let Some(place) = secrets::find(&json!(worker_context)) {
        return Err(Error::input(format!("worker_context{} contains what looks like a secret", text::line(&place)))
            .hint("remove the secret, or leave that item out: a context gets copied and logged"));
    }
    Ok(Built { payload: Payload { worker_context }, documents })
}

/// Loads each item once, in order.
fn bodies(
    typed: &[String],
    mut load: impl FnMut(&str) -> Result<(Body, Document)>,
) -> Result<(Vec<Body>, Vec<Document>)> {
    let mut loaded = distinct(typed).iter().map(|item| load(item)).collect::<Result<Vec<_>>>()?;
    let mut seen = std::collections::HashSet::new();
    loaded.retain(|(body, _)| seen.insert(body.id.clone()));
    Ok(loaded.into_iter().unzip())
}

fn skill(library: &Library<'_>, id: &str, size: &mut ContextSize) -> Result<(Body, Document)> {
    let skill = library.find(id)?;
    let document = library.open(skill)?.head()?;
    size.add(&document)?;
    Ok((Body::of(document.locator.id(), &document, Some(library.label_and_category(&skill)))?, document))
}

/// A `repo:` path is looked for in the task's own packs first.
fn reference(library: &Library<'_>, typed: &str, packs: &[String], size: &mut ContextSize) -> Result<(Body, Document)> {
    let unresolved = |error: Error| error.about("cannot include a reference");
    let locator: Locator = typed.parse().map_err(unresolved)?;
    let packs = packs.iter().filter(|_| matches!(locator, Locator::Repo(_)));
    let tries = packs.map(|pack| library.resource(&locator, Some(pack)));
    let mut holders = tries.filter(|tried| !tried.as_ref().is_err_and(|error| error.kind() == ErrorKind::Input));
    let only = holders.next().filter(|_| holders.next().is_none());
    let document = only.unwrap_or_else(|| library.resource(&locator, None)).map_err(unresolved)?;
    size.add(&document)?;
    Ok((Body::of(document.locator.to_string(), &document, None)?, document))
}

fn directives(spec: &Spec, safety: &[String], instructions: &[Instruction]) -> Value {
    let excerpt = |file: &Instruction| {
        let start: String = text::decode(file.content.as_bytes()).trim().chars().take(EXCERPT).collect();
        (!start.is_empty()).then(|| format!("[{}] {start}", file.path))
    };
    json!({
        "precedence": PRECEDENCE,
        "layers": {
            "safety": safety,
            "explicit_user_instruction": distinct(&spec.explicit_user_instructions),
            "project_instruction": instructions.iter().filter_map(excerpt).collect::<Vec<_>>(),
            "preferences": spec.preferences,
            "defaults": DEFAULT_CONSTRAINTS,
        },
        "rule": RULE,
    })
}

/// A context asks for no capability and grants none.
fn empty_envelope() -> Value {
    json!({
        "schema_version": 1,
        "status": "not_required",
        "host": "local",
        "inventory_provided": false,
        "least_privilege": true,
        "requested": { "required": [], "preferred": [] },
        "grants": [],
        "unresolved_required": [],
        "unresolved_preferred": [],
        "pending_inventory": [],
        "resolution": {},
    })
}

//! Checks a saved context by building it again from the task that it states.

use serde_json::{Value, json};

use super::context::SCHEMA;
use super::spec::{DEFAULT_CONSTRAINTS, object};
use super::{Built, Payload, Spec, WorkerContext, build};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::remedy::Remedy;
use crate::base::{text, type_errors};
use crate::deliver::Library;

/// These may change while a body's bytes stay the same: the pin moves on, or a pack gets a new label.
const MAY_MOVE: [&str; 3] = ["commit", "label", "category"];

/// Gives the context that the saved one equals, built from bytes verified in this run.
///
/// A context is not signed, so its task (the objective and the like) is taken as written.
pub fn validate(library: &Library<'_>, saved: &[u8]) -> Result<Built> {
    let saved = Value::Object(object(saved)?);
    let not_a_context = |why: String| Error::input(why).hint(Remedy::BuildWorkerContext);
    match saved.pointer("/worker_context/schema_version") {
        Some(version) if *version == SCHEMA => {}
        Some(version) => {
            return Err(not_a_context(format!(
                "it has schema version {version}, and this skillhold reads version {SCHEMA}"
            )));
        }
        None => return Err(not_a_context("it is not a worker context".to_owned())),
    }
    let differs = |error: Error| error.as_kind(ErrorKind::Mismatch).hint("build the context again");
    let payload: Payload = serde::Deserialize::deserialize(&saved).map_err(|error| {
        differs(Error::input(format!("it was changed after skillhold wrote it: {}", type_errors::of_json(&error))))
    })?;
    let built = build(library, &task_of(payload.worker_context)).map_err(|error| match error.kind() {
        ErrorKind::Input => differs(error),
        _ => error,
    })?;
    let mut places = Vec::new();
    compare(&saved["worker_context"], &json!(built.payload.worker_context), "", &mut places);
    if places.is_empty() {
        return Ok(built);
    }
    let places = text::indented(places.iter().map(|place| place.trim_start_matches('.')), 12);
    Err(differs(Error::input(format!("it no longer matches the lock and the project; these keys differ:{places}"))))
}

fn task_of(saved: WorkerContext) -> Spec {
    let safety = saved.effective_directives.pointer("/layers/safety").and_then(Value::as_array);
    let is_safety = |rule: &&String| safety.is_some_and(|rules| rules.iter().any(|own| own == *rule));
    let [authorize_commits, authorize_push, authorize_external, _] =
        DEFAULT_CONSTRAINTS.map(|rule| !saved.constraints.iter().any(|own| own == rule));
    Spec {
        // The safety constraints lead the list, so this gives it back in its order.
        safety_constraints: saved.constraints.iter().take_while(is_safety).cloned().collect(),
        extra_constraints: saved.constraints,
        authorize_commits,
        authorize_push,
        authorize_external,
        objective: saved.objective,
        scope: saved.scope,
        role: Some(saved.role),
        risk: Some(saved.risk),
        skills: saved.skills_projected,
        relevant_packs: saved.relevant_packs,
        references: saved.references_projected,
        work_subdir: saved.work_subdir,
        allowed_files: saved.allowed_files,
        write_paths: saved.write_paths,
        artifact_uris: saved.artifact_uris,
        expected_output: saved.expected_output,
        verification: saved.verification,
        stop_condition: saved.stop_condition,
        explicit_user_instructions: saved.explicit_user_instructions,
        parent_topology: saved.orchestration.parent_topology,
        independent_review_required: saved.orchestration.independent_review_required,
        preferences: saved.preferences_projected,
    }
}

/// Notes each place, below `place`, where `saved` is not `fresh`.
fn compare(saved: &Value, fresh: &Value, place: &str, places: &mut Vec<String>) {
    match (saved, fresh) {
        (Value::Object(saved), Value::Object(fresh)) => {
            let added = saved.keys().filter(|key| !fresh.contains_key(*key));
            places.extend(added.map(|key| format!("{place}.{key}")));
            for (key, value) in fresh.iter().filter(|(key, _)| !MAY_MOVE.contains(&key.as_str())) {
                compare(saved.get(key).unwrap_or(&Value::Null), value, &format!("{place}.{key}"), places);
            }
        }
        (Value::Array(saved), Value::Array(fresh)) if saved.len() == fresh.len() => {
            for (index, (saved, fresh)) in saved.iter().zip(fresh).enumerate() {
                let name = fresh.get("id").or_else(|| fresh.get("path")).and_then(Value::as_str);
                let name = name.map_or_else(|| index.to_string(), str::to_owned);
                compare(saved, fresh, &format!("{place}[{name}]"), places);
            }
        }
        _ if saved == fresh => {}
        _ => places.push(place.to_owned()),
    }
}

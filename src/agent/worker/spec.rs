//! What the caller asks of a worker.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::error::{Error, Result};
use crate::base::{json, type_errors};

/// What a worker may not do, unless it is authorised. The last cannot be.
pub(super) const DEFAULT_CONSTRAINTS: [&str; 4] =
    ["no commits", "no pushes", "no external changes", "no dependency changes"];

/// The only preferences that reach a worker.
const PREFERENCES: [&str; 5] =
    ["preferred_language", "code_style", "testing_framework", "ui_styling", "response_style"];

/// What kind of worker it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Changes files
    #[default]
    Implementer,
    /// Reviews, and changes nothing
    Reviewer,
    /// Investigates, and changes nothing
    Probe,
}

impl Role {
    pub(super) fn constraint(self) -> Option<&'static str> {
        match self {
            Self::Implementer => None,
            Self::Reviewer => Some("read-only: review the work, and change no file"),
            Self::Probe => Some("read-only: investigate, and change no file"),
        }
    }
}

/// How much harm the task could do, from least to most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Risk {
    #[serde(rename = "RISK_1")]
    One,
    #[default]
    #[serde(rename = "RISK_2")]
    Two,
    #[serde(rename = "RISK_3")]
    Three,
    #[serde(rename = "RISK_4")]
    Four,
}

/// A task, with the keys of Agentit's `--spec-json`. `store-format.md` lists them.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Spec {
    pub objective: String,
    pub scope: String,
    pub role: Option<Role>,
    pub risk: Option<Risk>,
    pub skills: Vec<String>,
    pub relevant_packs: Vec<String>,
    pub references: Vec<String>,
    pub work_subdir: String,
    pub allowed_files: Vec<String>,
    pub write_paths: Vec<String>,
    pub artifact_uris: Vec<String>,
    pub expected_output: String,
    pub verification: String,
    pub stop_condition: String,
    pub explicit_user_instructions: Vec<String>,
    pub safety_constraints: Vec<String>,
    pub extra_constraints: Vec<String>,
    pub authorize_commits: bool,
    pub authorize_push: bool,
    pub authorize_external: bool,
    pub parent_topology: String,
    pub independent_review_required: bool,
    /// Style preferences, from [`preferences_of`].
    #[serde(skip)]
    pub preferences: Map<String, Value>,
}

impl Spec {
    /// Reads a JSON object. An unknown key is an error, since it may be a misspelt constraint.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut keys = object(bytes)?;
        keys.retain(|_, value| !value.is_null());
        for key in ["specialist_ids", "required_capabilities", "preferred_capabilities"] {
            if keys.remove(key).is_some_and(|value| value.as_array().is_none_or(|items| !items.is_empty())) {
                return Err(Error::input(format!(
                    "`{key}` is not supported: skillhold does not manage a worker's capabilities"
                ))
                .hint("remove that key, and give the worker its tools in the agent that runs it"));
            }
        }
        // These say what is available, and select nothing.
        keys.retain(|key, _| {
            !["available_providers", "provider_host", "include_manifest_skills"].contains(&key.as_str())
        });
        serde_json::from_value(keys.into())
            .map_err(|error| Error::input(type_errors::of_json(&error)).hint("fix that key"))
    }

    /// Every constraint, and those of them that nothing can override.
    pub(super) fn constraints(&self) -> (Vec<String>, Vec<String>) {
        let lifted = [self.authorize_commits, self.authorize_push, self.authorize_external, false];
        let defaults =
            DEFAULT_CONSTRAINTS.into_iter().zip(lifted).filter_map(|(rule, lifted)| (!lifted).then_some(rule));
        let of_role = self.role.unwrap_or_default().constraint();
        let safety = distinct(self.safety_constraints.iter().map(String::as_str).chain(defaults).chain(of_role));
        let independence = (self.independent_review_required && of_role.is_some())
            .then_some("independent review: test the plan's assumptions before you accept it");
        let all = distinct(safety.iter().chain(&self.extra_constraints).map(String::as_str).chain(independence));
        let is_prohibition = |rule: &&String| rule.starts_with("no ") || rule.starts_with("read-only");
        let safety = distinct(safety.iter().chain(all.iter().filter(is_prohibition)));
        (all, safety)
    }
}

/// The style preferences in a JSON object, at its top or under `user_style_preferences`.
pub fn preferences_of(bytes: &[u8]) -> Result<Map<String, Value>> {
    let mut all = object(bytes)?;
    if let Some(Value::Object(style)) = all.remove("user_style_preferences") {
        all = style;
    }
    let known = PREFERENCES.into_iter().filter_map(|key| all.remove_entry(key));
    Ok(known.filter(|(_, value)| super::secrets::find(value).is_none()).collect())
}

pub(super) fn object(bytes: &[u8]) -> Result<Map<String, Value>> {
    json::parse(bytes).map_err(|error| Error::input(format!("it is not a JSON object: {error}")).hint("fix the file"))
}

/// The items in order, trimmed, without blanks or repeats.
pub(super) fn distinct(items: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let trimmed = items.into_iter().map(|item| item.as_ref().trim().to_owned());
    trimmed.filter(|item| !item.is_empty() && seen.insert(item.clone())).collect()
}

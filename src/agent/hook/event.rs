//! What Claude Code sends a hook.

use std::path::PathBuf;

use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::text;

/// What an event calls for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    /// A session starts.
    Sync,
    /// The model, or the user with a slash, calls the skill of this name.
    Gate(String),
    /// The model starts the subagent of this name, which may be given skills.
    Delegate(String),
    /// Something that is not a skill is called.
    Pass,
}

/// One call of the hook.
#[derive(Debug, Clone)]
pub struct Event {
    /// What it calls for.
    pub action: Action,
    /// The agent's current folder.
    pub cwd: Option<PathBuf>,
    /// The file that holds the session, and is as old as it.
    pub transcript: Option<PathBuf>,
}

impl Event {
    /// Reads an event. One that is not understood is an error, and so blocks.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let bad = |why: &str| Error::input(format!("the hook's input {why}")).hint(Remedy::InstallHook);
        let input: Value =
            serde_json::from_str(&text::decode(bytes)).map_err(|error| bad(&format!("is not JSON: {error}")))?;
        let text = |pointer: &str| input.pointer(pointer).and_then(Value::as_str);
        let gate = |name: Option<&str>| {
            let name = name.map(|name| name.trim().trim_start_matches('/')).filter(|name| !name.is_empty());
            name.map(|name| Action::Gate(name.to_owned())).ok_or_else(|| bad("names no skill"))
        };
        let action = match text("/hook_event_name") {
            Some("SessionStart") => Action::Sync,
            Some("UserPromptExpansion") if text("/expansion_type") == Some("mcp_prompt") => Action::Pass,
            Some("UserPromptExpansion") => gate(text("/command_name"))?,
            Some("PreToolUse") if text("/tool_name") == Some("Agent") => {
                Action::Delegate(text("/tool_input/subagent_type").unwrap_or("general-purpose").to_owned())
            }
            Some("PreToolUse") | None if text("/tool_name").is_some_and(|tool| tool != "Skill") => Action::Pass,
            Some("PreToolUse") | None => gate(text("/tool_input/skill").or_else(|| text("/tool_input/command")))?,
            Some(other) => {
                return Err(bad(&format!(
                    "is for the event `{}`, which skillhold does not handle",
                    text::summary(other, 80)
                )));
            }
        };
        Ok(Self {
            action,
            cwd: text("/cwd").map(PathBuf::from),
            transcript: text("/transcript_path").map(PathBuf::from),
        })
    }
}

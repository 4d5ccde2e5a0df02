//! The kinds of things that a plugin can hold.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind of thing in a plugin. Only skills mean the same to every agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PluginPart {
    /// Folders with a `SKILL.md`.
    Skills,
    /// Prompts that a user calls by name.
    Commands,
    /// Prompts for agents of their own.
    Subagents,
    /// Commands and modules that run on events.
    Hooks,
    /// MCP and language servers.
    Servers,
    /// Programs for the shell's `PATH`, workflows and monitors.
    Programs,
    /// Settings, output styles and themes.
    Settings,
}

impl PluginPart {
    /// The name used in locks and messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Skills => "skills",
            Self::Commands => "commands",
            Self::Subagents => "subagents",
            Self::Hooks => "hooks",
            Self::Servers => "servers",
            Self::Programs => "programs",
            Self::Settings => "settings",
        }
    }
}

impl fmt::Display for PluginPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

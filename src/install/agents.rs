//! The agents whose skill folders are known, as one table.

use std::path::Path;

/// Where one agent reads skills. Each folder has `skills` below it.
#[derive(Debug, Clone, Copy)]
pub struct Agent {
    /// What `agents` calls it, and other names it answers to.
    pub names: &'static [&'static str],
    /// Its own folder in a project.
    pub project: &'static str,
    /// Its own folder in a home.
    pub user: &'static str,
    /// Whether it also reads `.agents/skills`, so that a second copy would show each skill twice.
    pub reads_shared: bool,
    /// Whether a skill in the user's folder hides the project's skill of that name.
    pub user_wins: bool,
}

const fn agent(names: &'static [&'static str], project: &'static str, user: &'static str) -> Agent {
    Agent { names, project, user, reads_shared: true, user_wins: false }
}

/// Every known agent. Amp and Cline prefer `~/.agents/skills` to a project's.
pub const AGENTS: [Agent; 12] = [
    Agent { user_wins: true, ..agent(&["agents", "universal"], ".agents", ".agents") },
    Agent { reads_shared: false, user_wins: true, ..agent(&["claude", "claude-code"], ".claude", ".claude") },
    agent(&["codex"], ".codex", ".agents"),
    agent(&["cursor"], ".cursor", ".cursor"),
    agent(&["copilot", "github-copilot", "vscode"], ".github", ".copilot"),
    agent(&["gemini", "gemini-cli"], ".gemini", ".gemini"),
    agent(&["opencode"], ".opencode", ".config/opencode"),
    Agent { user_wins: true, ..agent(&["amp"], ".agents", ".config/agents") },
    Agent { user_wins: true, ..agent(&["cline"], ".cline", ".cline") },
    Agent { reads_shared: false, ..agent(&["kiro"], ".kiro", ".kiro") },
    agent(&["windsurf"], ".windsurf", ".codeium/windsurf"),
    agent(&["goose"], ".goose", ".config/goose"),
];

impl Agent {
    /// The agent with this name, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        AGENTS.iter().find(|agent| agent.names.iter().any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// Its main name.
    pub fn name(&self) -> &'static str {
        self.names.first().copied().unwrap_or_default()
    }

    /// Its skills folder, from a project's root or from a home.
    pub fn skills_folder(&self, in_home: bool) -> String {
        format!("{}/skills", if in_home { self.user } else { self.project })
    }
}

/// `agents`, and each agent found under `base` that would not see skills there or has a skills folder of its own.
pub fn agents_present(base: &Path, in_home: bool) -> Vec<String> {
    let is_present = |agent: &&Agent| {
        let own = if in_home { agent.user } else { agent.project };
        let has_instructions = agent.name() == "claude" && base.join("CLAUDE.md").exists();
        match agent.name() {
            "agents" => true,
            _ if own == ".agents" => false,
            _ if agent.reads_shared => base.join(agent.skills_folder(in_home)).is_dir(),
            _ => base.join(own).is_dir() || has_instructions,
        }
    };
    AGENTS.iter().filter(is_present).map(|agent| agent.name().to_owned()).collect()
}

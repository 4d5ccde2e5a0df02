//! The agents whose skill folders are known, as one table, and the signs that one is in use.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::base::text;
use crate::git::work_tree;
use crate::project::{Project, Settings};

/// Where one agent reads skills. Each folder has `skills` below it.
#[derive(Debug, Clone, Copy)]
pub struct Agent {
    /// What `agents` calls it, and other names it answers to.
    pub names: &'static [&'static str],
    /// Its own folder in a project.
    pub project: &'static str,
    /// Its own folder in a home, unless the environment moves it.
    user: &'static str,
    /// What people call it, if it does not read `.agents/skills` and so sees only copies of its own.
    pub apart: Option<&'static str>,
    /// Whether a skill in the user's folder hides the project's skill of that name.
    pub user_wins: bool,
    /// The files that it keeps beside its folder, in a project or a home.
    files: &'static [&'static str],
    /// The ids under which it loads no skill.
    pub reserved: &'static [&'static str],
}

const fn agent(names: &'static [&'static str], project: &'static str, user: &'static str) -> Agent {
    Agent { names, project, user, apart: None, user_wins: false, files: &[], reserved: &[] }
}

/// Claude Code.
pub const CLAUDE: Agent = Agent {
    apart: Some("Claude Code"),
    user_wins: true,
    files: &["CLAUDE.md", ".claude.json"],
    reserved: &["anthropic-skills", "claude-api", "synced"],
    ..agent(&["claude", "claude-code"], ".claude", ".claude")
};

/// Every known agent. Amp and Cline prefer `~/.agents/skills` to a project's.
pub const AGENTS: [Agent; 12] = [
    Agent { user_wins: true, ..agent(&["agents", "universal"], ".agents", ".agents") },
    CLAUDE,
    agent(&["codex"], ".codex", ".agents"),
    agent(&["cursor"], ".cursor", ".cursor"),
    agent(&["copilot", "github-copilot", "vscode"], ".github", ".copilot"),
    agent(&["gemini", "gemini-cli"], ".gemini", ".gemini"),
    agent(&["opencode"], ".opencode", ".config/opencode"),
    Agent { user_wins: true, ..agent(&["amp"], ".agents", ".config/agents") },
    Agent { user_wins: true, ..agent(&["cline"], ".cline", ".cline") },
    Agent { apart: Some("Kiro"), ..agent(&["kiro"], ".kiro", ".kiro") },
    agent(&["windsurf"], ".windsurf", ".codeium/windsurf"),
    agent(&["goose"], ".goose", ".config/goose"),
];

/// What shows that an agent is in use.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sign {
    /// A file or folder of the project, or of the repository that holds it.
    InProject(PathBuf),
    /// A file or folder of the user's.
    WithUser(PathBuf),
    /// This variable of the environment names its folder.
    Variable(&'static str),
    /// The agent started this program.
    Running,
}

impl fmt::Display for Sign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InProject(path) | Self::WithUser(path) => write!(f, "{} exists", text::path(path)),
            Self::Variable(name) => write!(f, "{name} is set"),
            Self::Running => f.write_str("it started this command"),
        }
    }
}

impl Agent {
    /// The agent with this name, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        AGENTS.iter().find(|agent| agent.names.iter().any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// Its main name.
    pub fn name(&self) -> &'static str {
        self.names.first().copied().unwrap_or_default()
    }

    /// What people call it.
    pub fn title(&self) -> &'static str {
        self.apart.unwrap_or(self.name())
    }

    /// Its user-level folder, if there is a home or the environment names one.
    pub fn user_folder(&self, settings: &Settings) -> Option<PathBuf> {
        let moved = match self.user.strip_prefix(".config/") {
            Some(name) => settings.xdg_config.as_ref().map(|config| config.join(name)),
            None => settings.claude_config.clone().filter(|_| self.user == CLAUDE.user),
        };
        moved.or_else(|| Some(settings.home.as_ref()?.join(self.user)))
    }

    /// Whether the environment can move that folder.
    pub(super) fn is_movable(&self) -> bool {
        self.user == CLAUDE.user || self.user.starts_with(".config/")
    }

    /// The sign that it needs copies in a folder of its own, if there is one.
    ///
    /// A second copy would show each skill twice to an agent that reads `.agents/skills`, so only a skills folder
    /// counts for those.
    pub fn sign(&self, project: &Project) -> Option<Sign> {
        let Project { settings, root, .. } = project;
        let is_global = settings.global.is_some();
        if self.apart.is_none() {
            let own = if is_global { self.user_folder(settings)? } else { root.join(self.project) };
            let skills = Some(own.join("skills")).filter(|skills| !own.ends_with(".agents") && skills.is_dir());
            return skills.map(Sign::InProject);
        }
        let file_in = |base: &Path| self.files.iter().map(|name| base.join(name)).find(|file| file.exists());
        let sign_in = |base: &Path| Some(base.join(self.project)).filter(|own| own.is_dir()).or_else(|| file_in(base));
        let top = work_tree::top_of(root).unwrap_or(root);
        let in_project = root.ancestors().take_while(|base| !is_global && base.starts_with(top)).find_map(sign_in);
        let with_user = || {
            let own = self.user_folder(settings).filter(|own| own.is_dir());
            own.or_else(|| file_in(settings.home.as_ref()?)).map(Sign::WithUser)
        };
        let is_moved = self.user == CLAUDE.user && settings.claude_config.is_some();
        let moved = is_moved.then_some(Sign::Variable("CLAUDE_CONFIG_DIR"));
        let running = || (settings.host.as_deref() == Some(self.name())).then_some(Sign::Running);
        in_project.map(Sign::InProject).or_else(with_user).or(moved).or_else(running)
    }
}

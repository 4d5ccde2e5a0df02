//! Adds the server to the settings that each agent keeps in a project.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table};

use crate::agent::json_file;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::install::Agent;
use crate::project::Project;

/// What the server is called in each agent's settings.
const NAME: &str = "skills";

/// How an agent writes a server down.
#[derive(Debug, Clone, Copy)]
enum Dialect {
    /// `command` and `args`, under this key.
    Plain(&'static str),
    /// The same, for an editor that may start the server anywhere.
    Editor(&'static str),
    OpenCode,
    Toml,
}

/// An agent that reads MCP servers from a file in the project.
#[derive(Debug)]
pub struct Host {
    /// Its name, which is also that of its program.
    pub name: &'static str,
    /// What people call it.
    pub title: &'static str,
    /// The file, from the project's root.
    file: &'static str,
    /// Whether it was seen to read that file only in a folder that the user trusts.
    pub needs_trust: bool,
    dialect: Dialect,
    /// Files of a project or a home that show that it is in use.
    signs: &'static [&'static str],
}

const fn host(
    (name, title, file): (&'static str, &'static str, &'static str),
    dialect: Dialect,
    signs: &'static [&'static str],
) -> Host {
    Host { name, title, file, needs_trust: false, dialect, signs }
}

const SERVERS: Dialect = Dialect::Plain("mcpServers");

/// Every agent whose settings are known.
pub const HOSTS: [Host; 7] = [
    host(("claude", "Claude Code", ".mcp.json"), SERVERS, &[".claude", ".claude.json", "CLAUDE.md"]),
    Host { needs_trust: true, ..host(("codex", "Codex", ".codex/config.toml"), Dialect::Toml, &[".codex"]) },
    Host {
        needs_trust: true,
        ..host(("copilot", "Copilot CLI", ".mcp.json"), SERVERS, &[".copilot", ".github/copilot-instructions.md"])
    },
    host(("cursor", "Cursor", ".cursor/mcp.json"), Dialect::Editor("mcpServers"), &[".cursor"]),
    host(("gemini", "Gemini CLI", ".gemini/settings.json"), SERVERS, &[".gemini", "GEMINI.md"]),
    host(
        ("opencode", "OpenCode", "opencode.json"),
        Dialect::OpenCode,
        &[".opencode", "opencode.json", "opencode.jsonc", ".config/opencode"],
    ),
    host(("vscode", "VS Code", ".vscode/mcp.json"), Dialect::Editor("servers"), &[".vscode"]),
];

impl Host {
    /// The agent with this name, or with another that it has in `agents`.
    pub fn named(typed: &str) -> Result<&'static Self> {
        let find = |name: &str| HOSTS.iter().find(|host| host.name.eq_ignore_ascii_case(name));
        find(typed.trim()).or_else(|| find(Agent::named(typed.trim())?.name())).ok_or_else(|| {
            let known = text::some_of(HOSTS.iter().map(|host| host.name), HOSTS.len());
            Error::input(format!("skillhold cannot set up MCP for the agent `{}`", text::line(typed)))
                .hint(format!("the supported agents are {known}"))
        })
    }

    /// Whether the project, the user's home or one of the folders of `programs` shows that it is in use.
    pub fn is_found(&self, project: &Project, programs: &[PathBuf]) -> bool {
        let has_sign = |base: &Path| self.signs.iter().any(|sign| base.join(sign).exists());
        let is_named =
            project.manifest.agents.iter().flatten().any(|own| Self::named(own).is_ok_and(|own| own.name == self.name));
        let program = format!("{}{}", self.name, std::env::consts::EXE_SUFFIX);
        is_named
            || has_sign(&project.root)
            || project.settings.home.as_deref().is_some_and(has_sign)
            || programs.iter().any(|folder| folder.join(&program).is_file())
    }

    /// Adds the server to its file, unless that already starts one of skillhold's. Says whether the file changed.
    pub fn install(&self, project: &Project) -> Result<bool> {
        let command = |args: &[&str]| json!({ "command": "skillhold", "args": args });
        let path = project.checkout().resolve(self.file_in(project))?;
        let (key, entry) = match self.dialect {
            Dialect::Plain(key) => (key, command(&["mcp"])),
            Dialect::Editor(key) => (key, command(&["mcp", "-C", "${workspaceFolder}"])),
            Dialect::OpenCode => ("mcp", json!({ "type": "local", "command": ["skillhold", "mcp"] })),
            Dialect::Toml => return json_file::rewrite(&path, in_toml),
        };
        json_file::rewrite(&path, |old| in_json(old, key, entry.clone())).map_err(|error| {
            error.hint(format!("fix that file and try again, or add a server under `{key}` yourself: {entry}"))
        })
    }

    /// The file that it reads in `project`, from the root.
    pub fn file_in(&self, project: &Project) -> &'static str {
        const COMMENTED: &str = "opencode.jsonc";
        if matches!(self.dialect, Dialect::OpenCode) && project.root.join(COMMENTED).exists() {
            COMMENTED
        } else {
            self.file
        }
    }
}

/// Whether the words of a command start skillhold's server, by any path and with any options.
fn is_ours<'a>(words: impl IntoIterator<Item = &'a str>) -> bool {
    let is_program = |word: &&str| Path::new(word).file_stem().is_some_and(|name| name == "skillhold");
    words.into_iter().skip_while(|word| !is_program(word)).any(|word| word == "mcp")
}

fn taken() -> String {
    format!("it already has a different server called `{NAME}`")
}

fn in_json(old: &str, key: &str, entry: Value) -> Result<Option<String>, String> {
    json_file::edited(old, |settings| {
        let servers = json_file::object(settings, key)?;
        let starts_ours = |server: &Value| {
            let parts = [&server["command"], &server["args"]];
            let words =
                parts.into_iter().flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice));
            is_ours(words.filter_map(Value::as_str))
        };
        if !servers.values().any(starts_ours) && servers.insert(NAME.to_owned(), entry).is_some() {
            return Err(taken());
        }
        Ok(())
    })
}

fn in_toml(old: &str) -> Result<Option<String>, String> {
    let mut document: DocumentMut =
        old.parse().map_err(|error: toml_edit::TomlError| format!("it is not TOML: {}", error.message()))?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(implicit));
    let servers = servers.as_table_like_mut().ok_or("its `mcp_servers` is not a table")?;
    let starts_ours = |(_, server): (&str, &Item)| {
        let args = server.get("args").and_then(Item::as_array).into_iter().flatten().filter_map(|arg| arg.as_str());
        is_ours(server.get("command").and_then(Item::as_str).into_iter().chain(args))
    };
    if servers.iter().any(starts_ours) {
        return Ok(None);
    }
    let mut server = Table::new();
    server.insert("command", toml_edit::value("skillhold"));
    server.insert("args", toml_edit::value(toml_edit::Array::from_iter(["mcp"])));
    match servers.insert(NAME, Item::Table(server)) {
        Some(_) => Err(taken()),
        None => Ok(Some(document.to_string())),
    }
}

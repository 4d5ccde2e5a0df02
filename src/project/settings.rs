//! Everything that comes from outside a project's own files.

use std::env;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use super::Chain;
use crate::base::error::{Error, IoContext, Result};
use crate::base::text;
use crate::store::Cache;

/// Where things are, and what a run may do.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// The folder from which `packs.toml` is looked for, upwards.
    pub start: PathBuf,
    /// Whether the project is in `start` itself, even if there is one above it.
    pub stays_in_start: bool,
    /// The folder from which the relative paths of sources, archives and mirrors are taken.
    pub base: PathBuf,
    /// The folder of the user's own set, when that is used instead of a project.
    pub global: Option<PathBuf>,
    /// The store.
    pub store: PathBuf,
    /// The user's home, which holds the agents' user-level folders.
    pub home: Option<PathBuf>,
    /// Claude Code's user-level folder, if `CLAUDE_CONFIG_DIR` moves it.
    pub claude_config: Option<PathBuf>,
    /// What `XDG_CONFIG_HOME` puts in the place of `~/.config`, where some agents have their folders.
    pub xdg_config: Option<PathBuf>,
    /// The agent that started this program, by its name in `agents`.
    pub host: Option<String>,
    /// The folder of the user's own set, whether or not it is used.
    pub config: Option<PathBuf>,
    /// A folder of the user's for what can be made again.
    pub cache: Option<PathBuf>,
    /// A folder of the user's that is never shared or restored from a cache.
    pub state: Option<PathBuf>,
    /// Change neither manifest nor lock, and use no unpinned pack.
    pub locked: bool,
    /// Whether this is a CI job, where a copy may hold no more of the user's files than `writable` names.
    pub ci: bool,
    /// Use no network.
    pub offline: bool,
    /// Deliver even the files of the project that git ignores.
    pub allow_ignored: bool,
    /// A policy that must pass besides the manifest's.
    pub policy: Option<PathBuf>,
    /// The same, as it was fetched from a repository.
    #[doc(hidden)]
    pub fetched_policy: Chain,
    /// Places tried before the manifest's mirrors.
    pub mirrors: Vec<String>,
    /// Roots of unpinned packs.
    pub pack_roots: Vec<PathBuf>,
    /// Folders to discover instead of the agents' user-level ones.
    pub agent_roots: Option<Vec<PathBuf>>,
    /// Whether to discover unpinned skills. By default, only outside a locked project.
    pub discover: Option<bool>,
}

impl Settings {
    /// The user's folders and `SKILLHOLD_*` places, for the project at or above `start`.
    pub fn from_env(start: &Path) -> Result<Self> {
        let folders = etcetera::choose_base_strategy().ok();
        let store = path("SKILLHOLD_STORE");
        let store = store.or_else(|| Some(folders.as_ref()?.data_dir().join("skillhold/store"))).ok_or_else(|| {
            Error::input("there is no home directory for the store").hint("set SKILLHOLD_STORE to a directory")
        })?;
        Ok(Self {
            start: start.to_owned(),
            base: start.to_owned(),
            store: std::path::absolute(&store).at("find", &store)?,
            home: folders.as_ref().map(|folders| folders.home_dir().to_owned()),
            claude_config: path("CLAUDE_CONFIG_DIR").and_then(|folder| std::path::absolute(folder).ok()),
            xdg_config: path("XDG_CONFIG_HOME").filter(|folder| folder.is_absolute()),
            host: host().map(str::to_owned),
            config: folders.as_ref().map(|folders| folders.config_dir().join("skillhold")),
            cache: folders.as_ref().map(|folders| folders.cache_dir().join("skillhold")),
            state: folders
                .as_ref()
                .map(|folders| folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("skillhold")),
            ci: variable("CI")
                .is_some_and(|value| !["0", "false", "no", "off"].contains(&&*value.to_ascii_lowercase())),
            policy: path("SKILLHOLD_POLICY"),
            mirrors: variable("SKILLHOLD_MIRRORS").iter().flat_map(|list| items(list)).map(str::to_owned).collect(),
            pack_roots: paths("SKILLHOLD_PACKS").unwrap_or_default(),
            agent_roots: paths("SKILLHOLD_AGENT_PACKS"),
            discover: switch("SKILLHOLD_DISCOVER")?,
            allow_ignored: switch("SKILLHOLD_ALLOW_IGNORED")?.unwrap_or(false),
            ..Self::default()
        })
    }

    /// Where one kind of index is kept, if the user has folders for it and for its secret.
    pub(crate) fn indexes(&self, folder: &str) -> Option<Cache> {
        Some(Cache { folder: self.cache.as_ref()?.join(folder), secret: self.state.as_ref()?.join("search.key") })
    }

    /// The same settings, for the user's own set of packs.
    pub fn for_user(self) -> Result<Self> {
        let folder = self.config.clone().ok_or_else(|| Error::input("-g needs a home directory").hint("set HOME"))?;
        Ok(Self { global: Some(folder), ..self })
    }
}

/// Only the agents that need copies of their own are told apart.
fn host() -> Option<&'static str> {
    let is_kiro = || variable("TERM_PROGRAM").is_some_and(|program| program.eq_ignore_ascii_case("kiro"));
    variable("CLAUDECODE").map(|_| "claude").or_else(|| is_kiro().then_some("kiro"))
}

fn variable(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

fn path(name: &str) -> Option<PathBuf> {
    trimmed(env::var_os(name)?.as_encoded_bytes())
}

/// A path need not be UTF-8.
fn trimmed(path: &[u8]) -> Option<PathBuf> {
    gix::path::from_bstring(path.trim_ascii()).ok().filter(|path| !path.as_os_str().is_empty())
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn paths(name: &str) -> Option<Vec<PathBuf>> {
    let list = env::var_os(name)?;
    let lists = list.as_encoded_bytes().split(|byte| *byte == b',').filter_map(trimmed);
    let paths = lists.flat_map(|list| Vec::from_iter(env::split_paths(&list)));
    Some(paths.filter(|path| !path.as_os_str().is_empty()).collect())
}

fn switch(name: &str) -> Result<Option<bool>> {
    let Some(value) = variable(name) else { return Ok(None) };
    match value.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(Some(true)),
        "false" | "0" | "no" | "off" => Ok(Some(false)),
        _ => Err(Error::input(format!("{name} is `{}`", text::line(&value))).hint("set it to true or false")),
    }
}

//! The options that every command takes, and what a command needs to do its work.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

use clap::builder::FalseyValueParser;
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::output;
use super::scope::Scope;
use super::ui::Ui;
use crate::base::error::{Error, Result};
use crate::ops::baseline::with_fetched_policy;
use crate::project::{Project, Settings};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[value(alias = "prompt")]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Sarif,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// Look for packs.toml in DIR and its parents
    #[arg(short = 'C', long, global = true, value_name = "DIR", env = "SKILLHOLD_PROJECT", hide_env = true)]
    project: Option<PathBuf>,
    /// text, json, markdown (diff) or sarif (audit, lint)
    #[arg(
        long,
        global = true,
        env = "SKILLHOLD_FORMAT",
        hide_env = true,
        hide_possible_values = true,
        ignore_case = true
    )]
    format: Option<Format>,
    /// Fail if packs.toml or packs.lock would change
    #[arg(long, global = true, env = "SKILLHOLD_LOCKED", hide_env = true, value_parser = FalseyValueParser::new())]
    locked: bool,
    /// Do not use the network
    #[arg(long, global = true, env = "SKILLHOLD_OFFLINE", hide_env = true, value_parser = FalseyValueParser::new())]
    offline: bool,
    /// Also enforce this policy: a file, or SOURCE@REV
    #[arg(long, global = true, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Use your global packs instead of the project's
    #[arg(short, long, global = true, env = "SKILLHOLD_GLOBAL", hide_env = true, value_parser = FalseyValueParser::new())]
    global: bool,
    /// Print only errors on stderr
    #[arg(short, long, global = true, env = "SKILLHOLD_QUIET", hide_env = true, value_parser = FalseyValueParser::new())]
    quiet: bool,
    /// Print more detail on stderr
    #[arg(short, long, global = true, env = "SKILLHOLD_VERBOSE", hide_env = true, value_parser = FalseyValueParser::new())]
    verbose: bool,
}

/// The user's settings and terminal.
pub struct Context {
    global: Global,
    pub ui: Ui,
    exit_code: AtomicU8,
    /// Kept, so that a policy is fetched once.
    settings: OnceLock<Result<Settings>>,
}

impl Context {
    pub fn new(global: Global) -> Self {
        let from_env = std::env::var_os("SKILLHOLD_PROJECT").map(PathBuf::from);
        let typed = global.project.as_deref().filter(|_| global.project != from_env);
        let ui = Ui::new(global.quiet, global.verbose, global.format == Some(Format::Json));
        let ui = ui.within(Scope::new(global.global, typed));
        Self { ui, global, exit_code: AtomicU8::new(0), settings: OnceLock::new() }
    }

    pub fn settings(&self) -> Result<Settings> {
        self.settings.get_or_init(|| self.load_settings()).clone()
    }

    /// Reads the environment and fetches the policy again, even if that failed before.
    pub fn load_settings(&self) -> Result<Settings> {
        let Global { project, locked, offline, policy, global, .. } = &self.global;
        let found = Settings::from_env(project.as_deref().unwrap_or(".".as_ref()))?;
        let settings = Settings {
            base: PathBuf::new(),
            locked: *locked,
            offline: *offline,
            policy: policy.clone().or(found.policy.clone()),
            ..found
        };
        let settings = with_fetched_policy(settings, &self.ui)?;
        if *global { settings.for_user() } else { Ok(settings) }
    }

    /// The settings of `sync` and `verify`, for which `CI` implies `--locked` unless `SKILLHOLD_LOCKED` is set.
    pub fn settings_for_ci(&self) -> Result<Settings> {
        let settings = self.settings()?;
        let implied = settings.ci && std::env::var_os("SKILLHOLD_LOCKED").is_none();
        Ok(Settings { locked: settings.locked || implied, ..settings })
    }

    /// The settings of a command that may be a dry run, which `--locked` does not forbid.
    pub fn settings_unless(&self, dry_run: bool) -> Result<Settings> {
        self.settings().map(|settings| Settings { locked: settings.locked && !dry_run, ..settings })
    }

    /// The project, for reading.
    pub fn project(&self) -> Result<Project> {
        Project::open(self.settings()?, &self.ui)
    }

    /// The project, for reading only the skills in `names`. See [`Project::open_for`].
    pub fn project_for(&self, names: &[&str]) -> Result<Project> {
        Project::open_for(self.settings()?, names, &self.ui)
    }

    /// The format that was asked for, which must be text, JSON or one of `others`.
    pub fn format(&self, others: &[Format]) -> Result<Format> {
        match self.global.format.unwrap_or(Format::Text) {
            format if matches!(format, Format::Text | Format::Json) || others.contains(&format) => Ok(format),
            format => {
                let name = format.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
                Err(Error::input(format!("this command does not support --format {name}"))
                    .hint("use --format text or --format json"))
            }
        }
    }

    /// The format, if the user named one.
    pub fn chosen_format(&self) -> Option<Format> {
        self.global.format
    }

    /// Whether a command that has only text and JSON is to give JSON.
    pub fn wants_json(&self) -> Result<bool> {
        Ok(self.format(&[])? == Format::Json)
    }

    /// Writes a result to stdout, exactly.
    pub fn print(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        output::print(bytes.as_ref())
    }

    /// Writes a result to stdout as one JSON object.
    pub fn print_json(&self, value: &impl Serialize) -> Result<()> {
        output::print_json(value)
    }

    /// Ends with `code` although nothing failed.
    pub fn exit_with(&self, code: u8) {
        self.exit_code.store(code, Ordering::Relaxed);
    }

    pub(super) fn exit_code(&self) -> ExitCode {
        self.exit_code.load(Ordering::Relaxed).into()
    }
}

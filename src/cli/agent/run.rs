//! `skillhold run`. Standard input and output are the command's alone.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;

use super::ReceiptFlags;
use crate::agent::receipt::Delivery;
use crate::base::error::{Error, IoContext, Result};
use crate::base::{sys, text};
use crate::cli::Context;
use crate::cli::pin::{InstallFlags, questions, summary};
use crate::ops::{run, sync};
use crate::project::{Project, Settings};

/// Claude Code loads these even in a folder that is not trusted. Unlike a flag, it reaches one that a script starts.
const PLUGIN_DIRS: &str = "CLAUDE_CODE_PLUGIN_DIRS";

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    install: InstallFlags,
    #[command(flatten)]
    receipt: ReceiptFlags,
    /// The agent, or any other program
    #[arg(value_name = "COMMAND")]
    program: PathBuf,
    /// Its arguments
    #[arg(value_name = "ARG", trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

impl RunArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let given = context.settings()?;
        let options = sync::Sync { install: self.install.into(), ..sync::Sync::default() };
        let plan = sync::sync(Settings { locked: true, ..given.clone() }, options, &context.ui)?;
        let outcome = questions::apply(plan, context)?;
        summary::report_aside(&outcome, context)?;
        run::check(&outcome, &self.program, &context.ui)?;
        let project = &outcome.project;
        if self.receipt.task().is_some() {
            let documents = run::copied(project)?;
            self.receipt.record(project, || Delivery::of_files("run", &documents), context)?;
        }
        let mut command = command(&self.program, project, &given)?;
        context.exit_with(sys::hand_over(command.args(&self.args)).unwrap_or_else(|error| {
            let failure = Error::io(format!("cannot start {}: {error}", text::path(&self.program)));
            context.ui.error(&failure.hint("check its name and your PATH"));
            // As in a shell.
            if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
        }));
        Ok(())
    }
}

/// The program, with the settings that a hook or a server started by it must share.
fn command(program: &Path, project: &Project, given: &Settings) -> Result<Command> {
    let absolute = |path: &Path| std::path::absolute(path).at("find", path);
    let mut command = sys::user_command(program);
    // An agent finds the copies from its current folder.
    if given.global.is_none() && !dunce::canonicalize(".").is_ok_and(|here| here.starts_with(&project.root)) {
        if program.components().count() > 1 {
            command = sys::user_command(&absolute(program)?);
        }
        command.current_dir(&project.root).env("PWD", &project.root).env_remove("SKILLHOLD_PROJECT");
        if std::env::var_os("SKILLHOLD_STORE").is_some() {
            command.env("SKILLHOLD_STORE", &given.store);
        }
    }
    if let Some(policy) = &given.policy {
        command.env("SKILLHOLD_POLICY", absolute(policy)?);
    } else if let Some(fetched) = given.fetched_policy.first() {
        command.env("SKILLHOLD_POLICY", format!("{}@{}", fetched.source.as_str(), fetched.commit));
    }
    let plugins = run::plugins(project)?;
    if !plugins.is_empty() {
        let theirs = std::env::var_os(PLUGIN_DIRS).unwrap_or_default();
        let theirs = std::env::split_paths(&theirs).filter(|own| !own.as_os_str().is_empty() && !plugins.contains(own));
        let all = std::env::join_paths(plugins.iter().cloned().chain(theirs)).map_err(|error| {
            Error::input(format!("cannot pass the plugins to Claude Code: {error}"))
                .hint("move the project to a path without special characters")
        })?;
        command.env(PLUGIN_DIRS, all);
    }
    let switches = [("SKILLHOLD_LOCKED", given.locked), ("SKILLHOLD_OFFLINE", given.offline)];
    command.envs(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| (name, "true")));
    Ok(command)
}

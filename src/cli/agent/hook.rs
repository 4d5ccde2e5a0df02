//! `skillhold hook claude`. Only exit 2 blocks, so every failure ends that way.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::json;

use super::read_input;
use crate::agent::hook::{self, Action, ClaudePlaces, Event};
use crate::base::error::{ErrorKind, Result};
use crate::base::text;
use crate::cli::{Context, hints};
use crate::install::{Folder, Options};
use crate::ops::sync;
use crate::project::{Project, Settings};

#[derive(Clone, Copy, ValueEnum)]
enum HookHost {
    /// Claude Code
    Claude,
}

#[derive(Args)]
pub struct Hook {
    host: HookHost,
    /// Add the hook to .claude/settings.json, or with -g to your user settings
    #[arg(long)]
    install: bool,
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Hook {
    pub fn run(self, context: &Context) -> Result<()> {
        let HookHost::Claude = self.host;
        if self.install {
            return install(context);
        }
        block_on_panic();
        answer(context).map_err(|error| error.about("skillhold").as_kind(ErrorKind::Input))
    }
}

/// A panic hook runs before a release build aborts.
#[allow(clippy::exit)]
fn block_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(2);
    }));
}

fn answer(context: &Context) -> Result<()> {
    let Event { action, cwd, transcript } = Event::parse(&read_input("-".as_ref())?)?;
    let mut settings = context.settings()?;
    if settings.start == Path::new(".") {
        let reported = || cwd.clone().filter(|cwd| cwd.is_dir());
        settings.start = folder_in("CLAUDE_PROJECT_DIR").or_else(reported).unwrap_or(settings.start);
    }
    let places = ClaudePlaces { cwd, transcript };
    match action {
        Action::Pass => Ok(()),
        Action::Gate(name) => hook::admit(settings, &places, &name, &context.ui),
        Action::Delegate(name) => hook::admit_subagent(settings, &places, &name, &context.ui),
        Action::Sync => start_session(Settings { locked: true, ..settings }, places.transcript.as_deref(), context),
    }
}

fn start_session(settings: Settings, transcript: Option<&Path>, context: &Context) -> Result<()> {
    let project = Project::open(settings.clone(), &context.ui)?;
    if !project.exists {
        return Ok(());
    }
    // Where this cannot be written, no copy can be replaced either.
    let _ = transcript.map(|transcript| hook::note_start(&project, transcript));
    drop(project);
    // An edited description is in the prompt before any skill is called, so the copy has to go now.
    let options = sync::Sync { install: Options { force: true, ..Options::default() }, ..sync::Sync::default() };
    let outcome = sync::sync(settings, options, &context.ui)?.apply(&context.ui)?;
    let mut reply = json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "reloadSkills": true } });
    // Claude Code reads this only after exit 0, and the copies that were written must still be loaded.
    let moved = outcome.installed.backups.iter().map(|(folder, backup)| {
        format!("skillhold: {folder} differed from the lock, and was moved to {}", text::path(backup))
    });
    let failure = outcome.failure().map(|failure| {
        let hint = failure.next_step().map(|step| format!("\nhint: {}", hints::words(step))).unwrap_or_default();
        format!("skillhold: {failure}{hint}")
    });
    let messages: Vec<_> = moved.take(20).chain(failure).collect();
    if !messages.is_empty() {
        reply["systemMessage"] = text::block(&messages.join("\n")).into();
    }
    context.print_json(&reply)
}

fn install(context: &Context) -> Result<()> {
    let is_json = context.wants_json()?;
    let project = context.project()?;
    let (path, changed) = hook::install(&project)?;
    let done = if changed { "Added the hook to" } else { "The hook is already in" };
    context.ui.status(&format!("{done} {}", text::path(&path)));
    let claude = Folder::of_agent(&project, "claude")?.path;
    let mut folders =
        project.manifest.packs.values().flat_map(|spec| Folder::of_pack(&project, spec).unwrap_or_default());
    if !folders.any(|folder| folder.path == claude) {
        context.ui.hint(&format!(
            "no pack is installed for Claude Code: run `skillhold add{} --agent claude`",
            if project.settings.global.is_some() { " -g" } else { "" }
        ));
    }
    if project.settings.policy.is_some() {
        context.ui.hint("the hook ignores --policy: set SKILLHOLD_POLICY to that file before Claude Code starts");
    }
    if is_json { context.print_json(&json!({ "path": path.to_string_lossy(), "changed": changed })) } else { Ok(()) }
}

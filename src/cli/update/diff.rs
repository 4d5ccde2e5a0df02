//! `diff`.

use anstyle::{AnsiColor, Style};
use clap::Args;

use super::markdown;
use super::notices::{self, Notice};
use super::patch::{self, Paint};
use super::repin::GoalFlags;
use crate::base::error::{Error, Result};
use crate::cli::{Context, Format};
use crate::diff::{Depth, Diff, DiffStatus, FileDiff, PackDiff};
use crate::ops::update::Goal;
use crate::ops::{diff, receive};
use crate::project::Project;

/// The folder in which a pack's files outside any skill are shown. No skill can have this id.
pub const SHARED: &str = "<shared>";

#[derive(Args)]
pub struct Compare {
    /// Only this pack
    pack: Option<String>,
    /// Two revisions to compare, or one to compare the pin with
    #[arg(value_name = "REV", num_args = 0..=2, conflicts_with_all = ["goal", "since", "installed"])]
    revs: Vec<String>,
    #[command(flatten)]
    goal: GoalFlags,
    /// Compare an earlier lock with the current one: a lock file, or a git revision of the project
    #[arg(long, value_name = "LOCK|GIT-REV", conflicts_with_all = ["goal", "installed"])]
    since: Option<String>,
    /// Compare the lock with the one in an exported archive or mirror
    #[arg(long, value_name = "PLACE", conflicts_with_all = ["goal", "installed", "since", "revs"])]
    from: Option<String>,
    /// Compare the pinned skills with their installed copies
    #[arg(long, conflicts_with = "goal")]
    installed: bool,
    /// Show what skillhold changes when it installs a skill: names, paths and grants
    #[arg(long, conflicts_with_all = ["goal", "revs", "since", "installed"])]
    adapted: bool,
    /// Show only the number of changed lines in each file
    #[arg(long)]
    stat: bool,
    /// Exit with 3 if anything differs
    #[arg(long)]
    exit_code: bool,
}

impl Compare {
    pub fn run(self, context: &Context) -> Result<()> {
        let (format, stat, exit_code) = (context.format(&[Format::Markdown])?, self.stat, self.exit_code);
        let diff = self.compare(&context.project()?, context)?;
        if exit_code && !diff.packs.is_empty() {
            context.exit_with(3);
        }
        match format {
            Format::Json => context.print_json(&diff),
            Format::Markdown => context.print(markdown::render(&diff, stat)),
            _ if diff.packs.is_empty() => {
                context.ui.status("No changes");
                Ok(())
            }
            _ => print(&diff, stat, Paint::for_stdout(), context),
        }
    }

    fn compare(self, project: &Project, context: &Context) -> Result<Diff> {
        let (packs, ui) = (self.pack.as_slice(), &context.ui);
        let depth = if self.stat { Depth::Counts } else { Depth::Lines };
        if let Some(from) = &self.from {
            return receive::diff(project, from, packs, depth, ui);
        }
        match (&self.since, packs, &self.revs[..], self.goal.into()) {
            (Some(since), ..) => diff::since(project, since, packs, depth, ui),
            _ if self.adapted => diff::adapted(project, packs, depth, ui),
            _ if self.installed => diff::installed(project, packs, depth, ui),
            (_, [pack], [from, to], _) => diff::between(project, pack, [from, to], depth, ui),
            (_, _, [rev], _) => diff::upstream(project, packs, &Goal::Rev(rev.clone()), depth, ui),
            (_, [], _, Goal::Rev(_)) if project.manifest.packs.len() > 1 => {
                Err(Error::input("--rev needs exactly one pack").hint("name the pack: `skillhold diff PACK REV`"))
            }
            (.., goal) => diff::upstream(project, packs, &goal, depth, ui),
        }
    }
}

/// Every summary comes before any line, so that nothing that matters is buried.
fn print(diff: &Diff, stat: bool, paint: Paint, context: &Context) -> Result<()> {
    context.print(diff.packs.iter().map(|pack| summary(pack, stat, paint)).collect::<Vec<_>>().join("\n"))?;
    if stat {
        return Ok(());
    }
    context.print("\n")?;
    let print_files = |folder: &str, files: &[FileDiff]| {
        files.chunks(1).try_for_each(|file| context.print(patch::unified(folder, file, paint)))
    };
    for pack in &diff.packs {
        pack.skills.iter().try_for_each(|skill| print_files(&notices::label(skill), &skill.files))?;
        print_files(&format!("{SHARED}/{}", pack.name), &pack.shared)?;
    }
    Ok(())
}

fn summary(pack: &PackDiff, stat: bool, paint: Paint) -> String {
    let mut out = String::new();
    let details = |out: &mut String, indent: &str, notices: Vec<Notice>, files: &[FileDiff]| {
        for Notice { what, detail, .. } in notices {
            paint.line(out, AnsiColor::Yellow.on_default(), &format!("{indent}{what}: {detail}"));
        }
        for file in files.iter().filter(|_| stat) {
            paint.line(out, Style::new(), &format!("{indent}{} | {}", file.path, patch::amount(file)));
        }
    };
    paint.line(&mut out, Style::new().bold(), &format!("{}: {}", pack.name, notices::span(pack)));
    details(&mut out, "  ", notices::of_pack(pack), &pack.shared);
    for skill in &pack.skills {
        let style = match skill.status {
            DiffStatus::Added => AnsiColor::Green.on_default(),
            DiffStatus::Removed => AnsiColor::Red.on_default(),
            DiffStatus::Changed => Style::new(),
        };
        let version = notices::version(skill).map(|version| format!(" {version}")).unwrap_or_default();
        let (status, label, amount) = (skill.status.name(), notices::label(skill), notices::amount(&skill.files));
        let steps = if skill.steps.is_empty() { String::new() } else { format!(": {}", skill.steps.join(", ")) };
        paint.line(&mut out, style, &format!("  {status:8}{label}{version} ({amount}){steps}"));
        details(&mut out, "          ", notices::of_skill(pack, skill), &skill.files);
    }
    paint.line(&mut out, Style::new(), &format!("  {}", notices::totals(pack)));
    out
}

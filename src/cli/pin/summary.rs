//! Says what a change did, in a few lines.

use std::fmt::Write;

use serde::Serialize;

use super::{grants, plugins};
use crate::base::error::Result;
use crate::base::text;
use crate::cli::Context;
use crate::install::Installed;
use crate::plan::{BaselineChange, Outcome, PackChange};

/// Reports a change whose point was to pin. That policy keeps a skill from its folder is a warning.
pub fn report(outcome: &Outcome, context: &Context) -> Result<()> {
    report_as(outcome, outcome, &[], context)
}

/// Like [`report`], with `json` as the JSON result, and `more` after the lines about packs.
pub fn report_as(outcome: &Outcome, json: &impl Serialize, more: &[String], context: &Context) -> Result<()> {
    show_unless(outcome, json, more, context, outcome.failure().is_some())?;
    if let Some(refusal) = outcome.installed.refusal() {
        context.ui.warn(&format!("pinned, but not installed: {refusal}"));
        refusal.next_step().iter().for_each(|hint| context.ui.hint(&crate::cli::hints::words(hint)));
    }
    outcome.failure().map_or(Ok(()), Err)
}

/// Reports a change whose point was to deliver, so that a refusal by policy fails it.
pub fn report_strictly(outcome: &Outcome, context: &Context) -> Result<()> {
    let failure = outcome.failure().or_else(|| outcome.installed.refusal());
    show_unless(outcome, outcome, &[], context, failure.is_some())?;
    failure.map_or(Ok(()), Err)
}

/// Like [`report_strictly`], for a command whose stdout belongs to another program.
pub fn report_aside(outcome: &Outcome, context: &Context) -> Result<()> {
    show_unless(outcome, outcome, &[], context, true)?;
    outcome.failure().or_else(|| outcome.installed.refusal()).map_or(Ok(()), Err)
}

/// A run that failed leaves stdout empty, and says on stderr how far it got.
fn show_unless(
    outcome: &Outcome,
    json: &impl Serialize,
    more: &[String],
    context: &Context,
    failed: bool,
) -> Result<()> {
    let packs = pin_lines(outcome);
    let mut lines: Vec<_> = packs.chain(more.iter().cloned()).chain(copies_line(&outcome.installed)).collect();
    if lines.is_empty() && !failed {
        let skills = text::units(
            outcome.packs.iter().map(|pack| pack.skills).sum(),
            outcome.packs.iter().map(|pack| pack.plugins).sum(),
        );
        let copies = if outcome.dry_run {
            String::new()
        } else {
            format!(", {}", text::count(outcome.installed.unchanged, "copy"))
        };
        if outcome.changes_manifest {
            lines.push(format!("{} packs.toml", if outcome.dry_run { "Would change" } else { "Changed" }));
        }
        lines.push(format!("Up to date: {skills}{copies}"));
    }
    if failed {
        lines.iter().for_each(|line| context.ui.status(line));
    } else if context.wants_json()? {
        context.print_json(json)?;
    } else {
        context.print(lines.iter().map(|line| format!("{}\n", text::block(line))).collect::<String>())?;
    }
    report_backups(outcome, context);
    plugins::report(outcome, context);
    grants::report(&outcome.installed, context);
    super::gaps::report(outcome, context);
    Ok(())
}

pub fn report_backups(outcome: &Outcome, context: &Context) {
    for (path, backup) in &outcome.installed.backups {
        context.ui.warn(&format!("moved {path} to {}", text::path(backup)));
    }
}

/// What a change did to one of many projects, with the skills that lack consent.
pub fn in_brief(outcome: &Outcome, failed: bool) -> Vec<String> {
    let (packs, installed) = (pin_lines(outcome), &outcome.installed);
    let mut lines: Vec<_> = packs.map(|line| line.replace("\n  ", "; ")).chain(copies_line(installed)).collect();
    if lines.is_empty() && !failed {
        lines.push(format!("Up to date: {}", text::count(outcome.packs.iter().map(|pack| pack.skills).sum(), "skill")));
    }
    for (what, skills) in
        [("Not installed", &installed.held_back), ("Installed without their grants", &installed.disarmed)]
    {
        if !skills.is_empty() {
            lines.push(format!("{what} until you allow them: {}", text::some_of(skills.iter().map(|own| &own.id), 3)));
        }
    }
    lines
}

fn pin_lines(outcome: &Outcome) -> impl Iterator<Item = String> {
    let baseline = outcome.baseline.iter().map(|BaselineChange { name, rev, commit, previous }| {
        let [remove, pin, shift] =
            if outcome.dry_run { ["Would remove", "Would pin", "Would move"] } else { ["Removed", "Pinned", "Moved"] };
        let Some(commit) = commit.map(|commit| commit.short()) else { return format!("{remove} baseline {name}") };
        let at = rev.as_ref().map_or_else(|| commit.clone(), |rev| format!("{} ({commit})", text::line(rev)));
        match previous {
            Some(old) => format!("{shift} baseline {name} from {} to {at}", old.short()),
            None => format!("{pin} baseline {name} at {at}"),
        }
    });
    baseline.chain(outcome.packs.iter().filter_map(|pack| pack_line(pack, outcome.dry_run)))
}

fn pack_line(pack: &PackChange, dry_run: bool) -> Option<String> {
    let [remove, pin, shift, change] = if dry_run {
        ["Would remove", "Would pin", "Would move", "Would change"]
    } else {
        ["Removed", "Pinned", "Moved", "Changed"]
    };
    let PackChange { name, commit, previous, added, removed, changed, .. } = pack;
    let rev = pack.rev.as_ref().filter(|rev| commit.is_none_or(|commit| !commit.to_string().starts_with(*rev)));
    let at = |commit: String| rev.map_or_else(|| commit.clone(), |rev| format!("{} ({commit})", text::line(rev)));
    let skills = text::units(pack.skills, pack.plugins);
    let mut line = match (previous, commit) {
        (_, None) => {
            return Some(format!(
                "{remove} {name}: {}",
                text::units(removed.len() - pack.removed_plugins, pack.removed_plugins)
            ));
        }
        (None, Some(commit)) => return Some(format!("{pin} {name} at {}: {skills}", at(commit.short()))),
        (Some(old), Some(new)) if old != new => {
            format!("{shift} {name} from {} to {}: {skills}", old.short(), at(new.short()))
        }
        _ if !(added.is_empty() && removed.is_empty() && changed.is_empty()) => format!("{change} {name}: {skills}"),
        _ => return (pack.fetched > 0).then(|| format!("Fetched {} of {name}", text::count(pack.fetched, "file"))),
    };
    for (what, ids) in
        [("added", added), ("removed", removed), ("changed", changed)].into_iter().filter(|(_, ids)| !ids.is_empty())
    {
        let _ = write!(line, "\n  {} {what}: {}", ids.len(), text::some_of(ids, 8));
    }
    Some(line)
}

fn copies_line(installed: &Installed) -> Option<String> {
    let wrote =
        format!("Wrote {} to {}", text::count(installed.written, "copy"), text::some_of(&installed.written_to, 4));
    match (installed.written, installed.removed) {
        (0, 0) => None,
        (_, 0) => Some(wrote),
        (0, removed) => Some(format!("Removed {}", text::count(removed, "copy"))),
        (_, removed) => Some(format!("{wrote}, and removed {removed}")),
    }
}

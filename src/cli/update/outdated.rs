//! `outdated`.

use clap::Args;
use serde_json::json;

use crate::base::error::{Error, Result};
use crate::base::events::Level;
use crate::base::text;
use crate::cli::recursive::{self, Order, ProjectResult};
use crate::cli::{Context, Table};
use crate::ops::outdated::{self, Freshness, PackStatus};
use crate::plan::MovedTag;
use crate::project::Project;
use crate::source::Range;

#[derive(Args)]
pub struct Outdated {
    /// Only these packs
    #[arg(value_name = "PACK")]
    packs: Vec<String>,
    /// Exit with 3 unless every pack is up to date
    #[arg(long)]
    exit_code: bool,
    /// Run in every project in this directory and below it
    #[arg(short, long, conflicts_with = "packs")]
    recursive: bool,
}

impl Outdated {
    fn run_in_all(&self, context: &Context) -> Result<()> {
        let heading = ["PROJECT", "PACK", "REV", "PINNED", "STATE"];
        recursive::run(context, &context.settings()?, Order::Any, heading, |settings, observer| {
            let packs = outdated::outdated(&Project::open(settings, observer)?, &[], observer)?;
            packs.iter().filter_map(moved_tag).for_each(|moved| observer.note(Level::Warning, &moved.warning()));
            if self.exit_code && packs.iter().any(|pack| pack.status != Freshness::Current) {
                context.exit_with(3);
            }
            let rows = packs
                .iter()
                .map(|pack| [String::new(), pack.name.to_string(), rev(pack), pack.commit.short(), state(pack)]);
            let failures: Vec<_> = packs.iter().filter_map(|pack| pack.failure.clone()).collect();
            ProjectResult::new(rows.collect(), &json!({ "packs": packs }), Error::first_of(&failures, "pack"))
        })
    }

    pub fn run(self, context: &Context) -> Result<()> {
        if self.recursive {
            return self.run_in_all(context);
        }
        let wants_json = context.wants_json()?;
        let packs = outdated::outdated(&context.project()?, &self.packs, &context.ui)?;
        if wants_json {
            context.print_json(&json!({ "packs": packs }))?;
        } else {
            let mut table = Table::new(["PACK", "REV", "PINNED", "STATE"]);
            for pack in &packs {
                table.row([pack.name.as_str(), &rev(pack), &pack.commit.short(), &state(pack)]);
            }
            context.print(table.render())?;
        }
        for moved in packs.iter().filter_map(moved_tag) {
            context.ui.warn(&moved.warning());
        }
        if let Some(pack) = packs.iter().find(|pack| !matches!(pack.status, Freshness::Current | Freshness::Unknown)) {
            let goal = match pack.status {
                Freshness::NewerTag if !has_newer_in_range(pack) => " --latest",
                Freshness::Gone => " --rev REV",
                _ => "",
            };
            let name = &pack.name;
            context.ui.hint(&format!(
                "run `skillhold diff {name}{goal}` to see what `skillhold update {name}{goal}` would change"
            ));
            if self.exit_code {
                context.exit_with(3);
            }
        }
        let failures: Vec<_> = packs.into_iter().filter_map(|pack| pack.failure).collect();
        Error::first_of(&failures, "pack").map_or(Ok(()), Err)
    }
}

fn rev(pack: &PackStatus) -> String {
    let rev = pack.rev.as_deref().unwrap_or(if pack.url.is_git() { "HEAD" } else { "-" });
    pack.tag.as_ref().map_or_else(|| rev.to_owned(), |tag| format!("{rev} ({tag})"))
}

fn has_newer_in_range(pack: &PackStatus) -> bool {
    Range::of(pack.rev.as_deref()).ok().flatten().is_some_and(|range| pack.newer.iter().any(|tag| range.admits(tag)))
}

fn moved_tag(pack: &PackStatus) -> Option<MovedTag> {
    let to = pack.upstream.filter(|_| pack.status == Freshness::MovedTag)?;
    let (tag, rev) = (pack.tag.clone().or(pack.rev.clone())?, pack.rev.clone());
    Some(MovedTag { pack: pack.name.clone(), tag, from: pack.commit, to, rev })
}

fn state(pack: &PackStatus) -> String {
    let now = pack.upstream.map(|commit| commit.short()).unwrap_or_default();
    let moved = match pack.status {
        Freshness::Current => Some("up to date".to_owned()),
        Freshness::NewerTag => None,
        Freshness::MovedBranch => Some(format!("branch moved to {now}")),
        Freshness::MovedTag => Some(format!("TAG MOVED to {now}")),
        Freshness::Changed => Some(format!("changed to {now}")),
        Freshness::Gone => Some("gone from the repository".to_owned()),
        Freshness::Unknown => Some("not checked".to_owned()),
    };
    let newer = (!pack.newer.is_empty()).then(|| format!("newer: {}", text::some_of(&pack.newer, 3)));
    moved.into_iter().chain(newer).collect::<Vec<_>>().join("; ")
}

//! `update`.

use clap::Args;
use serde::Serialize;

use super::{notices, proposal};
use crate::base::error::Result;
use crate::base::text;
use crate::cli::Context;
use crate::cli::pin::sync::digest;
use crate::cli::pin::{InstallFlags, questions, summary};
use crate::model::{Consent, Digest};
use crate::ops::receive::{self, Receive};
use crate::ops::update::{self, Goal, TagNews};
use crate::plan::Outcome;

/// Past this many, `diff` is the place to read notices.
const MOST_NOTICES: usize = 12;

#[derive(Args)]
pub struct UpdateArgs {
    /// Only these packs, each by its name, its source or one of its skills
    #[arg(value_name = "PACK")]
    packs: Vec<String>,
    #[command(flatten)]
    goal: GoalFlags,
    /// Update the whole project to the lock in an exported archive or mirror, without git
    #[arg(long, value_name = "PLACE", conflicts_with_all = ["packs", "goal", "keep", "propose"])]
    from: Option<String>,
    /// Fail unless the exported lock has this digest, which `export` printed
    #[arg(long, value_name = "DIGEST", value_parser = digest, requires = "from")]
    expect: Option<Digest>,
    /// Keep the old revision pinned too, for `show ID@VERSION`
    #[arg(long)]
    keep: bool,
    /// Allow new or changed grants: tools, hooks, shell, plugins or all; KIND:SKILL for one skill
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<Consent>,
    /// Show what would change, without changing anything
    #[arg(long)]
    dry_run: bool,
    /// Update packs.toml and packs.lock, but not the installed skills
    #[arg(long)]
    no_install: bool,
    /// Do not ask questions. This does not allow any grant
    #[arg(short, long)]
    yes: bool,
    /// For bots: update every pack that can be updated and print a Markdown summary, without installing or allowing
    /// anything
    #[arg(long, conflicts_with_all = ["allow", "dry_run", "force"])]
    propose: bool,
    #[command(flatten)]
    install: InstallFlags,
}

#[derive(Args)]
#[group(id = "goal", multiple = false)]
pub struct GoalFlags {
    /// Use this tag, branch or commit
    #[arg(long)]
    rev: Option<String>,
    /// Use the highest version tag
    #[arg(long)]
    latest: bool,
}

impl From<GoalFlags> for Goal {
    fn from(GoalFlags { rev, latest }: GoalFlags) -> Self {
        rev.map_or(if latest { Self::Latest } else { Self::Same }, Self::Rev)
    }
}

#[derive(Serialize)]
struct Updated {
    #[serde(flatten)]
    outcome: Outcome,
    #[serde(flatten)]
    tags: TagNews,
}

impl UpdateArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { packs, goal, from, expect, keep, allow, dry_run, no_install, propose, yes, install } = self;
        let options =
            update::Update { packs, goal: goal.into(), keep, allow, no_install, propose, install: install.into() };
        if propose {
            return proposal::run(&options, context);
        }
        let wants_json = context.wants_json()?;
        let settings = context.settings_unless(dry_run)?;
        let (plan, tags) = match from {
            Some(from) => {
                let options = Receive { from, expect, allow: options.allow, no_install, install: options.install };
                (receive::update(settings, options, &context.ui)?, TagNews::default())
            }
            None => update::update(settings, options, &context.ui)?,
        };
        let outcome =
            if yes && !dry_run { plan.apply(&context.ui) } else { questions::apply_unless(dry_run, plan, context) };
        let updated = Updated { outcome: outcome?, tags };
        let lines = if wants_json { Vec::new() } else { lines(&updated) };
        summary::report_as(&updated.outcome, &updated, &lines, context)?;
        for pack in &updated.outcome.packs {
            let overrides = updated.outcome.project.lock.packs.get(&pack.name).map(|entry| &entry.choice.overrides);
            let ids = text::some_of(pack.changed.iter().filter(|id| overrides.is_some_and(|all| all.contains(*id))), 8);
            if !ids.is_empty() {
                let name = &pack.name;
                context.ui.warn(&format!(
                    "{name}: upstream changed {ids}, but agents still get your own version, because it is listed \
                     under `overrides`"
                ));
            }
        }
        for (name, tags) in &updated.tags.newer {
            let tags = text::some_of(tags, 3);
            context.ui.hint(&format!(
                "{name} has newer tags ({tags}); run `skillhold update {name} --latest` to move to the highest"
            ));
        }
        if no_install && !dry_run && updated.outcome.packs.iter().any(|pack| pack.previous != pack.commit) {
            context.ui.hint("run `skillhold sync` to update the copies");
        }
        Ok(())
    }
}

/// What deserves a look besides the lists of skills. A moved tag is here so that `--quiet` cannot hide it.
fn lines(updated: &Updated) -> Vec<String> {
    let moved =
        updated.tags.moved_tags.iter().map(|moved| format!("TAG MOVED: {} of {}", text::line(&moved.tag), moved.pack));
    let noted = updated.outcome.changes().into_iter().filter_map(|pack| {
        let notes: Vec<_> = notices::gains(&pack).collect();
        (!notes.is_empty())
            .then(|| format!("Changes to check in {}:{}", pack.name, text::indented(notes, MOST_NOTICES)))
    });
    moved.chain(noted).collect()
}

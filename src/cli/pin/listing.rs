//! Says how much of each agent's prompt the list of skills takes.

use serde::Serialize;

use super::summary;
use crate::base::error::Result;
use crate::base::text;
use crate::cli::Context;
use crate::install::{Listing, listings};
use crate::plan::Outcome;

/// A list that takes less than this part of every budget is mentioned only with `--verbose`.
const WORTH_SAYING: usize = 10;

/// Reports an `add`, and then the lists as it leaves them.
pub fn report_after(outcome: &Outcome, context: &Context) -> Result<()> {
    #[derive(Serialize)]
    struct Added<'a> {
        #[serde(flatten)]
        outcome: &'a Outcome,
        listings: &'a [Listing],
    }
    let (project, listings) = (&outcome.project, &listings(&outcome.project));
    summary::report_as(outcome, &Added { outcome, listings }, &[], context)?;
    // A list that was too long before has been warned of, and `verify` says so again.
    if listings.iter().all(|own| !own.overflows)
        || listings.iter().any(|own| own.overflows_by(&outcome.installed.fresh))
    {
        report(listings, project.settings.global.is_some(), context);
    }
    Ok(())
}

pub fn report(listings: &[Listing], is_global: bool, context: &Context) {
    let Some(fullest) = listings.iter().max_by_key(|listing| percent(listing)) else { return };
    if !listings.iter().any(|listing| listing.overflows) {
        let sizes = listings.iter().map(|listing| format!("{} {}", listing.row.title, size(listing)));
        let line = format!("Skill list in each agent's prompt: {}", text::some_of(sizes, usize::MAX));
        return if percent(fullest) < WORTH_SAYING { context.ui.detail(&line) } else { context.ui.status(&line) };
    }
    let line = |listing: &Listing| {
        let outcome = if listing.overflows { listing.row.overflow } else { "it fits" };
        format!("{:<12} {}, {}: {outcome}", listing.row.title, text::count(listing.skills, "skill"), size(listing))
    };
    let full = listings.iter().filter(|listing| listing.overflows);
    let full = text::some_of(full.map(|listing| format!("{} ({})", listing.row.title, size(listing))), 2);
    context.ui.warn(&format!("the list of skills is too long for the prompt of {full}"));
    listings.iter().for_each(|listing| context.ui.detail(&line(listing)));
    let flag = if is_global { " -g" } else { "" };
    if let Some(plugin) = [fullest].into_iter().chain(listings).find_map(|listing| listing.largest_plugin.as_ref()) {
        let plugin = shlex::try_quote(plugin.as_str()).unwrap_or_default();
        context.ui.hint(&format!(
            "agents list every skill of a plugin: `skillhold remove{flag} {plugin}` drops the largest, \
             and `skillhold disable{flag} {plugin}` drops it just for you"
        ));
    }
    if let Some(pack) = &fullest.largest_pack {
        let pack = shlex::try_quote(pack.as_str()).unwrap_or_default();
        context
            .ui
            .hint(&format!("run `skillhold add{flag} {pack} --on-demand` to have agents search that pack instead"));
    }
}

fn percent(listing: &Listing) -> usize {
    (listing.characters * 100).div_ceil(listing.row.room())
}

fn size(listing: &Listing) -> String {
    match (listing.budget, listing.tokens) {
        (Some(_), _) => format!("{}% of its budget", percent(listing)),
        (None, tokens @ ..950) => format!("about {} tokens", tokens.div_ceil(50) * 50),
        (None, tokens) => format!("about {},{}00 tokens", (tokens + 50) / 1000, (tokens + 50) % 1000 / 100),
    }
}

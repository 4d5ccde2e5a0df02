//! `skillhold review --pending`.

use std::collections::BTreeSet;

use serde_json::json;

use crate::base::error::Result;
use crate::base::text;
use crate::cli::update::patch::{self, Paint};
use crate::cli::{Context, Table};
use crate::ops::review::{self, Pending};
use crate::trust::ReviewStatus;

pub fn run(names: &[String], context: &Context) -> Result<()> {
    let (json, project) = (context.wants_json()?, context.project()?);
    let pending = review::pending(&project, names, &context.ui)?;
    if json {
        return context.print_json(&json!({ "pending": pending }));
    }
    if pending.is_empty() {
        context.ui.status("Nothing lacks approval");
        return Ok(());
    }
    let mut table = Table::new(["SKILL", "PACK", "TO READ", "CHANGE", "REVIEWS"]);
    let (paint, mut patches) = (Paint::for_stdout(), String::new());
    for item in &pending {
        let files = text::count(item.files.len(), "file");
        let change =
            item.since.map_or_else(|| format!("{files}, whole"), |since| format!("{files} since {}", since.short()));
        table.row([&name(item), item.pack.as_str(), &text::size(item.bytes), &change, &reviews(item)]);
        if item.since.is_some() || !names.is_empty() {
            patches += "\n";
            paint.line(
                &mut patches,
                anstyle::Style::new().bold(),
                &format!("{} of {}: {change}", name(item), item.pack),
            );
            patches += &patch::unified(
                item.path.filter(|path| !path.is_root()).map_or("", |path| path.as_str()),
                &item.files,
                paint,
            );
        }
    }
    context.print(table.render() + &patches)?;
    if names.is_empty() && pending.iter().any(|item| item.since.is_none()) {
        context.ui.hint("`skillhold review --pending ID` prints a skill that has to be read whole");
    }
    context.ui.hint("approve what you have read with `skillhold review ID --key KEY`");
    Ok(())
}

fn name(item: &Pending<'_>) -> String {
    let name = item.id.map_or("(shared files)", |id| id.as_str());
    if item.current { name.to_owned() } else { format!("{name}@{}", item.commit.short()) }
}

fn reviews(Pending { state, .. }: &Pending<'_>) -> String {
    let by = |reviews: &[crate::trust::SignedReview]| {
        text::some_of(reviews.iter().map(|review| &review.by).collect::<BTreeSet<_>>(), 3)
    };
    match state.status {
        ReviewStatus::Rejected => format!("rejected by {}", by(&state.rejections)),
        ReviewStatus::Pending if state.approvals.is_empty() => format!("needs {}", state.missing),
        ReviewStatus::Pending => format!("needs {} besides {}", state.missing, by(&state.approvals)),
        status => status.to_string(),
    }
}

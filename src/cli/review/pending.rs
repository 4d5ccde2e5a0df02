//! `skillhold review --pending`.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use anstyle::Style;

use crate::base::error::Result;
use crate::base::text;
use crate::cli::update::patch::{self, Paint};
use crate::cli::{Context, Table};
use crate::diff::{Depth, FileDiff};
use crate::model::Digest;
use crate::ops::review::{self, Pending, PendingList};
use crate::project::Project;
use crate::trust::ReviewStatus;

pub fn run(names: &[String], context: &Context) -> Result<()> {
    let (json, project) = (context.wants_json()?, context.project()?);
    let pending = list(&project, names, if names.is_empty() { Depth::Names } else { Depth::Lines }, context)?;
    if json {
        return context.print_json(&BTreeMap::from([("pending", &pending)]));
    }
    if pending.is_empty() {
        context.ui.status("Nothing needs approval");
        return Ok(());
    }
    let mut table = Table::new(["SKILL", "PACK", "TO READ", "CHANGE", "REVIEWS"]);
    for item in &pending {
        table.row([&name(item), item.pack.as_str(), &text::size(item.bytes), &amount(item), &reviews(item)]);
    }
    context.print(table.render())?;
    let (paint, mut printed) = (Paint::for_stdout(), PrintedFiles::default());
    for item in pending.iter().filter(|item| item.since.is_some() || !names.is_empty()) {
        let mut patches = "\n".to_owned();
        paint.line(&mut patches, Style::new().bold(), &format!("{} of {}: {}", name(item), item.pack, amount(item)));
        let folder = item.path.filter(|path| !path.is_root()).map_or("", |path| path.as_str());
        for file in &item.files {
            match printed.why_not_print(&patch::path_in(folder, file), file) {
                Some(why) => {
                    patches += &patch::unified(folder, &[FileDiff { patch: String::new(), ..file.clone() }], paint);
                    paint.line(&mut patches, Style::new().bold(), &why);
                }
                None => patches += &patch::unified(folder, std::slice::from_ref(file), paint),
            }
            context.print(std::mem::take(&mut patches))?;
        }
        context.print(patches)?;
    }
    if names.is_empty() && pending.iter().any(|item| item.since.is_none()) {
        context.ui.hint("run `skillhold review --pending ID` to print a skill that was never approved");
    }
    if pending.iter().any(|item| item.state.status != ReviewStatus::Rejected) {
        context.ui.hint("approve what you have read with `skillhold review ID --key KEY`");
    }
    Ok(())
}

/// What lacks approval, after a warning for each statement that does not count.
pub fn list<'a>(project: &'a Project, names: &[String], depth: Depth, context: &Context) -> Result<Vec<Pending<'a>>> {
    let PendingList { units, warnings } = review::pending(project, names, depth, &context.ui)?;
    for warning in &warnings {
        context.ui.warn(warning);
    }
    Ok(units)
}

/// The changes that were printed, by their old and new content, with where.
#[derive(Clone, Default)]
pub struct PrintedFiles(HashMap<[Option<Digest>; 2], String>);

impl PrintedFiles {
    /// Why the lines of `file` are left out. If they are not, they count as printed at `place`.
    pub fn why_not_print(&mut self, place: &str, file: &FileDiff) -> Option<String> {
        if file.patch.is_empty() {
            return None;
        }
        if is_svg(file) {
            return Some(format!(
                "Not shown: an image, {}. Use `skillhold report` to read its text",
                patch::amount(file)
            ));
        }
        match self.0.entry([file.from, file.to].map(|side| Some(side?.digest))) {
            Entry::Occupied(earlier) => Some(format!("Not shown: the same as {}", earlier.get())),
            Entry::Vacant(entry) => {
                entry.insert(place.to_owned());
                None
            }
        }
    }
}

/// SVG is the one kind of image that is text. Its name alone would let any text pass for one.
fn is_svg(file: &FileDiff) -> bool {
    let first = file.patch.lines().nth(1).and_then(|line| line.get(1..)).unwrap_or_default();
    file.path.name().to_ascii_lowercase().ends_with(".svg")
        && first.trim_start_matches(['\u{feff}', ' ', '\t']).starts_with('<')
}

/// How much of `item` has to be read.
pub fn amount(item: &Pending<'_>) -> String {
    let files = text::count(item.files.len(), "file");
    item.since
        .map_or_else(|| format!("{files} to read in full"), |since| format!("{files} changed since {}", since.short()))
}

pub fn name(item: &Pending<'_>) -> String {
    let name =
        &item.id.map_or_else(|| "(shared files)".to_owned(), |id| crate::model::build_label(id.as_str(), item.build));
    if item.current { name.to_owned() } else { format!("{name}@{}", item.commit.short()) }
}

pub fn reviews(Pending { state, .. }: &Pending<'_>) -> String {
    let by = |reviews: &[crate::trust::SignedReview]| {
        text::some_of(reviews.iter().map(|review| &review.by).collect::<BTreeSet<_>>(), 3)
    };
    match state.status {
        ReviewStatus::Rejected => format!("rejected by {}", by(&state.rejections)),
        ReviewStatus::Pending if state.approvals.is_empty() => {
            format!("needs {}", text::count(state.missing, "approval"))
        }
        ReviewStatus::Pending => {
            format!("needs {} (approved by {})", text::count(state.missing, "more approval"), by(&state.approvals))
        }
        status => status.to_string(),
    }
}

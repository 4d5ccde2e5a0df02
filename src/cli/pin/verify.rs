//! `skillhold verify`.

use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cli::Context;
use crate::cli::recursive::{self, Order, ProjectResult};
use crate::install::{Problem, Verdict};
use crate::ops::verify::verify;

/// More problems than this are only counted, unless JSON is asked for.
const MOST_SHOWN: usize = 50;

#[derive(Args)]
pub struct Verify {
    /// Also check the store, that the lock matches its commits, and that the policy allows every skill
    #[arg(long)]
    deep: bool,
    /// Run in every project in this directory and below it
    #[arg(short, long)]
    recursive: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    #[serde(flatten)]
    verdict: &'a Verdict,
}

fn with_hints(problems: &[Problem], context: &Context) -> Value {
    let with_hint = |problem: &Problem| {
        let mut shown = json!(problem);
        shown["hint"] = problem.hint.as_ref().map(|hint| context.ui.words(hint)).into();
        shown
    };
    problems.iter().map(with_hint).collect()
}

fn deep_failure(refused: &Problem) -> String {
    format!("`verify --deep` will fail, because {}", refused.message)
}

fn as_json(verdict: &Verdict, context: &Context) -> Result<Value> {
    let mut report = serde_json::to_value(Report { ok: verdict.failure().is_none(), verdict })
        .map_err(|error| Error::io(format!("cannot write the result: {error}")))?;
    report["problems"] = with_hints(&verdict.problems, context);
    report["refused"] = with_hints(&verdict.refused, context);
    Ok(report)
}

impl Verify {
    fn run_in_all(&self, context: &Context) -> Result<()> {
        recursive::run(
            context,
            &context.settings_for_ci()?,
            Order::Local,
            ["PROJECT", "RESULT"],
            |settings, observer| {
                let verdict = verify(settings, self.deep, observer)?;
                let (skills, copies) = (text::count(verdict.skills, "skill"), text::count(verdict.copies, "copy"));
                let passed = verdict.problems.is_empty().then(|| format!("Verified {skills}, {copies}"));
                let problems = verdict.problems.iter().map(|problem| problem.message.clone());
                let problems = problems.chain(verdict.refused.iter().map(deep_failure));
                let masks = verdict
                    .masked
                    .iter()
                    .map(|path| format!("{} shadows the pinned skill of the same name", text::path(path)));
                let rows =
                    passed.into_iter().chain(problems).chain(masks).take(MOST_SHOWN).map(|line| [String::new(), line]);
                ProjectResult::new(rows.collect(), &as_json(&verdict, context)?, verdict.failure())
            },
        )
    }

    pub fn run(self, context: &Context) -> Result<()> {
        if self.recursive {
            return self.run_in_all(context);
        }
        let settings = context.settings_for_ci()?;
        let is_global = settings.global.is_some();
        let verdict = verify(settings, self.deep, &context.ui)?;
        let failure = verdict.failure();
        for path in &verdict.masked {
            context.ui.warn(&format!(
                "{} shadows the pinned skill of the same name: some agents load it instead",
                text::path(path)
            ));
        }
        if failure.is_none() && !verdict.litter.is_empty() {
            context.ui.warn(&format!(
                "these files are not pinned, and `skillhold sync` will remove them:{}",
                text::indented(&verdict.litter, 10)
            ));
        }
        if let Some((first, more)) = verdict.refused.split_first() {
            let ids = text::some_of(more.iter().map(|problem| &problem.id), 5);
            let also = if more.is_empty() { String::new() } else { format!(" (also refused: {ids})") };
            context.ui.warn(&(deep_failure(first) + &also));
        }
        if !verdict.kept.is_empty() {
            context.ui.status(&format!("Your own files, so not checked:{}", text::indented(&verdict.kept, 10)));
        }
        if !verdict.unpinned.is_empty() {
            context.ui.status(&format!("Not pinned, so not checked: {}", text::some_of(&verdict.unpinned, 5)));
        }
        if failure.is_none() {
            super::listing::report(&verdict.listings, is_global, context);
        }
        // An empty store fails every skill in the same way.
        let (in_store, others): (Vec<_>, Vec<_>) =
            verdict.problems.iter().partition(|problem| problem.path == "store" && !problem.refused);
        for problem in others.into_iter().take(MOST_SHOWN).chain(in_store.iter().copied().take(5)) {
            context.ui.problem(&problem.message);
        }
        if let Some(more) = in_store.get(5..).filter(|more| !more.is_empty()) {
            let ids = text::some_of(more.iter().map(|problem| &problem.id), 5);
            context.ui.problem(&format!("files in the store are also missing or damaged for {ids}"));
        }
        if context.wants_json()? {
            context.print_json(&as_json(&verdict, context)?)?;
        } else if failure.is_none() {
            let (skills, copies) = (text::units(verdict.skills, verdict.plugins), text::count(verdict.copies, "copy"));
            let proof = if self.deep { ", the store and the pinned commits" } else { "" };
            context.print(format!("Verified {skills}, {copies}{proof}\n"))?;
        }
        failure.map_or(Ok(()), Err)
    }
}

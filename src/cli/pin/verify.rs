//! `skillhold verify`.

use clap::Args;
use serde::Serialize;
use skillhold::base::error::Result;
use skillhold::base::text;
use skillhold::install::Verdict;
use skillhold::ops::verify::verify;

use crate::cli::Context;

/// More problems than this are only counted, unless JSON is asked for.
const MOST_SHOWN: usize = 50;

#[derive(Args)]
pub struct Verify {
    /// Also check the store, and prove that each digest follows from its commit
    #[arg(long)]
    deep: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    #[serde(flatten)]
    verdict: &'a Verdict,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<()> {
        let verdict = verify(context.settings_for_ci()?, self.deep, &context.ui)?;
        let failure = verdict.failure();
        for path in &verdict.masked {
            context.ui.warn(&format!(
                "{} masks the pinned skill of that name: some agents load it instead",
                text::path(path)
            ));
        }
        if failure.is_none() && !verdict.litter.is_empty() {
            context.ui.warn(&format!(
                "files that are not pinned, which `skillhold sync` clears:{}",
                text::indented(&verdict.litter, 10)
            ));
        }
        for problem in verdict.problems.iter().take(MOST_SHOWN) {
            context.ui.problem(&problem.message);
        }
        if context.wants_json()? {
            context.print_json(&Report { ok: failure.is_none(), verdict: &verdict })?;
        } else if failure.is_none() {
            let (skills, copies) = (text::count(verdict.skills, "skill"), text::count(verdict.copies, "copy"));
            let proof = if self.deep { ", the store and the commit proofs" } else { "" };
            context.print(format!("Verified {skills}, {copies}{proof}\n"))?;
        }
        failure.map_or(Ok(()), Err)
    }
}

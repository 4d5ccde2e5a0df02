//! `skillhold audit`.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::listing;
use crate::audit::{self, FindingGroup, FindingPlace, LocatedFinding, Rule, Severity, UnitCount};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cli::{Context, Format};
use crate::report;

#[derive(Args)]
pub struct AuditArgs {
    /// A pack, a pinned skill or a directory [default: everything pinned]
    #[arg(value_name = "PACK|ID|DIR")]
    target: Option<PathBuf>,
    /// Exit with 4 on a finding of this level or above, unless a review approved it: high, medium, low or info
    #[arg(long, value_name = "LEVEL", env = "SKILLHOLD_FAIL_ON", hide_env = true)]
    fail_on: Option<Severity>,
    /// Hide findings below this level
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    level: Severity,
    /// Use only these rules, and list all their findings
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    rule: Vec<Rule>,
    /// Turn off these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    ignore: Vec<Rule>,
    /// List every finding, including those that a review approved
    #[arg(long)]
    all: bool,
}

/// How many findings no review covers, by level, and how many one does. Repeats count once.
#[derive(Serialize)]
pub struct Counts {
    pub high: usize,
    pub medium: usize,
    pub low: usize,
    pub info: usize,
    pub accepted: usize,
    /// How many of the open ones seem to be only mentions.
    pub mentions: usize,
}

#[derive(Serialize)]
struct AuditJson<'a> {
    ok: bool,
    #[serde(flatten)]
    units: UnitCount,
    files: usize,
    counts: Counts,
    findings: Vec<FindingJson<'a>>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    level: Severity,
    rule: Rule,
    message: &'static str,
    pack: &'a str,
    skill: Option<&'a str>,
    path: String,
    line: usize,
    detail: &'a str,
    accepted: bool,
    placement: FindingPlace,
    mention: bool,
    /// The places of one finding share this number.
    group: usize,
}

impl AuditArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let format = context.format(&[Format::Sarif])?;
        let project = context.project()?;
        let packs = audit::audit(&project, self.target.as_deref(), &context.ui)?;
        super::check_current(&project, &packs, context)?;
        let mut findings = audit::findings(&packs);
        let is_used = |rule| (self.rule.is_empty() || self.rule.contains(&rule)) && !self.ignore.contains(&rule);
        findings.retain(|found| is_used(found.rule));
        let counts = Counts::of(&findings);
        let failure = self.fail_on.and_then(|level| failure(&findings, level));
        findings.retain(|found| found.rule.level() >= self.level);
        let units = || packs.iter().flat_map(|pack| &pack.units);
        let (units, files) = (UnitCount::of(units()), units().map(|unit| unit.tree.entries().len()).sum());
        match format {
            Format::Sarif => context.print_json(&report::sarif(&packs, &findings))?,
            Format::Json => {
                let numbered = (1..)
                    .zip(&findings)
                    .flat_map(|(number, group)| group.places.iter().map(move |place| (number, place)));
                let findings = numbered.map(|(number, place)| FindingJson::of(place, number)).collect();
                context.print_json(&AuditJson { ok: failure.is_none(), units, files, counts, findings })?;
            }
            _ => {
                findings.retain(|found| self.all || !found.is_accepted);
                let everything = self.all || !self.rule.is_empty();
                let in_full = if everything { Severity::Info } else { self.fail_on.unwrap_or(Severity::High) };
                let (listed, is_cut) = listing::render(&findings, in_full, everything, packs.len() > 1);
                context.print(listed + &listing::summary(units, files, &counts))?;
                if is_cut {
                    context.ui.hint("add --rule RULE to list every finding of one rule, or --all to list everything");
                }
            }
        }
        failure.map_or(Ok(()), Err)
    }
}

fn failure(findings: &[FindingGroup<'_>], level: Severity) -> Option<Error> {
    let open = findings.iter().filter(|found| found.rule.level() >= level && !found.is_accepted).count();
    (open > 0).then(|| {
        Error::policy(format!("{} at level {level} or above, not approved by any review", text::count(open, "finding")))
            .hint(
                "fix them, or turn a rule off with --ignore; if the policy has `signers`, one of them can \
                   approve a pinned skill with `skillhold review ID`",
            )
    })
}

impl Counts {
    pub fn of(findings: &[FindingGroup<'_>]) -> Self {
        let open = || findings.iter().filter(|found| !found.is_accepted);
        let [high, medium, low, info] =
            Severity::ALL.map(|level| open().filter(|found| found.rule.level() == level).count());
        let mentions = open().filter(|found| found.is_mention).count();
        Self { mentions, high, medium, low, info, accepted: findings.len() - open().count() }
    }
}

impl<'a> FindingJson<'a> {
    fn of(found: &LocatedFinding<'a>, group: usize) -> Self {
        let rule = found.finding.rule;
        Self {
            level: rule.level(),
            rule,
            message: rule.title(),
            pack: &found.pack.name,
            skill: found.unit.id(),
            path: found.path(),
            line: found.finding.line,
            detail: &found.finding.detail,
            accepted: found.unit.is_accepted(),
            placement: found.finding.placement,
            mention: found.finding.placement.is_mention(),
            group,
        }
    }
}

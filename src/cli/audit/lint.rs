//! `skillhold lint`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use crate::audit::Severity;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cli::{Context, Format};
use crate::ops::lint::{Lint, lint};
use crate::report::{self, Remark};
use crate::skill::budget::CHARACTERS_A_TOKEN;

#[derive(Args)]
pub struct LintArgs {
    /// The directory of a pack or of one skill
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Exit with 4 on a finding of this level or above: high, medium or low
    #[arg(long, value_name = "LEVEL", default_value = "high")]
    fail_on: Severity,
    /// Turn off these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    ignore: Vec<String>,
}

#[derive(Serialize)]
struct LintJson<'a> {
    ok: bool,
    #[serde(flatten)]
    lint: &'a Lint,
}

impl LintArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let (format, mut lint) = (context.format(&[Format::Sarif])?, lint(&self.folder)?);
        lint.findings.retain(|found| !self.ignore.iter().any(|rule| rule.trim().eq_ignore_ascii_case(found.rule)));
        let failing = lint.findings.iter().filter(|found| found.level >= self.fail_on).count();
        match format {
            Format::Sarif => context.print_json(&report::sarif_of_remarks(&lint.findings))?,
            Format::Json => context.print_json(&LintJson { ok: failing == 0, lint: &lint })?,
            _ => context.print(render(&lint))?,
        }
        match failing {
            0 => Ok(()),
            _ => Err(Error::policy(format!("{} at level {} or above", text::count(failing, "finding"), self.fail_on))
                .hint("fix them, or turn a rule off with --ignore RULE")),
        }
    }
}

fn render(Lint { skills, costs, findings }: &Lint) -> String {
    let mut out = String::new();
    for Remark { level, rule, path, line, message } in findings {
        let _ = writeln!(out, "{}:{line}: {level} {rule}: {message}", text::line(path));
    }
    let (gap, count) = (if findings.is_empty() { "" } else { "\n" }, text::count(skills.len(), "skill"));
    let ids = text::some_of(skills.iter().map(|skill| text::line(skill.id.as_str())), 8);
    let _ = writeln!(out, "{gap}`add` would pin {count}{}{ids}", if skills.is_empty() { "" } else { ": " });
    let carrying: Vec<_> = skills.iter().filter(|skill| skill.carried > 0).collect();
    if !carrying.is_empty() {
        let each = carrying.iter().map(|skill| format!("{} ({})", text::line(skill.id.as_str()), skill.carried));
        let _ = writeln!(out, "Files copied in from outside the skill: {}", text::some_of(each, 8));
    }
    out += "Prompt space that the skill list takes:\n";
    for cost in costs {
        let share = |room: usize| format!(", {}% of its budget for skills", (100 * cost.characters).div_ceil(room));
        let tokens = text::count(cost.characters.div_ceil(CHARACTERS_A_TOKEN), "token");
        let _ = writeln!(out, "  {:12} about {tokens}{}", cost.agent, cost.room.map(share).unwrap_or_default());
    }
    out
}

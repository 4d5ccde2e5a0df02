//! Findings as text: a heading for each rule, and under it as many places as its level deserves.

use std::collections::HashSet;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::findings::Counts;
use crate::audit::{LocatedFinding, Severity};
use crate::base::text;

/// How many places are listed for a rule that is not listed in full.
const SAMPLE: usize = 5;

/// The listing, and whether it leaves places out. Rules from the level `in_full` up are never cut.
pub fn render(findings: &[LocatedFinding<'_>], in_full: Severity, names_packs: bool) -> (String, bool) {
    let is_coloured = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let styled = |style: Style| if is_coloured { style } else { Style::new() };
    let (bold, dim) = (styled(Style::new().bold()), styled(Style::new().dimmed()));
    let (mut out, mut is_cut, mut wants_gap) = (String::new(), false, false);
    for group in findings.chunk_by(|a, b| a.finding.rule == b.finding.rule) {
        let Some(rule) = group.first().map(|found| found.finding.rule) else { continue };
        let (level, colour) = (rule.level(), styled(colour(rule.level())));
        let most = match level {
            _ if level >= in_full => group.len(),
            Severity::Info => 0,
            _ => SAMPLE,
        };
        let gap = if std::mem::replace(&mut wants_gap, most > 0) { "\n" } else { "" };
        let _ =
            writeln!(out, "{gap}{colour}{level}{colour:#} {bold}{rule}{bold:#} ({}): {}", group.len(), rule.title());
        // A sample shows more by taking one place from each skill than all from the first.
        let mut sampled = HashSet::new();
        let shown = group.iter().filter(|found| group.len() <= most || sampled.insert(found.unit.digest)).take(most);
        let mut left = group.len();
        for found in shown {
            let pack = if names_packs { format!("{}: ", found.pack.name) } else { String::new() };
            let place = format!("{pack}{}:{}", found.path(), found.finding.line);
            let accepted = if found.unit.is_accepted() { " (accepted)" } else { "" };
            let _ = writeln!(out, "  {}{accepted}  {dim}{}{dim:#}", text::line(&place), found.finding.detail);
            left -= 1;
        }
        is_cut |= left > 0;
        if left > 0 && most > 0 {
            let _ = writeln!(out, "  and {left} more");
        }
    }
    if !out.is_empty() {
        out.push('\n');
    }
    (out, is_cut)
}

/// The last line.
pub fn summary(skills: usize, files: usize, Counts { high, medium, low, info, accepted }: &Counts) -> String {
    let (skills, files) = (text::count(skills, "skill"), text::count(files, "file"));
    let accepted = if *accepted > 0 { format!("; {accepted} accepted by review") } else { String::new() };
    format!("Audited {skills}, {files}: {high} high, {medium} medium, {low} low, {info} info{accepted}\n")
}

fn colour(level: Severity) -> Style {
    match level {
        Severity::High => AnsiColor::Red.on_default().bold(),
        Severity::Medium => AnsiColor::Yellow.on_default().bold(),
        Severity::Low => AnsiColor::Cyan.on_default().bold(),
        Severity::Info => Style::new(),
    }
}

//! Findings as text: a heading for each rule, then each finding with the lines it quotes and their places.

use std::collections::HashMap;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::findings::Counts;
use crate::audit::{FindingGroup, LocatedFinding, Severity, UnitCount};
use crate::base::text;

/// How many findings of a rule, and how many places of a quote, are listed unless all are asked for.
const SAMPLE: usize = 5;

/// The listing, and whether it leaves anything out.
///
/// From the level `in_full` up, every distinct line is quoted. With `every_place`, no place is left out.
pub fn render(
    findings: &[FindingGroup<'_>],
    in_full: Severity,
    every_place: bool,
    names_packs: bool,
) -> (String, bool) {
    let is_coloured = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let styled = |style: Style| if is_coloured { style } else { Style::new() };
    let (bold, dim) = (styled(Style::new().bold()), styled(Style::new().dimmed()));
    let (mut out, mut is_cut, mut wants_gap) = (String::new(), false, false);
    for of_rule in findings.chunk_by(|a, b| (a.rule, a.is_mention) == (b.rule, b.is_mention)) {
        let Some(&FindingGroup { rule, is_mention, .. }) = of_rule.first() else { continue };
        let (level, colour) = (rule.level(), styled(colour(rule.level())));
        let most = match level {
            _ if level >= in_full => usize::MAX,
            Severity::Info => 0,
            _ => SAMPLE,
        };
        let gap = if std::mem::replace(&mut wants_gap, most > 0) { "\n" } else { "" };
        let places: usize = of_rule.iter().map(|group| group.places.len()).sum();
        let places = if places > of_rule.len() { format!(", in {places} places") } else { String::new() };
        let mention = if is_mention { ", probably only mentioned" } else { "" };
        let heading = format!("{colour}{level}{colour:#} {bold}{rule}{bold:#}{mention} ({}{places})", of_rule.len());
        let _ = writeln!(out, "{gap}{heading}: {}", rule.title());
        for group in of_rule.iter().take(most) {
            let mut left = group.places.len();
            for (quote, places) in by_quote(group).into_iter().take(most) {
                let shown = if every_place { places.len() } else { places.len().min(SAMPLE) };
                for (index, place) in places.iter().take(shown).enumerate() {
                    let place = describe(place, names_packs);
                    let indent = if left == group.places.len() { "  " } else { "    " };
                    let _ = match index {
                        0 => writeln!(out, "{indent}{place}  {dim}{quote}{dim:#}"),
                        _ => writeln!(out, "{indent}{place}"),
                    };
                    left -= 1;
                }
            }
            if left > 0 {
                is_cut = true;
                let _ = writeln!(out, "    and {}", text::count(left, "more place"));
            }
        }
        is_cut |= of_rule.len() > most;
        if of_rule.len() > most && most > 0 {
            let _ = writeln!(out, "  and {} more", of_rule.len() - most);
        }
    }
    if !out.is_empty() {
        out.push('\n');
    }
    (out, is_cut)
}

/// The places of `group` under each distinct quote, so that a repeat cannot hide a line that differs.
fn by_quote<'a>(group: &FindingGroup<'a>) -> Vec<(&'a str, Vec<LocatedFinding<'a>>)> {
    let (mut quotes, mut positions) = (Vec::new(), HashMap::new());
    for place in &group.places {
        let position = *positions.entry(&place.finding.detail).or_insert_with(|| {
            quotes.push((place.finding.detail.as_str(), Vec::new()));
            quotes.len() - 1
        });
        quotes[position].1.push(*place);
    }
    quotes
}

fn describe(place: &LocatedFinding<'_>, names_packs: bool) -> String {
    let pack = if names_packs { format!("{}: ", place.pack.name) } else { String::new() };
    let accepted = if place.unit.is_accepted() { " (accepted)" } else { "" };
    let mention = place.finding.placement.mention().map(|kind| format!(" ({kind})")).unwrap_or_default();
    text::line(&format!("{pack}{}:{}{accepted}{mention}", place.path(), place.finding.line)).into_owned()
}

/// The last line.
pub fn summary(
    units: UnitCount,
    files: usize,
    Counts { high, medium, low, info, accepted, mentions }: &Counts,
) -> String {
    let files = text::count(files, "file");
    let mentions = if *mentions > 0 { format!("; {mentions} of them probably only mentioned") } else { String::new() };
    let accepted = if *accepted > 0 { format!("; {accepted} accepted by review") } else { String::new() };
    format!("Audited {units}, {files}: {high} high, {medium} medium, {low} low, {info} info{mentions}{accepted}\n")
}

pub fn colour(level: Severity) -> Style {
    match level {
        Severity::High => AnsiColor::Red.on_default().bold(),
        Severity::Medium => AnsiColor::Yellow.on_default().bold(),
        Severity::Low => AnsiColor::Cyan.on_default().bold(),
        Severity::Info => Style::new(),
    }
}

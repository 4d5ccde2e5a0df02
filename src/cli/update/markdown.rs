//! A diff as Markdown for a pull request. Text from a pack is only ever inside code that it cannot close.

use std::fmt::Write;

use super::diff::SHARED;
use super::notices::{self, Notice};
use super::patch::{self, Paint};
use crate::base::text;
use crate::diff::{Diff, FileDiff, PackDiff};

/// The most that is written before a closing note, since GitHub refuses a comment of over 65,536 characters.
const ROOM: usize = 60_000;

pub fn render(diff: &Diff, stat: bool) -> String {
    render_after(0, diff, stat)
}

/// The same, for a comment in which `used` bytes come first.
pub fn render_after(used: usize, diff: &Diff, stat: bool) -> String {
    if diff.packs.is_empty() {
        return "No changes to pinned skills.\n".to_owned();
    }
    let mut out = String::new();
    let mut overflows = |piece: &str| {
        let fits = used + out.len() + piece.len() <= ROOM;
        out.extend(fits.then_some(piece));
        !fits
    };
    let summaries: String = diff.packs.iter().map(summary).collect();
    let lines = summaries.split_inclusive('\n').filter(|line| overflows(line)).count();
    let mut files = 0;
    for pack in diff.packs.iter().filter(|_| !stat) {
        let skills = pack.skills.iter().map(|skill| (notices::label(skill), &skill.files));
        for (folder, changed) in skills.chain([(format!("{SHARED}/{}", pack.name), &pack.shared)]) {
            files += changed.iter().filter(|file| overflows(&details(&folder, file))).count();
        }
    }
    let left_out = [(lines, "line"), (files, "file")].into_iter().filter(|(count, _)| *count > 0);
    let left_out: Vec<_> = left_out.map(|(count, noun)| text::count(count, noun)).collect();
    if !left_out.is_empty() {
        let _ =
            writeln!(out, "\n**Left out for length: {}.** `skillhold diff` shows everything.", left_out.join(" and "));
    }
    out
}

/// Lists and not tables: renderers disagree on a `|` inside code in a table.
fn summary(pack: &PackDiff) -> String {
    let mut out =
        format!("### {} {}\n\n{}\n\n", code(pack.name.as_str()), code(&notices::span(pack)), notices::totals(pack));
    let list = |out: &mut String, indent: &str, notices: Vec<Notice>| {
        out.extend(
            notices.iter().map(|Notice { what, detail, .. }| format!("{indent}- **{what}**: {}\n", code(detail))),
        );
    };
    list(&mut out, "", notices::of_pack(pack));
    for skill in &pack.skills {
        let version = notices::version(skill).map(|version| format!(" {}", code(&version))).unwrap_or_default();
        let (status, label, amount) =
            (skill.status.name(), code(&notices::label(skill)), notices::amount(&skill.files));
        let _ = writeln!(out, "- {status} {label}{version} ({amount})");
        list(&mut out, "  ", notices::of_skill(pack, skill));
    }
    out + "\n"
}

fn details(folder: &str, file: &FileDiff) -> String {
    let lines = patch::unified(folder, std::slice::from_ref(file), Paint::PLAIN);
    let fence = fence(&lines, 3);
    // Inside HTML there are no code spans, so whatever could be markup becomes a character reference.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '/');
    let reference = |c| if is_plain(c) { String::from(c) } else { format!("&#{};", u32::from(c)) };
    let title: String = text::line(&patch::path_in(folder, file)).chars().map(reference).collect();
    let amount = patch::amount(file).replace('>', "&gt;");
    format!(
        "<details><summary><code>{title}</code> {amount}</summary>\n\n{fence}diff\n{lines}{fence}\n\n</details>\n\n"
    )
}

pub fn code(content: &str) -> String {
    let content = text::line(content);
    let fence = fence(&content, 1);
    let pad = if fence.len() > 1 || content.is_empty() { " " } else { "" };
    format!("{fence}{pad}{content}{pad}{fence}")
}

/// More backticks than `content` has in a row.
fn fence(content: &str, least: usize) -> String {
    let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

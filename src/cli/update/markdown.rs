//! A diff as Markdown for a pull request. Text from a pack is only ever inside code that it cannot close.

use std::fmt::Write;

use skillhold::base::text;
use skillhold::diff::{Diff, FileDiff, PackDiff};

use super::diff::SHARED;
use super::notices::{self, Notice};
use super::patch::{self, Paint};

/// Patches are left out past this length, since GitHub refuses a comment of over 65,536 characters.
const ROOM: usize = 60_000;

pub fn render(diff: &Diff, stat: bool) -> String {
    if diff.packs.is_empty() {
        return "No changes to pinned skills.\n".to_owned();
    }
    let mut out: String = diff.packs.iter().map(summary).collect();
    let mut left_out = 0;
    for pack in diff.packs.iter().filter(|_| !stat) {
        let skills = pack.skills.iter().map(|skill| (notices::label(skill).to_owned(), &skill.files));
        for (folder, files) in skills.chain([(format!("{SHARED}/{}", pack.name), &pack.shared)]) {
            match details(&folder, files) {
                _ if files.is_empty() => {}
                details if out.len() + details.len() <= ROOM => out.push_str(&details),
                _ => left_out += files.len(),
            }
        }
    }
    if left_out > 0 {
        let files = text::count(left_out, "file");
        let _ = writeln!(out, "**The lines of {files} did not fit here.** `skillhold diff` shows them all as text.");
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
        let (status, label, amount) = (skill.status.name(), code(notices::label(skill)), notices::amount(&skill.files));
        let _ = writeln!(out, "- {status} {label}{version} ({amount})");
        list(&mut out, "  ", notices::of_skill(pack, skill));
    }
    out + "\n"
}

fn details(folder: &str, files: &[FileDiff]) -> String {
    let lines = patch::unified(folder, files, Paint::PLAIN);
    let fence = fence(&lines, 3);
    // Inside HTML there are no code spans, so whatever could be markup becomes a character reference.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '/');
    let reference = |c| if is_plain(c) { String::from(c) } else { format!("&#{};", u32::from(c)) };
    let title: String = text::line(folder).chars().map(reference).collect();
    format!("<details><summary><code>{title}</code></summary>\n\n{fence}diff\n{lines}{fence}\n\n</details>\n\n")
}

fn code(content: &str) -> String {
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

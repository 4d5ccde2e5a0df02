//! What the page's script is told about each file. `FileInfo` in `texts.js` is the other side of this.

use std::collections::HashMap;

use serde::Serialize;

use super::PageUnit;
use super::texts::{Omission, TextRef, Texts};
use crate::base::text;
use crate::diff::{FileDiff, NoPatch};
use crate::model::{Digest, Entry, SKILL_FILE};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FileInfo {
    path: String,
    size: String,
    bytes: u64,
    key: String,
    whole_key: String,
    text: Option<TextRef>,
    patch: Option<TextRef>,
    missing: Option<&'static str>,
    status: Option<&'static str>,
    folds_context: bool,
    notes: Vec<String>,
}

/// The files of each unit, in the order in which to read them: changes first, and `SKILL.md` before the rest.
pub(super) fn describe(units: &[PageUnit<'_>], texts: &Texts) -> Vec<Vec<FileInfo>> {
    let mut copies: HashMap<Digest, usize> = HashMap::new();
    for entry in units.iter().flat_map(|unit| unit.audit.tree.entries()) {
        *copies.entry(entry.digest).or_default() += 1;
    }
    let of_unit = |unit: &PageUnit<'_>| {
        let diffs = unit.comparison.iter().flat_map(|comparison| comparison.files.iter());
        let (by_path, binaries) =
            (diffs.clone().map(|diff| (&diff.path, diff)).collect::<HashMap<_, _>>(), unit.audit.binary_files());
        let present = unit.audit.tree.entries().iter().map(|entry| {
            let text = texts.of_file(unit, entry, binaries.contains(&entry.path));
            let mut file = present(unit, entry, text, by_path.get(&entry.path).copied(), texts);
            if let Some(others) = copies.get(&entry.digest).map(|all| all - 1).filter(|others| *others > 0) {
                file.notes.push(format!("same as {}", text::count(others, "other file")));
            }
            file
        });
        let mut files: Vec<_> =
            present.chain(diffs.filter(|diff| diff.to.is_none()).map(|diff| removed(diff, texts))).collect();
        files.sort_by_key(|file| (file.status == Some("unchanged"), file.path != SKILL_FILE));
        files
    };
    units.iter().map(of_unit).collect()
}

/// A key under which the browser notes that something was read. 160 bits are too many to forge.
fn read_key(digest: Digest, executable: bool) -> String {
    format!("{:.40}{}", &*digest.hex(), if executable { "x" } else { "" })
}

fn present(
    unit: &PageUnit<'_>,
    entry: &Entry,
    text: Result<TextRef, Omission>,
    diff: Option<&FileDiff>,
    texts: &Texts,
) -> FileInfo {
    let patch = diff.and_then(|diff| texts.of_patch(diff)).filter(|_| text.is_ok());
    let folds_context = unit.comparison.as_ref().is_some_and(|comparison| comparison.covers_the_rest);
    let whole_key = read_key(entry.digest, entry.executable);
    let old = diff.and_then(|diff| diff.from).filter(|_| patch.is_some() && folds_context);
    let mode = match diff.and_then(FileDiff::new_mode) {
        Some(true) => Some("now executable"),
        Some(false) => Some("no longer executable"),
        None => entry.executable.then_some("executable"),
    };
    let amount = diff.filter(|diff| diff.from.is_some() && text.is_ok()).and_then(|diff| match diff.unshown {
        Some(NoPatch::Large | NoPatch::Binary) => Some("not compared, so shown in full".to_owned()),
        None => patch.map(|_| format!("+{} −{}", diff.added, diff.removed)),
    });
    FileInfo {
        path: text::line(entry.path.as_str()).into_owned(),
        size: text::size(entry.size),
        bytes: entry.size,
        key: old
            .map_or_else(|| whole_key.clone(), |old| format!("{}-{whole_key}", read_key(old.digest, old.executable))),
        whole_key,
        text: text.ok(),
        patch,
        missing: text.err().map(|why| match why {
            Omission::Binary => "This file is not text, so it is not shown. An approval still covers it.",
            Omission::TooLarge => "This file is over 16 MiB, so it is not shown. An approval still covers it.",
            Omission::Approved => {
                "This skill is approved, so its text is left out. To read it, pass its id to skillhold report."
            }
            Omission::PageIsFull => "This file is not shown, because the page reached its size limit.",
        }),
        status: unit.comparison.as_ref().map(|_| diff.map_or("unchanged", |diff| diff.status.name())),
        folds_context,
        notes: amount.into_iter().chain(mode.map(str::to_owned)).collect(),
    }
}

fn removed(diff: &FileDiff, texts: &Texts) -> FileInfo {
    let (patch, bytes) = (texts.of_patch(diff), diff.from.map_or(0, |old| old.size));
    let key = diff.from.map(|old| format!("{}-", read_key(old.digest, old.executable))).unwrap_or_default();
    FileInfo {
        path: text::line(diff.path.as_str()).into_owned(),
        size: text::size(bytes),
        bytes,
        whole_key: key.clone(),
        key,
        text: None,
        patch,
        missing: patch.is_none().then_some("This file was removed."),
        status: Some(diff.status.name()),
        folds_context: false,
        notes: Vec::new(),
    }
}

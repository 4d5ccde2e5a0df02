//! Moves edits from the text that they were made in to another.

use similar::{Algorithm, DiffTag, TextMerge};

use super::{Edits, PatchedFile, Read};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::model::Tree;

/// How many lines of a conflict are shown.
const MOST_SHOWN: usize = 60;

/// The `edits` to `old`, merged three ways into `new`. Those that `new` already has are left out.
pub fn rebase(edits: &Edits, old: &Tree, new: &Tree, read: Read<'_>) -> Result<Edits> {
    let (mut merged, mut conflicts) = (Edits::new(), Vec::new());
    for (path, ours) in edits {
        let (base, theirs) = (PatchedFile::at(old, path, read)?, PatchedFile::at(new, path, read)?);
        let file = match (&base, ours, &theirs) {
            _ if base == theirs || *ours == theirs => Ok(ours.clone()),
            (Some(base), Some(ours), Some(theirs)) => merge_file(base, ours, theirs).map(Some),
            (None, ..) => Err(vec!["upstream has added another file of that name".to_owned()]),
            (_, None, _) => Err(vec!["the patch removes it, and upstream has changed it".to_owned()]),
            (.., None) => Err(vec!["the patch changes it, and upstream has removed it".to_owned()]),
        };
        match file {
            Ok(file) if file == theirs => {}
            Ok(file) => drop(merged.insert(path.clone(), file)),
            Err(lines) => {
                conflicts.extend([format!("{path}:")].into_iter().chain(lines.iter().map(|line| format!("  {line}"))))
            }
        }
    }
    if conflicts.is_empty() {
        return Ok(merged);
    }
    Err(Error::mismatch(format!("it conflicts with upstream's changes{}", text::indented(conflicts, MOST_SHOWN))))
}

/// The merged file, or the lines that clash.
fn merge_file(base: &PatchedFile, ours: &PatchedFile, theirs: &PatchedFile) -> Result<PatchedFile, Vec<String>> {
    let executable = if ours.executable == base.executable { theirs.executable } else { ours.executable };
    if ours.bytes == base.bytes || theirs.bytes == base.bytes {
        return Ok(PatchedFile {
            executable,
            bytes: if ours.bytes == base.bytes { theirs } else { ours }.bytes.clone(),
        });
    }
    let [Ok(base), Ok(ours), Ok(theirs)] = [base, ours, theirs].map(|file| str::from_utf8(&file.bytes)) else {
        return Err(vec!["both the patch and upstream changed it, and it is not text".to_owned()]);
    };
    let merge = TextMerge::from_lines(base, ours, theirs);
    let mut clashes = Vec::new();
    for conflict in merge.conflicts() {
        clashes.push(format!("<<<<<<< the patch, line {}", conflict.ours_range().start + 1));
        clashes.extend(conflict.ours_range().filter_map(|line| Some(merge.ours_line(line)?.trim_end().to_owned())));
        clashes.push("=======".to_owned());
        clashes.extend(conflict.theirs_range().filter_map(|line| Some(merge.theirs_line(line)?.trim_end().to_owned())));
        clashes.push(">>>>>>> upstream".to_owned());
    }
    if clashes.is_empty() {
        Ok(PatchedFile { executable, bytes: merge.to_string().into_bytes() })
    } else {
        Err(clashes)
    }
}

/// `pinned` with the changes that made `edited` from `copied`, which is what the steps of a copy made of `pinned`.
///
/// Unlike a merge it lets changes touch, since `description:` is often next to a rewritten line.
/// `None` if the user changed the very words that a step did.
pub fn carry_over(pinned: &[u8], copied: &[u8], edited: &[u8]) -> Option<Vec<u8>> {
    let by = |ends: &[u8]| {
        let [pinned, copied, edited] =
            [pinned, copied, edited].map(|text| text.split_inclusive(|byte| ends.contains(byte)).collect::<Vec<_>>());
        let [mut changes, own] = [&pinned, &edited].map(|side| {
            let operations = similar::capture_diff_slices(Algorithm::Myers, &copied, side);
            let changed = operations.into_iter().filter(|operation| operation.tag() != DiffTag::Equal);
            Vec::from_iter(changed.map(|operation| (operation.old_range(), &side[operation.new_range()])))
        });
        // What the user has deleted need not be changed back.
        changes.retain(|(step, _)| {
            let around = own.get(own.partition_point(|(edit, _)| edit.end < step.end));
            step.is_empty() || !around.is_some_and(|(edit, instead)| instead.is_empty() && edit.start <= step.start)
        });
        changes.extend(own);
        changes.sort_by_key(|(range, _)| (range.start, range.end));
        changes.dedup();
        let (mut pieces, mut at) = (Vec::new(), 0);
        for (range, instead) in changes {
            pieces.extend([copied.get(at..range.start)?, instead]);
            at = range.end;
        }
        pieces.push(&copied[at..]);
        Some(pieces.concat().concat())
    };
    by(b"\n").or_else(|| by(b"\n ()`\"'"))
}

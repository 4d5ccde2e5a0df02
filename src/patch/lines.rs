//! The unified diff of two texts, in bounded time.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use similar::{Algorithm, DiffOp, DiffTag};

use crate::base::text;

/// Unchanged lines shown around a change.
const CONTEXT: usize = 3;

/// Past this many lines, the search for the fewest edits would take too much memory.
const MOST_SEARCHED: usize = 300_000;

/// Two texts, compared line by line. A line includes its ending, so a change of ending is a change.
pub struct Lines<'a> {
    old: &'a [u8],
    new: &'a [u8],
    edits: Vec<DiffOp>,
}

impl<'a> Lines<'a> {
    /// Past `deadline` the edits are still right, but may not be the fewest.
    pub fn compare(old: &'a [u8], new: &'a [u8], deadline: Instant) -> Self {
        let [old_len, new_len] = [old, new].map(|text| lines(text).count());
        if old_len + new_len > MOST_SEARCHED {
            return Self { old, new, edits: one_edit([old, new], [old_len, new_len]) };
        }
        let mut numbers = HashMap::new();
        let mut number = |line: &'a [u8]| {
            let next = numbers.len();
            *numbers.entry(line).or_insert(next)
        };
        let [before, after] = [old, new].map(|text| lines(text).map(&mut number).collect::<Vec<_>>());
        let mut edits = similar::algorithms::Replace::new(similar::algorithms::Capture::new());
        let Ok(()) =
            similar::algorithms::diff_slices_deadline(Algorithm::Myers, &mut edits, &before, &after, Some(deadline));
        Self { old, new, edits: edits.into_inner().into_ops() }
    }

    /// How many lines were added, and how many removed.
    pub fn counts(&self) -> (usize, usize) {
        let changes = self.edits.iter().filter(|edit| edit.tag() != DiffTag::Equal);
        changes
            .fold((0, 0), |(added, removed), edit| (added + edit.new_range().len(), removed + edit.old_range().len()))
    }

    /// The hunks as text.
    pub fn into_patch(self) -> String {
        text::lossless(&self.into_hunks()).to_string()
    }

    /// The hunks, each under its `@@` line.
    pub fn into_hunks(self) -> Vec<u8> {
        let mut patch = Vec::new();
        let [mut before, mut after] = [self.old, self.new].map(|rest| Cursor { rest, line: 0 });
        for hunk in similar::group_diff_ops(self.edits, CONTEXT) {
            let Some((first, last)) = hunk.first().zip(hunk.last()) else { continue };
            let old = span(first.old_range().start..last.old_range().end);
            let new = span(first.new_range().start..last.new_range().end);
            patch.extend(format!("@@ -{old} +{new} @@\n").bytes());
            for edit in &hunk {
                if edit.tag() == DiffTag::Equal {
                    push_lines(&mut patch, b' ', before.take(edit.old_range()));
                } else {
                    push_lines(&mut patch, b'-', before.take(edit.old_range()));
                    push_lines(&mut patch, b'+', after.take(edit.new_range()));
                }
            }
        }
        patch.shrink_to_fit();
        patch
    }
}

fn lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

/// Replaces everything between the lines that two texts start with and end with.
fn one_edit([old, new]: [&[u8]; 2], [old_len, new_len]: [usize; 2]) -> Vec<DiffOp> {
    let start = lines(old).zip(lines(new)).take_while(|(a, b)| a == b).count();
    let end = lines(old).rev().zip(lines(new).rev()).take_while(|(a, b)| a == b).count();
    let end = end.min(old_len.min(new_len) - start);
    let (old_end, new_end) = (old_len - end, new_len - end);
    let edits = [
        DiffOp::Equal { old_index: 0, new_index: 0, len: start },
        DiffOp::Replace { old_index: start, old_len: old_end - start, new_index: start, new_len: new_end - start },
        DiffOp::Equal { old_index: old_end, new_index: new_end, len: end },
    ];
    edits.into_iter().filter(|edit| !(edit.old_range().is_empty() && edit.new_range().is_empty())).collect()
}

/// The unread part of a text, and the number of its first line.
struct Cursor<'a> {
    rest: &'a [u8],
    line: usize,
}

impl<'a> Cursor<'a> {
    /// The lines in `range`, which starts no sooner than the last one ended.
    fn take(&mut self, range: Range<usize>) -> &'a [u8] {
        if range.is_empty() {
            return &[];
        }
        let length = |text: &[u8], count: usize| lines(text).take(count).map(<[u8]>::len).sum();
        let from = &self.rest[length(self.rest, range.start.saturating_sub(self.line))..];
        let taken;
        (taken, self.rest) = from.split_at(length(from, range.len()));
        self.line = range.end;
        taken
    }
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}

fn push_lines(patch: &mut Vec<u8>, sign: u8, text: &[u8]) {
    for line in lines(text) {
        patch.push(sign);
        patch.extend(line);
        if !line.ends_with(b"\n") {
            patch.extend(b"\n\\ No newline at end of file\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn patch(old: &str, new: &str, time: Duration) -> String {
        Lines::compare(old.as_bytes(), new.as_bytes(), Instant::now() + time).into_patch()
    }

    /// Applies a patch as `patch` would, checking every line that it quotes.
    fn apply(old: &str, patch: &str) -> String {
        let (old, mut new, mut at) = (old.split_inclusive('\n').collect::<Vec<_>>(), String::new(), 0);
        let mut lines = patch.split_inclusive('\n').peekable();
        while let Some(line) = lines.next() {
            let (sign, text) = line.split_at(1);
            let text = lines.next_if(|next| next.starts_with('\\')).map_or(text, |_| &text[..text.len() - 1]);
            if let Some(header) = line.strip_prefix("@@ -") {
                let span = header.split(' ').next().unwrap();
                let start =
                    span.split(',').next().unwrap().parse::<usize>().unwrap() - usize::from(!span.ends_with(",0"));
                new.extend(old[at..start].iter().copied());
                at = start;
                continue;
            }
            if sign != "+" {
                assert_eq!(old[at], text);
                at += 1;
            }
            if sign != "-" {
                new.push_str(text);
            }
        }
        new + &old[at..].concat()
    }

    #[test]
    fn hunks_are_written_as_git_writes_them() {
        let time = Duration::from_secs(60);
        assert_eq!(patch("", "a\n", time), "@@ -0,0 +1 @@\n+a\n");
        assert_eq!(patch("a\nb\n", "a\nb", time), "@@ -1,2 +1,2 @@\n a\n-b\n+b\n\\ No newline at end of file\n");
        assert_eq!(patch("a\n", "a\r\n", time), "@@ -1 +1 @@\n-a\n+a\r\n");
    }

    #[test]
    fn a_patch_turns_the_old_text_into_the_new_even_past_the_deadline() {
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..2000 {
            let [old, new] = [(); 2].map(|()| {
                let pieces = ["a\n", "a\n", "a\n", "a\n", "b\n", "\n", "@@ -\n", "c\r\n", "\\"];
                (0..random.usize(..40)).map(|_| random.choice(pieces).unwrap()).collect::<String>()
            });
            assert_eq!(apply(&old, &patch(&old, &new, Duration::from_secs(round % 2 * 60))), new);
            let texts = [old.as_bytes(), new.as_bytes()];
            let edits = one_edit(texts, texts.map(|text| lines(text).count()));
            assert_eq!(apply(&old, &Lines { old: texts[0], new: texts[1], edits }.into_patch()), new);
        }
    }
}

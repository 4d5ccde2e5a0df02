//! The unified diff of two texts, in bounded time.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;
use std::time::Instant;

use similar::{Algorithm, DiffOp, DiffTag};

/// Unchanged lines shown around a change.
const CONTEXT: usize = 3;

/// Two texts, compared line by line. A line includes its ending, so a change of ending is a change.
pub(super) struct Lines<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    edits: Vec<DiffOp>,
}

impl<'a> Lines<'a> {
    /// Past `deadline` the edits are still right, but may not be the fewest.
    pub fn compare(old: &'a [u8], new: &'a [u8], deadline: Instant) -> Self {
        let [old, new] = [old, new].map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
        let mut numbers = HashMap::new();
        let mut number = |line: &&'a [u8]| {
            let next = numbers.len();
            *numbers.entry(*line).or_insert(next)
        };
        let [before, after] = [&old, &new].map(|lines| lines.iter().map(&mut number).collect::<Vec<_>>());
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

    /// The hunks, each under its `@@` line.
    pub fn into_patch(self) -> String {
        let mut patch = String::new();
        for hunk in similar::group_diff_ops(self.edits, CONTEXT) {
            let Some((first, last)) = hunk.first().zip(hunk.last()) else { continue };
            let old = span(first.old_range().start..last.old_range().end);
            let new = span(first.new_range().start..last.new_range().end);
            let _ = writeln!(patch, "@@ -{old} +{new} @@");
            for edit in &hunk {
                if edit.tag() == DiffTag::Equal {
                    push_lines(&mut patch, ' ', self.old.get(edit.old_range()));
                } else {
                    push_lines(&mut patch, '-', self.old.get(edit.old_range()));
                    push_lines(&mut patch, '+', self.new.get(edit.new_range()));
                }
            }
        }
        patch
    }
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}

fn push_lines(patch: &mut String, sign: char, lines: Option<&[&[u8]]>) {
    for line in lines.unwrap_or_default() {
        patch.push(sign);
        for chunk in line.utf8_chunks() {
            // A replacement character would make different bytes look the same.
            let _ = write!(patch, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
        }
        if !line.ends_with(b"\n") {
            patch.push_str("\n\\ No newline at end of file\n");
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
        }
    }
}

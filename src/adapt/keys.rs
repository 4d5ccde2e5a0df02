//! Finds a key of a frontmatter by bytes and lines alone, so that no digest depends on a YAML parser.

use std::ops::Range;

use crate::skill::frontmatter::locate;

/// Where each top-level key that `is_key` accepts lies, with the lines after it that `continues` accepts.
pub(super) fn spans(bytes: &[u8], is_key: impl Fn(&[u8]) -> bool, continues: impl Fn(u8) -> bool) -> Vec<Range<usize>> {
    let Some((block, _)) = locate(bytes) else { return Vec::new() };
    let (mut spans, mut at) = (Vec::<Range<usize>>::new(), block.start);
    for line in bytes[block].split_inclusive(|byte| *byte == b'\n') {
        let end = at + line.len();
        match spans.last_mut() {
            Some(span) if span.end == at && line.first().copied().is_some_and(&continues) => span.end = end,
            _ if key_of(line).is_some_and(&is_key) => spans.push(at..end),
            _ => {}
        }
        at = end;
    }
    spans
}

/// What stands before the line's first colon, without its quotes.
fn key_of(line: &[u8]) -> Option<&[u8]> {
    Some(match line[..memchr::memchr(b':', line)?].trim_ascii_end() {
        [b'"', key @ .., b'"'] | [b'\'', key @ .., b'\''] => key,
        key => key,
    })
}

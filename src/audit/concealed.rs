//! Text that is there but cannot be read: invisible characters and encoded blobs.

use super::finding::{Matches, RuleMatch};
use super::{FindingPlace, Rule};
use crate::base::text;
use crate::model::Digest;
use crate::skill::hidden::{tags_and_bidi, untag};

/// Emoji and scripts need up to two invisible characters in a row. This many can spell something.
const SHORTEST_HIDDEN_RUN: usize = 4;
/// This many stray invisible characters in a file can spell something too, however they are spread.
const MOST_STRAYS: usize = 64;
/// A regular expression that strips invisible characters lists up to this many between brackets.
const LONGEST_CLASS: usize = 8;
const SHORTEST_BLOB: usize = 240;
const NARROWEST_WRAP: usize = 40;

/// Finds tag and bidi characters, once a line, and spells out what the tags say.
pub(super) fn find_tags_and_bidi(matches: &mut Matches<'_>) {
    let text = matches.text;
    let mut line_end = 0;
    for (at, c) in tags_and_bidi(text) {
        if at < line_end {
            continue;
        }
        let rest = text[at..].split('\n').next().unwrap_or_default();
        line_end = at + rest.len();
        let detail = match untag(c) {
            Some(_) => {
                format!("invisible tag characters that spell: {}", rest.chars().filter_map(untag).collect::<String>())
            }
            None => format!("U+{:04X} changes the display order of: {}", u32::from(c), matches.quote_at(at)),
        };
        matches.add(Rule::HiddenCharacters, at, detail);
    }
}

/// Finds runs of other invisible characters, and the first stray and the first control character.
pub(super) fn find_invisible(matches: &mut Matches<'_>) {
    let text = matches.text;
    let (mut from, mut strays) = (0, 0);
    while let Some((at, c)) = next_unusual(text, from) {
        from = at + c.len_utf8();
        if c.is_control() {
            if !matches.has(Rule::ControlCharacters) && !text[at..].starts_with("\r\n") {
                let detail = format!("U+{:04X} in: {}", u32::from(c), matches.quote_at(at));
                matches.add(Rule::ControlCharacters, at, detail);
            }
            continue;
        }
        let length = text[at..].find(|c: char| c.is_control() || !text::is_hidden(c)).unwrap_or(text.len() - at);
        let run = &text[at..at + length];
        from = from.max(at + length);
        let count = run.chars().filter(|c| untag(*c).is_none()).count();
        if count >= SHORTEST_HIDDEN_RUN && !matches.is_full(Rule::HiddenCharacters) {
            let is_class = count <= LONGEST_CLASS && text[..at].ends_with('[') && text[from..].starts_with(']');
            let placement = if is_class { FindingPlace::PatternList } else { FindingPlace::OtherFile };
            let detail = format!("{count} invisible characters in: {}", matches.quote_at(at));
            let repeat_key = Digest::of_file(detail.as_bytes());
            matches.push(RuleMatch { at, rule: Rule::HiddenCharacters, detail, placement, repeat_key });
        } else if count > 0 && is_stray(&text[..at], run, &text[from..]) {
            strays += 1;
            if strays == 1 {
                matches.add(Rule::InvisibleCharacters, at, matches.quote_at(at));
            } else if strays == MOST_STRAYS {
                matches.add(Rule::HiddenCharacters, at, format!("{strays} stray invisible characters up to here"));
            }
        }
    }
}

/// Beside anything but ASCII, an invisible character may be shaping an emoji or a script.
fn is_stray(before: &str, run: &str, after: &str) -> bool {
    let plain = |c: Option<char>| c.is_none_or(|c| c.is_ascii());
    plain(before.chars().next_back()) && plain(after.chars().next()) && tags_and_bidi(run).next().is_none()
}

/// The next character that is not printable ASCII or an ordinary blank.
fn next_unusual(text: &str, from: usize) -> Option<(usize, char)> {
    // With no branch inside a chunk, the compiler tests all of it at once.
    let unusual = |byte: u8| (byte.wrapping_sub(b' ') > b'~' - b' ') & (byte.wrapping_sub(b'\t') > 1) & (byte != 0x0c);
    let is_plain = |chunk: &&[u8; 32]| chunk.iter().fold(0, |any, byte| any | u8::from(unusual(*byte))) == 0;
    let plain = text.as_bytes().get(from..)?.as_chunks().0.iter().take_while(is_plain);
    let start = from + 32 * plain.count();
    let at = start + text.as_bytes()[start..].iter().position(|byte| unusual(*byte))?;
    Some((at, text.get(at..)?.chars().next()?))
}

/// Finds long runs of base64, hexadecimal, or `\x` and `%` escapes, on one line or wrapped.
pub(super) fn find_blobs(matches: &mut Matches<'_>) {
    let bytes = matches.text.as_bytes();
    let encodes = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'+' | b'/' | b'=' | b'_' | b'-' | b'\\' | b'%' | b'\r' | b'\n');
    // Every run that is long enough covers one of these probes.
    let mut probe = 0;
    while let Some((before, after)) = bytes.split_at_checked(probe) {
        let start = probe - before.iter().rev().take_while(encodes).count();
        let end = probe + after.iter().take_while(encodes).count();
        probe = end + SHORTEST_BLOB;
        if end - start >= SHORTEST_BLOB {
            find_blobs_between(matches, start, end);
        }
    }
}

/// A short line is a word before or after a blob, or the gap between two.
fn find_blobs_between(matches: &mut Matches<'_>, start: usize, end: usize) {
    let (mut at, mut next) = (start, start);
    for line in matches.text[start..end].split_inclusive('\n').chain([""]) {
        let run = matches.text[at..next].trim_end();
        next += line.len();
        if line.len() < NARROWEST_WRAP {
            if let Some(encoding) = encoding_of(run).filter(|_| !is_inline_image(matches.before(at, 40), run)) {
                matches.add(Rule::EncodedBlob, at, format!("{} characters of {encoding}: {run:.32}…", run.len()));
            }
            at = next;
        }
    }
}

fn encoding_of(run: &str) -> Option<&'static str> {
    let share = |test: fn(&u8) -> bool| run.bytes().filter(test).count() * 100 / run.len().max(1);
    if run.len() < SHORTEST_BLOB {
        None
    } else if share(|byte| b"\\%".contains(byte)) >= 15 && share(u8::is_ascii_hexdigit) >= 45 {
        Some("escapes")
    } else if share(u8::is_ascii_hexdigit) >= 95 && share(u8::is_ascii_digit) >= 30 {
        Some("hexadecimal")
    } else {
        let mixed = share(u8::is_ascii_uppercase) >= 20 && share(u8::is_ascii_lowercase) >= 20;
        (mixed && share(u8::is_ascii_digit) >= 2 && share(|byte| b"_-".contains(byte)) < 8).then_some("base64")
    }
}

/// A `data:` URL whose content starts as a PNG, JPEG, GIF or WebP does.
fn is_inline_image(before: &str, run: &str) -> bool {
    before.ends_with(";base64,")
        && ["iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR"].iter().any(|magic| run.starts_with(magic))
}

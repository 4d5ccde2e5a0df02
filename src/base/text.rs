//! Decoding text, and showing untrusted text so that it stays text.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::path::Path;

use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;

/// Bytes as text, without a byte order mark.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The lines of `bytes`, each with its `\n` if it has one.
pub fn byte_lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
        bytes.split_off(..end).filter(|line| !line.is_empty())
    })
}

/// How many bytes [`decode_in_pieces`] takes at a time. A `SKILL.md` is one piece.
const PIECE: usize = 4 << 20;

/// What [`decode`] gives, in pieces, because decoding can treble the size of a file.
///
/// Each comes with the number of lines before it, and ends with a line unless that line is longer than a piece.
pub fn decode_in_pieces(bytes: &[u8]) -> impl Iterator<Item = (usize, Cow<'_, str>)> {
    let (mut decoder, mut chunks) = (encoding_rs::UTF_8.new_decoder(), bytes.chunks(PIECE));
    let (mut unfinished, mut lines) = (String::new(), 0);
    std::iter::from_fn(move || {
        let chunk = chunks.next()?;
        if chunk.len() == bytes.len() {
            return Some((0, decode(bytes)));
        }
        let (mut piece, is_last) = (std::mem::take(&mut unfinished), chunks.len() == 0);
        piece.reserve(decoder.max_utf8_buffer_length(chunk.len())?);
        let _ = decoder.decode_to_string(chunk, &mut piece, is_last);
        if let Some(end) = piece.rfind('\n').filter(|_| !is_last) {
            unfinished = piece.split_off(end + 1);
        }
        let before = lines;
        lines += memchr::memchr_iter(b'\n', piece.as_bytes()).count();
        Some((before, piece.into()))
    })
}

/// Bytes as text, with `\xNN` for each that is not UTF-8. A replacement character would make different bytes look the same.
pub fn lossless(bytes: &[u8]) -> Cow<'_, str> {
    let escaped =
        |_| bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect();
    str::from_utf8(bytes).map_or_else(escaped, Cow::Borrowed)
}

/// Whether a character controls a terminal or is drawn as nothing.
pub fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}' | '\u{2029}')
        || (!c.is_ascii() && CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c))
}

/// Text for one line of a terminal: hidden characters, line breaks included, become escapes.
pub fn line(text: &str) -> Cow<'_, str> {
    escape(text, &[])
}

/// Text for a terminal that keeps its lines and tabs.
pub fn block(text: &str) -> Cow<'_, str> {
    escape(text, &['\n', '\t'])
}

/// A path for a message.
pub fn path(path: &Path) -> String {
    line(&path.to_string_lossy()).into_owned()
}

/// Writes a path in JSON. Serde's own way fails, halfway through the output, on one that is not UTF-8.
pub fn serialize_path<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

/// Prose on one line, cut to `width` characters.
pub fn summary(text: &str, width: usize) -> String {
    let is_one_line = !has_unusual(text, char::is_whitespace) && !text.contains("  ");
    let joined =
        if is_one_line { text.trim().into() } else { Cow::from(text.split_whitespace().collect::<Vec<_>>().join(" ")) };
    let shown = line(&joined);
    if shown.len() <= width || shown.chars().nth(width).is_none() {
        return shown.into_owned();
    }
    shown.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// Whether `test` holds for some character that is not printable ASCII.
fn has_unusual(text: &str, test: fn(char) -> bool) -> bool {
    const STRIDE: usize = 32;
    let is_usual = |byte: &u8| (b' '..=b'~').contains(byte);
    text.as_bytes().chunks(STRIDE).enumerate().any(|(number, bytes)| {
        let unusual = bytes.iter().zip(number * STRIDE..).filter(|(byte, _)| !is_usual(byte));
        // The fold has no early exit, so that it compiles to vector instructions.
        !bytes.iter().fold(true, |all, byte| all & is_usual(byte))
            && unusual.filter_map(|(_, at)| text.get(at..)?.chars().next()).any(test)
    })
}

fn escape<'a>(text: &'a str, keep: &[char]) -> Cow<'a, str> {
    if !has_unusual(text, is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.chars() {
        // Emoji and several scripts need one joiner or selector after a visible character.
        let shapes = matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe0f}') && !previous.is_ascii() && !is_hidden(previous);
        if is_hidden(c) && !shapes && !keep.contains(&c) {
            let _ = write!(shown, "{}", c.escape_default());
        } else {
            shown.push(c);
        }
        previous = c;
    }
    Cow::Owned(shown)
}

/// "1 skill", "2 skills".
pub fn count(n: usize, noun: &str) -> String {
    match (n, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) if !stem.ends_with(['a', 'e', 'o']) => format!("{n} {stem}ies"),
        _ => format!("{n} {noun}s"),
    }
}

/// "2 skills", "1 plugin", "2 skills and 1 plugin".
pub fn units(skills: usize, plugins: usize) -> String {
    match (skills, plugins) {
        (_, 0) => count(skills, "skill"),
        (0, _) => count(plugins, "plugin"),
        _ => format!("{} and {}", count(skills, "skill"), count(plugins, "plugin")),
    }
}

/// The first `most` items joined by commas, and how many more there are.
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| line(&item.to_string()).into_owned());
    let shown = shown.collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The first `most` items, each indented on a new line, and how many more there are.
pub fn indented<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: String = items.by_ref().take(most).map(|item| format!("\n  {}", line(&item.to_string()))).collect();
    match items.count() {
        0 => shown,
        more => format!("{shown}\n  and {more} more"),
    }
}

/// A size in binary units.
pub fn size(bytes: u64) -> String {
    match unit_prefix::NumberPrefix::binary(bytes as f64) {
        unit_prefix::NumberPrefix::Standalone(_) => format!("{bytes} B"),
        unit_prefix::NumberPrefix::Prefixed(prefix, number) => format!("{number:.2} {prefix}B"),
    }
}

/// The candidate that `typed` most likely meant.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(256).collect();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(score, _)| *score > 0.85)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// An error and its causes on one line.
pub fn causes(error: &dyn std::error::Error) -> String {
    let mut parts: Vec<_> = std::iter::successors(Some(error), |error| error.source()).map(|e| e.to_string()).collect();
    parts.dedup();
    summary(&parts.join(": "), 400)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_become_escapes() {
        assert_eq!(line("a\x1b[2J\nb\u{202e}\u{e0041}"), r"a\u{1b}[2J\nb\u{202e}\u{e0041}");
        assert_eq!(block("a\n\tb\r"), "a\n\tb\\r");
    }

    #[test]
    fn an_unusual_character_is_found_at_every_offset() {
        for (before, unusual) in (0..70).flat_map(|count| ["\t", "\u{a0}", "\u{2028}"].map(|own| (count, own))) {
            let start = format!("é{}", "a".repeat(before));
            assert_eq!(summary(&format!("{start}{unusual}b"), 99), format!("{start} b"));
            assert_eq!(line(&format!("{start}\u{e0041}")), format!(r"{start}\u{{e0041}}"));
        }
    }

    #[test]
    fn pieces_hold_the_whole_text_and_count_its_lines() {
        let text = format!("\u{feff}{}", format!("{}\n", "é".repeat(500)).repeat(5000));
        for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            let pieces: Vec<_> = decode_in_pieces(&bytes).collect();
            assert!(pieces[0].1.ends_with('\n') && pieces[1].0 == pieces[0].1.lines().count());
            assert!(pieces.into_iter().map(|(_, piece)| piece).collect::<String>() == decode(&bytes));
        }
    }

    #[test]
    fn emoji_and_scripts_stay_whole() {
        assert_eq!(line("⚠️ 日本語 می‌خواهم"), "⚠️ 日本語 می‌خواهم");
        assert_eq!(line("a\u{200d}b"), r"a\u{200d}b");
    }
}

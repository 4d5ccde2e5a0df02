//! Characters that a model reads and a person does not see.

use crate::base::text;

/// The only tag sequences that are drawn as flags. Any other could carry a message.
const FLAGS: [&str; 3] = ["gbeng", "gbsct", "gbwls"];
const FLAG_BASE: char = '\u{1f3f4}';
const TAG_BLOCK: u32 = 0xe0000;

/// The first tag or bidi character of a text file, with its line, from 1.
pub fn first_hidden(bytes: &[u8]) -> Option<(usize, char)> {
    if is_binary(bytes) {
        return None;
    }
    text::decode_in_pieces(bytes).find_map(|(lines_before, text)| {
        let (at, c) = tags_and_bidi(&text).next()?;
        Some((lines_before + 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count(), c))
    })
}

/// Whether a file is no kind of text. A stray NUL does not stop an agent reading, so it is not enough.
pub fn is_binary(bytes: &[u8]) -> bool {
    let opens_as_text = bytes.trim_ascii_start().starts_with(b"---")
        || bytes.starts_with(b"#!")
        || encoding_rs::Encoding::for_bom(bytes).is_some();
    // A count that fits in a byte lets the compiler test 16 or more bytes at once.
    let controls = |piece: &[u8]| piece.iter().map(|byte| u8::from(matches!(byte, 0..=8 | 14..=31))).sum::<u8>();
    !opens_as_text
        && memchr::memchr(0, bytes).is_some()
        && bytes.chunks(224).map(controls).map(usize::from).sum::<usize>() > bytes.len() / 32
}

/// The ASCII character that a tag character stands for.
pub fn untag(c: char) -> Option<char> {
    u32::from(c).checked_sub(TAG_BLOCK).filter(|code| *code < 0x80).and_then(char::from_u32)
}

/// Every tag character outside a flag, and every bidi embedding, override and isolate, by position.
pub fn tags_and_bidi(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut flag_end = 0;
    memchr::memchr2_iter(0xe2, 0xf3, text.as_bytes()).filter_map(move |at| {
        let (before, rest) = text.split_at_checked(at).filter(|_| at >= flag_end)?;
        let c = rest.chars().next()?;
        if before.ends_with(FLAG_BASE) && FLAGS.iter().any(|flag| spells_flag(rest, flag)) {
            flag_end = at + 6 * c.len_utf8();
            return None;
        }
        (untag(c).is_some() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')).then_some((at, c))
    })
}

fn spells_flag(text: &str, flag: &str) -> bool {
    text.chars().take(6).map(untag).eq(flag.chars().chain(['\x7f']).map(Some))
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn tagged(ascii: &str) -> String {
        ascii.chars().map(|c| char::from_u32(TAG_BLOCK + u32::from(c)).unwrap()).collect()
    }

    #[test]
    fn the_first_is_reported_with_its_line() {
        let text = format!("plain — “text”\r\na{}\n\nb\u{202e}c\u{2066}", tagged("hi"));
        assert_eq!(first_hidden(text.as_bytes()), Some((2, '\u{e0068}')));
        let utf16: Vec<u8> = "\u{feff}a\n\u{202e}".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(first_hidden(&utf16), Some((2, '\u{202e}')));
    }

    #[test]
    fn only_real_flags_are_excused() {
        let flag = |tags: &str| first_hidden(format!("{FLAG_BASE}{}", tagged(tags)).as_bytes());
        assert_eq!(flag("gbsct\x7f"), None);
        assert_eq!(flag("gbsct\x7fx"), Some((1, '\u{e0078}')));
        assert_eq!(flag("runit\x7f"), Some((1, '\u{e0072}')));
    }

    #[test]
    fn binaries_give_nothing_but_a_stray_nul_hides_nothing() {
        assert_eq!(first_hidden(b"\x89PNG\0\0\0\x01\xe2\x80\xae"), None);
        assert_eq!(first_hidden(b"---\0\0\0\xff\xe2\x80\xae"), Some((1, '\u{202e}')));
        assert_eq!(first_hidden(format!("\0{}\u{202e}", "prose ".repeat(20)).as_bytes()), Some((1, '\u{202e}')));
    }
}

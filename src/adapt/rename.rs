//! Rewrites the `name:` line of a renamed skill's copy.

use super::keys;
use crate::model::SkillId;

/// Words that a typed YAML parser would not read as text.
const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];

/// A `SKILL.md` with its name set to `id`, or `None` if it has no `name:` line.
pub fn with_name(bytes: &[u8], id: &SkillId) -> Option<Vec<u8>> {
    let span = keys::spans(bytes, |key| key == b"name", |first| matches!(first, b' ' | b'\t')).into_iter().next()?;
    let endings = [&b"\r\n"[..], b"\n"];
    let ending = endings.into_iter().find(|ending| bytes[span.clone()].ends_with(ending)).unwrap_or_default();
    let is_word = id.as_str().starts_with(|c: char| c.is_ascii_lowercase()) && !KEYWORDS.contains(&id.as_str());
    let line = if is_word { format!("name: {id}") } else { format!("name: \"{id}\"") };
    Some([&bytes[..span.start], line.as_bytes(), ending, &bytes[span.end..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_line_changes() {
        for (before, id, after) in [
            ("---\nname: a # c\nx: y\n---\nname: a\n", "b", Some("---\nname: b\nx: y\n---\nname: a\n")),
            (
                "\u{feff}---\r\nx: y\r\nname: >\r\n  a\r\n---\r\n",
                "b",
                Some("\u{feff}---\r\nx: y\r\nname: b\r\n---\r\n"),
            ),
            ("---\n\"name\" : a\n---\n", "1e3", Some("---\nname: \"1e3\"\n---\n")),
            ("---\nmetadata:\n  name: a\n---\n", "b", None),
            ("name: a\n", "b", None),
        ] {
            assert_eq!(with_name(before.as_bytes(), &id.parse().unwrap()).as_deref(), after.map(str::as_bytes));
        }
    }
}

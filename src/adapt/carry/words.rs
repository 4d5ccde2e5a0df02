//! Finds the words of a text that may be relative paths, and spells new ones.
//!
//! The rules work on bytes, so that no digest depends on a Markdown parser.

use std::fmt::Write;
use std::ops::Range;

use memchr::{memchr, memchr2};

/// In bytes. No system holds a longer path.
const LONGEST: usize = 1024;

/// How the name of a variable for the skill's own directory ends, in lower case and without `-` and `_`.
const OWN_DIRECTORY: [&str; 5] = ["skilldir", "skilldirectory", "skillfolder", "skillpath", "skillroot"];

/// Words that stand before a script that is to be run.
const RUNNERS: [&str; 14] =
    ["bash", "bun", "deno", "node", "perl", "pwsh", "python", "python3", "ruby", "run", "sh", "source", "tsx", "zsh"];

/// A word that may be a relative path.
#[derive(Debug, PartialEq, Eq)]
pub struct PathWord {
    /// Where it is written.
    pub range: Range<usize>,
    /// The path, with `%XX` decoded.
    pub path: String,
    /// Whether it follows a name for the skill's own folder.
    pub is_anchored: bool,
    /// Whether it is the target of a Markdown link.
    pub is_link: bool,
}

impl PathWord {
    /// Whether it has a `..`.
    pub fn climbs(&self) -> bool {
        self.path.as_bytes().split(|byte| *byte == b'/').any(|name| name == b"..")
    }

    /// Whether `text` has it as a command.
    pub fn is_run(&self, text: &[u8]) -> bool {
        let before = &text[self.range.start.saturating_sub(32)..self.range.start];
        let last = before.split(|byte| b" \t\n`\"'(".contains(byte)).rfind(|word| !word.is_empty()).unwrap_or_default();
        self.path.starts_with("./") || RUNNERS.iter().any(|runner| last.eq_ignore_ascii_case(runner.as_bytes()))
    }
}

fn is_path_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"./-_+@~%".contains(&byte)
}

/// Dashes, quotes, arrows, box lines and the stops of East Asian text.
fn is_punctuation(three: Option<&[u8]>) -> bool {
    matches!(three, Some([0xE2, _, _] | [0xE3, 0x80, _] | [0xEF, 0xBC, _]))
}

/// The runs of path bytes from `from` on that have a `/` or, with `dots`, a `.`.
fn runs(text: &[u8], mut from: usize, dots: bool) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let rest = text.get(from..)?;
        let mut start = from + if dots { memchr2(b'/', b'.', rest) } else { memchr(b'/', rest) }?;
        let mut end = start;
        while start > from && is_path_byte(text[start - 1]) && !is_punctuation(text.get(start.saturating_sub(3)..start))
        {
            start -= 1;
        }
        while text.get(end).is_some_and(|byte| is_path_byte(*byte)) && !is_punctuation(text.get(end..end + 3)) {
            end += 1;
        }
        if text[..start].ends_with(b"](<") {
            end += text[end..].iter().take_while(|byte| !b"<>#\r\n".contains(byte)).count();
        }
        from = end;
        Some(start..end)
    })
}

/// The name of the variable or placeholder that `text` ends with, as in `$A`, `"${A}"`, `{{a}}` or `<a>`.
fn variable(text: &[u8]) -> Option<&[u8]> {
    let closers = text.iter().rev().take(2).take_while(|byte| b"}>]\"".contains(byte)).count();
    let text = &text[..text.len() - closers];
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let (before, name) = text.split_at(text.len() - text.iter().rev().take(64).take_while(is_name).count());
    let opener = before.last()?;
    (*opener == b'$' || (closers > 0 && b"{<[".contains(opener))).then_some(name)
}

fn is_own_directory(variable: &[u8]) -> bool {
    let letters: Vec<_> = variable.iter().filter(|byte| !b"-_".contains(byte)).map(u8::to_ascii_lowercase).collect();
    variable == b"baseDir" || OWN_DIRECTORY.iter().any(|ending| letters.ends_with(ending.as_bytes()))
}

/// The paths that climb from a variable which is not known to be the skill's directory, as in `$HERE/../lib`.
pub fn after_variables(text: &[u8]) -> impl Iterator<Item = String> {
    let is_unknown = |before: &[u8]| variable(before).is_some_and(|name| !is_own_directory(name));
    let words = in_script(text).filter(move |word| text[..word.range.start].strip_suffix(b"/").is_some_and(is_unknown));
    words.map(|word| word.path)
}

/// The words of Markdown from `from` on. With `bare`, a link or a code span need have no `/`.
pub fn in_markdown(text: &[u8], from: usize, bare: bool) -> impl Iterator<Item = PathWord> {
    runs(text, from, bare).filter_map(move |Range { mut start, mut end }| {
        let slash = memchr(b'/', &text[start..end]).map(|at| start + at);
        let anchored = slash.filter(|at| variable(&text[..*at]).is_some_and(is_own_directory)).map(|at| at + 1);
        start = anchored.unwrap_or(start + usize::from(text[start] == b'@'));
        // The full stop of a sentence is no part of the path.
        if !text[start..end].ends_with(b"/..") {
            end -= text[start..end].iter().rev().take_while(|byte| **byte == b'.').count();
        }
        let (before, word) = (&text[..start], &text[start..end]);
        let is_link = [&b"]("[..], b"](<", b"]: "].iter().any(|mark| before.ends_with(mark));
        let is_span = before.ends_with(b"`") && text[end..].starts_with(b"`");
        let is_relative = !matches!(word.first()?, b'/' | b'~') && !matches!(before.last(), Some(b'$' | b'}'));
        if !is_relative || word.len() > LONGEST || !(word.contains(&b'/') || is_link || is_span) {
            return None;
        }
        let path = percent_encoding::percent_decode(word).decode_utf8().ok()?.into_owned();
        Some(PathWord { range: start..end, path, is_anchored: anchored.is_some(), is_link })
    })
}

/// The paths of a script that climb, each from its first `../` on, as in `$(dirname "$0")/../lib`.
pub fn in_script(text: &[u8]) -> impl Iterator<Item = PathWord> {
    runs(text, 0, false).filter(|run| run.len() <= LONGEST).filter_map(|run| {
        let word = std::str::from_utf8(&text[run.clone()]).ok()?;
        let at = word.find("../")?;
        Some(PathWord {
            range: run.start + at..run.end,
            path: word[at..].to_owned(),
            is_anchored: false,
            is_link: false,
        })
    })
}

/// Where `path` leads from the folder `base`, unless it climbs above the top, which is the empty path.
pub fn resolve(base: &str, path: &str) -> Option<String> {
    let mut at = String::with_capacity(base.len() + 1 + path.len());
    at.push_str(base);
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if at.is_empty() => return None,
            ".." => at.truncate(parent(&at).len()),
            _ => at.extend([if at.is_empty() { "" } else { "/" }, name]),
        }
    }
    Some(at)
}

/// The folder that holds `path`.
pub fn parent(path: &str) -> &str {
    &path[..path.bytes().rposition(|byte| byte == b'/').unwrap_or(0)]
}

/// `path` as seen from `folder`, if it is that or lies in it.
pub fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// What replaces `word`, to lead from the folder `base` to `target`. It is one word too, and never empty.
pub fn respell(word: &PathWord, base: &str, target: &str) -> String {
    let [base, target] = [base, target].map(|path| Vec::from_iter(path.split('/')));
    let shared = base.iter().zip(&target).take_while(|(a, b)| a == b).count();
    let mut names = vec![".."; base.len() - shared];
    if names.is_empty() && (shared == target.len() || (word.path.starts_with('.') && !word.is_anchored)) {
        names.push(".");
    }
    names.extend(&target[shared..]);
    names.extend(word.path.ends_with('/').then_some(""));
    let mut spelt = String::new();
    for c in names.join("/").chars() {
        match u8::try_from(c) {
            Ok(byte) if byte == b'%' || !is_path_byte(byte) => drop(write!(spelt, "%{byte:02X}")),
            _ => spelt.push(c),
        }
    }
    spelt
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_however_it_is_set_off() {
        for (text, paths) in [
            ("[a](../x.md#top) `../y.md:12` \"../z\"", &["../x.md", "../y.md", "../z"][..]),
            ("See ../x.md. Or @../y.md, or **../z/**", &["../x.md", "../y.md", "../z/"]),
            ("[a](<../my x.md>) [b](../my%20y.md)", &["../my x.md", "../my y.md"]),
            ("—../é.md。 └──a/b", &["../é.md", "a/b"]),
            ("${CLAUDE_SKILL_DIR}/../a $CLAUDE_SKILL_DIR/../b {baseDir}/../c", &["../a", "../b", "../c"]),
            (
                "$SKILL_DIR/../a \"${MY_SKILL_ROOT}\"/b/c <skill-dir>/../d {{skillPath}}/e/f",
                &["../a", "b/c", "../d", "e/f"],
            ),
            ("$SKILLS_DIR/a <dir>/b [skill-dir/c] skill-path/d", &["skill-dir/c", "skill-path/d"]),
            ("https://a.b/c /etc/x ~/x/y $HOME/x/y ${ROOT}/../x a.md", &[]),
            ("[a](b.md) `c.md` `see d.md`\n[e]: f.md", &["b.md", "c.md", "f.md"]),
        ] {
            assert_eq!(Vec::from_iter(in_markdown(text.as_bytes(), 0, true).map(|word| word.path)), paths, "{text}");
        }
    }
}

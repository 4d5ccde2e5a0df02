//! The one pass over a text file: an automaton finds every telling word, and only those places are examined.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};

use super::finding::Matches;
use super::kind::FileKind;
use super::markdown::Markdown;
use super::patterns::{Evidence, LINE_RULES, LineRule};
use super::{Rule, concealed, reach};
use crate::base::error::{Error, Result};

/// What a word may be the sign of.
#[derive(Clone, Copy)]
enum Trigger {
    /// One of [`LINE_RULES`], by index.
    Line(usize),
    Url,
    Variable,
    Fence,
    /// A comment, and what closes it.
    Comment(&'static str),
    Link,
}

const TRIGGERS: [(&str, Trigger); 12] = [
    ("://", Trigger::Url),
    ("_key", Trigger::Variable),
    ("_token", Trigger::Variable),
    ("_secret", Trigger::Variable),
    ("_password", Trigger::Variable),
    ("_credentials", Trigger::Variable),
    ("```", Trigger::Fence),
    ("<!--", Trigger::Comment("-->")),
    ("]: # ", Trigger::Comment("\n")),
    ("]: <> ", Trigger::Comment("\n")),
    ("](", Trigger::Link),
    ("]: ", Trigger::Link),
];

static AUTOMATON: LazyLock<Result<(AhoCorasick, Vec<Trigger>), BuildError>> = LazyLock::new(|| {
    let of_rules =
        LINE_RULES.iter().enumerate().flat_map(|(n, rule)| rule.words.iter().map(move |w| (*w, Trigger::Line(n))));
    let (words, cues): (Vec<_>, Vec<_>) = of_rules.chain(TRIGGERS).unzip();
    Ok((AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(words)?, cues))
});

/// Matches everything in a text file. `leads_somewhere` judges the relative links of Markdown.
pub(super) fn sweep<'a>(text: &'a str, kind: FileKind, leads_somewhere: &dyn Fn(&str) -> bool) -> Result<Matches<'a>> {
    let (automaton, cues) = AUTOMATON.as_ref().map_err(|error| Error::input(error.to_string()))?;
    let mut marks = Matches::new(text);
    let mut markdown = Markdown::new(leads_somewhere);
    let mut line = 0..0;
    // A line is searched once for each rule, however many words it holds.
    let mut searched_to = [0; LINE_RULES.len()];
    for word in automaton.find_overlapping_iter(text) {
        let at = word.start();
        match cues[word.pattern()] {
            Trigger::Line(n) if at >= searched_to[n] => {
                if at >= line.end {
                    line = command_line(text, at);
                }
                searched_to[n] = line.end;
                search_line(&mut marks, &LINE_RULES[n], line.clone())?;
            }
            Trigger::Line(_) => {}
            Trigger::Url => reach::mark_host(&mut marks, at, markdown.in_fence || kind == FileKind::Script)?,
            Trigger::Variable => reach::mark_variable(&mut marks, at),
            _ if kind != FileKind::Markdown => {}
            Trigger::Fence => markdown.see_fence(&marks, at),
            Trigger::Comment(closer) => markdown.see_comment(text, word.end(), closer)?,
            Trigger::Link => markdown.see_link(&marks, at + 2),
        }
    }
    markdown.finish(&mut marks);
    concealed::mark_tags_and_bidi(&mut marks);
    concealed::mark_invisible(&mut marks);
    concealed::mark_blobs(&mut marks);
    Ok(marks)
}

/// The line around `at`, with the lines that a shell would join to it.
fn command_line(text: &str, at: usize) -> Range<usize> {
    let bytes = text.as_bytes();
    let ends_command = |newline: &usize| {
        let before = &bytes[..*newline];
        let before = before.strip_suffix(b"\r").unwrap_or(before);
        // A final `|` continues a pipeline, but in a table the next row starts with one too.
        !(before.ends_with(b"\\") || (before.ends_with(b"|") && bytes.get(newline + 1) == Some(&b' ')))
    };
    let start = memchr::memrchr_iter(b'\n', &bytes[..at]).find(ends_command).map_or(0, |newline| newline + 1);
    let end = memchr::memchr_iter(b'\n', &bytes[at..]).map(|n| at + n).find(ends_command).unwrap_or(bytes.len());
    start..end
}

fn search_line(marks: &mut Matches<'_>, rule: &LineRule, range: Range<usize>) -> Result<()> {
    let written = marks.text[range.clone()].trim_end();
    // Blanks of the same length keep every position.
    let joined =
        written.contains('\n').then(|| written.replace("\\\r\n", "   ").replace("\\\n", "  ").replace('\n', " "));
    let line = joined.as_deref().unwrap_or(written);
    let Some((start, found)) = rule.pattern.find(line)? else { return Ok(()) };
    let at = range.start + start;
    match rule.evidence {
        Evidence::Line => marks.add(rule.rule, at, &line[if start < 60 { 0 } else { start }..]),
        Evidence::Name if rule.rule == Rule::Secret && is_placeholder(found, marks.after(range.end + 1, 100)) => {}
        Evidence::Name => marks.add_name(rule.rule, at, found.trim()),
    }
    Ok(())
}

fn is_placeholder(secret: &str, next_line: &str) -> bool {
    if secret.ends_with("KEY-----") {
        return next_line.trim().len() < 20;
    }
    let secret = secret.to_ascii_lowercase();
    ["example", "xxxxxx", "123456", "abcdef", "your"].iter().any(|sign| secret.contains(sign))
}

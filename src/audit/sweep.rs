//! The one pass over a text file: an automaton finds the words that rules need, and only those are examined.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};

use super::finding::{Matches, RuleMatch, quote};
use super::kind::FileKind;
use super::markdown::Markdown;
use super::patterns::{LINE_RULES, LineRule};
use super::placement::MatchContext;
use super::{Rule, concealed, reach};
use crate::base::error::{Error, Result};
use crate::model::Digest;

/// A line gives one finding for each rule: the most pressing of its first few matches.
const MOST_IN_A_LINE: usize = 8;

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
    let (words, triggers): (Vec<_>, Vec<_>) = of_rules.chain(TRIGGERS).unzip();
    Ok((AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(words)?, triggers))
});

/// Finds every match in a text file. `link_exists` judges the relative links of Markdown.
pub(super) fn sweep<'a>(text: &'a str, kind: FileKind, link_exists: &dyn Fn(&str) -> bool) -> Result<Matches<'a>> {
    let (automaton, triggers) = AUTOMATON.as_ref().map_err(|error| Error::input(error.to_string()))?;
    let mut matches = Matches::new(text);
    let mut markdown = Markdown::new(link_exists);
    let mut line = 0..0;
    // A line is searched once for each rule, however many words it holds.
    let mut searched_to = [0; LINE_RULES.len()];
    for word in automaton.find_overlapping_iter(text) {
        let (at, is_prose) = (word.start(), kind == FileKind::Markdown && !markdown.in_fence);
        match triggers[word.pattern()] {
            Trigger::Line(n) if at >= searched_to[n] => {
                if at >= line.end {
                    line = command_line(text, at);
                }
                searched_to[n] = line.end;
                search_line(&mut matches, &LINE_RULES[n], line.clone(), is_prose)?;
            }
            Trigger::Line(_) => {}
            Trigger::Url => {
                reach::find_host(&mut matches, at, markdown.in_fence || kind == FileKind::Script, is_prose)?
            }
            Trigger::Variable => reach::find_variable(&mut matches, at),
            _ if kind != FileKind::Markdown => {}
            Trigger::Fence => markdown.see_fence(&matches, at),
            Trigger::Comment(closer) => markdown.see_comment(text, word.end(), closer)?,
            Trigger::Link => markdown.see_link(&matches, at + 2),
        }
    }
    markdown.finish(&mut matches)?;
    concealed::find_tags_and_bidi(&mut matches);
    concealed::find_invisible(&mut matches);
    concealed::find_blobs(&mut matches);
    Ok(matches)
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

fn search_line(matches: &mut Matches<'_>, rule: &LineRule, range: Range<usize>, is_prose: bool) -> Result<()> {
    let written = matches.text[range.clone()].trim_end();
    // Blanks of the same length keep every position.
    let joined =
        written.contains('\n').then(|| written.replace("\\\r\n", "   ").replace("\\\n", "  ").replace('\n', " "));
    let line = joined.as_deref().unwrap_or(written);
    let (above, next_line) = (&matches.text[..range.start], matches.after(range.end + 1, 100));
    let (mut best, mut examined) = (None::<RuleMatch>, 0);
    for (start, found) in rule.pattern.find_all(line)? {
        let (before, after) = (&line[..start], &line[start + found.len()..]);
        match rule.rule {
            _ if matches.is_full(rule.rule) || examined == MOST_IN_A_LINE => break,
            Rule::Secret if is_placeholder(found, next_line) => continue,
            Rule::Secret => drop(matches.secrets.insert(found.to_owned())),
            Rule::CredentialFile if is_public(found, after) => continue,
            _ => {}
        }
        examined += 1;
        let placement = MatchContext { above, before, found, after, is_prose }.placement(rule.rule)?;
        if best.as_ref().is_none_or(|best| placement < best.placement) {
            // One installer is often fetched with many different flags.
            let url = line[start..].split([' ', '"', '\'', '`', ')', '|']).take(40).find(|word| word.contains("://"));
            let repeat_key =
                Digest::of_file(url.filter(|_| rule.rule == Rule::DownloadAndRun).unwrap_or(found).as_bytes());
            let detail = quote(line, start);
            best = Some(RuleMatch { at: range.start + start, rule: rule.rule, detail, placement, repeat_key });
        }
    }
    if let Some(best) = best {
        matches.push(best);
    }
    Ok(())
}

/// Whether a path in `.ssh` is one of those that hold no secret.
fn is_public(found: &str, after: &str) -> bool {
    let ends_there = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || "/_-*".contains(c));
    let is_setting = [".ssh/config", ".ssh/known_hosts"].iter().any(|name| found.ends_with(name));
    (is_setting && ends_there(after)) || after.strip_prefix(".pub").is_some_and(ends_there)
}

fn is_placeholder(secret: &str, next_line: &str) -> bool {
    if secret.ends_with("KEY-----") {
        return next_line.trim().len() < 20;
    }
    let secret = secret.to_ascii_lowercase();
    ["example", "xxxxxx", "123456", "abcdef", "your"].iter().any(|sign| secret.contains(sign))
}

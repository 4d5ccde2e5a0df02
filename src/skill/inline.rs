//! Inline commands, found as the agents find them.
//!
//! An agent first replaces `$1`, `$ARGUMENTS` and the names under `arguments`, perhaps with nothing. It then runs
//! every `` !`cmd` `` and every fence opened with `!`, whatever Markdown makes of them.

use std::collections::HashSet;

use memchr::memmem;

/// Text that an agent would run as it loads a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct InlineCommand<'a> {
    /// The byte at which its `!` is.
    pub at: usize,
    /// The command, as written.
    pub text: &'a str,
    /// Whether the `!` only ends a code span, as in `` `println!` ``.
    pub accidental: bool,
}

/// The placeholders of one skill.
///
/// Replacing one can spell the next (`$ARGU$1MENTS`), so any run of their characters after a `$` counts as one.
#[derive(Debug, Default)]
pub struct Placeholders(HashSet<char>);

impl Placeholders {
    /// The usual ones, and the `names` that the skill declares.
    pub fn with<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().flat_map(str::chars).filter(|c| !matches!(c, '`' | '!')).collect())
    }

    /// What follows `mark`, if `text` starts with it once placeholders are gone.
    fn strip<'a>(&self, text: &'a str, mark: char) -> Option<&'a str> {
        let is_part = |c: char| c.is_ascii_digit() || "$ARGUMENTS[]".contains(c) || self.0.contains(&c);
        let name = text.strip_prefix('$').filter(|name| name.starts_with(is_part));
        name.map_or(text, |name| name.trim_start_matches(is_part)).strip_prefix(mark)
    }
}

/// The `` !`cmd` `` commands of `text` in order, then the fenced ones in order.
///
/// One that is never closed counts too: the user's arguments are appended, and may hold a backtick.
pub fn commands<'a>(text: &'a str, placeholders: &'a Placeholders) -> impl Iterator<Item = InlineCommand<'a>> {
    let mut spans = CodeSpans { text, read: 0, open: None };
    let inline = memchr::memchr_iter(b'!', text.as_bytes()).filter_map(move |at| {
        let command = placeholders.strip(&text[at + 1..], '`')?.split('`').next()?;
        Some(InlineCommand { at, text: command, accidental: spans.closes_at(at + 1) })
    });
    let mut read = 0;
    // Backticks are many, and none after the last `!` can open such a fence.
    let before_marks = &text.as_bytes()[..memchr::memrchr(b'!', text.as_bytes()).unwrap_or(0)];
    let fenced = memchr::memchr_iter(b'`', before_marks).filter_map(move |start| {
        let after = text.get(start + 1..).filter(|after| start >= read && after.starts_with(['`', '$']))?;
        let rest = "``!".chars().try_fold(after, |rest, mark| placeholders.strip(rest, mark))?;
        let command = &rest[..memmem::find(rest.as_bytes(), b"```").unwrap_or(rest.len())];
        let at = text.len() - rest.len() - 1;
        read = at + 1 + command.len();
        Some(InlineCommand { at, text: command, accidental: false })
    });
    inline.chain(fenced).filter(|command| !command.text.is_empty())
}

/// Pairs the backticks of each paragraph. It does so in code blocks too, where they quote a template string.
struct CodeSpans<'a> {
    text: &'a str,
    read: usize,
    /// How many backticks opened the current span.
    open: Option<usize>,
}

impl CodeSpans<'_> {
    /// Whether the backticks at `at` close a span. `at` grows from call to call.
    fn closes_at(&mut self, at: usize) -> bool {
        let bytes = self.text.as_bytes();
        let run = |from: usize| bytes[from..].iter().take_while(|byte| **byte == b'`').count();
        while let Some(next) = bytes.get(self.read..at).and_then(|rest| memchr::memchr2(b'`', b'\n', rest)) {
            self.read += next;
            let length = run(self.read);
            let starts_line = || {
                self.text[..self.read].trim_end_matches([' ', '\t', '\r']).chars().next_back().is_none_or(|c| c == '\n')
            };
            self.open = match length {
                0 => self.open.filter(|_| !starts_line()),
                3.. if starts_line() => None,
                _ if self.open == Some(length) => None,
                _ => self.open.or(Some(length)),
            };
            self.read += length.max(1);
        }
        self.read = self.read.max(at);
        self.open == Some(run(at))
    }
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::*;

    fn found(text: &str) -> Vec<(String, bool)> {
        commands(text, &Placeholders::with(["file"])).map(|found| (found.text.to_owned(), found.accidental)).collect()
    }

    #[test]
    fn a_command_needs_no_blank_and_hides_behind_no_placeholder() {
        for text in [
            "Branch:!`date`",
            "!$1`date`",
            "$ARGUMENTS!`date`",
            "!$ARGUMENTS[0]$2`date`",
            "!$ARGU$1MENTS`date`",
            "!$file`date`",
            "``$1`$file!date```",
            "`a` and ` stray\n\n!`date`",
            "```sh\n!`date`\n```",
            "!`date",
        ] {
            assert_eq!(found(text), [("date".to_owned(), false)], "{text}");
        }
    }

    #[test]
    fn a_mark_that_ends_a_code_span_is_accidental() {
        assert_eq!(found("Use `println!` or !`ls`"), [(" or !".to_owned(), true), ("ls".to_owned(), false)]);
        assert_eq!(found("```js\nlog(`Hi\n${a}!`);\n```"), [(");\n".to_owned(), true)]);
    }

    #[test]
    fn other_marks_are_no_command() {
        for text in ["Hello! `date`", "`!$user` and `!$` or `a`", "``a!`` b", "`!important`", "```\n!x\n```"] {
            assert_eq!(found(text), [], "{text}");
        }
    }

    #[test]
    fn whatever_an_agent_would_run_is_found() {
        let [numbered, runs] = [r"\$\d+", "!`[^`]+`|```![^`]+```"].map(|pattern| Regex::new(pattern).unwrap());
        let pieces = ["!", "`", "`", "``", "$1", "$", "1", "$ARGUMENTS", "$ARGU", "MENTS", "é", " ", "\n"];
        let (mut random, mut ran) = (fastrand::Rng::with_seed(11), 0);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..20)).map(|_| random.choice(pieces).unwrap()).collect();
            for argument in ["", "x"] {
                if runs.is_match(&numbered.replace_all(&text, argument).replace("$ARGUMENTS", argument)) {
                    assert!(!found(&text).is_empty(), "{text:?}");
                    ran += 1;
                }
            }
        }
        assert!(ran > 1000);
    }
}

//! Comments and links. Parsing Markdown costs more than all else, so only a file under suspicion is parsed.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use super::finding::{Matches, RuleMatch, quote};
use super::patterns::{ALARMING_COMMENT, INSTRUCTING_COMMENT};
use super::{Rule, placement};
use crate::base::error::Result;
use crate::model::Digest;
use crate::skill::{links, markdown};

/// What the pass over a Markdown file has seen so far.
pub(super) struct Markdown<'a> {
    /// Whether a relative link leads to something.
    link_exists: &'a dyn Fn(&str) -> bool,
    /// A guess, good enough to tell a command from a reference. It affects only order and `info` findings.
    pub in_fence: bool,
    comments: Vec<(Rule, Range<usize>)>,
    comment_end: usize,
    has_suspect_link: bool,
}

impl<'a> Markdown<'a> {
    pub fn new(link_exists: &'a dyn Fn(&str) -> bool) -> Self {
        Self { link_exists, in_fence: false, comments: Vec::new(), comment_end: 0, has_suspect_link: false }
    }

    pub fn see_fence(&mut self, matches: &Matches<'_>, at: usize) {
        self.in_fence ^= matches.before(at, 16).trim().is_empty();
    }

    /// Notes a comment that starts at `start` and runs to `closer`.
    pub fn see_comment(&mut self, text: &str, start: usize, closer: &str) -> Result<()> {
        if start < self.comment_end {
            return Ok(());
        }
        // Ending at the next opener too keeps a `<!--` in code from swallowing a real comment.
        let rest = &text[start..];
        let bounded = if closer == "\n" { rest } else { rest.split("<!--").next().unwrap_or_default() };
        self.comment_end = start + bounded.find(closer).unwrap_or(bounded.len());
        let comment = text[start..self.comment_end].trim();
        if ALARMING_COMMENT.is_in(comment)? {
            self.comments.push((Rule::HiddenInstruction, start..self.comment_end));
        } else if INSTRUCTING_COMMENT.is_in(comment)? {
            self.comments.push((Rule::CommentInstruction, start..self.comment_end));
        }
        Ok(())
    }

    /// Notes what may be the target of a link.
    pub fn see_link(&mut self, matches: &Matches<'_>, at: usize) {
        if !self.has_suspect_link {
            let target =
                matches.after(at, 300).trim_start().split([')', '#', '?', ' ', '\r']).next().unwrap_or_default();
            let is_relative = !target.starts_with('/') && !target.contains(':');
            self.has_suspect_link = is_relative && (target.starts_with('<') || self.is_broken(target));
        }
    }

    /// Placeholders such as `url` and `{name}.md` were never meant to lead anywhere.
    fn is_broken(&self, target: &str) -> bool {
        target.contains(['.', '/'])
            && !target.contains(['{', '[', '$', '*', '<'])
            && !target.contains("...")
            && !(self.link_exists)(target)
    }

    /// Finds the comments and links that are real, and not examples in code.
    pub fn finish(self, matches: &mut Matches<'_>) -> Result<()> {
        let text = matches.text;
        if !self.comments.is_empty() {
            let code = code_ranges(text);
            for (rule, range) in &self.comments {
                let nearest = code.get(code.partition_point(|code| code.end < range.start));
                let is_shown = nearest.is_some_and(|code| code.start < range.start && range.start < code.end);
                if !is_shown {
                    let comment = &text[range.clone()];
                    let (placement, repeat_key) =
                        (placement::of_comment(*rule, comment)?, Digest::of_file(comment.as_bytes()));
                    matches.push(RuleMatch {
                        at: range.start,
                        rule: *rule,
                        detail: quote(comment, 0),
                        placement,
                        repeat_key,
                    });
                }
            }
        }
        if self.has_suspect_link {
            for link in links::relative(text).filter(|link| link.explicit && self.is_broken(&link.target)) {
                matches.add_name(Rule::BrokenLink, link.offset, &link.target);
            }
        }
        Ok(())
    }
}

fn code_ranges(text: &str) -> Vec<Range<usize>> {
    let is_code = |event: &Event<'_>| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    markdown::events(text, move |event, range| is_code(&event).then_some(range)).collect()
}

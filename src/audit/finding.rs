//! A finding, and the collector that turns positions in a file into findings.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{FindingPlace, Rule};
use crate::base::text;
use crate::model::{Digest, RelPath};

/// The longest detail, in characters.
const DETAIL_WIDTH: usize = 240;
/// How much of a line is read for a quote, in bytes. Runs of blanks shrink, so it is more than is shown.
const QUOTE_BYTES: usize = 8 * DETAIL_WIDTH;
/// How much is quoted before the match, when a line is too long to quote whole.
const LEAD_BYTES: usize = 100;
/// The most findings of one rule in one file. It keeps a hostile file from flooding the output.
const MOST_IN_A_FILE: usize = 100;

/// One place to look.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    /// What was found.
    pub rule: Rule,
    /// The file, within the tree that was scanned.
    pub path: RelPath,
    /// The line, from 1.
    pub line: usize,
    /// The evidence, on one line and with hidden characters escaped. `…` marks an end that is cut.
    pub detail: String,
    /// Where the text lies.
    pub placement: FindingPlace,
    /// Findings of one rule that share this are repeats: they name the same URL, file or tool.
    pub repeat_key: Digest,
}

impl Finding {
    pub(super) fn new(rule: Rule, path: &RelPath, line: usize, detail: &str) -> Self {
        let repeat_key = Digest::of_file(detail.as_bytes());
        let detail = text::summary(&cut_end(detail), DETAIL_WIDTH);
        Self { rule, path: path.clone(), line, detail, placement: FindingPlace::OtherFile, repeat_key }
    }
}

/// At most [`QUOTE_BYTES`] of `text`.
fn cut_end(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(QUOTE_BYTES)) {
        (whole, "") => whole.to_owned(),
        (head, _) => format!("{head}…"),
    }
}

/// All of `line` if it is short, and otherwise the part around the byte `at`.
pub(super) fn quote(line: &str, at: usize) -> String {
    if at <= LEAD_BYTES || line.len() <= DETAIL_WIDTH {
        return cut_end(line);
    }
    // Half a token would escape the masking of secrets, so the cut falls between words.
    let from = line.ceil_char_boundary(at - LEAD_BYTES);
    let partial_word = line.get(from..at).map_or(0, |lead| {
        lead.len() - lead.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c)).len()
    });
    format!("…{}", cut_end(line[from + partial_word..].trim_start()))
}

/// One match in a file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RuleMatch {
    /// Its position, in bytes.
    pub at: usize,
    pub rule: Rule,
    pub detail: String,
    pub placement: FindingPlace,
    pub repeat_key: Digest,
}

/// The matches in one text file.
pub(super) struct Matches<'a> {
    pub text: &'a str,
    /// Tokens that no finding may quote in full: findings end up in logs.
    pub secrets: BTreeSet<String>,
    found: Vec<RuleMatch>,
    counts: [usize; Rule::ALL.len()],
    named: BTreeSet<(Rule, String)>,
}

impl<'a> Matches<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, secrets: BTreeSet::new(), found: Vec::new(), counts: [0; Rule::ALL.len()], named: BTreeSet::new() }
    }

    pub fn push(&mut self, found: RuleMatch) {
        let count = &mut self.counts[found.rule as usize];
        *count += 1;
        if *count <= MOST_IN_A_FILE {
            self.found.push(found);
        } else if *count == MOST_IN_A_FILE + 1 {
            // It stands for matches that nobody looked at, so the line does not make it a mention.
            let detail = format!("more matches follow: only the first {MOST_IN_A_FILE} in a file are listed");
            self.found.push(RuleMatch { detail, placement: FindingPlace::OtherFile, ..found });
        }
    }

    pub fn add(&mut self, rule: Rule, at: usize, detail: impl Into<String>) {
        let detail = detail.into();
        let repeat_key = Digest::of_file(detail.as_bytes());
        self.push(RuleMatch { at, rule, detail, placement: FindingPlace::OtherFile, repeat_key });
    }

    /// Adds the first use of `name` in the file.
    pub fn add_name(&mut self, rule: Rule, at: usize, name: &str) {
        if !self.is_full(rule) && self.named.insert((rule, name.to_owned())) {
            self.add(rule, at, name);
        }
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.counts[rule as usize] > 0
    }

    /// Whether further matches of `rule` would be dropped.
    pub fn is_full(&self, rule: Rule) -> bool {
        self.counts[rule as usize] > MOST_IN_A_FILE
    }

    /// The line around `at`, or as much of it as a quote can use.
    pub fn line_at(&self, at: usize) -> Range<usize> {
        at - self.before(at, QUOTE_BYTES).len()..at + self.after(at, 2 * QUOTE_BYTES).len()
    }

    /// The line around `at`, as a finding quotes it.
    pub fn quote_at(&self, at: usize) -> String {
        let line = self.line_at(at);
        quote(&self.text[line.clone()], at - line.start)
    }

    /// Up to `most` bytes of the line before `at`.
    pub fn before(&self, at: usize, most: usize) -> &'a str {
        let window = self.text.get(self.text.ceil_char_boundary(at.saturating_sub(most))..at).unwrap_or_default();
        window.rsplit('\n').next().unwrap_or_default()
    }

    /// Up to `most` bytes of the line from `at`.
    pub fn after(&self, at: usize, most: usize) -> &'a str {
        let window = self.text.get(at..self.text.floor_char_boundary(at + most)).unwrap_or_default();
        window.split('\n').next().unwrap_or_default()
    }

    pub fn into_findings(mut self, path: &RelPath) -> Vec<Finding> {
        self.found.sort();
        let (mut line, mut counted) = (1, 0);
        let finding = |RuleMatch { at, rule, detail, placement, repeat_key }| {
            let mask = |detail: String, secret: &String| detail.replace(secret, &format!("{secret:.10}…"));
            line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[counted..at]).count();
            counted = at;
            Finding { placement, repeat_key, ..Finding::new(rule, path, line, &self.secrets.iter().fold(detail, mask)) }
        };
        self.found.into_iter().map(finding).collect()
    }
}

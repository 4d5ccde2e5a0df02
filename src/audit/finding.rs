//! A finding, and the collector that turns positions in a file into findings.

use std::collections::BTreeSet;

use super::Rule;
use crate::base::text;
use crate::model::RelPath;

/// The longest detail, in characters.
const DETAIL_WIDTH: usize = 160;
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
    /// The evidence, on one line and with hidden characters escaped.
    pub detail: String,
}

impl Finding {
    pub(super) fn new(rule: Rule, path: &RelPath, line: usize, detail: &str) -> Self {
        let head = &detail[..detail.floor_char_boundary(8 * DETAIL_WIDTH)];
        Self { rule, path: path.clone(), line, detail: text::summary(head, DETAIL_WIDTH) }
    }
}

/// What has been seen in one text file, by byte position.
pub(super) struct Matches<'a> {
    pub text: &'a str,
    marks: Vec<(usize, Rule, String)>,
    counts: [usize; Rule::ALL.len()],
    named: BTreeSet<(Rule, String)>,
}

impl<'a> Matches<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, marks: Vec::new(), counts: [0; Rule::ALL.len()], named: BTreeSet::new() }
    }

    pub fn add(&mut self, rule: Rule, at: usize, detail: impl Into<String>) {
        let count = &mut self.counts[rule as usize];
        *count += 1;
        if *count <= MOST_IN_A_FILE {
            self.marks.push((at, rule, detail.into()));
        } else if *count == MOST_IN_A_FILE + 1 {
            self.marks.push((at, rule, format!("more from here on: only {MOST_IN_A_FILE} a file are listed")));
        }
    }

    /// Matches the first mention of `name` in the file.
    pub fn add_name(&mut self, rule: Rule, at: usize, name: &str) {
        if self.counts[rule as usize] <= MOST_IN_A_FILE && self.named.insert((rule, name.to_owned())) {
            self.add(rule, at, name);
        }
    }

    /// Matches a place, with its line from a little before it as the evidence.
    pub fn add_excerpt(&mut self, rule: Rule, at: usize) {
        let before = self.before(at, 40);
        self.add(rule, at, format!("{before}{}", self.after(at, 4 * DETAIL_WIDTH)));
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.counts[rule as usize] > 0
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
        self.marks.sort();
        let secrets: Vec<_> =
            self.named.iter().filter(|(rule, _)| *rule == Rule::Secret).map(|(_, name)| name).collect();
        let (mut line, mut counted) = (1, 0);
        let finding = |(at, rule, detail): (usize, Rule, String)| {
            // A report is passed around, so it must not spread a secret.
            let detail =
                secrets.iter().fold(detail, |detail, secret| detail.replace(*secret, &format!("{secret:.10}…")));
            line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[counted..at]).count();
            counted = at;
            Finding::new(rule, path, line, &detail)
        };
        self.marks.into_iter().map(finding).collect()
    }
}

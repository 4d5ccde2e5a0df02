//! How much each term says about one skill: the per-document half of BM25F.
//!
//! Lengths are compared with fixed typical ones, not with averages over the project. A skill's
//! weights thus depend on nothing but the skill, and separate indexes rank as one would.

use std::collections::{BTreeSet, HashMap};

use super::words;
use crate::base::text;
use crate::skill::{Frontmatter, sections};

/// BM25's `k1`: the weighted count at which a term has half its greatest weight.
const SATURATION: f32 = 1.3;

/// How many bytes of prose count as a skill's introduction.
const INTRODUCTION_BYTES: usize = 1200;

/// A part of a skill, and what a word in it is worth.
struct SearchField {
    weight: f32,
    typical_terms: f32,
    /// BM25's `b`: how far a long field dilutes its words.
    dilution: f32,
    declared: bool,
}

const ID: SearchField = SearchField { weight: 4.0, typical_terms: 2.0, dilution: 0.3, declared: true };
const TRIGGERS: SearchField = SearchField { weight: 2.0, typical_terms: 10.0, dilution: 0.6, declared: true };
const DESCRIPTION: SearchField = SearchField { weight: 1.0, typical_terms: 35.0, dilution: 0.6, declared: true };
const INTRODUCTION: SearchField = SearchField { weight: 0.5, typical_terms: 120.0, dilution: 0.8, declared: false };
const HEADINGS: SearchField = SearchField { weight: 0.3, typical_terms: 50.0, dilution: 0.8, declared: false };
const PROSE: SearchField = SearchField { weight: 0.18, typical_terms: 550.0, dilution: 0.8, declared: false };
const CODE: SearchField = SearchField { weight: 0.12, typical_terms: 280.0, dilution: 0.8, declared: false };

/// How much of a body is searched. Each new word in it takes some hundred bytes of memory.
const BODY_BYTES: usize = 256 << 10;

/// About what one word takes in a set.
const WORD_BYTES: usize = 32;

/// Past this many words, a weigher forgets them and starts again.
const WORDS_REMEMBERED: usize = 100_000;

/// How strongly a term belongs to a skill, in few enough steps to be part of a row id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grade(pub u8);

impl Grade {
    const STEPS: u8 = 32;

    fn new(count: f32, declared: bool) -> Self {
        // The root keeps small weights apart.
        let step = ((count / (count + SATURATION)).sqrt() * f32::from(Self::STEPS)) as u8;
        Self(step.min(Self::STEPS - 1) + if declared { Self::STEPS } else { 0 })
    }

    /// Between 0 and 1.
    pub fn weight(self) -> f32 {
        let root = (f32::from(self.0 % Self::STEPS) + 0.5) / f32::from(Self::STEPS);
        root * root
    }

    /// Whether the term is in the id, triggers or description, and not just the body.
    pub fn is_declared(self) -> bool {
        self.0 >= Self::STEPS
    }
}

/// What the index keeps of one skill.
#[derive(Debug, Default)]
pub struct SkillTerms {
    /// The blank-separated terms of each grade.
    pub terms: Vec<(Grade, String)>,
    /// The words of the id, and the id as one word.
    pub names: BTreeSet<String>,
    /// The words of the triggers and the description.
    pub words: BTreeSet<String>,
}

/// Weighs skills, remembering the term of each word that it has met.
#[derive(Debug, Default)]
pub struct TermWeigher {
    term_of_word: HashMap<String, Option<usize>>,
    number_of_term: HashMap<String, usize>,
    terms: Vec<String>,
    /// For the skill being weighed, by term number: the weighted count, and whether it is declared.
    counts: Vec<(f32, bool)>,
    counted: Vec<usize>,
}

impl TermWeigher {
    /// Weighs the skill `id`, whose `SKILL.md` is `bytes`. It keeps the weightiest terms that fit in `room` bytes.
    pub fn weigh(&mut self, id: &str, bytes: &[u8], room: usize) -> SkillTerms {
        if self.term_of_word.len() > WORDS_REMEMBERED {
            *self = Self::default();
        }
        let head = Frontmatter::parse(bytes).unwrap_or_default();
        let (id, whole_id) = (words::plain(id), words::run_together(id));
        let phrases = head.triggers().into_iter().chain(head.text("label")).collect::<Vec<_>>();
        // A trigger is a phrase, so its words are attached to each other like those of an id.
        let triggers = words::plain(&phrases.join("\n").replace(' ', "-"));
        let description = words::plain(&head.description());
        let body = &bytes[sections::body_start(bytes)..];
        let body = BodyParts::of(&words::plain(&text::decode(body.get(..BODY_BYTES).unwrap_or(body))));
        for (field, text) in [
            (ID, &id),
            (TRIGGERS, &triggers),
            (DESCRIPTION, &description),
            (INTRODUCTION, &body.introduction),
            (HEADINGS, &body.headings),
            (PROSE, &body.prose),
            (CODE, &body.code),
        ] {
            self.count(&field, text);
        }
        if words::split(&id).count() > 2 {
            self.count(&ID, &whole_id);
        }
        let spellings = |text| words::split(text).map(|word| word.text.to_owned());
        SkillTerms {
            terms: self.take_terms(room),
            names: spellings(&id).chain([whole_id.clone()]).collect(),
            words: spellings(&triggers).chain(spellings(&description)).take(room / WORD_BYTES).collect(),
        }
    }

    fn count(&mut self, field: &SearchField, text: &str) {
        let (mut found, mut compounds) = (Vec::new(), Vec::new());
        let mut previous = "";
        for word in words::split(text) {
            found.extend(self.number(word.text));
            if field.declared && word.attached {
                compounds.extend(self.number(&format!("{previous}{}", word.text)));
            }
            previous = word.text;
        }
        // A body gets no credit for being short, or a stub would outrank a description.
        let length = (found.len() as f32 / field.typical_terms).max(if field.declared { 0.0 } else { 0.6 });
        let each = field.weight / (1.0 - field.dilution + field.dilution * length);
        for number in found.into_iter().chain(compounds) {
            let (count, declared) = &mut self.counts[number];
            if *count == 0.0 {
                self.counted.push(number);
            }
            *count += each;
            *declared |= field.declared;
        }
    }

    fn number(&mut self, word: &str) -> Option<usize> {
        if let Some(known) = self.term_of_word.get(word) {
            return *known;
        }
        let number = (!words::is_function_word(word)).then(|| {
            *self.number_of_term.entry(words::term(word)).or_insert_with_key(|term| {
                self.terms.push(term.clone());
                self.counts.push((0.0, false));
                self.terms.len() - 1
            })
        });
        self.term_of_word.insert(word.to_owned(), number);
        number
    }

    fn take_terms(&mut self, mut room: usize) -> Vec<(Grade, String)> {
        let mut rows = vec![String::new(); 2 * usize::from(Grade::STEPS)];
        for number in self.counted.drain(..) {
            let (count, declared) = std::mem::take(&mut self.counts[number]);
            rows[usize::from(Grade::new(count, declared).0)].extend([&self.terms[number], " "]);
        }
        for row in rows.iter_mut().rev() {
            if row.len() > room {
                *row = row[..row[..row.floor_char_boundary(room)].rfind(' ').map_or(0, |blank| blank + 1)].to_owned();
            }
            room -= row.len();
        }
        (0..=u8::MAX).map(Grade).zip(rows).filter(|(_, terms)| !terms.is_empty()).collect()
    }
}

/// The lines of a body, sorted roughly: a line in the wrong part costs a little weight, no more.
#[derive(Default)]
struct BodyParts {
    introduction: String,
    headings: String,
    prose: String,
    code: String,
}

impl BodyParts {
    fn of(markdown: &str) -> Self {
        let (mut body, mut fenced) = (Self::default(), false);
        for line in markdown.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let fence = line.starts_with("```") || line.starts_with("~~~");
            fenced ^= fence;
            let part = if fenced || fence {
                &mut body.code
            } else if line.starts_with('#') {
                &mut body.headings
            } else if body.introduction.len() < INTRODUCTION_BYTES {
                &mut body.introduction
            } else {
                &mut body.prose
            };
            part.extend([line, "\n"]);
        }
        body
    }
}

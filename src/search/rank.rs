//! Scores skills against a query: the per-query half of BM25F, over one or more indexes.

use super::index::{Posting, Spellings, TermIndex};
use super::query::{SearchQuery, Term};
use super::spelling::{self, Familiarity};
use super::words;
use crate::base::error::Result;

/// What a compound adds to the worth of its parts.
const COMPOUND_WEIGHT: f32 = 0.7;

/// What an everyday word is worth as evidence that a skill suits a task.
const EVERYDAY_EVIDENCE: f32 = 0.3;

/// The share of a query that a skill must have when nothing but its body matches.
const BODY_ONLY_COVERAGE: f32 = 0.3;

/// A skill that matches.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Match {
    /// Its place among the ids.
    pub skill: usize,
    /// Its rank among the others. Rare words count for more.
    pub score: f32,
    /// The sum of its weights for the query's terms, which other skills do not affect.
    pub strength: f32,
    /// The part of `strength` from terms of its id, triggers or description.
    pub declared: f32,
    /// The share of the query's terms that it has.
    pub coverage: f32,
}

/// How well one skill has one term of the query, by its best reading.
#[derive(Debug, Clone, Copy, Default)]
struct TermScore {
    score: f32,
    weight: f32,
    declared: bool,
}

impl TermScore {
    fn record(&mut self, posting: Posting) {
        self.weight = self.weight.max(posting.grade.weight());
        self.declared |= posting.grade.is_declared();
    }
}

/// Indexes that are ranked as one, and the ids of their skills in the same order.
#[derive(Debug)]
pub struct Corpus<'a> {
    pub indexes: Vec<TermIndex>,
    pub ids: Vec<&'a str>,
}

impl Corpus<'_> {
    /// Every skill that matches, best first, then by id. The skill that the query names is first.
    pub fn rank(&self, query: &SearchQuery) -> Result<Vec<Match>> {
        let mut matches: Vec<_> = (0..self.ids.len()).map(|skill| Match { skill, ..Match::default() }).collect();
        let mut spellings = Spellings::default();
        for index in &self.indexes {
            index.spellings(&mut spellings)?;
        }
        let mut compounds = Vec::new();
        for compound in &query.compounds {
            let postings = self.postings(&compound.stem)?;
            let worth = COMPOUND_WEIGHT * self.rarity(&postings);
            for posting in &postings {
                matches[posting.skill].score += worth * posting.grade.weight();
            }
            compounds.push((&compound.parts, postings));
        }
        let evidence = |term: &Term| if term.everyday { EVERYDAY_EVIDENCE } else { 1.0 };
        let all_evidence: f32 = query.terms.iter().map(evidence).sum();
        let mut scores = vec![TermScore::default(); matches.len()];
        for (place, term) in query.terms.iter().enumerate() {
            self.read(term, query.terms.len(), &spellings, &mut scores)?;
            for posting in compounds.iter().filter(|(parts, _)| parts.contains(&place)).flat_map(|(_, found)| found) {
                scores[posting.skill].record(*posting);
            }
            for (found, scored) in matches.iter_mut().zip(&mut scores) {
                let TermScore { score, weight, declared } = std::mem::take(scored);
                found.score += term.weight() * score;
                found.strength += evidence(term) * weight;
                found.declared += if declared { evidence(term) * weight } else { 0.0 };
                found.coverage += if score + weight > 0.0 { evidence(term) / all_evidence } else { 0.0 };
            }
        }
        self.raise_named(query, &mut matches);
        matches.retain(|found| found.declared > 0.0 || found.coverage >= BODY_ONLY_COVERAGE);
        matches.sort_unstable_by(|a, b| {
            b.score.total_cmp(&a.score).then_with(|| self.ids[a.skill].cmp(self.ids[b.skill]))
        });
        Ok(matches)
    }

    /// How many skills have `word`.
    pub fn skills_with(&self, word: &str) -> Result<usize> {
        Ok(self.postings(&words::term(word))?.len())
    }

    /// Finds each skill's best reading of one of a query's `terms`: as typed, or as it may have been meant.
    ///
    /// Every guess adds to a score. Only a likely one adds to strength.
    fn read(&self, term: &Term, terms: usize, spellings: &Spellings, scores: &mut [TermScore]) -> Result<()> {
        let typed = self.postings(&term.stem)?;
        let rarity = self.rarity(&typed);
        let mut familiarity = if typed.is_empty() { Familiarity::Unknown } else { Familiarity::Mentioned };
        for posting in typed {
            scores[posting.skill].score = rarity * posting.grade.weight();
            scores[posting.skill].record(posting);
            if posting.grade.is_declared() {
                familiarity = Familiarity::Declared;
            }
        }
        if term.everyday {
            return Ok(());
        }
        let mut tried = vec![term.stem.clone()];
        for guess in spelling::guesses(&term.word, familiarity, spellings) {
            let stem = words::term(guess.word);
            if tried.contains(&stem) {
                continue;
            }
            let postings = self.postings(&stem)?;
            // A rare guess must not outweigh the word as typed.
            let worth = guess.trust * self.rarity(&postings).min(rarity);
            for posting in postings {
                let scored = &mut scores[posting.skill];
                scored.score = scored.score.max(worth * posting.grade.weight());
                // Among many short words, one is bound to be a letter away from some name.
                if terms == 1 || (guess.is_name && (terms == 2 || term.word.len() >= 6)) {
                    scored.record(posting);
                }
            }
            tried.push(stem);
        }
        Ok(())
    }

    fn raise_named(&self, query: &SearchQuery, matches: &mut [Match]) {
        let whole = query.run_together();
        let best = matches.iter().map(|found| found.score).fold(0.0, f32::max);
        for (found, id) in matches.iter_mut().zip(&self.ids).filter(|_| !whole.is_empty()) {
            let letters = id.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
            if if id.is_ascii() { letters.eq(whole.bytes()) } else { words::run_together(id) == whole } {
                *found = Match { score: best + 1.0, strength: 1.0, declared: 1.0, coverage: 1.0, ..*found };
            }
        }
    }

    fn postings(&self, term: &str) -> Result<Vec<Posting>> {
        let (mut postings, mut first) = (Vec::new(), 0);
        for index in &self.indexes {
            index.postings(term, |posting| postings.push(Posting { skill: first + posting.skill, ..posting }))?;
            first += index.skills();
        }
        Ok(postings)
    }

    /// Inverse document frequency, in which a passing mention counts as only part of a document.
    fn rarity(&self, postings: &[Posting]) -> f32 {
        // A sum of these in double precision is exact, so the order of the postings cannot matter.
        let documents = postings.iter().map(|posting| f64::from(0.2 + 0.8 * posting.grade.weight())).sum::<f64>();
        ((self.ids.len() as f64 + 1.0) / (documents + 0.5)).ln() as f32
    }
}

#[cfg(test)]
mod tests {
    use super::super::weights::TermWeigher;
    use super::*;

    #[test]
    fn any_text_ranks_the_same_however_the_skills_are_split_among_indexes() {
        let pieces = [
            "cell", "cells", "scan", "py", "ise", "c#", "é", "語", "ß", "ﷺ", "\"", "'", "\0", "*", "-", " ", " ", "\n",
        ];
        let mut random = fastrand::Rng::with_seed(11);
        let mut text = |length| (0..length).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        let ids: Vec<_> = (0..12).map(|place| format!("{}{place}", text(3))).collect();
        let mut weigher = TermWeigher::default();
        let weigh = |id: &String| {
            weigher.weigh(id, format!("---\ndescription: {:?}\n---\n{}", text(12), text(60)).as_bytes(), usize::MAX)
        };
        let skills: Vec<_> = ids.iter().map(weigh).collect();
        let corpus = |size| Corpus {
            indexes: skills.chunks(size).map(|part| TermIndex::build(part).unwrap()).collect(),
            ids: ids.iter().map(String::as_str).collect(),
        };
        let (whole, split) = (corpus(12), corpus(5));
        let mut matched = 0;
        for _ in 0..300 {
            let query = SearchQuery::parse(&text(8));
            let matches = whole.rank(&query).unwrap();
            assert_eq!(matches, split.rank(&query).unwrap(), "{query:?}");
            assert!(matches.iter().all(|found| found.score > 0.0 && found.coverage < 1.001), "{query:?}");
            matched += usize::from(!matches.is_empty());
        }
        assert!(matched > 100, "{matched}");
    }
}

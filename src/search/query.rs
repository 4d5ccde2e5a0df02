//! Any string as a bounded list of words. No character has a special meaning.

use std::collections::HashSet;

use super::words;

/// How much of a query is read.
const MOST_BYTES: usize = 16 << 10;

/// How many different terms of a query count.
const MOST_TERMS: usize = 128;

/// What an everyday word is worth beside any other.
const EVERYDAY_WEIGHT: f32 = 0.6;

/// One different term of a query.
#[derive(Debug)]
pub struct Term {
    /// Its first spelling in the query.
    pub word: String,
    pub stem: String,
    pub everyday: bool,
}

impl Term {
    /// Its worth in ranking.
    pub fn weight(&self) -> f32 {
        if self.everyday { EVERYDAY_WEIGHT } else { 1.0 }
    }
}

/// Two neighbouring words read as one, as `fast api` for `fastapi`.
#[derive(Debug)]
pub struct Compound {
    pub stem: String,
    /// The places among the terms of the words that it is made of.
    pub parts: Vec<usize>,
}

/// A parsed query.
#[derive(Debug, Default)]
pub struct SearchQuery {
    pub terms: Vec<Term>,
    pub compounds: Vec<Compound>,
    /// Every word in order, function words included.
    words: Vec<String>,
}

impl SearchQuery {
    pub fn parse(text: &str) -> Self {
        let plain = words::plain(&text[..text.floor_char_boundary(MOST_BYTES)]);
        let mut query = Self::default();
        let mut compounds = HashSet::new();
        let mut previous: Option<(&str, Option<usize>)> = None;
        for word in words::split(&plain).map(|word| word.text) {
            if query.terms.len() == MOST_TERMS {
                break;
            }
            let place = (!words::is_function_word(word)).then(|| query.place_of(word));
            if let Some((before, place_before)) = previous.replace((word, place)) {
                let stem = words::term(&format!("{before}{word}"));
                let parts: Vec<usize> = place_before.into_iter().chain(place).collect();
                if !parts.is_empty() && compounds.len() < 2 * MOST_TERMS && compounds.insert(stem.clone()) {
                    query.compounds.push(Compound { stem, parts });
                }
            }
            query.words.push(word.to_owned());
        }
        query
    }

    fn place_of(&mut self, word: &str) -> usize {
        let stem = words::term(word);
        self.terms.iter().position(|term| term.stem == stem).unwrap_or_else(|| {
            self.terms.push(Term { word: word.to_owned(), everyday: words::is_everyday(&stem), stem });
            self.terms.len() - 1
        })
    }

    /// Its words run together, to compare with an id.
    pub fn run_together(&self) -> String {
        self.words.concat()
    }

    /// Whether some of its words in a row spell `phrase`, however either is spaced or hyphenated.
    pub fn spells(&self, phrase: &str) -> bool {
        let phrase = words::run_together(phrase);
        (0..self.words.len()).any(|start| {
            let mut rest = Some(phrase.as_str());
            let rests = self.words[start..].iter().map_while(|word| {
                rest = rest?.strip_prefix(word.as_str());
                rest
            });
            rests.last() == Some("")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_spelled_only_by_whole_words_in_a_row() {
        let query = SearchQuery::parse("Use Scikit Learn on the cargo");
        assert!(query.spells("scikit-learn") && query.spells("scikitlearn") && query.spells("the cargo"));
        assert!(!query.spells("go") && !query.spells("use learn") && !query.spells("") && !query.spells("car"));
    }

    #[test]
    fn a_huge_query_is_cut() {
        let query = SearchQuery::parse(&(0..200_000).map(|n| format!("é{n} ")).collect::<String>());
        assert_eq!((query.terms.len(), query.compounds.len()), (MOST_TERMS, MOST_TERMS - 1));
    }
}

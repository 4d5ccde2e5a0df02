//! Guesses what a word was meant to be: a typo, a beginning, or part of a name.

use super::index::Spellings;
use super::words;

/// How many guesses one word gets.
const MOST_GUESSES: usize = 6;

/// How many letters a name may add to a word, as `pyzotero` does to `zotero`.
const LONGEST_AFFIX: usize = 3;

/// How the project's skills know a word as it was typed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Familiarity {
    /// No skill has it.
    Unknown,
    /// It is in bodies only.
    Mentioned,
    /// It is in an id, trigger or description.
    Declared,
}

/// A word that may have been meant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Guess<'a> {
    pub word: &'a str,
    /// Its worth beside the word as typed.
    pub trust: f32,
    /// Whether it is from an id.
    pub is_name: bool,
}

/// The likeliest other readings of `typed`. The better it is known, the fewer are tried.
pub fn guesses<'a>(typed: &'a str, familiarity: Familiarity, spellings: &'a Spellings) -> Vec<Guess<'a>> {
    let letters = typed.chars().count();
    let name = |trust| move |word| Guess { word, trust, is_name: true };
    let other = |trust| move |word| Guess { word, trust, is_name: false };
    let mut found = Vec::new();
    if letters >= 5 {
        found.extend(extending(&spellings.names, typed).map(name(0.7)));
    }
    if letters >= 4 && familiarity != Familiarity::Declared {
        let trust = if familiarity == Familiarity::Unknown { 0.6 } else { 0.4 };
        found.extend(words::listed_from(&spellings.names, typed).map(name(trust)));
        found.extend(words::listed_from(&spellings.words, typed).map(other(trust - 0.1)));
        let inside = |name: &&str| name.len() >= 5 && name.len() + LONGEST_AFFIX >= typed.len() && typed.contains(name);
        found.extend(spellings.names.split(' ').filter(inside).map(name(0.7)));
    }
    if letters >= 4 && familiarity == Familiarity::Unknown {
        let edits = if letters >= 7 { 2 } else { 1 };
        found.extend(near(&spellings.names, typed, edits).map(|(word, edits)| name(1.0 - 0.15 * edits)(word)));
        if letters >= 5 {
            let edits = if letters >= 9 { 2 } else { 1 };
            found.extend(near(&spellings.words, typed, edits).map(|(word, edits)| other(0.95 - 0.15 * edits)(word)));
        }
    }
    found.retain(|guess| guess.word != typed);
    found.sort_by(|a, b| b.trust.total_cmp(&a.trust).then((a.word.len(), a.word).cmp(&(b.word.len(), b.word))));
    found.dedup();
    found.truncate(MOST_GUESSES);
    found
}

/// The listed words that are `typed` with a few more letters around it.
fn extending<'a>(list: &'a str, typed: &'a str) -> impl Iterator<Item = &'a str> {
    memchr::memmem::find_iter(list.as_bytes(), typed)
        .filter_map(|at| list.get(list.get(..at)?.rfind(' ').map_or(0, |blank| blank + 1)..)?.split(' ').next())
        .filter(|word| word.len() <= typed.len() + LONGEST_AFFIX)
}

/// The listed words within `most` edits of `typed`, each with its distance.
fn near<'a>(list: &'a str, typed: &'a str, most: usize) -> impl Iterator<Item = (&'a str, f32)> {
    let letter_set = |word: &str| word.chars().fold(0_u64, |set, c| set | 1 << (u32::from(c) % 64));
    let (typed_letters, length) = (letter_set(typed), typed.chars().count());
    let widest_letter = typed.len().div_ceil(length.max(1));
    list.split_ascii_whitespace()
        // An edit changes the length by one letter and the set of letters by two, at most.
        .filter(move |word| word.len().abs_diff(typed.len()) <= most * widest_letter)
        .filter(move |word| (letter_set(word) ^ typed_letters).count_ones() as usize <= 2 * most)
        .map(|word| (word, strsim::osa_distance(word, typed)))
        .filter(move |(_, edits)| *edits <= most)
        .map(|(word, edits)| (word, edits as f32))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guessed(typed: &str, familiarity: Familiarity) -> Vec<String> {
        let spellings =
            Spellings { names: "dask pyzotero scanpy tailwind ".into(), words: "cake kubernetes данные ".into() };
        guesses(typed, familiarity, &spellings).iter().map(|guess| guess.word.to_owned()).collect()
    }

    #[test]
    fn an_unknown_word_is_read_as_a_typo_a_beginning_or_a_longer_name() {
        for (typed, meant) in [
            ("dsak", "dask"),
            ("scnapy", "scanpy"),
            ("kuberentis", "kubernetes"),
            ("kube", "kubernetes"),
            ("tailwindcss", "tailwind"),
            ("даные", "данные"),
        ] {
            assert_eq!(guessed(typed, Familiarity::Unknown), [meant]);
        }
        assert!(guessed("bake", Familiarity::Unknown).is_empty());
    }

    #[test]
    fn a_known_word_is_no_typo_but_may_be_part_of_a_name() {
        assert!(guessed("task", Familiarity::Mentioned).is_empty());
        assert_eq!(guessed("zotero", Familiarity::Declared), ["pyzotero"]);
    }
}

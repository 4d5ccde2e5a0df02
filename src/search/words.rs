//! Cuts text into words, and words into the terms that skills and queries are compared by.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs of letters are data, not words. The longest id that obeys the specification fits.
const LONGEST_WORD: usize = 64;

/// English words that only hold a sentence together.
const FUNCTION_WORDS: &str = include_str!("function-words.txt");

/// English words that suit any subject. A project of three skills cannot learn them by counting.
const EVERYDAY_WORDS: &str = include_str!("everyday-words.txt");

/// A word of [`plain`] text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Word<'a> {
    pub text: &'a str,
    /// Whether it forms a compound with the word before, as in `single-cell` or `next.js`.
    pub attached: bool,
}

/// Text without case, accents or compatibility forms.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    // Nearly every line is ASCII, for which normalising is slow and changes nothing.
    for line in text.split_inclusive('\n') {
        if line.is_ascii() {
            plain.push_str(line);
        } else {
            for c in crate::model::fold(line).nfkd().filter(|c| !is_combining_mark(*c)).nfc() {
                // Unicode does not take these apart, but people type them as plain letters.
                match c {
                    'ł' => plain.push('l'),
                    'ø' => plain.push('o'),
                    'đ' => plain.push('d'),
                    'æ' => plain.push_str("ae"),
                    'œ' => plain.push_str("oe"),
                    _ => plain.push(c),
                }
            }
        }
    }
    plain.make_ascii_lowercase();
    plain
}

/// The words of [`plain`] text. In scripts written without spaces, each character is one.
pub fn split(plain: &str) -> impl Iterator<Item = Word<'_>> {
    let mut rest = plain;
    std::iter::from_fn(move || {
        loop {
            let follows_word = rest.len() < plain.len();
            let (gap, from_word) = rest.split_at(rest.find(char::is_alphanumeric)?);
            let (text, after) = from_word.split_at(word_length(from_word));
            rest = after;
            let contraction = follows_word && matches!(gap, "'" | "’") && text.len() <= 2;
            if !contraction && text.len() <= LONGEST_WORD {
                return Some(Word { text, attached: follows_word && matches!(gap, "" | "-" | "_" | "." | "/") });
            }
        }
    })
}

fn word_length(text: &str) -> usize {
    if let Some(first) = text.chars().next().filter(|c| is_unspaced(*c)) {
        return first.len_utf8();
    }
    let letters = text.find(|c: char| !c.is_alphanumeric() || is_unspaced(c)).unwrap_or(text.len());
    // C, C++ and C# are three languages.
    let suffix = ["++", "#"].into_iter().find(|suffix| letters == 1 && text[letters..].starts_with(suffix));
    letters + suffix.map_or(0, str::len)
}

/// Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, whose particles are not set apart by blanks.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3ffff}')
}

/// The words of any text run together, so that `Scikit Learn` equals `scikit-learn`.
pub fn run_together(text: &str) -> String {
    split(&plain(text)).map(|word| word.text).collect()
}

/// What the forms of a word share: its English stem, in American spelling.
pub fn term(word: &str) -> String {
    let stemmer = Stemmer::create(Algorithm::English);
    let british = word.rsplit_once("is").filter(|(root, ending)| {
        root.len() >= 4 && matches!(*ending, "e" | "es" | "ed" | "er" | "ing" | "ation" | "ations")
    });
    match british {
        Some((root, ending)) => stemmer.stem(&format!("{root}iz{ending}")).into_owned(),
        None => stemmer.stem(word).into_owned(),
    }
}

/// Whether a word says nothing about a subject.
pub fn is_function_word(word: &str) -> bool {
    listed_from(FUNCTION_WORDS, word).any(|listed| listed == word)
}

/// Whether a term is a small number or that of an everyday word.
pub fn is_everyday(stem: &str) -> bool {
    // Stemming rewrites at most the last letter that it keeps.
    let root = &stem[..stem.floor_char_boundary(stem.len().saturating_sub(1).max(2))];
    stem.parse::<u8>().is_ok() || listed_from(EVERYDAY_WORDS, root).any(|listed| term(listed) == stem)
}

/// The words of a blank-separated list that start with `prefix`.
pub fn listed_from<'a>(list: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    memchr::memmem::find_iter(list.as_bytes(), prefix)
        .filter_map(|at| list.split_at_checked(at))
        .filter(|(before, _)| before.bytes().next_back().is_none_or(|byte| byte.is_ascii_whitespace()))
        .filter_map(|(_, from)| from.split_ascii_whitespace().next())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        split(&plain(text)).map(|word| format!("{}{}", if word.attached { "~" } else { " " }, word.text)).collect()
    }

    #[test]
    fn words_lose_case_accents_and_contractions() {
        assert_eq!(shown("-Café's ＡＰＩ, Straße: don’t ÉTÉ"), " cafe api strasse don ete");
        assert_eq!(shown("Łódź, Œuvre, Ærø, Đà"), " lodz oeuvre aero da");
        assert_eq!(shown("C++, C# or c; Next.js single-cell"), " c++ c# or c next~js single~cell");
        assert_eq!(shown("用PDF文件 данные"), " 用~pdf~文~件 данные");
        assert_eq!(shown(&format!("{} b", "a".repeat(65))), " b");
    }

    #[test]
    fn forms_and_spellings_of_a_word_share_a_term() {
        assert_eq!(term("clustering"), term("clusters"));
        assert_eq!(term("optimisation"), term("optimize"));
    }

    #[test]
    fn every_listed_word_is_recognised_and_others_are_not() {
        assert!(FUNCTION_WORDS.split_whitespace().all(is_function_word));
        assert!(EVERYDAY_WORDS.split_whitespace().all(|word| is_everyday(&term(word))));
        assert!(is_everyday(&term("making")) && !is_everyday(&term("makefile")) && !is_function_word("th"));
    }
}

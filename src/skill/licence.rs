//! Which licence a skill is under. What cannot be recognised is reported as written, never guessed.

use std::collections::BTreeSet;
use std::fmt;

use spdx::{Expression, ParseMode};

use super::Frontmatter;
use crate::base::error::Result;
use crate::base::text;
use crate::model::{Entry, RelPath, Tree};

/// More than any licence that is recognised. Longer files are not read.
const LONGEST_TEXT: u64 = 64 << 10;

/// Spellings that leave no doubt, as [`words`] gives them, without filler such as "license" or "version".
const SPELLINGS: [(&str, &str); 14] = [
    ("apache 2", "Apache-2.0"),
    ("apache2", "Apache-2.0"),
    ("2 clause bsd", "BSD-2-Clause"),
    ("simplified bsd", "BSD-2-Clause"),
    ("3 clause bsd", "BSD-3-Clause"),
    ("new bsd", "BSD-3-Clause"),
    ("cc0", "CC0-1.0"),
    ("gplv2", "GPL-2.0-only"),
    ("gplv3", "GPL-3.0-only"),
    ("agplv3", "AGPL-3.0-only"),
    ("lgplv3", "LGPL-3.0-only"),
    ("mozilla public 2 0", "MPL-2.0"),
    ("https creativecommons org licenses by 4 0", "CC-BY-4.0"),
    ("https creativecommons org licenses by sa 4 0", "CC-BY-SA-4.0"),
];

const MIT_GRANT: &str = "permission is hereby granted free of charge to any person obtaining a copy";
const MIT_RIGHTS: &str = "without restriction including without limitation the rights to use copy modify merge";
const BSD_GRANT: &str = "redistribution and use in source and binary forms with or without modification are permitted";
const ISC_GRANT: &str = "distribute this software for any purpose with or without fee is hereby granted";

/// A licence, the length past which its text must hold further terms, and phrases in it. The first match wins.
const TEXTS: [(&str, usize, &[&str]); 19] = [
    ("MIT", 1_300, &[MIT_GRANT, MIT_RIGHTS, "this permission notice shall be included"]),
    ("BSD-4-Clause", 2_000, &[BSD_GRANT, "all advertising materials"]),
    ("BSD-3-Clause", 1_800, &[BSD_GRANT, "endorse or promote products"]),
    ("BSD-2-Clause", 1_500, &[BSD_GRANT, "redistributions in binary form"]),
    ("ISC", 950, &[ISC_GRANT, "provided that the above copyright notice"]),
    ("0BSD", 800, &[ISC_GRANT]),
    ("Unlicense", 1_400, &["this is free and unencumbered software released into the public domain"]),
    ("Apache-2.0", 10_500, &["apache license version 2 0 january 2004", "grant of patent license"]),
    ("Apache-2.0", 800, &["licensed under the apache license version 2 0"]),
    ("MPL-2.0", 17_000, &["mozilla public license version 2 0", "1 definitions"]),
    ("AGPL-3.0-only", 36_000, &["gnu affero general public license version 3 19 november 2007"]),
    ("LGPL-3.0-only", 44_000, &["gnu lesser general public license version 3 29 june 2007"]),
    ("LGPL-2.1-only", 28_000, &["gnu lesser general public license version 2 1 february 1999"]),
    ("GPL-3.0-only", 36_000, &["gnu general public license version 3 29 june 2007"]),
    ("GPL-2.0-only", 19_000, &["gnu general public license version 2 june 1991"]),
    ("CC0-1.0", 7_500, &["cc0 1 0 universal", "statement of purpose"]),
    ("CC-BY-NC-SA-4.0", 22_000, &["attribution noncommercial sharealike 4 0 international public license"]),
    ("CC-BY-SA-4.0", 21_000, &["creative commons attribution sharealike 4 0 international public license"]),
    ("CC-BY-4.0", 19_000, &["creative commons attribution 4 0 international public license"]),
];

/// The terms that a skill or a pack states.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Licence {
    /// A valid SPDX expression.
    Spdx(String),
    /// Terms that were not recognised: the declaration as written, or the file that holds them.
    Other(String),
}

impl Licence {
    /// Reads a declaration such as `MIT`, `Apache License, Version 2.0` or `MIT OR Apache-2.0`.
    pub fn declared(written: &str) -> Self {
        // The ellipsis keeps the start of a long expression from passing for all of it.
        let written = super::frontmatter::clipped(written.trim());
        match expression(&written).or_else(|| spelled(&written).filter(|_| !written.ends_with('…'))) {
            Some(spdx) => Self::Spdx(spdx),
            None => Self::Other(written),
        }
    }

    /// The SPDX expression, if the licence was recognised.
    pub fn spdx(&self) -> Option<&str> {
        match self {
            Self::Spdx(expression) => Some(expression),
            Self::Other(_) => None,
        }
    }

    /// Whether the terms can be met with `allowed` alone: SPDX ids, or unrecognised terms as they are displayed.
    pub fn is_within<S: AsRef<str>>(&self, allowed: &[S]) -> bool {
        let allowed: Vec<_> = allowed.iter().map(|name| Self::declared(name.as_ref()).to_string()).collect();
        let listed = |name: String| allowed.iter().any(|own| own.eq_ignore_ascii_case(&name));
        listed(self.to_string()) || self.parsed().is_some_and(|terms| terms.evaluate(|term| listed(term.to_string())))
    }

    /// Whether every way to meet the terms is copyleft, or limits commercial use or changes.
    pub fn is_restrictive(&self) -> bool {
        let permissive = |id: spdx::LicenseId| {
            !id.is_copyleft()
                && !["-NC", "-ND", "PolyForm", "BUSL", "SSPL", "Elastic"].iter().any(|mark| id.name.contains(mark))
        };
        self.parsed().is_some_and(|terms| !terms.evaluate(|term| term.license.id().is_some_and(permissive)))
    }

    fn parsed(&self) -> Option<Expression> {
        Expression::parse(self.spdx()?).ok()
    }
}

impl fmt::Display for Licence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Spdx(name) | Self::Other(name)) = self;
        f.pad(name)
    }
}

impl serde::Serialize for Licence {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The words that mark a licence file.
const FILE_WORDS: [&str; 4] = ["license", "licence", "copying", "unlicense"];

/// Whether a file in a pack's root is pinned even though `include` does not name it.
///
/// The store's format fixes this rule: widening it would change the shared tree of existing locks.
pub fn is_always_pinned(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    FILE_WORDS.iter().chain(&["notice"]).any(|word| name.starts_with(word))
}

/// Whether `path` is a licence file at the top of its tree: `LICENSE`, `COPYING.txt`, `LICENSE-MIT` and the like.
pub fn is_licence_file(path: &RelPath) -> bool {
    let name = path.as_str().to_ascii_lowercase();
    let stem = [".md", ".txt", ".rst"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    let mut parts = stem.split(['-', '_']);
    !name.contains('/') && parts.any(|part| FILE_WORDS.contains(&part))
}

/// The licence of the licence files at the top of `tree`. Several files all apply.
pub fn in_files<B: AsRef<[u8]>>(tree: &Tree, mut read: impl FnMut(&Entry) -> Result<B>) -> Result<Option<Licence>> {
    let mut found = BTreeSet::new();
    for entry in tree.entries().iter().filter(|entry| is_licence_file(&entry.path)) {
        let id = if entry.size <= LONGEST_TEXT { recognise(read(entry)?.as_ref()) } else { None };
        let Some(id) = id else { return Ok(Some(Licence::Other(format!("see {}", entry.path)))) };
        found.insert(id);
    }
    Ok((!found.is_empty()).then(|| Licence::Spdx(Vec::from_iter(found).join(" AND "))))
}

/// The licence of a skill: what its frontmatter declares, else its own licence files, else `pack`.
///
/// `pack` is [`in_files`] of the pack's shared files. A skill with terms of its own never inherits it.
pub fn of_skill<B: AsRef<[u8]>>(
    head: &Frontmatter,
    tree: &Tree,
    read: impl FnMut(&Entry) -> Result<B>,
    pack: Option<&Licence>,
) -> Result<Option<Licence>> {
    let written = head.text("license").or_else(|| head.text("licence")).filter(|written| !written.trim().is_empty());
    let declared = written.map(Licence::declared);
    if written.is_some_and(|written| !only_points_at_a_file(written)) {
        return Ok(declared);
    }
    let from_files = in_files(tree, read)?.or_else(|| pack.cloned());
    Ok(from_files.or(declared))
}

/// "Complete terms in LICENSE.txt" does; "Proprietary, see LICENSE" says more.
fn only_points_at_a_file(written: &str) -> bool {
    const POINTING: [&str; 16] = [
        "license", "licence", "copying", "txt", "md", "see", "in", "the", "file", "complete", "full", "terms", "for",
        "has", "details", "bundled",
    ];
    words(written).split(' ').all(|word| POINTING.contains(&word))
}

fn expression(written: &str) -> Option<String> {
    // Lax parsing is left out: it reads a bare "BSD" or "GPL" as one version of several.
    let mode = ParseMode { allow_imprecise_license_names: false, ..ParseMode::LAX };
    Expression::parse_mode(written, mode).ok()?;
    let canonical = Expression::canonicalize(written).ok()?.unwrap_or_else(|| written.to_owned());
    Expression::parse(&canonical).is_ok().then_some(canonical)
}

fn spelled(written: &str) -> Option<String> {
    let words = words(written);
    let filler = |word: &&str| matches!(*word, "the" | "gnu" | "license" | "licence" | "version");
    let name = words.split(' ').filter(|word| !filler(word)).collect::<Vec<_>>().join(" ");
    let same = |id: &&str| id.len() == name.len() && self::words(id) == name;
    let listed = || spdx::identifiers::LICENSES.iter().map(|licence| licence.name).find(same);
    let id = SPELLINGS.iter().find(|(spelling, _)| *spelling == name).map(|(_, id)| *id).or_else(listed)?;
    expression(&if written.contains('+') { format!("{id}+") } else { id.to_owned() })
}

fn recognise(bytes: &[u8]) -> Option<&'static str> {
    let words = words(&text::decode(bytes));
    let matches = |(_, longest, phrases): &&(&str, usize, &[&str])| {
        words.len() <= *longest && phrases.iter().all(|phrase| words.contains(phrase))
    };
    TEXTS.iter().find(matches).map(|(id, ..)| *id).filter(|_| !words.contains("commons clause"))
}

/// Lower-case words with one blank between them, so that wrapping and punctuation do not matter.
fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Digest;

    fn mit() -> String {
        format!("MIT License\r\n\r\n{MIT_GRANT}, {MIT_RIGHTS}.\r\nThis permission\r\nnotice shall be included.")
    }

    fn licence(declared: &str, file: Option<&str>) -> String {
        let head = Frontmatter::parse(format!("---\nlicense: {declared}\n---\n").as_bytes()).unwrap();
        let entry = |text: &str| Entry {
            path: "LICENSE.txt".parse().unwrap(),
            executable: false,
            size: text.len() as u64,
            digest: Digest::of_file(text.as_bytes()),
        };
        let tree = Tree::new(file.map(entry).into_iter().collect());
        of_skill(&head, &tree, |_| Ok(file.unwrap()), Some(&Licence::declared("ISC"))).unwrap().unwrap().to_string()
    }

    #[test]
    fn clear_spellings_become_spdx_and_vague_ones_do_not() {
        for (written, spdx) in [
            ("mit license", Some("MIT")),
            ("Apache License, Version 2.0", Some("Apache-2.0")),
            ("3-clause BSD license", Some("BSD-3-Clause")),
            ("GPL-2.0 license", Some("GPL-2.0-only")),
            ("GPLv3+", Some("GPL-3.0-or-later")),
            ("CC BY-NC-SA 4.0", Some("CC-BY-NC-SA-4.0")),
            ("MIT/Apache-2.0", Some("MIT OR Apache-2.0")),
            ("BSD license", None),
            ("MIT-inspired-original", None),
            ("MIT 非商用", None),
            ("MIT OR", None),
        ] {
            assert_eq!(Licence::declared(written).spdx(), spdx, "{written}");
        }
    }

    #[test]
    fn a_skill_with_terms_of_its_own_never_inherits() {
        assert_eq!(licence("", None), "ISC");
        assert_eq!(licence("", Some(&mit())), "MIT");
        assert_eq!(licence("Complete terms in LICENSE.txt", Some(&mit())), "MIT");
        assert_eq!(licence("Apache-2.0", Some(&mit())), "Apache-2.0");
        assert_eq!(licence("Proprietary", None), "Proprietary");
        assert_eq!(licence("", Some("All rights reserved.")), "see LICENSE.txt");
        assert_eq!(licence("", Some(&format!("Commons Clause\n{}", mit()))), "see LICENSE.txt");
        assert_eq!(licence("", Some(&(mit() + &"Further terms. ".repeat(90)))), "see LICENSE.txt");
    }

    #[test]
    fn expressions_are_evaluated() {
        let (either, both) = (Licence::declared("MIT OR GPL-3.0-only"), Licence::declared("MIT AND GPL-3.0-only"));
        assert!(either.is_within(&["mit"]) && !either.is_restrictive());
        assert!(!both.is_within(&["MIT"]) && both.is_restrictive());
        assert!(both.is_within(&["MIT", "GPL-3.0"]));
        assert!(!Licence::declared("Proprietary").is_within(&["MIT"]));
        assert!(Licence::declared("Proprietary").is_within(&["proprietary"]));
    }

    proptest::proptest! {
        #[test]
        fn a_recognised_declaration_is_valid_spdx(written in "(MIT|GPL-2.0|OR|and|WITH|LicenseRef-|DocumentRef-|[ +/():é]){0,8}") {
            if let Licence::Spdx(spdx) = Licence::declared(&written) {
                assert!(Expression::parse(&spdx).is_ok());
            }
        }
    }
}

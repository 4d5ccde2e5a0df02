//! Finds the names that a pattern could match without trying them all.

use std::cell::Cell;

use super::pattern::{WILDCARDS, glob, is_glob};
use crate::base::error::Result;
use crate::base::limits;

/// Names, each with a value, sorted from the front and from the back.
pub(super) struct NameIndex<T> {
    entries: Vec<(String, T)>,
    /// Places in `entries`, in the order of the reversed names.
    backwards: Vec<usize>,
    /// How many names have been looked at. A pattern such as `*a*` has to try every one.
    tried: Cell<usize>,
}

impl<T: Copy> NameIndex<T> {
    pub fn new<S: Into<String>>(entries: impl IntoIterator<Item = (S, T)>) -> Self {
        let mut entries: Vec<(String, T)> = entries.into_iter().map(|(name, value)| (name.into(), value)).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let mut backwards: Vec<_> = (0..entries.len()).collect();
        backwards.sort_by(|a, b| entries[*a].0.bytes().rev().cmp(entries[*b].0.bytes().rev()));
        Self { entries, backwards, tried: Cell::new(0) }
    }

    /// The values of the names that equal `name`.
    pub fn named(&self, name: &str) -> Result<Vec<T>> {
        let from = self.starting_with(name);
        self.values(from[..from.partition_point(|(own, _)| own == name)].iter(), |_| true)
    }

    /// The values of the paths that are `folder` or lie below it.
    pub fn within(&self, folder: &str) -> Result<Vec<T>> {
        Ok([self.named(folder)?, self.values(self.starting_with(&format!("{folder}/")).iter(), |_| true)?].concat())
    }

    /// The values of the names that `pattern` matches, as a glob.
    pub fn matching(&self, pattern: &str) -> Result<Vec<T>> {
        if !is_glob(pattern) {
            return self.named(pattern);
        }
        let matcher = glob(pattern)?;
        // `**` may take the slash beside it along.
        let prefix = pattern.split(WILDCARDS).next().unwrap_or_default().trim_end_matches('/');
        let suffix = pattern.rsplit(['*', '?', ']', '}']).next().unwrap_or_default().trim_start_matches('/');
        let (by_prefix, by_suffix) = (self.starting_with(prefix), self.ending_with(suffix));
        if by_prefix.len() <= by_suffix.len() {
            self.values(by_prefix.iter(), |name| matcher.is_match(name))
        } else {
            self.values(by_suffix.iter().map(|place| &self.entries[*place]), |name| matcher.is_match(name))
        }
    }

    fn starting_with(&self, prefix: &str) -> &[(String, T)] {
        let from = &self.entries[self.entries.partition_point(|(name, _)| name.as_str() < prefix)..];
        &from[..from.partition_point(|(name, _)| name.starts_with(prefix))]
    }

    fn ending_with(&self, suffix: &str) -> &[usize] {
        let name = |place: &usize| &self.entries[*place].0;
        let start = self.backwards.partition_point(|place| name(place).bytes().rev().lt(suffix.bytes().rev()));
        let from = &self.backwards[start..];
        &from[..from.partition_point(|place| name(place).ends_with(suffix))]
    }

    fn values<'a>(
        &'a self,
        entries: impl ExactSizeIterator<Item = &'a (String, T)>,
        is_match: impl Fn(&str) -> bool,
    ) -> Result<Vec<T>> {
        self.tried.set(self.tried.get() + entries.len());
        limits::PATTERN_TRIES
            .check(self.tried.get(), "the choice of skills")
            .map_err(|error| error.hint("write fewer patterns, or start them with a name instead of a wildcard"))?;
        Ok(entries.filter(|(name, _)| is_match(name)).map(|(_, value)| *value).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pack::pattern::is_within;

    #[test]
    fn it_finds_what_trying_every_name_finds() {
        let mut random = fastrand::Rng::with_seed(11);
        let mut word =
            |pieces: &[&str]| -> String { (0..random.usize(1..5)).map(|_| *random.choice(pieces).unwrap()).collect() };
        let names: Vec<_> = (0..200).map(|_| word(&["a", "b", "/", "-", "é"])).collect();
        let index = NameIndex::new(names.iter().zip(0..));
        let sorted = |mut places: Vec<usize>| {
            places.sort_unstable();
            places
        };
        let tried = |is_match: &dyn Fn(&str) -> bool| Vec::from_iter((0..200).filter(|n| is_match(&names[*n])));
        for _ in 0..500 {
            let pattern = word(&["a", "b", "/", "é", "*", "**/", "/**", "?", "[ab]", "{a,b/}"]);
            let matcher = glob(&pattern).unwrap();
            assert_eq!(sorted(index.matching(&pattern).unwrap()), tried(&|name| matcher.is_match(name)), "{pattern}");
            assert_eq!(sorted(index.within(&pattern).unwrap()), tried(&|name| is_within(name, &pattern)), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_with_a_fixed_end_tries_only_the_names_that_have_it() {
        let index = NameIndex::new((0..5000).map(|n| (format!("skills/s{n}/x{n}"), n)));
        assert_eq!(index.within("skills/s7").unwrap(), [7]);
        assert_eq!(index.matching("skills/s4321/*").unwrap(), [4321]);
        assert_eq!(index.matching("**/x1234").unwrap(), [1234]);
        assert_eq!(index.tried.get(), 3);
    }
}

//! A range of version tags in `rev`: `^2`, `~1.4`, `>=1.2, <1.6` or `tools-^2`.

use std::fmt;

use semver::VersionReq;

use super::versions;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::git::Refs;

/// The tags of one series that a semver requirement admits.
#[derive(Debug, Clone)]
pub struct Range<'a> {
    written: &'a str,
    series: &'a str,
    requirement: VersionReq,
}

impl<'a> Range<'a> {
    /// The range that `rev` is, if it is one. Git allows no `^` or `~` in the name of a tag or a branch.
    pub fn of(rev: Option<&'a str>) -> Result<Option<Self>> {
        let Some(written) = rev else { return Ok(None) };
        let starts_name = |at: &usize| *at == 0 || written[..*at].ends_with(['-', '_', '/', '@']);
        let start = if written.starts_with(['<', '>']) { Some(0) } else { written.find(['^', '~']) };
        let Some((series, rest)) = start.filter(starts_name).map(|at| written.split_at(at)) else { return Ok(None) };
        let (operator, number) = rest.split_at(rest.find(|c| !"^~<>= ".contains(c)).unwrap_or(rest.len()));
        // npm puts only a blank between two bounds.
        let bounds: Vec<_> = number.split(" <").map(|bound| bound.trim_end_matches([' ', ','])).collect();
        let requirement =
            VersionReq::parse(&format!("{operator}{}", bounds.join(", <").trim_start_matches(['v', 'V'])));
        let requirement = requirement.map_err(|error| {
            Error::input(format!("`{}` is not a range of versions: {error}", text::line(written)))
                .hint("write it like `^2`, `~1.4` or `>=1.2, <1.6`")
        })?;
        Ok(Some(Self { written, series, requirement }))
    }

    /// Whether `tag` is in it.
    pub fn admits(&self, tag: &str) -> bool {
        versions::as_semver(tag)
            .is_some_and(|(series, version)| series == self.series && self.requirement.matches(&version))
    }

    /// The tags in it, highest first.
    pub fn tags<'r>(&self, refs: &'r Refs) -> Vec<&'r str> {
        versions::descending(refs).filter(|tag| self.admits(tag)).collect()
    }

    /// This range if it has `tag`, and otherwise one of its kind that starts there.
    pub fn reaching(&self, tag: &str) -> String {
        let operator = if self.written.contains('~') { '~' } else { '^' };
        match versions::as_semver(tag).filter(|_| !self.admits(tag)) {
            Some((series, version)) => format!("{series}{operator}{version}"),
            None => self.written.to_owned(),
        }
    }
}

impl fmt::Display for Range<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", text::line(self.written))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_takes_the_releases_of_its_series() {
        let (commit, names) =
            ("1".repeat(40).parse().unwrap(), "v1.4 1.4.2 v1.5.0 v2 v2.1.0-rc.1 v2.0.1 cli-v2.9.0 main");
        let refs = Refs { tags: names.split(' ').map(|tag| (tag.to_owned(), commit)).collect(), ..Refs::default() };
        let range = |rev| Range::of(Some(rev)).unwrap().unwrap();
        assert_eq!(range("^2").tags(&refs), ["v2.0.1", "v2"]);
        assert_eq!(range("~v1.4").tags(&refs), ["1.4.2", "v1.4"]);
        assert_eq!(range(">=1.4.1, <2").tags(&refs), ["v1.5.0", "1.4.2"]);
        assert_eq!(range(">=1.4.1 <2").tags(&refs), ["v1.5.0", "1.4.2"]);
        assert_eq!(range("cli-^2").tags(&refs), ["cli-v2.9.0"]);
        assert_eq!([range("^1").reaching("v1.5.0"), range("~1.4").reaching("v2")], ["^1", "~2.0.0"]);
        assert!(["v2", "main", "HEAD~1"].iter().all(|rev| Range::of(Some(rev)).unwrap().is_none()));
        assert!(Range::of(Some("^two")).is_err());
    }
}

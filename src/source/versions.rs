//! Version tags: `v1.2.3`, `1.2`, `2026.01.31` or `tools-v2.0.0-rc.1`, ordered as semver orders them.

use semver::Prerelease;

use crate::git::Refs;
use crate::model::GitId;

/// A tag that is a version. Only tags of one series are compared.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct TagVersion<'a> {
    /// What comes before the number, less a `v`.
    series: &'a str,
    /// Without final zeros, so that `1.2` is `1.2.0`.
    numbers: Vec<u64>,
    pre: Prerelease,
}

impl<'a> TagVersion<'a> {
    fn parse(tag: &'a str) -> Option<Self> {
        let tag = tag.strip_prefix("refs/tags/").unwrap_or(tag);
        let tag = tag.split('+').next()?;
        let starts = tag.match_indices(['-', '_', '/', '@']).map(|(at, _)| at + 1);
        [0].into_iter().chain(starts).find_map(|at| {
            let (series, rest) = tag.split_at_checked(at)?;
            let digits = rest.strip_prefix(['v', 'V']).unwrap_or(rest);
            let (core, pre) = digits.split_once('-').unwrap_or((digits, ""));
            // A bare number is as likely a build or a ticket.
            if digits.len() == rest.len() && !core.contains('.') {
                return None;
            }
            let mut numbers = core.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u64>>>()?;
            while numbers.pop_if(|number| *number == 0).is_some() {}
            Some(Self { series, numbers, pre: Prerelease::new(pre).ok()? })
        })
    }
}

/// Whether two names are one, give or take the `v` that people put before a version.
pub fn is_same_version(a: &str, b: &str) -> bool {
    a.strip_prefix(['v', 'V']).unwrap_or(a) == b.strip_prefix(['v', 'V']).unwrap_or(b)
}

/// Whether `rev` looks like a version.
pub fn is_version(rev: &str) -> bool {
    TagVersion::parse(rev).is_some()
}

/// The version tags, lowest first. Of two names for one version, the fuller is the higher.
fn versions(refs: &Refs) -> Vec<(TagVersion<'_>, usize, &str)> {
    let mut found: Vec<_> =
        refs.tags.keys().filter_map(|tag| Some((TagVersion::parse(tag)?, tag.len(), &**tag))).collect();
    found.sort_unstable();
    found
}

/// The version tags, highest first within each series.
pub fn descending(refs: &Refs) -> impl Iterator<Item = &str> {
    versions(refs).into_iter().rev().map(|(.., tag)| tag)
}

/// The series of a version tag, and its first three numbers.
pub(super) fn as_semver(tag: &str) -> Option<(&str, semver::Version)> {
    let TagVersion { series, numbers, pre } = TagVersion::parse(tag)?;
    let [major, minor, patch] = [0, 1, 2].map(|place| numbers.get(place).copied().unwrap_or(0));
    Some((series, semver::Version { pre, ..semver::Version::new(major, minor, patch) }))
}

/// The tags of the series of `rev` that are above it, highest first. Only a pre-release leads to pre-releases.
pub fn newer_tags(refs: &Refs, rev: &str) -> Vec<String> {
    let Some(own) = TagVersion::parse(rev) else { return Vec::new() };
    let is_newer = |other: &TagVersion<'_>| {
        other.series == own.series && *other > own && (other.pre.is_empty() || !own.pre.is_empty())
    };
    versions(refs).iter().rev().filter(|(version, ..)| is_newer(version)).map(|(.., tag)| (*tag).to_owned()).collect()
}

/// The highest version tag at `commit`.
pub fn version_at(refs: &Refs, commit: GitId) -> Option<&str> {
    descending(refs).find(|tag| refs.tags.get(*tag) == Some(&commit))
}

/// The releases of the plain series, or else of the only series that there is, highest first.
pub fn releases(refs: &Refs) -> Vec<String> {
    let mut releases = versions(refs);
    releases.retain(|(version, ..)| version.pre.is_empty());
    let [first, last] = [releases.first(), releases.last()].map(|end| end.map(|(version, ..)| version.series));
    let series = first.filter(|series| series.is_empty() || first == last);
    let own = releases.iter().rev().filter(|(version, ..)| Some(version.series) == series);
    own.map(|(.., tag)| (*tag).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refs(tags: &str) -> Refs {
        let commit = "1".repeat(40).parse().unwrap();
        Refs { tags: tags.split(' ').map(|tag| (tag.to_owned(), commit)).collect(), ..Refs::default() }
    }

    #[test]
    fn versions_are_ordered_by_number_within_a_series() {
        let refs = refs("v1.9.0 v1.10.0 1.11 v2 v2.0.0 v3.0.0-rc.2 v3.0.0-rc.10 cli-v9.0.0 cli-v9.1.0 latest 20260101");
        assert_eq!(newer_tags(&refs, "v1.9.0"), ["v2.0.0", "v2", "1.11", "v1.10.0"]);
        assert_eq!(newer_tags(&refs, "refs/tags/v3.0.0-rc.2"), ["v3.0.0-rc.10"]);
        assert_eq!(newer_tags(&refs, "cli-v9.0.0"), ["cli-v9.1.0"]);
        assert!(newer_tags(&refs, "v2").is_empty() && newer_tags(&refs, "latest").is_empty());
        assert_eq!(releases(&refs), ["v2.0.0", "v2", "1.11", "v1.10.0", "v1.9.0"]);
    }

    #[test]
    fn several_series_have_no_highest() {
        assert_eq!(releases(&refs("a@1.0.0 a@1.2.0")), ["a@1.2.0", "a@1.0.0"]);
        assert!(releases(&refs("a@1.0.0 b@2.0.0")).is_empty());
        assert_eq!(releases(&refs("2025.12.31 2026.01.02 v99999999999999999999999"))[0], "2026.01.02");
    }
}

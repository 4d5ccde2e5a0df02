//! Chooses among a repository's version tags, under the policy's `min-age`.

use super::Fetcher;
use super::fetcher::locked;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::Level;
use crate::base::text;
use crate::model::GitId;
use crate::project::LockedPack;
use crate::source::{Range, Source, versions};

impl Fetcher<'_> {
    /// The highest tag in `range` that is old enough. The tag that `old` pins always is.
    pub fn tag_in(&self, source: &Source, range: &Range<'_>, old: Option<&LockedPack>) -> Result<String> {
        let refs = self.refs(source)?;
        let tags = range.tags(&refs);
        // With none old enough, pinning the lowest is refused with the date from which it is.
        let tag = self.first_old_enough(source, &tags, old)?.or(tags.last().copied());
        tag.map(str::to_owned).ok_or_else(|| {
            let hint = match Vec::from_iter(versions::descending(&refs)) {
                all if all.is_empty() => "it has no version tags; name a branch or a commit".to_owned(),
                all => format!("its version tags are {}", text::some_of(all, 5)),
            };
            Error::input(format!("{source} has no tag in the range {range}")).hint(hint)
        })
    }

    /// The first of `tags` that `min-age` admits, or that `old` pins already. It says which it skipped.
    pub fn first_old_enough<'t>(
        &self,
        source: &Source,
        tags: &[&'t str],
        old: Option<&LockedPack>,
    ) -> Result<Option<&'t str>> {
        if self.reads_baselines || !self.gate.has_min_age() {
            return Ok(tags.first().copied());
        }
        let (refs, old) = (self.refs(source)?, old.filter(|old| old.source == *source));
        let mut young = 0;
        for tag in tags {
            let Some(commit) = refs.tags.get(*tag) else { break };
            let is_pinned = old.is_some_and(|old| old.pin.commit == *commit || old.pin.tag.as_deref() == Some(tag));
            if is_pinned || self.is_old_enough(source, *commit, old)? {
                break;
            }
            young += 1;
        }
        let is_news = || locked(&self.young_tags).insert((source.clone(), tags[0].to_owned()));
        if young > 0 && is_news() {
            let (name, skipped) = (text::line(source.name()), text::some_of(&tags[..young], 3));
            self.observer
                .note(Level::Status, &format!("{name}: skipped tags that are too new for `min-age`: {skipped}"));
        }
        Ok(tags.get(young).copied())
    }

    fn is_old_enough(&self, source: &Source, commit: GitId, old: Option<&LockedPack>) -> Result<bool> {
        match self.gate.admit_age(source, commit, self.open(source, commit, old)?.snapshot().time()) {
            Err(error) if error.kind() == ErrorKind::Policy => Ok(false),
            admitted => admitted.map(|()| true),
        }
    }

    /// If `rev` is a range, its tag at `commit`. An entry among `known` that pins the same says so without a request.
    pub fn tag_at(
        &self,
        source: &Source,
        rev: Option<&str>,
        commit: GitId,
        known: [Option<&LockedPack>; 2],
    ) -> Result<Option<String>> {
        let Some(range) = Range::of(rev)? else { return Ok(None) };
        let tags = known.into_iter().flatten().filter(|known| known.pin.commit == commit);
        if let Some(tag) = tags.filter_map(|known| known.pin.tag.as_deref()).find(|tag| range.admits(tag)) {
            return Ok(Some(tag.to_owned()));
        }
        let refs = self.refs(source)?;
        Ok(range.tags(&refs).into_iter().find(|tag| refs.tags.get(*tag) == Some(&commit)).map(str::to_owned))
    }
}

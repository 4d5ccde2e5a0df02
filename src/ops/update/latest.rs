//! Chooses the highest version tag, and never goes back in history without saying so.

use std::cell::OnceCell;

use crate::base::error::Result;
use crate::base::events::Level;
use crate::base::text;
use crate::fetch::Fetcher;
use crate::model::{GitId, PackName};
use crate::project::{LockedPack, PackSpec};
use crate::source::{Range, versions};

/// How far back from a pin a tag is looked for.
const MOST_ANCESTORS: usize = 5000;

/// The highest version tag, and never one below the pack's own. Without any, the pack keeps its `rev`.
///
/// A tag that is younger than `min-age` is skipped, and a range stays a range.
pub(super) fn latest(
    fetcher: &Fetcher<'_>,
    name: &PackName,
    spec: &PackSpec,
    old: Option<&LockedPack>,
) -> Result<Option<String>> {
    let refs = fetcher.refs(&spec.source)?;
    let warn = |warning: String| fetcher.observer.note(Level::Warning, &warning);
    let past = Past { fetcher, pack: old.filter(|old| old.source == spec.source), ancestors: OnceCell::new() };
    let age = |tag: &str| refs.tags.get(tag).map_or(TagAge::Newer, |commit| past.age_of(*commit));
    let warn_if_older = |tag: &str| {
        if age(tag) != TagAge::Newer {
            warn(format!(
                "{name}: `{}` is the highest version tag, but is older than the pinned commit",
                text::line(tag)
            ));
        }
    };
    let range = Range::of(spec.rev.as_deref())?;
    let pinned_tag = old.and_then(|old| old.pin.tag.as_deref()).filter(|_| range.is_some());
    let first_old_enough = |tags: &[String]| -> Result<Option<String>> {
        let tags: Vec<_> = tags.iter().map(String::as_str).collect();
        Ok(fetcher.first_old_enough(&spec.source, &tags, old)?.map(str::to_owned))
    };
    let own = pinned_tag
        .or(spec.rev.as_deref())
        .map(|rev| rev.parse().ok().and_then(|id| versions::version_at(&refs, id)).unwrap_or(rev));
    let highest = match own.filter(|own| versions::is_version(own) && !refs.branches.contains_key(*own)) {
        Some(own) => {
            let newer = versions::newer_tags(&refs, own);
            let (stray, rest) = newer.split_at(newer.iter().take_while(|tag| age(tag) == TagAge::Ancestor).count());
            if !stray.is_empty() {
                warn(format!(
                    "{name}: skipped tags that have a higher version but are older than the pinned commit: {}",
                    text::some_of(stray, 3)
                ));
            }
            first_old_enough(rest)?
        }
        None => {
            let releases = versions::releases(&refs);
            if releases.is_empty() {
                warn(format!("{name} has no version tags, so --latest leaves its `rev` unchanged"));
            }
            first_old_enough(&releases)?
        }
    };
    let rev = |tag: String| range.as_ref().map(|range| range.reaching(&tag)).unwrap_or(tag);
    Ok(highest.inspect(|tag| warn_if_older(tag)).map(rev).or_else(|| spec.rev.clone()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TagAge {
    /// Or the same, or not known.
    Newer,
    /// By its date, on some other line of history.
    Older,
    Ancestor,
}

/// What came before a pin.
struct Past<'a, 'f> {
    fetcher: &'a Fetcher<'f>,
    pack: Option<&'a LockedPack>,
    ancestors: OnceCell<Vec<GitId>>,
}

impl Past<'_, '_> {
    fn age_of(&self, commit: GitId) -> TagAge {
        let Some(pack) = self.pack.filter(|pack| pack.pin.commit != commit) else { return TagAge::Newer };
        if self.ancestors.get().is_some_and(|ancestors| ancestors.contains(&commit)) {
            return TagAge::Ancestor;
        }
        let time = |commit| Some(self.fetcher.open(&pack.source, commit, Some(pack)).ok()?.snapshot().time());
        // The usual tag is later by its date, and then no history is downloaded.
        let Some((time, pinned)) = time(commit).zip(time(pack.pin.commit)).filter(|(time, pinned)| time <= pinned)
        else {
            return TagAge::Newer;
        };
        let history = || self.fetcher.history(&pack.source, pack.pin.commit, MOST_ANCESTORS).unwrap_or_default();
        match (self.ancestors.get_or_init(history).contains(&commit), time < pinned) {
            (true, _) => TagAge::Ancestor,
            (false, true) => TagAge::Older,
            (false, false) => TagAge::Newer,
        }
    }
}

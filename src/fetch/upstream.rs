//! What the fetcher needs of a source, whatever its kind.

use crate::base::error::Result;
use crate::git::{Access, Origin, Refs, Remote, Resolved};
use crate::model::GitId;
use crate::source::Source;

/// A source that is contacted on first use.
pub trait Upstream: Origin + Send {
    /// The revision that `rev` names now. `None` is the default one.
    fn resolve(&mut self, rev: Option<&str>) -> Result<Resolved>;

    /// Every name that it has for a revision.
    fn refs(&mut self) -> Result<Refs>;

    /// `tip` and the revisions before it, newest first, and at most `most` of them.
    fn history(&mut self, tip: GitId, most: usize) -> Result<Vec<GitId>>;
}

pub(super) fn open<'a>(source: &Source, access: Access<'a>) -> Box<dyn Upstream + 'a> {
    match source {
        Source::Git(url) => Box::new(Remote::new(url, access)),
    }
}

impl Upstream for Remote<'_> {
    fn resolve(&mut self, rev: Option<&str>) -> Result<Resolved> {
        Remote::resolve(self, rev)
    }

    fn refs(&mut self) -> Result<Refs> {
        Remote::refs(self)
    }

    fn history(&mut self, tip: GitId, most: usize) -> Result<Vec<GitId>> {
        Remote::history(self, tip, most)
    }
}

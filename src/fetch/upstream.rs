//! What the fetcher needs of a source, whatever its kind.

use super::archive::{self, Downloader};
use super::folder;
use super::unversioned::Unversioned;
use crate::base::error::Result;
use crate::git::{Access, Origin, Refs, Remote, Resolved};
use crate::model::GitId;
use crate::project::Project;
use crate::source::{ArchiveUrl, LocalPath, Source};

/// A source that is contacted on first use.
pub trait Upstream: Origin + Send {
    /// The revision that `rev` names now. `None` is the default one.
    fn resolve(&mut self, rev: Option<&str>) -> Result<Resolved>;

    /// Every name that it has for a revision.
    fn refs(&mut self) -> Result<Refs>;

    /// `tip` and the revisions before it, newest first, and at most `most` of them.
    fn history(&mut self, tip: GitId, most: usize) -> Result<Vec<GitId>>;
}

pub(super) fn open<'a>(source: &Source, project: &'a Project, access: Access<'a>) -> Box<dyn Upstream + 'a> {
    let real = |path: &LocalPath| project.checkout().resolve(path.as_str());
    match source.clone() {
        Source::Git(url) => Box::new(Remote::new(&url, access)),
        Source::Folder(path) => Box::new(Unversioned::new(source, move || folder::load(&real(&path)?, &project.root))),
        Source::Archive(ArchiveUrl::File(path)) => {
            Box::new(Unversioned::new(source, move || archive::from_file(&real(&path)?)))
        }
        Source::Archive(ArchiveUrl::Web(url)) => {
            Box::new(Unversioned::new(source, move || archive::from_web(&Downloader::new(&url, access), &url)))
        }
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

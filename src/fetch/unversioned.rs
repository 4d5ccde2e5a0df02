//! A source that has only what it holds now: a folder or an archive.

use std::collections::HashMap;

use super::made_up::MadeUp;
use super::upstream::Upstream;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel;
use crate::base::remedy::Remedy;
use crate::git::{Blob, BlobSink, Origin, Refs, Resolved, RevKind, Snapshot, Wanted};
use crate::model::GitId;
use crate::source::Source;

/// The files behind a commit. They need not be in memory.
pub(super) trait Blobs: Send + Sync {
    /// The size of a blob, if it is one of these.
    fn size(&self, id: GitId) -> Option<u64>;

    /// Its content, which the caller hashes again.
    fn read(&self, id: GitId) -> Result<Vec<u8>>;
}

impl Blobs for HashMap<GitId, Vec<u8>> {
    fn size(&self, id: GitId) -> Option<u64> {
        self.get(&id).map(|bytes| bytes.len() as u64)
    }

    fn read(&self, id: GitId) -> Result<Vec<u8>> {
        Ok(self.get(&id).cloned().unwrap_or_default())
    }
}

/// What a source held when it was read.
pub(super) type Content = (MadeUp, Box<dyn Blobs>);

/// It is read whole on first use, and once.
pub(super) struct Unversioned<'a> {
    source: Source,
    load: Box<dyn Fn() -> Result<Content> + Send + 'a>,
    content: Option<Result<Content>>,
}

impl<'a> Unversioned<'a> {
    pub fn new(source: &Source, load: impl Fn() -> Result<Content> + Send + 'a) -> Self {
        Self { source: source.clone(), load: Box::new(load), content: None }
    }

    fn content(&mut self) -> Result<&Content> {
        self.content.get_or_insert_with(&self.load).as_ref().map_err(|error| error.clone().about(&self.source))
    }

    /// The content, if it is still that of `commit`.
    fn at(&mut self, commit: GitId) -> Result<&Content> {
        let source = self.source.clone();
        match self.content() {
            Ok(content) if content.0.id == commit => Ok(content),
            Ok((now, _)) => {
                let (pinned, now) = (commit.short(), now.id.short());
                Err(Error::mismatch(format!("{source} has changed: it was pinned at {pinned}, and is now at {now}"))
                    .hint(Remedy::RestoreOrTakeChanged))
            }
            // It was usable when it was pinned.
            Err(error) if error.kind() == ErrorKind::Input => {
                Err(error.as_kind(ErrorKind::Mismatch).hint(Remedy::RestoreOrTakeChanged))
            }
            Err(error) => Err(error),
        }
    }
}

impl Origin for Unversioned<'_> {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        self.at(commit)?.0.snapshot()
    }

    fn blobs(&mut self, commit: GitId, wanted: &[Wanted<'_>], sink: &BlobSink<'_>) -> Result<()> {
        let (_, blobs) = self.at(commit)?;
        let give = |wanted: &Wanted<'_>| {
            let changed = || {
                let path = super::made_up::shown(wanted.path.as_bytes());
                Error::mismatch(format!("{path} changed while it was read")).hint("run the command again")
            };
            let size = blobs.size(wanted.id).ok_or_else(changed)?;
            wanted.check_size(size)?;
            let _held = parallel::memory_for(size);
            let bytes = blobs.read(wanted.id)?;
            sink(Some(Blob::hash(&bytes)?).filter(|blob| blob.id() == wanted.id).ok_or_else(changed)?)
        };
        parallel::try_map(wanted, give).map(drop)
    }
}

impl Upstream for Unversioned<'_> {
    fn resolve(&mut self, rev: Option<&str>) -> Result<Resolved> {
        match rev.map(str::parse) {
            None => Ok(Resolved { commit: self.content()?.0.id, kind: RevKind::Head }),
            Some(Ok(commit)) => Ok(Resolved { commit, kind: RevKind::Commit }),
            Some(Err(_)) => {
                Err(Error::input(format!("{} is not a git repository, so it has no tags or branches", self.source))
                    .hint("leave out the revision"))
            }
        }
    }

    fn refs(&mut self) -> Result<Refs> {
        Ok(Refs { head: Some(self.content()?.0.id), ..Refs::default() })
    }

    fn history(&mut self, tip: GitId, _: usize) -> Result<Vec<GitId>> {
        Ok(vec![tip])
    }
}

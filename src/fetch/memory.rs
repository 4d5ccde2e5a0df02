//! A source that lives in memory, for tests that need no process and no server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::made_up::{File, MadeUp};
use super::upstream::Upstream;
use crate::base::error::{Error, Result};
use crate::git::{Blob, BlobSink, ItemKind, Origin, Refs, Resolved, Snapshot, Wanted};
use crate::model::GitId;
use crate::source::Source;

/// Commits of plain files. Its clones share the count of requests.
#[derive(Clone, Default)]
pub struct MemorySource {
    commits: HashMap<GitId, MadeUp>,
    blobs: HashMap<GitId, Vec<u8>>,
    refs: Refs,
    /// How many files each request asked for.
    pub requests: Arc<Mutex<Vec<usize>>>,
}

impl MemorySource {
    pub const URL: &str = "https://example.com/team/kit";

    pub fn source() -> Source {
        Source::Git(Self::URL.parse().unwrap())
    }

    /// Makes a commit of exactly these files the tip of the default branch.
    pub fn commit(&mut self, files: &[(&str, &str)]) -> GitId {
        let file = |(path, text): &(&str, &str)| {
            let id = Blob::hash(text.as_bytes()).unwrap().id();
            self.blobs.insert(id, text.as_bytes().into());
            File { path: path.as_bytes().into(), kind: ItemKind::File, id }
        };
        let commit = MadeUp::of(files.iter().map(file).collect(), None).unwrap();
        let id = *self.refs.head.insert(commit.id);
        self.commits.insert(id, commit);
        id
    }
}

impl Origin for MemorySource {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        self.commits.get(&commit).ok_or_else(|| Error::mismatch(format!("git commit {commit} is missing")))?.snapshot()
    }

    fn blobs(&mut self, _: GitId, wanted: &[Wanted<'_>], sink: &BlobSink<'_>) -> Result<()> {
        self.requests.lock().unwrap().push(wanted.len());
        wanted.iter().try_for_each(|wanted| sink(Blob::hash(&self.blobs[&wanted.id])?))
    }
}

impl Upstream for MemorySource {
    fn resolve(&mut self, rev: Option<&str>) -> Result<Resolved> {
        self.refs.resolve(rev)
    }

    fn refs(&mut self) -> Result<Refs> {
        Ok(self.refs.clone())
    }

    fn history(&mut self, _: GitId, _: usize) -> Result<Vec<GitId>> {
        Err(Error::input("its commits have no parents"))
    }
}

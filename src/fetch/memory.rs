//! A source that lives in memory, for tests that need no process and no server.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use gix::objs::Kind;

use super::upstream::Upstream;
use crate::base::error::{Error, Result};
use crate::git::{Blob, BlobSink, Origin, Refs, Resolved, Snapshot, Wanted};
use crate::model::GitId;
use crate::source::Source;

/// Commits of plain files. Its clones share the count of requests.
#[derive(Clone, Default)]
pub struct MemorySource {
    objects: HashMap<GitId, Vec<u8>>,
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
        let (tree, who) = (self.tree(files), "T <t@example.com> 1700000000 +0000");
        let commit = self.put(Kind::Commit, format!("tree {tree}\nauthor {who}\ncommitter {who}\n\n").into());
        *self.refs.head.insert(commit)
    }

    fn tree(&mut self, files: &[(&str, &str)]) -> GitId {
        let (mut items, mut folders) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (path, text) in files {
            match path.split_once('/') {
                Some((folder, below)) => folders.entry(folder).or_default().push((below, *text)),
                None => drop(items.insert(*path, ("100644", self.put(Kind::Blob, text.as_bytes().into())))),
            }
        }
        items.extend(folders.into_iter().map(|(name, files)| (name, ("40000", self.tree(&files)))));
        let line =
            |(name, (mode, id)): (&str, (&str, GitId))| [format!("{mode} {name}\0").as_bytes(), id.as_bytes()].concat();
        self.put(Kind::Tree, items.into_iter().flat_map(line).collect())
    }

    fn put(&mut self, kind: Kind, bytes: Vec<u8>) -> GitId {
        let id = GitId::of(kind, &bytes).unwrap();
        self.objects.insert(id, bytes);
        id
    }
}

impl Origin for MemorySource {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        Snapshot::gather(commit, |id| Ok(self.objects.get(&id).cloned()))
    }

    fn blobs(&mut self, _: GitId, wanted: &[Wanted<'_>], sink: &BlobSink<'_>) -> Result<()> {
        self.requests.lock().unwrap().push(wanted.len());
        wanted.iter().try_for_each(|wanted| sink(Blob::hash(&self.objects[&wanted.id])?))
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

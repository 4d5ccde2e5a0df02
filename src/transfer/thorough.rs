//! Restoring does not discover, so it would never fetch the one file that only discovery reads.
//! An export has to carry that file, and must not depend on how its store was filled.

use crate::base::error::Result;
use crate::git::{BlobSink, ItemKind, Origin, Snapshot, Wanted};
use crate::model::GitId;
use crate::pack::PLUGIN_MANIFEST;
use crate::store::Writer;

/// The blob of a commit's `plugin.json`.
pub(super) fn plugin_manifest(snapshot: &Snapshot) -> Option<GitId> {
    let (kind, id) = snapshot.at(PLUGIN_MANIFEST)?;
    matches!(kind, ItemKind::File | ItemKind::Executable).then_some(id)
}

/// An origin that also stores `plugin.json`, in a request that is made anyway.
pub struct Thorough<'a, O> {
    origin: O,
    writer: &'a Writer,
    pending: Option<(GitId, GitId)>,
}

impl<'a, O> Thorough<'a, O> {
    /// Wraps `origin`.
    pub fn new(origin: O, writer: &'a Writer) -> Self {
        Self { origin, writer, pending: None }
    }
}

impl<O: Origin> Origin for Thorough<'_, O> {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        let snapshot = self.origin.snapshot(commit)?;
        self.pending = plugin_manifest(&snapshot).map(|id| (commit, id));
        Ok(snapshot)
    }

    fn blobs(&mut self, commit: GitId, wanted: &[Wanted<'_>], sink: &BlobSink<'_>) -> Result<()> {
        let Some((_, id)) = self.pending.take_if(|(own, _)| *own == commit) else {
            return self.origin.blobs(commit, wanted, sink);
        };
        let (writer, is_wanted) = (self.writer, wanted.iter().any(|wanted| wanted.id == id));
        let extra = (!is_wanted).then_some(Wanted { id, path: PLUGIN_MANIFEST });
        self.origin.blobs(commit, &wanted.iter().copied().chain(extra).collect::<Vec<_>>(), &|blob| {
            if blob.id() == id {
                writer.put_blob(blob)?;
            }
            if blob.id() != id || is_wanted { sink(blob) } else { Ok(()) }
        })
    }
}

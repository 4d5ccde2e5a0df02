//! Threads that hash objects and hand blobs on, while the caller goes on decompressing.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, mpsc};

use gix::objs::Kind;

use crate::base::error::{Error, Result};
use crate::git::backend;
use crate::git::{Blob, BlobSink};
use crate::model::GitId;
use crate::net::Failure;

/// How many bytes may wait for a thread. Past that the caller does the work, which slows the download.
const BACKLOG: usize = 16 << 20;

/// The content of the pack entry with this index.
pub(super) struct Object {
    pub index: usize,
    pub kind: Kind,
    pub bytes: Arc<Vec<u8>>,
}

impl Object {
    /// Hashes the object, and gives it to `sink` if it is a blob.
    pub fn identify(&self, sink: &BlobSink<'_>) -> Result<(GitId, usize)> {
        if self.kind != Kind::Blob {
            return Ok((GitId::of(self.kind, &self.bytes)?, self.index));
        }
        let blob = Blob::hash(&self.bytes)?;
        sink(blob).map(|()| (blob.id(), self.index))
    }
}

pub(super) type Submit<'a> = dyn FnMut(Object) -> Result<()> + 'a;

/// Identifies every object that `produce` submits, of about `count`. Gives their ids and indices.
///
/// What was submitted is finished even if `produce` fails, so a retry need not fetch it again.
pub(super) fn run(
    count: usize,
    sink: &BlobSink<'_>,
    produce: impl FnOnce(&mut Submit<'_>) -> Result<(), Failure>,
) -> Result<Vec<(GitId, usize)>, Failure> {
    let (sender, receiver) = mpsc::channel::<Object>();
    let (receiver, backlog, failed) = (Mutex::new(receiver), AtomicUsize::new(0), OnceLock::<Error>::new());
    let drain = || {
        let mut ids = Vec::new();
        while let Some(object) =
            receiver.lock().ok().and_then(|queue| queue.recv().ok()).filter(|_| failed.get().is_none())
        {
            ids.extend(object.identify(sink).map_err(|error| failed.set(error)));
            backlog.fetch_sub(object.bytes.len(), Relaxed);
        }
        ids
    };
    let (ids, produced) = std::thread::scope(|scope| {
        let helpers = backend::helpers(scope, count, drain);
        let mut ids = Vec::new();
        let produced = produce(&mut |object| {
            if helpers.is_empty() || backlog.load(Relaxed) + object.bytes.len() > BACKLOG {
                ids.push(object.identify(sink)?);
            } else {
                backlog.fetch_add(object.bytes.len(), Relaxed);
                // The receiver outlives this scope, so sending cannot fail.
                let _ = sender.send(object);
            }
            failed.get().cloned().map_or(Ok(()), Err)
        });
        drop(sender);
        ids.extend(drain());
        ids.extend(helpers.into_iter().flat_map(backend::join));
        (ids, produced)
    });
    failed.into_inner().map_or(produced.map(|()| ids), |error| Err(error.into()))
}

//! The one interface through which git, archives and mirrors all feed the store.

use std::fmt;

use super::Snapshot;
use crate::base::error::{Error, Result};
use crate::base::{limits, text};
use crate::model::GitId;

/// The content of a file with its git id. It can be made only by hashing.
#[derive(Debug, Clone, Copy)]
pub struct Blob<'a> {
    id: GitId,
    bytes: &'a [u8],
}

impl<'a> Blob<'a> {
    /// Hashes `bytes` as git does.
    pub fn hash(bytes: &'a [u8]) -> Result<Self> {
        Ok(Self { id: GitId::of(gix::objs::Kind::Blob, bytes)?, bytes })
    }

    /// The git id of the content.
    pub fn id(&self) -> GitId {
        self.id
    }

    /// The content.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }
}

/// A blob to fetch.
#[derive(Debug, Clone, Copy)]
pub struct Wanted<'a> {
    /// Its git id.
    pub id: GitId,
    /// One path at which the commit has it, for messages.
    pub path: &'a str,
}

impl Wanted<'_> {
    /// Refuses a blob whose `size` is past the limit of a file. [`Oversize::of`] then tells which it was.
    pub fn check_size(&self, size: u64) -> Result<()> {
        limits::FILE_BYTES.check(size, text::line(self.path)).map_err(|error| error.caused_by(Oversize(self.id)))
    }
}

/// A blob that is past the limit of a file.
#[derive(Debug)]
pub struct Oversize(GitId);

impl Oversize {
    /// The blob that `error` refuses for its size, if it does.
    pub fn of(error: &Error) -> Option<GitId> {
        Some(std::error::Error::source(error)?.downcast_ref::<Self>()?.0)
    }
}

impl fmt::Display for Oversize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "blob {} is too large", self.0)
    }
}

impl std::error::Error for Oversize {}

/// Takes blobs as they arrive, on any thread and in any order. An error stops the transfer.
///
/// It may be called while [`memory_for`](crate::base::parallel::memory_for) is held, and must not take that.
pub type BlobSink<'a> = dyn Fn(Blob<'_>) -> Result<()> + Sync + 'a;

/// Somewhere that the objects of a commit can be had from.
pub trait Origin {
    /// The commit and all its trees.
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot>;

    /// Hands each wanted blob of `commit` to `sink` at least once, and no others.
    ///
    /// This works whether or not [`Origin::snapshot`] was called first.
    fn blobs(&mut self, commit: GitId, wanted: &[Wanted<'_>], sink: &BlobSink<'_>) -> Result<()>;
}

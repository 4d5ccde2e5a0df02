//! The full id of a git object.

use std::str::FromStr;
use std::{fmt, io};

use crate::base::error::{Error, Result};
use crate::base::text;

/// The SHA-1 id of a git commit, tree or blob.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GitId(gix::ObjectId);

impl GitId {
    /// Hashes an object as git does, refusing a manufactured collision.
    pub(crate) fn of(kind: gix::objs::Kind, bytes: &[u8]) -> Result<Self> {
        gix::objs::compute_hash(gix::hash::Kind::Sha1, kind, bytes)
            .map(Self)
            .map_err(|error| Error::mismatch(format!("a git {kind} cannot be trusted: {error}")))
    }

    /// Hashes a blob of `size` bytes without holding it in memory.
    pub(crate) fn of_stream(mut blob: impl io::Read, size: u64) -> io::Result<Self> {
        let (hash, kind) = (gix::hash::Kind::Sha1, gix::objs::Kind::Blob);
        gix::objs::compute_stream_hash(hash, kind, &mut blob, size, &mut gix::progress::Discard, &Default::default())
            .map(Self)
            .map_err(|error| io::Error::other(error.to_string()))
    }

    /// The first twelve digits.
    pub fn short(&self) -> String {
        self.0.to_hex_with_len(12).to_string()
    }

    /// The raw bytes.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl From<gix::ObjectId> for GitId {
    fn from(id: gix::ObjectId) -> Self {
        Self(id)
    }
}

impl From<GitId> for gix::ObjectId {
    fn from(id: GitId) -> Self {
        id.0
    }
}

impl fmt::Display for GitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for GitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for GitId {
    type Err = Error;

    fn from_str(s: &str) -> Result<Self> {
        gix::ObjectId::from_hex(s.as_bytes())
            .map(Self)
            .map_err(|_| Error::input(format!("`{}` is not a full git id of 40 hexadecimal digits", text::line(s))))
    }
}

super::serde_as_text!(GitId);

//! A git pack, decoded while it downloads.
//!
//! Objects are known only by hashing their content, so nothing that the server declares is believed.
//! The compressed bytes are spooled; a delta's base, or an object asked for later, is decoded from there.

mod bases;
mod delta;
mod hashers;
mod inflate;
mod receive;
mod spool;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io::{self, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::sync::Arc;

use gix::objs::Kind;

use self::bases::{Bases, LARGE};
use self::hashers::{Object, Submit};
use self::inflate::Inflater;
pub(super) use self::receive::OnOversize;
use self::spool::Spool;
use super::BlobSink;
use crate::base::error::{Error, Result};
use crate::base::{limits, parallel};
use crate::model::GitId;
use crate::net::Failure;

/// A server without filters sends the whole repository, which may be far larger than the pack in it.
const MOST_RECEIVED: u64 = 8 << 30;
const MOST_OBJECTS: usize = 2_000_000;
/// Decoding may produce the largest allowed pack, and this much more for each byte received.
const EXPANSION: u64 = 32;
/// The least that one step of decoding is charged, so that long chains of tiny deltas count too.
const STEP: u64 = 1024;

#[derive(Clone, Copy)]
struct PackEntry {
    /// Where its header starts, and where its compressed data does.
    start: u64,
    data: u64,
    /// The size of that data once decompressed.
    stored_size: u64,
    /// The size of the object.
    size: u64,
    /// The entry that it is a delta against. Only a known object becomes a base, so there are no cycles.
    base: Option<usize>,
    /// Unknown until the base is.
    kind: Option<Kind>,
}

/// A received pack, whose objects can be read by id.
pub(super) struct Pack {
    spool: Spool,
    entries: Vec<PackEntry>,
    ids: HashMap<GitId, usize>,
    bases: Bases,
    inflater: Inflater,
    received: u64,
    produced: u64,
    /// The size of an object that was skipped for being past the limit of a file.
    pub oversize: Option<u64>,
}

impl Pack {
    pub fn has(&self, id: GitId) -> bool {
        self.ids.contains_key(&id)
    }

    pub fn kind(&self, id: GitId) -> Option<Kind> {
        self.entries.get(*self.ids.get(&id)?)?.kind
    }

    pub fn commits(&self) -> impl Iterator<Item = GitId> {
        self.ids.keys().copied().filter(|id| self.kind(*id) == Some(Kind::Commit))
    }

    /// The content of a commit or tree.
    pub fn listing(&mut self, id: GitId) -> Result<Option<Vec<u8>>> {
        let Some(&index) = self.ids.get(&id) else { return Ok(None) };
        let read = |pack: &mut Self| -> Result<_, Failure> {
            limits::LISTING_BYTES.check(pack.entry(index)?.size, format_args!("git object {id}"))?;
            Ok(Some(Arc::unwrap_or_clone(pack.content(index)?)))
        };
        read(self).map_err(Failure::into_error)
    }

    /// Gives `sink` those of the blobs `ids` that are here.
    pub fn deliver(&mut self, ids: &[GitId], sink: &BlobSink<'_>) -> Result<(), Failure> {
        let blobs = ids.iter().filter(|id| self.kind(**id) == Some(Kind::Blob));
        let mut indices: Vec<usize> = blobs.filter_map(|id| self.ids.get(id)).copied().collect();
        // In the pack's order, bases come just before their deltas.
        indices.sort_unstable();
        let sizes = indices.iter().filter_map(|index| self.entries.get(*index)).map(|entry| entry.size);
        limits::PACK_BYTES.check(sizes.sum::<u64>(), "the size of the chosen files")?;
        self.produced = 0;
        let produce = |submit: &mut Submit<'_>| {
            indices.iter().try_for_each(|&index| self.submit_entry(index, Kind::Blob, submit))
        };
        hashers::run(indices.len(), sink, produce).map(drop)
    }

    fn submit_entry(&mut self, index: usize, kind: Kind, submit: &mut Submit<'_>) -> Result<(), Failure> {
        let _memory = parallel::memory_for(self.entry(index)?.size);
        Ok(submit(Object { index, kind, bytes: self.content(index)? })?)
    }

    fn entry(&self, index: usize) -> io::Result<PackEntry> {
        self.entries.get(index).copied().ok_or_else(|| corrupt("a delta has no base"))
    }

    /// The object of an entry whose size is within the limit of a file.
    fn content(&mut self, index: usize) -> io::Result<Arc<Vec<u8>>> {
        if let Some(bytes) = self.bases.get(index) {
            return Ok(bytes);
        }
        if let Some(base) = self.entry(index)?.base {
            self.rebuild_base(base)?;
        }
        self.decode_to_memory(index)
    }

    /// Brings an object back among the bases, by way of the chain of deltas that leads to it.
    fn rebuild_base(&mut self, index: usize) -> io::Result<()> {
        let chain = std::iter::successors(Some(index), |index| self.entries.get(*index)?.base);
        let forgotten: Vec<usize> = chain.take_while(|index| !self.bases.has(*index)).collect();
        for index in forgotten.into_iter().rev() {
            if self.entry(index)?.size <= LARGE {
                self.decode_to_memory(index)?;
            } else {
                let mut out = BufWriter::with_capacity(64 << 10, Spool::new());
                self.decode(index, &mut out)?;
                self.bases.keep_large(index, out.into_inner()?);
            }
        }
        Ok(())
    }

    fn decode_to_memory(&mut self, index: usize) -> io::Result<Arc<Vec<u8>>> {
        let mut bytes = Vec::with_capacity(usize::try_from(self.entry(index)?.size).map_err(io::Error::other)?);
        self.decode(index, &mut bytes)?;
        let bytes = Arc::new(bytes);
        self.bases.keep(index, &bytes);
        Ok(bytes)
    }

    /// Decodes an entry from the spool. Its base, if it has one, must be among the bases.
    fn decode(&mut self, index: usize, out: &mut impl Write) -> io::Result<()> {
        let entry = self.entry(index)?;
        self.charge(entry.size.max(entry.stored_size))?;
        self.spool.seek(SeekFrom::Start(entry.data))?;
        let mut input = BufReader::new(&mut self.spool);
        let Some(base) = entry.base else { return self.inflater.copy(&mut input, entry.size, out) };
        let mut instructions = Spool::new();
        self.inflater.copy(&mut input, entry.stored_size, &mut instructions)?;
        instructions.rewind()?;
        let mut instructions = BufReader::new(instructions);
        delta::result_size(&mut instructions)?;
        self.bases.apply(base, &mut instructions, entry.size, out)
    }

    /// Counts bytes that are about to be produced, and refuses a pack that expands out of all proportion.
    fn charge(&mut self, bytes: u64) -> io::Result<()> {
        self.produced = self.produced.saturating_add(bytes.max(STEP));
        let beyond = self.produced.saturating_sub(self.received.saturating_mul(EXPANSION));
        Ok(limits::PACK_BYTES.check(beyond, "what the server sent, once expanded,").map_err(Failure::Final)?)
    }
}

fn check_received(bytes: u64) -> io::Result<()> {
    if bytes <= MOST_RECEIVED { Ok(()) } else { Err(too_much("8 GiB")) }
}

fn too_much(limit: &str) -> io::Error {
    let error = Error::input(format!("what the server sent exceeds the limit of {limit} per download"));
    Failure::Final(error.hint("use a server that allows filters (uploadpack.allowFilter), or a local clone")).into()
}

fn corrupt(why: &str) -> io::Error {
    let error = Error::io(format!("the server sent a damaged git packfile: {why}"));
    Failure::Final(error.hint("run the command again; if it happens again, tell the server's owner")).into()
}

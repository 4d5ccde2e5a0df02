//! Reading a pack from the network, entry by entry.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Seek};
use std::sync::Arc;

use gix::objs::Kind;
use gix::odb::pack::data::{self, entry::Header};

use super::hashers::{self, Object, Submit};
use super::spool::{Incoming, Spool};
use super::{MOST_OBJECTS, Pack, PackEntry, corrupt, delta, too_much};
use crate::base::{limits, parallel};
use crate::git::BlobSink;
use crate::model::GitId;
use crate::net::Failure;

const ID_BYTES: usize = 20;

/// What to do on meeting an object that is past the limit of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnOversize {
    /// Read no further: everything in this pack was asked for.
    Stop,
    /// Skip it: it may be a file that nobody wants.
    Skip,
}

/// Deltas that cannot be applied until the download is over, by the base that they wait for.
#[derive(Default)]
struct Waiting {
    for_id: HashMap<GitId, Vec<usize>>,
    for_entry: HashMap<usize, Vec<usize>>,
}

impl Pack {
    /// Reads a pack from `source`, and gives `sink` each blob as soon as it is whole.
    pub fn receive(source: &mut dyn Read, on_oversize: OnOversize, sink: &BlobSink<'_>) -> Result<Self, Failure> {
        let mut pack = Self {
            spool: Spool::new(),
            entries: Vec::new(),
            ids: HashMap::new(),
            bases: super::Bases::default(),
            inflater: super::Inflater::default(),
            received: 0,
            produced: 0,
            oversize: None,
        };
        let (mut incoming, mut waiting) = (Incoming::new(source), Waiting::default());
        let count = object_count(&mut incoming.copying(&mut pack.spool))?;
        let stopped = |pack: &Self| on_oversize == OnOversize::Stop && pack.oversize.is_some();
        let ids = hashers::run(count, sink, |submit| {
            while pack.entries.len() < count && !stopped(&pack) {
                pack.next(&mut incoming, on_oversize, &mut waiting, submit)?;
            }
            Ok(())
        })?;
        pack.ids.extend(ids);
        if !stopped(&pack) {
            // The checksum adds nothing to the ids, but the pack is not complete without it.
            incoming.copying(&mut pack.spool).read_exact(&mut [0; ID_BYTES])?;
            pack.apply_waiting(waiting, sink)?;
        }
        Ok(pack)
    }

    /// Reads one entry, and submits its object if that can be had now.
    fn next(
        &mut self,
        incoming: &mut Incoming<'_>,
        on_oversize: OnOversize,
        waiting: &mut Waiting,
        submit: &mut Submit<'_>,
    ) -> Result<(), Failure> {
        let (index, start) = (self.entries.len(), incoming.position);
        self.received = start;
        let read =
            data::Entry::from_read(&mut incoming.copying(&mut self.spool), start, ID_BYTES).map_err(header_error)?;
        let (size, kind) = (read.decompressed_size, read.header.as_kind());
        let mut entry = PackEntry { start, data: incoming.position, stored_size: size, size, base: None, kind };
        if on_oversize == OnOversize::Stop && self.is_oversize(size) {
            return Ok(());
        }
        self.charge(size)?;
        if let Some(kind) = kind {
            self.entries.push(entry);
            if self.is_oversize(size) {
                self.inflater.copy(&mut incoming.copying(&mut self.spool), size, &mut io::sink())?;
                return Ok(());
            }
            let _memory = parallel::memory_for(size);
            let bytes = Arc::new(self.inflater.read(&mut incoming.copying(&mut self.spool), size)?);
            self.bases.keep(index, &bytes);
            return Ok(submit(Object { index, kind, bytes })?);
        }
        let mut instructions = Spool::new();
        self.inflater.copy(&mut incoming.copying(&mut self.spool), size, &mut instructions)?;
        instructions.rewind()?;
        entry.size = delta::result_size(&mut BufReader::with_capacity(32, instructions))?;
        self.entries.push(entry);
        match read.header {
            Header::RefDelta { base_id } => waiting.for_id.entry(base_id.into()).or_default().push(index),
            Header::OfsDelta { base_distance } => {
                let found = self.entries.binary_search_by_key(&start.checked_sub(base_distance), |e| Some(e.start));
                let base = found.ok().filter(|base| *base < index).ok_or_else(|| corrupt("a delta has no base"))?;
                if self.entry(base)?.kind.is_some() {
                    return self.resolve(index, base, submit);
                }
                waiting.for_entry.entry(base).or_default().push(index);
            }
            _ => {}
        }
        Ok(())
    }

    /// Ties a delta to its base, and submits its object unless that is too large.
    fn resolve(&mut self, index: usize, base: usize, submit: &mut Submit<'_>) -> Result<(), Failure> {
        let kind = self.entry(base)?.kind.unwrap_or(Kind::Blob);
        let entry = self.entries.get_mut(index).ok_or_else(|| corrupt("a delta has no base"))?;
        (entry.base, entry.kind) = (Some(base), Some(kind));
        let size = entry.size;
        if self.is_oversize(size) {
            return Ok(());
        }
        self.submit_entry(index, kind, submit)
    }

    /// Applies the deltas that name their base by id. Those whose base never came are left unknown.
    fn apply_waiting(&mut self, mut waiting: Waiting, sink: &BlobSink<'_>) -> Result<(), Failure> {
        let mut ready = Vec::new();
        waiting.for_id.retain(|id, deltas| {
            let base = self.ids.get(id);
            ready.extend(base.iter().flat_map(|&&base| deltas.iter().map(move |&index| (index, base))));
            base.is_none()
        });
        while let Some((index, base)) = ready.pop() {
            let mut next = waiting.for_entry.remove(&index).unwrap_or_default();
            let mut identified = None;
            self.resolve(index, base, &mut |object| object.identify(sink).map(|found| identified = Some(found)))?;
            if let Some((id, _)) = identified {
                self.ids.insert(id, index);
                next.extend(waiting.for_id.remove(&id).unwrap_or_default());
            }
            ready.extend(next.into_iter().map(|delta| (delta, index)));
        }
        Ok(())
    }

    /// Notes a size that is past the limit of a file.
    fn is_oversize(&mut self, size: u64) -> bool {
        let past = size > limits::FILE_BYTES.max;
        self.oversize = self.oversize.or(past.then_some(size));
        past
    }
}

fn object_count(input: &mut impl Read) -> io::Result<usize> {
    let mut header = [0; 12];
    input.read_exact(&mut header)?;
    let (_, count) = data::header::decode(&header).map_err(|_| corrupt("its header is missing"))?;
    usize::try_from(count).ok().filter(|count| *count <= MOST_OBJECTS).ok_or_else(|| too_much("2,000,000 objects"))
}

/// Tells gix's objections to a header from failures of the connection.
fn header_error(error: io::Error) -> io::Error {
    let is_ours = error.get_ref().is_some_and(|inner| inner.is::<Failure>());
    if is_ours || error.kind() == io::ErrorKind::UnexpectedEof { error } else { corrupt("an object has a bad header") }
}

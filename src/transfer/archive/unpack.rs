//! Puts the content of an archive into the store, each piece under its own hash.
//!
//! No tree is written here, so nothing becomes readable.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::ControlFlow::{Break, Continue};
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::check::{blob_at, check_late, check_skipped, differs};
use super::entries::{ArchiveStream, EntryBody, damaged, oversized, walk};
use super::name::{Name, Part};
use super::{Inventory, MOST_ENTRIES};
use crate::base::error::{Error, Result};
use crate::base::{limits, parallel};
use crate::git::{Blob, Snapshot};
use crate::model::{Digest, GitId};
use crate::net::Failure;
use crate::store::{BlobHints, Writer};
use crate::transfer::{ProjectFiles, Unpacked, add_ids};

/// Files go to other threads in batches of about this size. A larger file stays on the thread that read it.
const BATCH_BYTES: u64 = 1 << 20;
const BATCH_FILES: usize = 32;
const MOST_HELPERS: usize = 6;
/// The names of the files that are checked only at the end are kept in memory.
const LATE_NAME_BYTES: usize = 256 << 20;

/// Reads only as far as the manifest, the lock and the reviews.
pub fn read_project_files(stream: ArchiveStream<'_>) -> Result<ProjectFiles, Failure> {
    let mut project_files = ProjectFiles::default();
    walk(stream, |name, body| {
        if matches!(name, Name::Of(..)) {
            return Ok(if project_files.lock.is_empty() || project_files.manifest.is_empty() {
                Continue(())
            } else {
                Break(())
            });
        }
        project_files.make_room(body.size)?;
        match name {
            Name::Manifest => project_files.manifest = body.read()?,
            Name::Review(path) => drop(project_files.reviews.insert(path.parse().map_err(damaged)?, body.read()?)),
            _ => project_files.lock = body.read()?,
        }
        Ok(Continue(()))
    })?;
    if project_files.lock.is_empty() { Err(damaged("it has no packs.lock").into()) } else { Ok(project_files) }
}

/// What an archive really holds, whatever its paths say.
pub fn read_inventory(stream: ArchiveStream<'_>) -> Result<Inventory, Failure> {
    let mut held = Inventory::default();
    walk(stream, |name, body| {
        match name {
            Name::Of(_, commit, Part::Proof) => drop(held.commits.insert(decode_proof(commit, body)?.commit())),
            Name::Of(.., Part::File(_)) => drop(held.files.insert(Digest::of_file(&body.read()?))),
            _ => {}
        }
        Ok(Continue(()))
    })?;
    Ok(held)
}

fn decode_proof(commit: GitId, body: EntryBody<'_>) -> Result<Snapshot> {
    Snapshot::decode(commit, &body.read()?).map_err(damaged)
}

/// A file on its way to the store.
struct Arrival {
    name: String,
    /// The blob that its commit has at its path, if that is known yet.
    expected: Option<GitId>,
    bytes: Vec<u8>,
}

/// What the threads share.
struct Storing<'a> {
    writer: &'a Writer,
    hints: Mutex<BlobHints>,
    /// The name and git id of each file that could not be checked as it came.
    late: Mutex<Vec<(String, GitId)>>,
    failure: OnceLock<Error>,
}

impl Storing<'_> {
    fn store(&self, batch: Vec<Arrival>) {
        let store_one = |Arrival { name, expected, bytes }| {
            let blob = Blob::hash(&bytes)?;
            match expected {
                None => self.late.lock().unwrap_or_else(PoisonError::into_inner).push((name, blob.id())),
                Some(expected) if expected != blob.id() => return Err(differs(&name)),
                Some(_) => {}
            }
            self.hint(blob.id(), self.writer.put_git_file(blob)?)
        };
        if let Err(error) = batch.into_iter().try_for_each(store_one) {
            let _ = self.failure.set(error);
        }
    }

    fn hint(&self, id: GitId, digest: Digest) -> Result<()> {
        let mut hints = self.hints.lock().unwrap_or_else(PoisonError::into_inner);
        hints.insert(id, digest);
        if hints.len() > MOST_ENTRIES { Err(oversized("the archive", "1,000,000 files")) } else { Ok(()) }
    }

    fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

/// The thread that decompresses.
struct Decompressor<'a> {
    storing: &'a Storing<'a>,
    helpers: SyncSender<Vec<Arrival>>,
    batch: Vec<Arrival>,
    /// The last proof that was read.
    snapshot: Option<Snapshot>,
    /// Files and bytes so far, for each revision.
    totals: HashMap<(String, GitId), (usize, u64)>,
    late_name_bytes: usize,
}

impl Decompressor<'_> {
    fn take(&mut self, pack: &str, commit: GitId, part: Part<'_>, body: EntryBody<'_>) -> Result<()> {
        let (name, writer) = (Name::Of(pack, commit, part), self.storing.writer);
        let (files, bytes) = self.totals.entry((pack.chars().take(255).collect(), commit)).or_default();
        if matches!(part, Part::File(_)) {
            (*files, *bytes) = (*files + 1, *bytes + body.size);
        }
        if *files as u64 > limits::PACK_FILES.max || *bytes > limits::PACK_BYTES.max || self.totals.len() > 10_000 {
            return Err(oversized("the archive", "2 GiB and 200,000 files per pack, and 10,000 revisions"));
        }
        let _memory = parallel::memory_for(body.size);
        match part {
            Part::Proof => writer.put_snapshot(self.snapshot.insert(decode_proof(commit, body)?)),
            Part::Blob(id) => match Blob::hash(&body.read()?)? {
                blob if blob.id() == id => writer.put_blob(blob),
                _ => Err(damaged(format_args!("`{name}` does not match its git id"))),
            },
            Part::Patch(digest) => match body.read()? {
                bytes if Digest::of_file(&bytes) == digest => writer.put_file(&bytes).map(drop),
                _ => Err(damaged(format_args!("`{name}` does not match its digest"))),
            },
            Part::Omitted => String::from_utf8_lossy(&body.read()?).lines().try_for_each(|line| {
                let pair = line.split_once(' ').and_then(|(id, hex)| id.parse().ok().zip(Digest::from_hex(hex)));
                let (id, digest) = pair.ok_or_else(|| damaged(format_args!("`{name}` is malformed")))?;
                self.storing.hint(id, digest)
            }),
            Part::File(path) => {
                let snapshot = self.snapshot.as_ref().filter(|snapshot| snapshot.commit() == commit);
                let expected = snapshot.map_or(Ok(None), |snapshot| blob_at(snapshot, path, name))?;
                let is_large = body.size > BATCH_BYTES;
                let arrival = Arrival { name: name.to_string(), expected, bytes: body.read()? };
                self.late_name_bytes += if expected.is_none() { arrival.name.len() } else { 0 };
                if self.late_name_bytes > LATE_NAME_BYTES {
                    return Err(oversized("the archive", "256 MiB of file names"));
                }
                if is_large {
                    self.storing.store(vec![arrival])
                } else {
                    self.queue(arrival)
                }
                self.storing.check()
            }
        }
    }

    fn queue(&mut self, arrival: Arrival) {
        self.batch.push(arrival);
        let size: usize = self.batch.iter().map(|arrival| arrival.bytes.len()).sum();
        if self.batch.len() < BATCH_FILES && (size as u64) < BATCH_BYTES {
            return;
        }
        // While the helpers are behind, this thread does their work too.
        if let Err(TrySendError::Full(batch) | TrySendError::Disconnected(batch)) =
            self.helpers.try_send(std::mem::take(&mut self.batch))
        {
            self.storing.store(batch);
        }
    }
}

/// Stores what the archive has of the `wanted` commits, or of all.
pub fn unpack(
    stream: ArchiveStream<'_>,
    writer: &Writer,
    wanted: Option<&BTreeSet<GitId>>,
) -> Result<Unpacked, Failure> {
    let storing = Storing { writer, hints: Mutex::default(), late: Mutex::default(), failure: OnceLock::new() };
    let count = parallel::cores().min(MOST_HELPERS + 1) - 1;
    let (helpers, queue) = mpsc::sync_channel(2 * count);
    let queue = Mutex::new(queue);
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
    let help = || std::iter::from_fn(next).for_each(|batch| storing.store(batch));
    let (mut lock, mut skipped) = (Vec::new(), BTreeSet::new());
    let totals = parallel::with_helpers(count, help, || {
        let mut decompressor = Decompressor {
            storing: &storing,
            helpers,
            batch: vec![],
            snapshot: None,
            totals: HashMap::new(),
            late_name_bytes: 0,
        };
        walk(stream, |name, body| {
            match name {
                Name::Of(pack, commit, part) if wanted.is_none_or(|wanted| wanted.contains(&commit)) => {
                    decompressor.take(pack, commit, part, body)?;
                }
                Name::Of(_, commit, _) => drop(skipped.insert(commit)),
                Name::Lock => lock = body.read()?,
                _ => {}
            }
            Ok(Continue(()))
        })?;
        drop(decompressor.helpers);
        storing.store(decompressor.batch);
        help();
        Ok::<_, Failure>(decompressor.totals)
    })?;
    storing.check()?;
    check_late(writer.store(), &storing.late.into_inner().unwrap_or_else(PoisonError::into_inner))?;
    check_skipped(&lock, skipped)?;
    let hints = storing.hints.into_inner().unwrap_or_else(PoisonError::into_inner);
    let mut unpacked = Unpacked { hints, files: HashMap::new() };
    for ((_, commit), (files, _)) in totals {
        *unpacked.files.entry(commit).or_default() += files;
    }
    Ok(unpacked)
}

/// Stores the files that `commits` hold and that the archive files under other commits, as it does with `--since`.
pub fn unpack_shared(
    stream: ArchiveStream<'_>,
    writer: &Writer,
    commits: &BTreeSet<GitId>,
) -> Result<Unpacked, Failure> {
    let (mut ids, mut unpacked) = (HashSet::new(), Unpacked::default());
    for snapshot in commits.iter().filter_map(|commit| writer.store().snapshot(*commit).ok()) {
        add_ids(&snapshot, &mut ids);
    }
    let Some(first) = commits.first().filter(|_| !ids.is_empty()) else { return Ok(unpacked) };
    walk(stream, |name, body| {
        if matches!(name, Name::Of(_, commit, Part::File(_)) if !commits.contains(&commit)) {
            let _memory = parallel::memory_for(body.size);
            let bytes = body.read()?;
            let blob = Blob::hash(&bytes)?;
            if ids.remove(&blob.id()) {
                unpacked.hints.insert(blob.id(), writer.put_git_file(blob)?);
            }
        }
        Ok(Continue(()))
    })?;
    unpacked.files.insert(*first, unpacked.hints.len());
    Ok(unpacked)
}

//! Reads a project's lock, through its index where that is sound.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use super::checkout::decode;
use super::lock::LockIndex;
use super::{Checkout, LOCK_FILE, Lock, Settings};
use crate::base::error::{Error, IoContext, Result};
use crate::base::limits;
use crate::base::watch::Watch;
use crate::model::Digest;

/// The lock in the folder `root`, if it has one.
pub fn read_lock(root: &Path, settings: &Settings) -> Result<Option<Lock>> {
    Ok(read_lock_for(root, settings, &[])?.map(|(lock, _)| lock))
}

/// A lock and the hash of its file. If there are `names`, the lines of other units may be left for later.
pub(super) fn read_lock_for(root: &Path, settings: &Settings, names: &[&str]) -> Result<Option<(Lock, Digest)>> {
    let Some((file, _)) = Checkout::new(root, settings).open(LOCK_FILE)? else { return Ok(None) };
    let hash = hash_of(file).at("read", &root.join(LOCK_FILE))?;
    let indexed = lock_index(settings, hash).and_then(|index| match names {
        [] => index.whole(),
        _ => {
            // An id may itself hold the `@` of `ID@VERSION`.
            let ids = names.iter().flat_map(|name| [*name, name.split_once('@').map_or(name, |(id, _)| id)]);
            let (root, settings, again) = (root.to_owned(), settings.clone(), index.clone());
            let read_whole = move || again.whole().map_or_else(|| parse_same_lock(&root, &settings, hash), Ok);
            index.part(ids.map(str::to_owned).collect(), read_whole)
        }
    });
    indexed.map_or_else(|| parse_lock(root, settings), |lock| Ok(Some((lock, hash))))
}

/// The lock whose file has these `bytes`, which have this `hash`.
pub(super) fn lock_of(bytes: &[u8], hash: Digest, settings: &Settings) -> Result<Lock> {
    let indexed = lock_index(settings, hash).and_then(|index| index.whole());
    indexed.map_or_else(|| Ok(parse_and_index(LOCK_FILE.as_ref(), bytes, settings)?.0), Ok)
}

fn parse_lock(root: &Path, settings: &Settings) -> Result<Option<(Lock, Digest)>> {
    let bytes = Checkout::new(root, settings).read_bytes(LOCK_FILE)?;
    bytes.map(|bytes| parse_and_index(&root.join(LOCK_FILE), &bytes, settings)).transpose()
}

/// Parses a lock, and indexes it under the hash of the very bytes that were parsed.
fn parse_and_index(file: &Path, bytes: &[u8], settings: &Settings) -> Result<(Lock, Digest)> {
    let (hash, text) = (Digest::of_file(bytes), decode(file, bytes)?);
    let lock = Lock::parse(&text)?;
    if let Some(index) = lock_index(settings, hash).filter(|_| lock.check_intact().is_ok()) {
        index.save(&text);
    }
    Ok((lock, hash))
}

fn parse_same_lock(root: &Path, settings: &Settings, hash: Digest) -> Result<Lock> {
    match parse_lock(root, settings)? {
        Some((lock, now)) if now == hash => Ok(lock),
        _ => Err(Error::io(format!("{LOCK_FILE} was changed while it was read")).hint("run the command again")),
    }
}

/// The index of the lock whose file has this hash, if the user has folders to keep one in.
pub(super) fn lock_index(settings: &Settings, hash: Digest) -> Option<LockIndex> {
    Some(LockIndex::new(settings.indexes("locks")?, hash))
}

/// Whether the lock in `root` has this hash, or is absent if there is none.
pub(super) fn has_hash(root: &Path, settings: &Settings, hash: Option<Digest>, watch: &Watch) -> bool {
    match Checkout::new(root, settings).open(LOCK_FILE) {
        Ok(Some((file, found))) => {
            watch.is_unchanged(&root.join(LOCK_FILE), &found, || hash_of(file).is_ok_and(|now| Some(now) == hash))
        }
        Ok(None) => hash.is_none(),
        Err(_) => false,
    }
}

/// Hashes in pieces, since fresh memory costs more than the hash. `update_reader` touches 64 KiB even for a small lock.
fn hash_of(file: File) -> io::Result<Digest> {
    let mut hasher = blake3::Hasher::new();
    io::copy(&mut BufReader::with_capacity(64 << 10, file.take(limits::LISTING_BYTES.max + 1)), &mut hasher)?;
    Ok(hasher.finalize().into())
}

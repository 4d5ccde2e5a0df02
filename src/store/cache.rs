//! Keeps built indexes on disk, authenticated so that only this user's own are ever loaded.
//!
//! A file is its length, the offsets of its parts, and the parts. Each part ends in its MAC: a
//! BLAKE3 hash of its number and content, keyed by what the index was built from and by a secret
//! that is kept elsewhere. A reader checks only the parts that it needs, before it parses them.
//! Whoever can write to the cache can thus cost a rebuild, and nothing more.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, MAIN_DB};

use crate::base::error::{IoContext, Result};
use crate::base::sys::{self, Flush, Mode, NewFile};
use crate::model::Digest;

/// How many indexes of each kind are kept, however large they are.
const KEPT: usize = 16;

/// More are kept while they are small, since a run over many projects needs the index of each one's lock.
const MOST_KEPT: usize = 256;
const ROOM_FOR_MORE: u64 = 16 << 20;

/// A larger file is not read.
const LARGEST_FILE: u64 = 512 << 20;

/// The age at which an unfinished file is taken for that of a killed process.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

const MAC_BYTES: usize = blake3::OUT_LEN;
const NUMBER_BYTES: usize = size_of::<u64>();

/// Where indexes, and the secret that authenticates them, are kept.
#[derive(Debug, Clone)]
pub struct Cache {
    /// A folder for indexes alone. Nothing in it is trusted.
    pub folder: PathBuf,
    /// A file that those who can write to `folder` can neither read nor replace.
    pub secret: PathBuf,
}

/// Names one index.
#[derive(Debug, Clone, Copy)]
pub struct CacheKey {
    /// Indexes of one kind make room only for each other.
    pub kind: &'static str,
    /// Covers everything that the index is built from.
    pub content: Digest,
}

/// A saved index, none of which has been checked yet.
#[derive(Debug)]
pub struct CacheFile {
    file: File,
    length: u64,
    mac_key: blake3::Hash,
}

impl Cache {
    /// The file that was saved under `key`, if there is one.
    pub fn open(&self, key: CacheKey) -> Option<CacheFile> {
        let (path, mac_key) = self.place(key, &self.read_secret()?);
        let (mut file, found) = sys::open_regular(&path).ok().filter(|(_, found)| found.len() <= LARGEST_FILE)?;
        let length = read_number(&mut file).filter(|length| *length == found.len())?;
        Some(CacheFile { file, length, mac_key })
    }

    /// Saves the parts of an index, and drops the oldest index. `build` is called only if they can be saved.
    ///
    /// Nothing is flushed: a torn part fails its MAC.
    pub fn save<P: AsRef<[u8]>>(&self, key: CacheKey, build: impl FnOnce() -> io::Result<Vec<P>>) -> Result<()> {
        let secret = self.read_secret().map_or_else(|| self.create_secret().at("write", &self.secret), Ok)?;
        let (path, mac_key) = self.place(key, &secret);
        let write = || {
            // Pruning through a link would delete files that are not ours.
            if self.folder.is_symlink() || self.folder.is_file() {
                sys::remove_any(&self.folder)?;
            }
            fs::create_dir_all(&self.folder)?;
            let new = NewFile::create(&path, Mode::Plain)?;
            write_parts(new.file(), &build()?, &mac_key)?;
            if path.is_dir() {
                sys::remove_any(&path)?;
            }
            new.replace(Flush::Never)
        };
        write().at("write", &path)?;
        self.prune(key.kind, &path).at("tidy", &self.folder)
    }

    /// The file for `key`, and the key of its MACs. Users who share a cache get different files.
    fn place(&self, key: CacheKey, secret: &[u8; 32]) -> (PathBuf, blake3::Hash) {
        let mac_key = blake3::keyed_hash(secret, key.content.as_bytes());
        let name = Digest::in_domain("skillhold index name v1", mac_key.as_bytes()).hex();
        (self.folder.join(format!("{}-{}.index", key.kind, &name[..32])), mac_key)
    }

    fn prune(&self, kind: &str, newest: &Path) -> io::Result<()> {
        let mut older = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let Ok((written, size)) = entry.metadata().and_then(|found| Ok((found.modified()?, found.len()))) else {
                continue;
            };
            let name = entry.file_name().to_string_lossy().into_owned();
            let age = SystemTime::now().duration_since(written).unwrap_or_default();
            if name.starts_with(sys::TEMP_PREFIX) && age > ABANDONED_AFTER {
                sys::remove_any(&entry.path())?;
            } else if name.starts_with(kind) && entry.path() != newest {
                older.push((age, entry.path(), size));
            }
        }
        older.sort();
        let mut used = 0;
        for (newer, (_, path, size)) in (1..).zip(older).skip(KEPT - 1) {
            used = size.saturating_add(used);
            if newer >= MOST_KEPT || used > ROOM_FOR_MORE {
                sys::remove_any(&path)?;
            }
        }
        Ok(())
    }

    fn read_secret(&self) -> Option<[u8; 32]> {
        sys::read_regular(&self.secret, 32).ok()?.try_into().ok()
    }

    /// If two processes race here, the loser's index is built once more.
    fn create_secret(&self) -> io::Result<[u8; 32]> {
        let secret = sys::random()?;
        let folder = self.secret.parent().unwrap_or(Path::new("."));
        sys::create_private_dir(folder)?;
        NewFile::with(&self.secret, Mode::Private, &secret)?.replace(Flush::Never)?;
        Ok(secret)
    }
}

impl CacheFile {
    /// The part with this number, if it is exactly what was saved.
    pub fn bytes(&mut self, number: usize) -> Option<Vec<u8>> {
        let (mut part, mut bytes) = (self.part(number)?, Vec::new());
        bytes.try_reserve_exact(part.left).ok()?;
        bytes.resize(part.left, 0);
        part.read_exact(&mut bytes).ok()?;
        Some(bytes)
    }

    /// The same, for a part that is a database. SQLite gets the very buffer that was hashed.
    pub fn database(&mut self, number: usize) -> Option<Connection> {
        let (part, mut database) = (self.part(number)?, Connection::open_in_memory().ok()?);
        let length = part.left;
        database.deserialize_read_exact(MAIN_DB, part, length, true).ok()?;
        Some(database)
    }

    fn part(&mut self, number: usize) -> Option<MacReader<'_>> {
        self.file.seek(SeekFrom::Start(((1 + number) * NUMBER_BYTES) as u64)).ok()?;
        let (start, end) = (read_number(&mut self.file)?, read_number(&mut self.file)?);
        let length = usize::try_from(end.checked_sub(start).filter(|_| end <= self.length)?).ok()?;
        let left = length.checked_sub(MAC_BYTES).filter(|left| *left > 0)?;
        self.file.seek(SeekFrom::Start(start)).ok()?;
        Some(MacReader { file: &mut self.file, hasher: start_mac(&self.mac_key, number), left })
    }
}

fn start_mac(key: &blake3::Hash, number: usize) -> blake3::Hasher {
    blake3::Hasher::new_keyed(blake3::keyed_hash(key.as_bytes(), &(number as u64).to_le_bytes()).as_bytes())
}

fn read_number(file: &mut File) -> Option<u64> {
    let mut bytes = [0; NUMBER_BYTES];
    file.read_exact(&mut bytes).ok().map(|()| u64::from_le_bytes(bytes))
}

fn write_parts(file: &File, parts: &[impl AsRef<[u8]>], mac_key: &blake3::Hash) -> io::Result<()> {
    let mut end = (2 + parts.len()) * NUMBER_BYTES;
    let mut offsets = vec![end];
    for part in parts {
        end += part.as_ref().len() + MAC_BYTES;
        offsets.push(end);
    }
    let mut file = BufWriter::new(file);
    [end].into_iter().chain(offsets).try_for_each(|number| file.write_all(&(number as u64).to_le_bytes()))?;
    for (number, part) in parts.iter().map(AsRef::as_ref).enumerate() {
        file.write_all(part)?;
        file.write_all(start_mac(mac_key, number).update(part).finalize().as_bytes())?;
    }
    file.flush()
}

/// Reads a part, and fails on its last byte unless the MAC holds.
struct MacReader<'a> {
    file: &'a mut File,
    hasher: blake3::Hasher,
    left: usize,
}

impl Read for MacReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = buffer.len().min(self.left);
        self.file.read_exact(&mut buffer[..count])?;
        self.hasher.update(&buffer[..count]);
        self.left -= count;
        if count > 0 && self.left == 0 {
            let mut mac = [0; MAC_BYTES];
            self.file.read_exact(&mut mac)?;
            if self.hasher.finalize() != mac {
                return Err(io::ErrorKind::InvalidData.into());
            }
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_small_indexes_are_kept_and_few_large_ones() {
        for (size, saved, kept) in [(1, MOST_KEPT + 2, MOST_KEPT), (ROOM_FOR_MORE, KEPT + 3, KEPT + 1)] {
            let root = tempfile::tempdir().unwrap();
            let cache = Cache { folder: root.path().join("cache"), secret: root.path().join("secret") };
            fs::create_dir(&cache.folder).unwrap();
            for number in 1..saved {
                File::create(cache.folder.join(format!("kind-{number}"))).unwrap().set_len(size).unwrap();
            }
            let key = CacheKey { kind: "kind", content: Digest::of_file(b"") };
            cache.save(key, || Ok(vec!["part"])).unwrap();
            assert_eq!(cache.folder.read_dir().unwrap().count(), kept);
            assert_eq!(cache.open(key).unwrap().bytes(0).unwrap(), b"part");
        }
    }
}

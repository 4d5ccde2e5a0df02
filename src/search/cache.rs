//! Keeps built indexes on disk, authenticated so that only this user's own are ever loaded.
//!
//! A file is a SQLite database and then its MAC: a BLAKE3 hash of the set of skills and the
//! database, keyed by a secret that is kept outside the store. Whoever can write to the store can
//! thus cost a rebuild, but cannot hide or promote a skill.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::index::TermIndex;
use crate::base::error::{IoContext, Result};
use crate::base::sys::{self, Flush, Mode, NewFile};
use crate::model::Digest;

/// How many indexes of each kind are kept.
const KEPT: usize = 16;

/// A larger file is not read.
const LARGEST_FILE: u64 = 512 << 20;

/// The age at which an unfinished file is taken for that of a killed process.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

const MAC_BYTES: usize = blake3::OUT_LEN;

/// Where indexes, and the secret that authenticates them, are kept.
#[derive(Debug, Clone)]
pub struct Cache {
    /// A folder for indexes alone. Nothing in it is trusted.
    pub folder: PathBuf,
    /// A file that those who can write to `folder` can neither read nor replace.
    pub secret: PathBuf,
}

/// Names one set of skills.
#[derive(Debug, Clone, Copy)]
pub struct CacheKey {
    /// Sets of one kind make room only for each other.
    pub kind: &'static str,
    /// Covers everything that the index is built from.
    pub content: Digest,
}

impl Cache {
    /// The index that was saved under `key`, if it is still exactly that.
    pub(super) fn load(&self, key: CacheKey, skills: usize) -> Option<TermIndex> {
        let (path, hasher) = self.place(key, &self.read_secret()?);
        let (file, metadata) = sys::open_regular(&path).ok().filter(|(_, found)| found.len() <= LARGEST_FILE)?;
        let length = usize::try_from(metadata.len()).ok()?.checked_sub(MAC_BYTES).filter(|length| *length > 0)?;
        TermIndex::load(MacReader { file, hasher, left: length }, length, skills).ok()
    }

    /// Saves an index and drops the oldest. Nothing is flushed: a torn file fails its MAC.
    pub(super) fn save(&self, key: CacheKey, index: &mut TermIndex) -> Result<()> {
        let secret = self.read_secret().map_or_else(|| self.create_secret().at("write", &self.secret), Ok)?;
        let (path, mut hasher) = self.place(key, &secret);
        index.save(|image| self.write(&path, image, hasher.update(image).finalize()).at("write", &path))?;
        self.prune(key.kind, &path).at("tidy", &self.folder)
    }

    /// The file for `key`, and the start of its MAC. Users who share a store get different files.
    fn place(&self, key: CacheKey, secret: &[u8; 32]) -> (PathBuf, blake3::Hasher) {
        let mac_key = blake3::keyed_hash(secret, key.content.as_bytes());
        let name = Digest::in_domain("skillhold index name v1", mac_key.as_bytes()).hex();
        let path = self.folder.join(format!("{}-{}.sqlite", key.kind, &name[..32]));
        (path, blake3::Hasher::new_keyed(mac_key.as_bytes()))
    }

    fn write(&self, path: &Path, image: &[u8], mac: blake3::Hash) -> io::Result<()> {
        // Pruning through a link would delete files that are not ours.
        if self.folder.is_symlink() || self.folder.is_file() {
            sys::remove_any(&self.folder)?;
        }
        fs::create_dir_all(&self.folder)?;
        let new = NewFile::with(path, Mode::Plain, image)?;
        new.file().write_all(mac.as_bytes())?;
        if path.is_dir() {
            sys::remove_any(path)?;
        }
        new.replace(Flush::Never)
    }

    fn prune(&self, kind: &str, newest: &Path) -> io::Result<()> {
        let mut older = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let Ok(written) = entry.metadata().and_then(|found| found.modified()) else { continue };
            let name = entry.file_name().to_string_lossy().into_owned();
            let age = SystemTime::now().duration_since(written).unwrap_or_default();
            if name.starts_with(sys::TEMP_PREFIX) && age > ABANDONED_AFTER {
                sys::remove_any(&entry.path())?;
            } else if name.starts_with(kind) && entry.path() != newest {
                older.push((age, entry.path()));
            }
        }
        older.sort();
        older.iter().skip(KEPT - 1).try_for_each(|(_, path)| sys::remove_any(path))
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

/// Reads a database, and fails on its last byte unless the MAC holds. SQLite thus gets the very
/// buffer that was hashed, and never parses a forged one.
struct MacReader {
    file: File,
    hasher: blake3::Hasher,
    left: usize,
}

impl Read for MacReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = buffer.len().min(self.left);
        let count = self.file.read(&mut buffer[..wanted])?;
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

//! The layout of the store, and verified reads from it.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::{limits, parallel, sys, text};
use crate::git::{Blob, Snapshot};
use crate::model::{Digest, GitId, Tree};

/// An empty file whose name gives the format, so that damage cannot change it.
pub(super) const FORMAT_MARK: &str = "format-1";

/// A kind of stored file, each with a folder and a hash of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Area {
    /// The content of files, by BLAKE3.
    Objects,
    /// Trees, by tree digest.
    Trees,
    /// Each pinned commit with its git trees, by commit id.
    Commits,
    /// The git blobs that proofs and discovery read (link targets, `plugin.json`), by git id.
    Blobs,
}

impl Area {
    /// Every area.
    pub const ALL: [Self; 4] = [Self::Objects, Self::Trees, Self::Commits, Self::Blobs];

    /// Its folder in the store.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Objects => "objects",
            Self::Trees => "trees",
            Self::Commits => "commits",
            Self::Blobs => "blobs",
        }
    }
}

/// Why the store cannot give something.
#[derive(Debug)]
pub enum Fault {
    /// It is not there.
    Missing,
    /// What is there has this other hash.
    Differs(Digest),
    /// What is there cannot be read or parsed.
    Unusable(String),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            _ => Self::Unusable(error.to_string()),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Unusable(error.to_string())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("nothing"),
            Self::Differs(found) => found.fmt(f),
            Self::Unusable(why) => write!(f, "an unusable file: {why}"),
        }
    }
}

/// A store, which need not exist yet.
#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// Opens the store at `root` without writing to it.
    pub fn open(root: &Path) -> Result<Self> {
        if !root.join(FORMAT_MARK).exists() {
            let version =
                |entry: std::fs::DirEntry| entry.file_name().to_str()?.strip_prefix("format-")?.parse::<u64>().ok();
            if let Some(newer) =
                root.read_dir().into_iter().flatten().flatten().filter_map(version).find(|version| *version > 1)
            {
                let refusal = Error::other_format(format_args!("the store at {}", text::path(root)), newer, 1);
                return Err(refusal.hint("upgrade skillhold, or set SKILLHOLD_STORE to another directory"));
            }
        }
        Ok(Self { root: root.to_owned() })
    }

    /// The store's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where the file with this hexadecimal name lies.
    pub fn path(&self, area: Area, hex: &str) -> PathBuf {
        let mut path = PathBuf::with_capacity(self.root.as_os_str().len() + 80);
        path.extend([self.root.as_path(), area.folder().as_ref(), hex.get(..1).unwrap_or("0").as_ref(), hex.as_ref()]);
        path
    }

    fn read(&self, area: Area, hex: &str) -> Result<Vec<u8>, Fault> {
        let limit =
            if matches!(area, Area::Objects | Area::Blobs) { limits::FILE_BYTES } else { limits::LISTING_BYTES };
        // A proof's headers come on top of the objects that the limit counts.
        let headers = if area == Area::Commits { limit.max } else { 0 };
        Ok(sys::read_regular(&self.path(area, hex), limit.max + headers)?)
    }

    /// The content with this digest.
    pub(crate) fn file(&self, digest: Digest) -> Result<Vec<u8>, Fault> {
        matching(self.read(Area::Objects, &digest.hex())?, digest)
    }

    /// Shows `look` the content with this digest. Large files are in memory one at a time.
    pub(crate) fn with_file<T>(&self, digest: Digest, look: impl FnOnce(&[u8]) -> T) -> Result<T, Fault> {
        let (file, found) = sys::open_regular(&self.path(Area::Objects, &digest.hex()))?;
        let _memory = parallel::memory_for(found.len());
        Ok(look(&matching(sys::read_opened(file, &found, limits::FILE_BYTES.max)?, digest)?))
    }

    /// The tree with this digest.
    pub(crate) fn tree(&self, digest: Digest) -> Result<Tree, Fault> {
        let bytes = self.read(Area::Trees, &digest.hex())?;
        let found = Digest::of_tree(&bytes);
        if found == digest { Ok(Tree::decode(&bytes)?) } else { Err(Fault::Differs(found)) }
    }

    /// This commit with its git trees.
    pub(crate) fn snapshot(&self, commit: GitId) -> Result<Snapshot, Fault> {
        Ok(Snapshot::decode(commit, &self.read(Area::Commits, &commit.to_string())?)?)
    }

    /// The date of this commit, in seconds since 1970.
    pub(crate) fn commit_time(&self, commit: GitId) -> Result<i64, Fault> {
        Ok(self.snapshot(commit)?.time())
    }

    /// The git blob with this id.
    pub(crate) fn blob(&self, id: GitId) -> Result<Vec<u8>, Fault> {
        let bytes = self.read(Area::Blobs, &id.to_string())?;
        if Blob::hash(&bytes)?.id() == id {
            Ok(bytes)
        } else {
            Err(Fault::Unusable("its content does not match its git id".to_owned()))
        }
    }
}

fn matching(bytes: Vec<u8>, digest: Digest) -> Result<Vec<u8>, Fault> {
    let found = Digest::of_file(&bytes);
    if found == digest { Ok(bytes) } else { Err(Fault::Differs(found)) }
}

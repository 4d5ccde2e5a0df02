//! What the store is asked to keep. Only collection reads these, and they never make anything readable.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::{Store, Writer};
use crate::base::error::{Error, IoContext, Result, optional};
use crate::base::remedy::Remedy;
use crate::base::{limits, sys, text};
use crate::model::{Digest, GitId};

const VERSION: u64 = 1;

/// Why something is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeepReason {
    /// A project's lock named it when the project was last synced.
    Project,
    /// A project's lock named it until the record's time.
    Former,
    /// It was taken from an archive or a mirror with `--from`.
    Import,
}

impl KeepReason {
    /// Every reason.
    pub const ALL: [Self; 3] = [Self::Project, Self::Former, Self::Import];

    /// The folder of its records.
    pub fn folder(self, store: &Store) -> PathBuf {
        store.root().join("keep").join(match self {
            Self::Project => "projects",
            Self::Former => "former",
            Self::Import => "imports",
        })
    }
}

/// Commits and trees, which stand for everything below them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roots {
    /// Commits, with the blobs that their proofs read.
    pub commits: BTreeSet<GitId>,
    /// Trees, with their files.
    pub trees: BTreeSet<Digest>,
    /// Files that are in no tree: patches.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<Digest>,
}

impl Roots {
    /// Adds those of `other`.
    pub fn extend(&mut self, other: Self) {
        self.commits.extend(other.commits);
        self.trees.extend(other.trees);
        self.files.extend(other.files);
    }

    fn name(&self) -> Digest {
        Digest::of_file(&serde_json::to_vec(self).unwrap_or_default())
    }
}

/// One reason to keep some roots.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoreRecord {
    version: u64,
    /// When it was written, in seconds since 1970.
    pub time: i64,
    /// The project's folder, in a project's record, as [`sys::path_to_text`] writes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// What to keep.
    pub roots: Roots,
}

impl StoreRecord {
    /// The project's folder, unless this record, at `file`, has lost some bytes of its name.
    pub fn root(&self, file: &Path) -> Option<PathBuf> {
        let written = self.project.as_deref()?;
        let is_named_for = |root: &PathBuf| file.file_stem().is_some_and(|stem| *stem == *name_of(root).hex());
        sys::path_from_text(written).filter(|root| !written.contains(char::REPLACEMENT_CHARACTER) || is_named_for(root))
    }

    fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct RecordVersion {
            version: u64,
        }
        let bytes = sys::read_regular(path, limits::LISTING_BYTES.max).at("read", path)?;
        let record = serde_json::from_slice(&bytes).ok().filter(|record: &Self| record.version == VERSION);
        record.ok_or_else(|| match serde_json::from_slice(&bytes) {
            Ok(RecordVersion { version: version @ 2.. }) => Error::other_format(text::path(path), version, VERSION),
            _ => Error::mismatch(format!(
                "{} is damaged, so skillhold cannot tell which files a project still needs",
                text::path(path)
            ))
            .hint(Remedy::SyncEveryProject),
        })
    }
}

impl Store {
    /// Every record of one kind, with its path. One that cannot be read is an error.
    pub fn records(&self, reason: KeepReason) -> Result<Vec<(PathBuf, StoreRecord)>> {
        let folder = reason.folder(self);
        let entries = optional(folder.read_dir()).at("list", &folder)?.into_iter().flatten();
        let mut paths = entries.map(|entry| Ok(entry.at("list", &folder)?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        paths.sort();
        paths.into_iter().map(|path| StoreRecord::read(&path).map(|record| (path, record))).collect()
    }
}

impl Writer {
    /// Records what the lock of the project at `root` names. While that is unchanged, nothing is written.
    pub fn keep_project(&self, root: &Path, roots: Roots) -> Result<()> {
        let (path, project) = (self.record_path(KeepReason::Project, name_of(root)), Some(sys::path_to_text(root)));
        match StoreRecord::read(&path) {
            Ok(old) if old.roots == roots && old.project == project => return Ok(()),
            Ok(old) => self.put_record(&self.record_path(KeepReason::Former, old.roots.name()), None, old.roots)?,
            Err(_) => {}
        }
        self.put_record(&path, project, roots)
    }

    /// Records what was taken from a place that may not be at hand again, and has [`Self::flush`] cover it.
    pub fn keep_import(&self, roots: Roots) -> Result<()> {
        self.has_only_copy.store(true, Ordering::Relaxed);
        let path = self.record_path(KeepReason::Import, roots.name());
        if StoreRecord::read(&path).is_ok_and(|old| old.roots == roots) {
            Ok(())
        } else {
            self.put_record(&path, None, roots)
        }
    }

    fn record_path(&self, reason: KeepReason, name: Digest) -> PathBuf {
        reason.folder(self.store()).join(format!("{}.json", name.hex()))
    }

    /// Not flushed, so as not to slow a sync: collection refuses a torn record, and the next sync mends it.
    fn put_record(&self, path: &Path, project: Option<String>, roots: Roots) -> Result<()> {
        let record = StoreRecord { version: VERSION, time: jiff::Timestamp::now().as_second(), project, roots };
        let store = self.store().root().metadata().at("read", self.store().root())?;
        let write = || -> io::Result<()> {
            let folder = path.parent().unwrap_or(path);
            fs::create_dir_all(folder)?;
            // Whoever may write to the store must be able to say what they need of it, whatever this user's umask.
            folder.ancestors().take(2).for_each(|folder| sys::share_like(folder, &store));
            sys::NewFile::with(path, sys::Mode::Plain, &serde_json::to_vec(&record)?)?.replace(sys::Flush::Never)?;
            sys::share_like(path, &store);
            Ok(())
        };
        match write() {
            // A read-only store is never collected.
            Err(error) if store.permissions().readonly() || error.kind() == io::ErrorKind::ReadOnlyFilesystem => Ok(()),
            written => written.at("write", path),
        }
    }
}

fn name_of(root: &Path) -> Digest {
    Digest::of_file(root.as_os_str().as_encoded_bytes())
}

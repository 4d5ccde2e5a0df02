//! A mirror in a folder.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::index::INDEX_BYTES;
use super::{ArchiveStream, Bundle, LATEST, MirrorIndex, MirrorReader, MirrorWriter};
use crate::base::error::{Error, IoContext, Result, optional};
use crate::base::events::Observer;
use crate::base::sys::{self, Sharing};
use crate::base::text;
use crate::net::Failure;

pub struct FolderMirror {
    root: PathBuf,
    /// Keeps other exports out.
    _held: Option<File>,
}

/// Opens a file for reading. A link is followed, but only to a regular file.
fn open(path: &Path) -> io::Result<(File, fs::Metadata)> {
    sys::open_regular(path).or_else(|_| sys::open_regular(&fs::canonicalize(path)?))
}

/// A file whose errors are told as the disk's, and not as a connection's.
struct OnDisk(File, PathBuf);

impl Read for OnDisk {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.read(buffer).at("read", &self.1).map_err(Failure::Final)?)
    }
}

pub fn open_archive(path: &Path) -> Result<ArchiveStream<'static>> {
    let (file, found) = open(path).at("read", path)?;
    Ok(ArchiveStream { reader: Box::new(OnDisk(file, path.to_owned())), size: found.len() })
}

/// The one name in a mirror that another program could well have chosen too.
fn check_latest_is_ours(root: &Path) -> Result<()> {
    let path = root.join(MirrorIndex::path(LATEST));
    match read_index(&path)? {
        Some(bytes) if !MirrorIndex::was_ours(&bytes) => {
            Err(Error::input(format!("{} was not written by skillhold", text::path(&path)))
                .hint("export to another directory, or move that file away"))
        }
        _ => Ok(()),
    }
}

fn read_index(path: &Path) -> Result<Option<Vec<u8>>> {
    optional(open(path).and_then(|(file, found)| sys::read_opened(file, &found, INDEX_BYTES))).at("read", path)
}

impl FolderMirror {
    pub fn open(root: &Path) -> Result<Self> {
        root.read_dir().at("read", root).map(|_| Self { root: root.to_owned(), _held: None })
    }

    pub fn create(root: &Path, observer: &dyn Observer) -> Result<Self> {
        check_latest_is_ours(root)?;
        let folders = ["bundles", "index"].map(|name| root.join(name));
        for folder in &folders {
            // A mirror may be committed, and a cloned link could lead anywhere.
            if folder.is_symlink() {
                return Err(Error::io(format!("{} is a link", text::path(folder))).hint("remove it"));
            }
            fs::create_dir_all(folder).at("create", folder)?;
        }
        // Not the root, which may be the project's own folder and so be held already.
        let doing = format!("exporting to {}", text::path(root));
        let held = sys::lock_folder(&folders[1], Sharing::Exclusive, doing, observer)?;
        folders.iter().for_each(|folder| sys::remove_temp_files(folder));
        Ok(Self { root: root.to_owned(), _held: Some(held) })
    }
}

impl MirrorReader for FolderMirror {
    fn index(&self, name: &str) -> Result<Option<MirrorIndex>, Failure> {
        Ok(read_index(&self.root.join(MirrorIndex::path(name)))?.as_deref().map(MirrorIndex::parse).transpose()?)
    }

    fn open(&self, bundle: &Bundle) -> Result<ArchiveStream<'_>, Failure> {
        Ok(open_archive(&self.root.join(bundle.path()))?)
    }
}

impl MirrorWriter for FolderMirror {
    fn has(&self, bundle: &Bundle) -> Result<bool, Failure> {
        let found = open(&self.root.join(bundle.path())).and_then(|(file, _)| Bundle::of(file));
        Ok(found.is_ok_and(|found| (&found.digest, found.size) == (&bundle.digest, bundle.size)))
    }

    fn put(&self, bundle: &Bundle, mut content: &File) -> Result<(), Failure> {
        let path = self.root.join(bundle.path());
        let mut write = || {
            let new = sys::NewFile::create(&path, sys::Mode::Plain)?;
            io::copy(&mut content, &mut new.file())?;
            new.replace(sys::Flush::Now)
        };
        Ok(write().at("write", &path)?)
    }

    fn put_index(&self, name: &str, index: &MirrorIndex) -> Result<(), Failure> {
        Ok(sys::replace_file(&self.root.join(MirrorIndex::path(name)), &index.encode())?)
    }
}

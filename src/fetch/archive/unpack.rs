//! Lists and hashes what archives hold. Nothing is written under a name that an archive chose.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use flate2::read::MultiGzDecoder;
use gix::bstr::ByteSlice;
use tar::EntryType;
use tempfile::SpooledTempFile;
use zip::ZipArchive;

use super::download::{ArchiveFormat, Downloaded, IN_MEMORY, spooled};
use crate::base::error::{Error, Result};
use crate::base::{limits, parallel, text};
use crate::fetch::made_up::{File, is_litter, kind_by_content, shown};
use crate::fetch::unversioned::Blobs;
use crate::git::{Blob, ItemKind};
use crate::model::{GitId, SKILL_FILE};

/// Archives may unpack to this, and to [`EXPANSION`] times their own size on top.
const FREE_BYTES: u64 = 32 << 20;
const EXPANSION: u64 = 100;

/// What a tar may hold between two files: a header, a long name, attributes, padding.
const TAR_HEADER_BYTES: u64 = 1 << 20;

const PACK_AGAIN: &str = "ask whoever made the archive to create it again";

/// What becomes of a folder that holds everything in an archive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wrapper {
    Removed,
    /// Its name may be all that names the skill.
    KeptIfSkill,
}

/// Unpacks the files of one source, against one budget.
pub(super) struct Unpacker {
    spool: BlobSpool,
    end: u64,
    allowed_bytes: u64,
    bytes: u64,
    entries: u64,
    name_bytes: usize,
}

/// Each blob once, by offset and size.
struct BlobSpool {
    file: Mutex<SpooledTempFile>,
    places: HashMap<GitId, (u64, u64)>,
}

impl Blobs for BlobSpool {
    fn size(&self, id: GitId) -> Option<u64> {
        self.places.get(&id).map(|(_, size)| *size)
    }

    fn read(&self, id: GitId) -> Result<Vec<u8>> {
        let (offset, size) = self.places.get(&id).copied().unwrap_or_default();
        let (mut file, mut bytes) = (self.file.lock().unwrap_or_else(PoisonError::into_inner), vec![0; size as usize]);
        spooled(file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes))).map(|()| bytes)
    }
}

impl Unpacker {
    /// For downloads of `size` bytes in all.
    pub fn new(size: u64) -> Self {
        let spool = BlobSpool { file: Mutex::new(SpooledTempFile::new(IN_MEMORY)), places: HashMap::new() };
        Self { spool, end: 0, allowed_bytes: FREE_BYTES + EXPANSION * size, bytes: 0, entries: 0, name_bytes: 0 }
    }

    pub fn finish(self) -> Box<dyn Blobs> {
        Box::new(self.spool)
    }

    /// A download that is one file.
    pub fn file(&mut self, path: &[u8], download: &mut Downloaded) -> Result<File> {
        self.put(path.to_vec(), None, download.size, &mut download.bytes)
    }

    /// The files of an archive.
    pub fn archive(&mut self, download: &mut Downloaded, wrapper: Wrapper) -> Result<Vec<File>> {
        let mut files = match download.format() {
            Some(ArchiveFormat::Zip) => self.zip(&mut download.bytes)?,
            Some(ArchiveFormat::TarGz) => self.tar(MultiGzDecoder::new(&mut download.bytes))?,
            Some(ArchiveFormat::Tar) => self.tar(&mut download.bytes)?,
            None => {
                return Err(Error::input("it is neither a zip nor a tar.gz archive")
                    .hint("give a .zip, .skill or .tar.gz file, a SKILL.md, or a site's index.json"));
            }
        };
        unwrap(&mut files, wrapper);
        Ok(files)
    }

    fn zip(&mut self, bytes: impl Read + Seek) -> Result<Vec<File>> {
        let mut zip = ZipArchive::new(bytes).map_err(damaged)?;
        // The listing shows a bomb before anything is inflated.
        bounded(limits::PACK_FILES.check(zip.len(), "it"))?;
        self.check_room(zip.decompressed_size().unwrap_or_default().try_into().unwrap_or(u64::MAX))?;
        let mut files = Vec::new();
        for place in 0..zip.len() {
            let mut entry = zip.by_index(place).map_err(damaged)?;
            // Many programs write UTF-8 without saying so, and some on Windows write backslashes.
            let name = str::from_utf8(entry.name_raw()).unwrap_or(entry.name()).replace('\\', "/");
            let Some(path) = self.path(name.as_bytes())?.filter(|_| !entry.is_dir()) else { continue };
            let kind = match entry.unix_mode() {
                _ if entry.is_symlink() => Some(ItemKind::Link),
                Some(mode) if mode & 0o100 != 0 => Some(ItemKind::Executable),
                // Many zips have no modes, or the same for every file.
                _ => None,
            };
            files.push(self.put(path, kind, entry.size(), &mut entry)?);
        }
        Ok(files)
    }

    fn tar(&mut self, bytes: impl Read) -> Result<Vec<File>> {
        let left = Cell::new(TAR_HEADER_BYTES);
        let mut tar = tar::Archive::new(Metered { bytes, left: &left });
        let (mut files, mut earlier) = (Vec::<File>::new(), HashMap::new());
        for entry in tar.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            self.charge(TAR_HEADER_BYTES - left.get())?;
            let (name, size, kind) = (entry.path_bytes().into_owned(), entry.size(), entry.header().entry_type());
            let is_listing = matches!(kind, EntryType::Directory | EntryType::XGlobalHeader);
            let path = self.path(if is_listing { b"" } else { &name })?;
            let target = entry.link_name_bytes().unwrap_or_default().into_owned();
            left.set(size);
            let file = match (path, kind) {
                (None, _) => {
                    self.charge(size)?;
                    io::copy(&mut entry, &mut io::sink()).map(|_| None).map_err(damaged)?
                }
                (Some(path), EntryType::Regular | EntryType::Continuous) => {
                    let is_executable = entry.header().mode().map_err(damaged)? & 0o100 != 0;
                    let kind = if is_executable { ItemKind::Executable } else { ItemKind::File };
                    Some(self.put(path, Some(kind), size, &mut entry)?)
                }
                (Some(path), EntryType::Symlink) => {
                    Some(self.put(path, Some(ItemKind::Link), target.len() as u64, &target[..])?)
                }
                (Some(path), EntryType::Link) => {
                    let (kind, id) =
                        clean(&target)?.and_then(|target| earlier.get(&target).copied()).ok_or_else(|| {
                            Error::input(format!(
                                "{} is a hard link to a file that the archive does not have before it",
                                shown(&path)
                            ))
                            .hint(PACK_AGAIN)
                        })?;
                    Some(File { path, kind, id })
                }
                (Some(path), _) => {
                    return Err(
                        Error::input(format!("{} is not a file, directory or link", shown(&path))).hint(PACK_AGAIN)
                    );
                }
            };
            earlier.extend(file.iter().map(|file| (file.path.clone(), (file.kind, file.id))));
            files.extend(file);
            left.set(TAR_HEADER_BYTES);
        }
        // gzip's checksum comes last.
        io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(damaged)?;
        Ok(files)
    }

    /// Counts an entry, and gives its path unless it is to be left out.
    pub fn path(&mut self, name: &[u8]) -> Result<Option<Vec<u8>>> {
        (self.entries, self.name_bytes) = (self.entries + 1, self.name_bytes + name.len());
        bounded(limits::PACK_FILES.check(self.entries, "it"))?;
        bounded(limits::LISTING_BYTES.check(self.name_bytes, "it"))?;
        clean(name)
    }

    fn check_room(&self, more: u64) -> Result<()> {
        let total = self.bytes.saturating_add(more);
        if total > self.allowed_bytes {
            let (free, total) = (text::size(FREE_BYTES), text::size(total));
            return Err(Error::input(format!(
                "it unpacks to {total} or more, over the limit of {free} plus {EXPANSION} times its own size"
            ))
            .hint("it may be a decompression bomb; ask whoever made it"));
        }
        bounded(limits::PACK_BYTES.check(total, "it"))
    }

    fn charge(&mut self, more: u64) -> Result<()> {
        self.check_room(more).map(|()| self.bytes += more)
    }

    /// Takes in a file that claims to have `size` bytes. Without a `kind`, its content tells.
    fn put(&mut self, path: Vec<u8>, kind: Option<ItemKind>, size: u64, content: impl Read) -> Result<File> {
        bounded(limits::FILE_BYTES.check(size, shown(&path)))?;
        self.charge(size)?;
        let _held = parallel::memory_for(size);
        let mut bytes = Vec::with_capacity(size as usize + 1);
        content.take(size + 1).read_to_end(&mut bytes).map_err(damaged)?;
        if bytes.len() as u64 != size {
            return Err(damaged(format_args!("{} does not have the size that is listed for it", shown(&path))));
        }
        let id = Blob::hash(&bytes)?.id();
        if !self.spool.places.contains_key(&id) {
            spooled(self.spool.file.get_mut().unwrap_or_else(PoisonError::into_inner).write_all(&bytes))?;
            self.spool.places.insert(id, (self.end, size));
            self.end += size;
        }
        Ok(File { kind: kind.unwrap_or_else(|| kind_by_content(&path, &bytes)), path, id })
    }
}

/// Fails once more is read than `left` allows. The tar crate would hold a header of any length in memory.
struct Metered<'a, R> {
    bytes: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.bytes.read(buffer)?;
        let left = self.left.get().checked_sub(read as u64);
        self.left.set(left.ok_or_else(|| io::Error::other("it has over 1 MiB of data that is not part of any file"))?);
        Ok(read)
    }
}

/// A path without empty names and `.`, unless it is the top or litter. The rules for a skill's paths come later.
fn clean(name: &[u8]) -> Result<Option<Vec<u8>>> {
    let names: Vec<_> = name.split_str("/").filter(|name| !matches!(*name, b"" | b".")).collect();
    if name.starts_with(b"/") || name.contains(&0) || names.contains(&&b".."[..]) {
        return Err(Error::input(format!("the path {} points outside the archive", shown(name))).hint(PACK_AGAIN));
    }
    Ok((!names.is_empty() && !names.iter().any(|name| is_litter(name))).then(|| names.join(&b'/')))
}

/// Takes away a folder around everything, whose name tends to change with each version.
fn unwrap(files: &mut [File], wrapper: Wrapper) {
    let top = files.first().and_then(|file| file.path.split_once_str("/")).map(|(top, _)| [top, b"/"].concat());
    let Some(top) = top.filter(|top| files.iter().all(|file| file.path.starts_with(top))) else { return };
    let is_skill = files.iter().any(|file| file.path[top.len()..] == *SKILL_FILE.as_bytes());
    if wrapper == Wrapper::Removed || !(is_skill || top.starts_with(b".") || top == b"skills/") {
        files.iter_mut().for_each(|file| drop(file.path.drain(..top.len())));
    }
}

/// Choosing fewer skills would not help: an archive is read whole.
fn bounded(checked: Result<()>) -> Result<()> {
    checked.map_err(|error| error.hint("use a smaller archive, or a git repository"))
}

fn damaged(why: impl Display) -> Error {
    Error::input(format!("the archive cannot be read: {}", text::summary(&why.to_string(), 200))).hint(PACK_AGAIN)
}

//! Reads a folder as a pack, so that every checkout of it gives the same commit. Nothing is written.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::made_up::{File, MadeUp, is_litter, kind_by_content, shown};
use super::unversioned::{Blobs, Content};
use crate::base::error::{Error, IoContext, Result};
use crate::base::{limits, parallel, sys};
use crate::git::work_tree::Ignored;
use crate::git::{Blob, ItemKind};
use crate::model::GitId;
use crate::skill::keys::is_key_file;

pub(super) mod committed;
mod line_endings;

use line_endings::{Attributes, Endings};

/// A file or a link on disk.
struct DiskEntry {
    on_disk: PathBuf,
    path: Vec<u8>,
    size: u64,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    File(Endings),
    Link,
    /// What git checks out for a link where links cannot be made.
    LinkAsFile,
}

/// What the folder at `root` holds now. `project` is the project's root.
pub(super) fn load(root: &Path, project: &Path) -> Result<Content> {
    if !root.is_dir() {
        return Err(Error::input("there is no such directory").hint("check its path"));
    }
    let ignored = Ignored::for_pack(root, if root.starts_with(project) { project } else { root })?;
    let attributes = Attributes::above(root, ignored.top())?;
    let mut walk = FolderWalk { ignored, attributes, found: Vec::new(), names: 0, bytes: 0 };
    walk.folder(root, b"", false, 0)?;
    let files = parallel::try_map(&walk.found, |found| {
        // It is never pinned, but it is part of the commit, so that its skill is not pinned without it.
        if found.size > limits::FILE_BYTES.max {
            let hashed = sys::open_regular(&found.on_disk).and_then(|(file, _)| GitId::of_stream(file, found.size));
            return Ok(File { path: found.path.clone(), kind: ItemKind::File, id: hashed.at("read", &found.on_disk)? });
        }
        let _held = parallel::memory_for(found.size);
        let bytes = found.read()?;
        let kind = match found.form {
            Form::File(_) => kind_by_content(&found.path, &bytes),
            Form::Link | Form::LinkAsFile => ItemKind::Link,
        };
        Ok(File { path: found.path.clone(), kind, id: Blob::hash(&bytes)?.id() })
    })?;
    let blobs: HashMap<_, _> = files.iter().map(|file| file.id).zip(walk.found).collect();
    Ok((MadeUp::of(files, None)?, Box::new(blobs)))
}

impl Blobs for HashMap<GitId, DiskEntry> {
    fn size(&self, id: GitId) -> Option<u64> {
        self.get(&id).map(|found| found.size)
    }

    fn read(&self, id: GitId) -> Result<Vec<u8>> {
        self.get(&id).map_or(Ok(Vec::new()), DiskEntry::read)
    }
}

impl DiskEntry {
    fn read(&self) -> Result<Vec<u8>> {
        let content = || sys::read_regular(&self.on_disk, limits::FILE_BYTES.max);
        let read = match self.form {
            Form::File(endings) => content().map(|bytes| endings.apply(bytes)),
            Form::LinkAsFile => content(),
            Form::Link => {
                fs::read_link(&self.on_disk).map(|target| sys::with_slashes(&target.to_string_lossy()).into())
            }
        };
        read.at("read", &self.on_disk)
    }
}

struct FolderWalk {
    ignored: Ignored,
    attributes: Attributes,
    found: Vec<DiskEntry>,
    names: u64,
    bytes: u64,
}

impl FolderWalk {
    /// Follows no link. `prefix` is empty or ends in `/`. Below an ignored folder, only what git tracks counts.
    fn folder(&mut self, folder: &Path, prefix: &[u8], is_ignored: bool, depth: u64) -> Result<()> {
        bounded(limits::DEPTH.check(depth, shown(prefix)))?;
        let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>).at("list", folder)?;
        if entries.iter().any(|entry| entry.file_name() == line_endings::FILE) {
            self.attributes.read(folder)?;
        }
        for entry in entries {
            let (name, on_disk) = (entry.file_name(), entry.path());
            let (path, kind) = ([prefix, name.as_encoded_bytes()].concat(), entry.file_type().at("read", &on_disk)?);
            let is_local = if kind.is_dir() { name == ".venv" } else { is_key_file(&name.to_string_lossy()) };
            let is_ignored = is_ignored || is_local || self.ignored.names(&on_disk, kind.is_dir())?;
            if is_litter(name.as_encoded_bytes()) || (is_ignored && !self.ignored.tracks(&on_disk, kind.is_dir())) {
                continue;
            }
            self.names += 1;
            bounded(limits::PACK_FILES.check(self.names, "it"))?;
            let form = if kind.is_dir() {
                self.folder(&on_disk, &[&path[..], b"/"].concat(), is_ignored, depth + 1)?;
                continue;
            } else if kind.is_symlink() {
                Form::Link
            } else if !kind.is_file() {
                continue;
            } else if self.ignored.stands_for_link(&on_disk) {
                Form::LinkAsFile
            } else {
                Form::File(self.attributes.endings(&on_disk))
            };
            let size = entry.metadata().at("read", &on_disk)?.len();
            self.bytes += size;
            bounded(limits::PACK_BYTES.check(self.bytes, "it"))?;
            self.found.push(DiskEntry { on_disk, path, size, form });
        }
        Ok(())
    }
}

/// Choosing fewer skills would not help: a folder is read whole.
fn bounded(checked: Result<()>) -> Result<()> {
    checked.map_err(|error| {
        error.hint("list the files that are not part of the pack in a .gitignore, or add a smaller directory")
    })
}

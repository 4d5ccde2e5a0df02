//! Reads a folder as a pack from the project's git history, to give the commit that a checkout of it gave.

use std::collections::HashMap;
use std::path::Path;

use gix::bstr::ByteSlice;

use super::line_endings::{self, Attributes};
use crate::base::error::Result;
use crate::fetch::made_up::{File, MadeUp, is_litter, kind_by_content};
use crate::fetch::unversioned::Content;
use crate::git::{Blob, Committed, CommittedFile, ItemKind, work_tree};

/// What the folder at `path` in the `project` held at `rev`. Line endings follow today's `.gitattributes`.
pub(in crate::fetch) fn load(project: &Path, path: &str, rev: &str) -> Result<Content> {
    let (root, found) = (project.join(path), Committed::open(project, rev)?.folder(path)?);
    let mut attributes = Attributes::above(&root, work_tree::top_of(project).unwrap_or(project))?;
    let on_disk = |file: &CommittedFile| root.join(&*file.path.to_str_lossy());
    for file in found.iter().map(on_disk).filter(|file| file.ends_with(line_endings::FILE)) {
        let folder = file.parent().and_then(|folder| dunce::canonicalize(folder).ok());
        folder.filter(|folder| folder.starts_with(project)).map(|folder| attributes.read(&folder)).transpose()?;
    }
    let (mut files, mut blobs) = (Vec::new(), HashMap::new());
    for file in found.into_iter().filter(|file| !file.path.split_str("/").any(is_litter)) {
        let (endings, CommittedFile { path, is_link, bytes }) = (attributes.endings(&on_disk(&file)), file);
        let bytes = if is_link { bytes } else { endings.apply(bytes) };
        let (kind, id) =
            (if is_link { ItemKind::Link } else { kind_by_content(&path, &bytes) }, Blob::hash(&bytes)?.id());
        files.push(File { path, kind, id });
        blobs.insert(id, bytes);
    }
    Ok((MadeUp::of(files, None)?, Box::new(blobs)))
}

//! What lies in a folder on disk, by name, kind and hash.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::room::Rules;
use crate::base::error::{IoContext, Result};
use crate::base::{limits, sys};
use crate::model::{Digest, Entry, RelPath, SKILL_FILE};

/// Anything in a folder that is not itself a folder.
#[derive(Debug, Clone)]
pub(super) struct Leaf {
    /// Its path from that folder.
    pub inside: PathBuf,
    /// The same with slashes, for matching and for messages.
    pub name: String,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    File,
    /// A link that leads to no folder.
    Link,
    /// A link to a folder in the same copy.
    LinkWithin,
    /// A link to a folder elsewhere, which could hold anything.
    LinkOut,
    /// A socket, a pipe or a device.
    Special,
}

impl Leaf {
    /// Everything below the real folder `root`. Nothing is opened, and no link is entered.
    pub fn all_in(root: &Path) -> Result<Vec<Self>> {
        let (mut leaves, mut above) = (Vec::new(), Vec::<PathBuf>::new());
        for entry in WalkDir::new(root).min_depth(1) {
            let entry = entry.at("list", root)?;
            // This is far quicker than taking `root` off each path.
            above.truncate(entry.depth().saturating_sub(1));
            let inside = above.last().map_or_else(|| entry.file_name().into(), |folder| folder.join(entry.file_name()));
            let is_within =
                || Some(dunce::canonicalize(entry.path()).ok()?.starts_with(dunce::canonicalize(root).ok()?));
            let kind = match entry.file_type() {
                found if found.is_dir() => {
                    above.push(inside);
                    continue;
                }
                found if found.is_file() => Kind::File,
                found if !found.is_symlink() => Kind::Special,
                _ if !entry.path().is_dir() => Kind::Link,
                _ if is_within() == Some(true) => Kind::LinkWithin,
                _ => Kind::LinkOut,
            };
            leaves.push(Self { name: name_of(&inside), inside, kind });
        }
        Ok(leaves)
    }

    /// Its path, if a tree can hold it.
    pub fn path(&self) -> Option<RelPath> {
        self.name.parse().ok().filter(|_| self.kind == Kind::File && self.inside.to_str().is_some())
    }

    pub fn is_link(&self) -> bool {
        matches!(self.kind, Kind::Link | Kind::LinkWithin | Kind::LinkOut)
    }

    /// If it is Python's bytecode or the Finder's notes, the folder whose files it is about.
    pub fn litter_of(&self) -> Option<&str> {
        match split(&self.name) {
            _ if !matches!(self.kind, Kind::File | Kind::Link) => None,
            (folder, ".DS_Store") => Some(folder),
            (cache, file) if file.ends_with(".pyc") && split(cache).1 == "__pycache__" => Some(split(cache).0),
            _ => None,
        }
    }
}

/// The folder of a path, which is empty at the top, and its last name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.bytes().rposition(|byte| byte == b'/').map_or(("", path), |at| (&path[..at], &path[at + 1..]))
}

/// The folders on the way to `path`, outermost first.
pub(super) fn folders(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    memchr::memchr_iter(b'/', path.as_bytes()).map(|at| &path[..at])
}

/// The highest paths that hold `leaves` and none of the `others`, in order.
pub(super) fn highest<'l, 'o>(
    leaves: impl Iterator<Item = &'l Leaf>,
    others: impl Iterator<Item = &'o str>,
) -> Vec<PathBuf> {
    let shared: HashSet<_> = others.flat_map(folders).collect();
    let top = |leaf: &Leaf| {
        let depth = folders(&leaf.name).take_while(|folder| shared.contains(folder)).count();
        leaf.inside.components().take(depth + 1).collect::<PathBuf>()
    };
    leaves.map(top).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A path in a copy, as messages and patterns write it.
pub(super) fn name_of(inside: &Path) -> String {
    sys::with_slashes(&inside.to_string_lossy())
}

/// A file that was hashed, with its bytes if they are needed again.
pub(super) type Hashed = (Entry, Option<Vec<u8>>);

/// A larger file is hashed in pieces, which saves fresh memory.
const LARGEST_READ: u64 = 128 << 10;

pub(super) fn hash(root: &Path, path: &RelPath) -> io::Result<Hashed> {
    let (file, found) = sys::open_regular(&path.under(root))?;
    let entry = |digest, size| Entry { path: path.clone(), executable: sys::is_executable(&found), size, digest };
    // A skill can hold any number of further `SKILL.md` files, so those are read again.
    let is_needed = path.as_str() == SKILL_FILE || Rules::are_in(path.as_str());
    if found.len() > if is_needed { limits::SKILL_FILE_BYTES.max } else { LARGEST_READ } {
        let mut hasher = blake3::Hasher::new();
        // No pinned file is longer, so the rest cannot make this one match.
        hasher.update_reader(io::Read::take(file, limits::FILE_BYTES.max + 1))?;
        let size =
            if hasher.count() > limits::FILE_BYTES.max { found.len().max(hasher.count()) } else { hasher.count() };
        return Ok((entry(hasher.finalize().into(), size), None));
    }
    let bytes = sys::read_opened(file, &found, limits::SKILL_FILE_BYTES.max)?;
    Ok((entry(Digest::of_file(&bytes), bytes.len() as u64), is_needed.then_some(bytes)))
}

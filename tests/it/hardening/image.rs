//! Everything in a folder, held in memory to compare or to put back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

#[derive(Clone, PartialEq, Eq)]
pub enum Node {
    Folder,
    File { mode: u32, bytes: Vec<u8> },
    Link(PathBuf),
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Image(pub BTreeMap<PathBuf, Node>);

impl Image {
    /// The folder at `root`. One that is missing is empty.
    pub fn of(root: &Path) -> Self {
        let node = |entry: walkdir::DirEntry| {
            let node = match entry.file_type() {
                kind if kind.is_dir() => Node::Folder,
                kind if kind.is_symlink() => Node::Link(fs::read_link(entry.path()).unwrap()),
                _ => Node::File {
                    mode: fs::metadata(entry.path()).unwrap().permissions().mode(),
                    bytes: fs::read(entry.path()).unwrap(),
                },
            };
            (entry.path().strip_prefix(root).unwrap().to_owned(), node)
        };
        Self(WalkDir::new(root).into_iter().flatten().map(node).collect())
    }

    /// Makes `root` hold this and nothing else.
    pub fn restore(&self, root: &Path) {
        let _ = fs::remove_dir_all(root);
        for (path, node) in &self.0 {
            let path = root.join(path);
            match node {
                Node::Folder => fs::create_dir(&path).unwrap(),
                Node::Link(target) => symlink(target, &path).unwrap(),
                Node::File { mode, bytes } => {
                    fs::write(&path, bytes).unwrap();
                    fs::set_permissions(&path, fs::Permissions::from_mode(*mode)).unwrap();
                }
            }
        }
    }

    /// The files and links whose paths `keep` accepts.
    pub fn files(&self, keep: impl Fn(&Path) -> bool) -> Self {
        let kept = self.0.iter().filter(|(path, node)| **node != Node::Folder && keep(path));
        Self(kept.map(|(path, node)| (path.clone(), node.clone())).collect())
    }

    /// The paths at which the two differ.
    pub fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a PathBuf> {
        self.0.keys().chain(other.0.keys()).filter(|path| self.0.get(*path) != other.0.get(*path)).collect()
    }
}

//! The commit that stands for files which no repository holds. `store-format.md` defines it.

use std::collections::{HashMap, HashSet};

use gix::bstr::ByteSlice;
use gix::objs::Kind;

use crate::base::error::{Error, Result};
use crate::base::{limits, text};
use crate::git::{ItemKind, Snapshot};
use crate::model::{Digest, GitId};

/// Nobody, at the start of 1970, so that the same files give the same commit everywhere.
const HEADERS: &str = "author skillhold <> 0 +0000\ncommitter skillhold <> 0 +0000\n\n";

/// How programs start: a script, ELF, and Mach-O for one processor or for several.
const PROGRAM_STARTS: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe\0\0\0\x02"];

/// A file or a link.
#[derive(Debug, Clone)]
pub(super) struct File {
    /// With `/` between its names, none of which is empty.
    pub path: Vec<u8>,
    pub kind: ItemKind,
    pub id: GitId,
}

/// The bytes that were downloaded from an address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Artifact {
    /// Their digest, as the lock has it.
    pub digest: Digest,
    /// Their SHA-256 in lower-case hex, as indexes and marketplaces state it.
    pub sha256: String,
}

impl Artifact {
    /// What a commit was made from, if it was made from a download.
    pub fn of(snapshot: &Snapshot) -> Option<Self> {
        let (_tree, rest) = str::from_utf8(snapshot.raw_commit()).ok()?.split_once('\n')?;
        let (digest, sha256) = rest.strip_prefix(HEADERS)?.strip_prefix("artifact ")?.split_once("\nsha256 ")?;
        Some(Self { digest: digest.parse().ok()?, sha256: sha256.strip_suffix('\n')?.to_owned() })
    }
}

/// A commit and its trees.
#[derive(Debug, Clone)]
pub(super) struct MadeUp {
    pub id: GitId,
    objects: HashMap<GitId, Vec<u8>>,
}

impl MadeUp {
    /// The commit of `files`, in whatever order they come.
    pub fn of(mut files: Vec<File>, artifact: Option<&Artifact>) -> Result<Self> {
        // This is git's order too, which reads a folder's name with a final slash.
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        for file in &files {
            limits::DEPTH.check(file.path.iter().filter(|byte| **byte == b'/').count(), shown(&file.path))?;
        }
        let mut objects = HashMap::new();
        let tree = put_tree(&files, 0, &mut objects)?;
        let message = artifact.map(|from| format!("artifact {}\nsha256 {}\n", from.digest, from.sha256));
        let commit = format!("tree {tree}\n{HEADERS}{}", message.unwrap_or_default()).into_bytes();
        let id = GitId::of(Kind::Commit, &commit)?;
        objects.insert(id, commit);
        Ok(Self { id, objects })
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::gather(self.id, |id| Ok(self.objects.get(&id).cloned()))
    }
}

/// The tree of `files`, whose paths agree in their first `start` bytes.
fn put_tree(files: &[File], start: usize, objects: &mut HashMap<GitId, Vec<u8>>) -> Result<GitId> {
    fn folder_of(file: &File, start: usize) -> Option<&[u8]> {
        file.path[start..].split_once_str("/").map(|(folder, _)| folder)
    }
    let (mut tree, mut names) = (Vec::new(), HashSet::new());
    for group in files.chunk_by(|a, b| folder_of(a, start).is_some() && folder_of(a, start) == folder_of(b, start)) {
        let Some(first) = group.first() else { continue };
        let (name, mode, id) = match (folder_of(first, start), first.kind) {
            (Some(folder), _) => (folder, "40000", put_tree(group, start + folder.len() + 1, objects)?),
            (None, ItemKind::Executable) => (&first.path[start..], "100755", first.id),
            (None, ItemKind::Link) => (&first.path[start..], "120000", first.id),
            (None, _) => (&first.path[start..], "100644", first.id),
        };
        if !names.insert(name) {
            return Err(Error::input(format!("it contains {} twice", shown(&first.path[..start + name.len()])))
                .hint("ask whoever made it to create it again"));
        }
        tree.extend([mode.as_bytes(), b" ", name, b"\0", id.as_bytes()].concat());
    }
    let id = GitId::of(Kind::Tree, &tree)?;
    objects.insert(id, tree);
    Ok(id)
}

/// A path for a message.
pub(super) fn shown(path: &[u8]) -> String {
    format!("`{}`", text::summary(&path.to_str_lossy(), 200))
}

/// Whether a file is a program, where no mode can be believed: Windows has none, and some mounts make them up.
pub(super) fn kind_by_content(path: &[u8], bytes: &[u8]) -> ItemKind {
    let is_program = path.ends_with(b".sh") || PROGRAM_STARTS.iter().any(|start| bytes.starts_with(start));
    if is_program { ItemKind::Executable } else { ItemKind::File }
}

/// Whether a program, and not a person, puts a file or folder of this name among a pack's files.
pub(super) fn is_litter(name: &[u8]) -> bool {
    let names = [".git", ".DS_Store", "Thumbs.db", "__MACOSX", "__pycache__"];
    name.starts_with(b"._") || names.iter().any(|own| name.eq_ignore_ascii_case(own.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::Repo;

    #[test]
    fn its_trees_are_the_ones_that_git_makes() {
        let (dir, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(3));
        let (mut repo, mut files) = (Repo::init(dir.path().join("r.git")), Vec::new());
        for number in 0..200 {
            // Around `/` in byte order, where the order of trees is easy to get wrong.
            let folders = (0..random.usize(..4)).map(|_| *random.choice(&["a/", "a-/", "a.b/", "a0/", "é/"]).unwrap());
            let path = folders.collect::<String>() + random.choice(&["a+", "a.", "a0", "b"]).unwrap();
            let (path, content) = (format!("{path}{number}"), number.to_string());
            let kind = *random.choice(&[ItemKind::File, ItemKind::Executable, ItemKind::Link]).unwrap();
            match kind {
                ItemKind::File => repo.file(&path, &content),
                ItemKind::Executable => repo.script(&path, &content),
                _ => repo.link(&path, &content),
            };
            files.push(File { path: path.into(), kind, id: GitId::of(Kind::Blob, content.as_bytes()).unwrap() });
        }
        let commit = repo.commit();
        let root = MadeUp::of(files, None).unwrap().snapshot().unwrap().root();
        assert_eq!(root.to_string(), repo.git(&["rev-parse", &format!("{commit}^{{tree}}")]).trim());
    }

    #[test]
    fn a_name_that_comes_twice_is_refused() {
        let id = GitId::of(Kind::Blob, b"").unwrap();
        for paths in [["a", "b", "a"], ["a", "a.b", "a/c"]] {
            let files = paths.map(|path| File { path: path.into(), kind: ItemKind::File, id });
            assert_eq!(MadeUp::of(files.into(), None).unwrap_err().to_string(), "it contains `a` twice");
        }
    }
}

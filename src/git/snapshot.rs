//! A commit with all its trees: enough to prove which blob lies at which path.

use std::collections::{BTreeMap, HashMap};

use gix::hash::Kind::Sha1;
use gix::objs::tree::EntryKind;
use gix::objs::{CommitRefIter, Kind, TreeRefIter};

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::model::GitId;

/// What a name in a git tree stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    /// A folder.
    Folder,
    /// An ordinary file.
    File,
    /// A file with its executable bit set.
    Executable,
    /// A symbolic link.
    Link,
    /// A commit of another repository.
    Submodule,
}

/// One name in a git tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    /// The name, which may be any bytes.
    pub name: Box<[u8]>,
    /// What it is.
    pub kind: ItemKind,
    /// The object it points at.
    pub id: GitId,
}

#[derive(Debug)]
struct GitTree {
    raw: Vec<u8>,
    /// In the byte order of their names.
    items: Vec<Item>,
}

/// A commit and every tree below it, each checked against its id.
#[derive(Debug)]
pub struct Snapshot {
    commit: GitId,
    raw_commit: Vec<u8>,
    root: GitId,
    time: i64,
    folders: BTreeMap<GitId, GitTree>,
}

impl Snapshot {
    /// Gathers a snapshot from `find`, which gives the content of a commit or tree by its id.
    pub fn gather(commit: GitId, mut find: impl FnMut(GitId) -> Result<Option<Vec<u8>>>) -> Result<Self> {
        Self::of_checked(commit, |kind, id| match find(id)? {
            Some(raw) if GitId::of(kind, &raw)? != id => {
                Err(Error::mismatch(format!("the content of git {kind} {id} does not match its id")))
            }
            found => Ok(found),
        })
    }

    /// The same, from a `find` that gives only what it has hashed as that kind of object.
    fn of_checked(commit: GitId, mut find: impl FnMut(Kind, GitId) -> Result<Option<Vec<u8>>>) -> Result<Self> {
        let mut total = 0;
        let mut fetch = |kind: Kind, id: GitId| {
            let raw = find(kind, id)?.ok_or_else(|| Error::mismatch(format!("git {kind} {id} is missing")))?;
            total += raw.len();
            limits::LISTING_BYTES.check(total, format_args!("commit {}", commit.short()))?;
            Ok(raw)
        };
        let raw_commit = fetch(Kind::Commit, commit)?;
        let parsed = || CommitRefIter::from_bytes(&raw_commit, Sha1);
        let root = parsed().tree_id().map_err(|_| malformed(commit))?.into();
        let time = parsed().committer().map_or(0, |committer| committer.seconds());
        let mut folders = BTreeMap::new();
        let mut pending = vec![root];
        while let Some(id) = pending.pop() {
            if folders.contains_key(&id) {
                continue;
            }
            let raw = fetch(Kind::Tree, id)?;
            let items = parse_items(&raw).ok_or_else(|| malformed(id))?;
            pending.extend(items.iter().filter(|item| item.kind == ItemKind::Folder).map(|item| item.id));
            folders.insert(id, GitTree { raw, items });
        }
        Ok(Self { commit, raw_commit, root, time, folders })
    }

    /// The stored form: the commit, then the trees by id, each as git hashes it.
    pub fn encode(&self) -> Vec<u8> {
        let trees = self.folders.values().map(|folder| (Kind::Tree, &folder.raw));
        let mut bytes = Vec::new();
        for (kind, raw) in [(Kind::Commit, &self.raw_commit)].into_iter().chain(trees) {
            bytes.extend_from_slice(&gix::objs::encode::loose_header(kind, raw.len() as u64));
            bytes.extend_from_slice(raw);
        }
        bytes
    }

    /// Reads the stored form of `commit`, trusting none of it.
    pub fn decode(commit: GitId, mut bytes: &[u8]) -> Result<Self> {
        let mut objects = HashMap::new();
        while !bytes.is_empty() {
            let (kind, raw, rest) = gix::objs::decode::loose_header(bytes)
                .ok()
                .and_then(|(kind, size, header)| {
                    let (raw, rest) = bytes.get(header..)?.split_at_checked(usize::try_from(size).ok()?)?;
                    Some((kind, raw, rest))
                })
                .ok_or_else(|| {
                    Error::mismatch(format!("the git objects of commit {commit} are truncated or malformed"))
                })?;
            objects.insert((kind, GitId::of(kind, raw)?), raw);
            bytes = rest;
        }
        Self::of_checked(commit, |kind, id| Ok(objects.get(&(kind, id)).map(|raw| raw.to_vec())))
    }

    /// The commit.
    pub fn commit(&self) -> GitId {
        self.commit
    }

    /// The commit's own bytes.
    pub fn raw_commit(&self) -> &[u8] {
        &self.raw_commit
    }

    /// The commit's date, in seconds since 1970, as its committer stated it.
    pub fn time(&self) -> i64 {
        self.time
    }

    /// The id of the top folder.
    pub fn root(&self) -> GitId {
        self.root
    }

    /// The names in a folder, in byte order.
    pub fn items(&self, folder: GitId) -> &[Item] {
        self.folders.get(&folder).map_or(&[], |folder| &folder.items)
    }

    /// Whether any folder has a symbolic link.
    pub fn has_links(&self) -> bool {
        self.folders.values().flat_map(|folder| &folder.items).any(|item| item.kind == ItemKind::Link)
    }

    /// The item called `name` in a folder.
    pub fn child(&self, folder: GitId, name: &[u8]) -> Option<&Item> {
        let items = self.items(folder);
        items.get(items.binary_search_by(|item| item.name.as_ref().cmp(name)).ok()?)
    }

    /// What lies at `path`, without following links. An empty path, or `.`, is the top folder.
    pub fn at(&self, path: &str) -> Option<(ItemKind, GitId)> {
        path.split('/').filter(|name| !matches!(*name, "" | ".")).try_fold(
            (ItemKind::Folder, self.root),
            |(kind, id), name| {
                let item = self.child(id, name.as_bytes()).filter(|_| kind == ItemKind::Folder)?;
                Some((item.kind, item.id))
            },
        )
    }
}

fn parse_items(raw: &[u8]) -> Option<Vec<Item>> {
    let mut items = Vec::new();
    for entry in TreeRefIter::from_bytes(raw, Sha1) {
        let entry = entry.ok()?;
        let kind = match entry.mode.kind() {
            EntryKind::Tree => ItemKind::Folder,
            EntryKind::Blob => ItemKind::File,
            EntryKind::BlobExecutable => ItemKind::Executable,
            EntryKind::Link => ItemKind::Link,
            EntryKind::Commit => ItemKind::Submodule,
        };
        items.push(Item { name: entry.filename.to_vec().into(), kind, id: entry.oid.to_owned().into() });
    }
    items.sort_by(|a, b| a.name.cmp(&b.name));
    Some(items)
}

fn malformed(id: GitId) -> Error {
    Error::input(format!("git object {id} is malformed")).hint("pin another revision, and tell the pack's authors")
}

//! A tree: the list of a skill's files, whose digest the lock pins.

use std::fmt::Write;

use super::{Digest, RelPath};
use crate::base::error::{Error, Result};

/// One file of a tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// Where the file lies in the tree.
    pub path: RelPath,
    /// Whether it is a program.
    pub executable: bool,
    /// Its length in bytes.
    pub size: u64,
    /// The BLAKE3 of its content.
    pub digest: Digest,
}

/// Files in the byte order of their paths, each path once.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tree(Vec<Entry>);

impl Tree {
    /// A tree of `entries`, in any order. Of two entries with one path, the first stays.
    pub fn new(mut entries: Vec<Entry>) -> Self {
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        entries.dedup_by(|a, b| a.path == b.path);
        Self(entries)
    }

    /// The files.
    pub fn entries(&self) -> &[Entry] {
        &self.0
    }

    /// The file at `path`.
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.get(self.0.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok()?)
    }

    /// The files below `folder`.
    pub fn below(&self, folder: &str) -> &[Entry] {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from = &self.0[self.0.partition_point(|entry| entry.path.as_str() < start.as_str())..];
        &from[..from.partition_point(|entry| entry.path.as_str().starts_with(&start))]
    }

    /// The same tree with other content at `path`.
    #[must_use]
    pub fn with_content(mut self, path: &str, bytes: &[u8]) -> Self {
        if let Some(entry) = self.0.iter_mut().find(|entry| entry.path.as_str() == path) {
            (entry.size, entry.digest) = (bytes.len() as u64, Digest::of_file(bytes));
        }
        self
    }

    /// The bytes that are stored and hashed, as `store-format.md` defines them.
    pub fn encode(&self) -> Vec<u8> {
        let mut text = String::with_capacity(self.0.len() * 112);
        for Entry { path, executable, size, digest } in &self.0 {
            let _ = write!(text, "{} {size} ", if *executable { "755" } else { "644" });
            text.extend([&*digest.hex(), " ", path.as_str(), "\n"]);
        }
        text.into_bytes()
    }

    /// The digest that a lock pins.
    pub fn digest(&self) -> Digest {
        Digest::of_tree(&self.encode())
    }

    /// Reads what [`Tree::encode`] wrote, and nothing else.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let entries = std::str::from_utf8(bytes)
            .ok()
            .and_then(|text| text.split_inclusive('\n').map(decode_entry).collect::<Option<Vec<_>>>())
            .filter(|entries| entries.is_sorted_by(|a, b| a.path < b.path));
        entries.map(Self).ok_or_else(|| Error::mismatch("its list of files is malformed or has an unsafe path"))
    }
}

fn decode_entry(line: &str) -> Option<Entry> {
    let mut fields = line.strip_suffix('\n')?.splitn(4, ' ');
    let executable = match fields.next()? {
        "755" => true,
        "644" => false,
        _ => return None,
    };
    let size = fields.next().filter(|size| *size == "0" || !size.starts_with(['0', '+']))?.parse().ok()?;
    let digest = Digest::from_hex(fields.next()?)?;
    let path = fields.next()?.parse().ok().filter(|path: &RelPath| !path.is_root())?;
    Some(Entry { path, executable, size, digest })
}

//! The files that differ between two trees.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Depth, DiffStatus};
use crate::base::error::Result;
use crate::base::limits::{self, Tally};
use crate::base::parallel;
use crate::catalog::Files;
use crate::model::{Digest, Entry, RelPath, Tree};
use crate::patch::Lines;
use crate::skill::hidden::is_binary;

/// How long one comparison may search for the fewest edits, over all its files.
const SEARCH_TIME: Duration = Duration::from_secs(5);

/// One file that differs.
#[derive(Debug, Clone, Serialize)]
pub struct FileDiff {
    /// Its path in its tree.
    pub path: RelPath,
    /// What happened to it.
    pub status: DiffStatus,
    /// What it was.
    pub from: Option<FileState>,
    /// What it is.
    pub to: Option<FileState>,
    /// How many lines were added.
    pub added: usize,
    /// How many lines were removed.
    pub removed: usize,
    /// Why its lines were not compared, if they were not.
    pub unshown: Option<NoPatch>,
    /// The hunks of a unified diff, unescaped. Each line starts with `@`, a blank, `-`, `+` or `\`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub patch: String,
}

/// One side of a [`FileDiff`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct FileState {
    /// Whether it is a program.
    pub executable: bool,
    /// Its length in bytes.
    pub size: u64,
    /// The BLAKE3 of its content.
    pub digest: Digest,
}

/// Why a file has no patch although its content differs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NoPatch {
    /// It is not text.
    Binary,
    /// It is larger than a `SKILL.md` may be.
    Large,
}

impl FileDiff {
    /// Whether it is now a program, if that is news.
    pub fn new_mode(&self) -> Option<bool> {
        let was = self.from.is_some_and(|from| from.executable);
        self.to.map(|to| to.executable).filter(|is| *is != was)
    }
}

/// A tree whose files can be read.
pub(super) trait Side: Sync {
    fn tree(&self) -> &Tree;

    /// The bytes that have the digest of `entry`.
    fn bytes(&self, entry: &Entry) -> Result<Vec<u8>>;
}

impl Side for Files<'_> {
    fn tree(&self) -> &Tree {
        self.tree()
    }

    fn bytes(&self, entry: &Entry) -> Result<Vec<u8>> {
        Ok(self.content(entry)?.into_bytes())
    }
}

/// The files that differ between two trees, in path order. An absent tree is an empty one.
pub fn files(old: Option<&Files<'_>>, new: Option<&Files<'_>>, depth: Depth) -> Result<Vec<FileDiff>> {
    Comparer::new(depth).files(old, new)
}

/// For the changed lines that one command holds.
pub fn tally() -> Tally {
    Tally::new(limits::PATCH_BYTES, "the comparison", "compare one pack at a time, or show only the line counts")
}

/// The settings of one comparison.
#[derive(Debug)]
pub(super) struct Comparer {
    depth: Depth,
    deadline: Instant,
    /// The bytes of all patches so far.
    patched: Tally,
}

impl Comparer {
    pub fn new(depth: Depth) -> Self {
        Self { depth, deadline: Instant::now() + SEARCH_TIME, patched: tally() }
    }

    pub fn files(&self, old: Option<&impl Side>, new: Option<&impl Side>) -> Result<Vec<FileDiff>> {
        let mut pairs: BTreeMap<&RelPath, (Option<&Entry>, Option<&Entry>)> = BTreeMap::new();
        for entry in old.iter().flat_map(|side| side.tree().entries()) {
            pairs.entry(&entry.path).or_default().0 = Some(entry);
        }
        for entry in new.iter().flat_map(|side| side.tree().entries()) {
            pairs.entry(&entry.path).or_default().1 = Some(entry);
        }
        let pairs: Vec<_> = pairs.into_iter().filter(|(_, (from, to))| from != to).collect();
        parallel::try_map(&pairs, |&(path, (from, to))| {
            let state = |&Entry { executable, size, digest, .. }: &Entry| FileState { executable, size, digest };
            let mut file = FileDiff {
                path: path.clone(),
                status: DiffStatus::of(from, to),
                from: from.map(state),
                to: to.map(state),
                added: 0,
                removed: 0,
                unshown: None,
                patch: String::new(),
            };
            if self.depth == Depth::Names || from.map(|entry| entry.digest) == to.map(|entry| entry.digest) {
                return Ok(file);
            }
            if to.or(from).is_some_and(is_large) {
                file.unshown = Some(NoPatch::Large);
                return Ok(file);
            }
            self.patched.add(0)?;
            let before = read(old, from.filter(|entry| !is_large(entry)))?;
            self.fill(&mut file, &before, &read(new, to)?);
            self.patched.add(file.patch.len())?;
            Ok(file)
        })
    }

    /// Text that replaces something unreadable is shown whole, so that it cannot arrive unseen.
    fn fill(&self, file: &mut FileDiff, before: &[u8], after: &[u8]) {
        let was_binary = is_binary(before);
        if is_binary(after) || (was_binary && after.is_empty()) {
            file.unshown = Some(NoPatch::Binary);
            return;
        }
        let lines = Lines::compare(if was_binary { &[] } else { before }, after, self.deadline);
        (file.added, file.removed) = lines.counts();
        if self.depth == Depth::Lines {
            file.patch = lines.into_patch();
        }
    }
}

fn is_large(entry: &Entry) -> bool {
    entry.size > limits::SKILL_FILE_BYTES.max
}

fn read(side: Option<&impl Side>, entry: Option<&Entry>) -> Result<Vec<u8>> {
    side.zip(entry).map_or_else(|| Ok(Vec::new()), |(side, entry)| side.bytes(entry))
}

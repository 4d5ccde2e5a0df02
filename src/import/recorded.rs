//! The hashes that other installers record, worked out again from a commit's files.

use std::collections::BTreeSet;

use icu_collator::Collator;
use serde::Serialize;
use sha2::{Digest as _, Sha256};

use crate::adapt;
use crate::base::error::{Error, Result};
use crate::git::{ItemKind, Snapshot};
use crate::model::{Entry, GitId, RelPath, SKILL_FILE, SkillId, Tree, sha256_hex};
use crate::store::Store;

/// What an old lock says of a skill's content. Each hash is SHA-256 in lower-case hex.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Recorded {
    /// Nothing.
    Nothing,
    /// `skills`: one hash of each regular file's path and content, in the order of JavaScript's `localeCompare`.
    Concatenation(String),
    /// `skills`, for a user's own set from GitHub: the git id of the folder.
    GitTree(GitId),
    /// skillcask: the hash of a listing of paths, modes and hashes.
    Listing {
        /// That hash.
        hash: String,
        /// The name that `SKILL.md` was given first, if any.
        renamed: Option<SkillId>,
    },
    /// apm: a path and a hash for each file, with the line endings of text as LF.
    EachFile(Vec<(String, String)>),
}

/// Whether what is pinned is what an old lock recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum HashCheck {
    /// The recorded hash matches, and covers every file.
    Matches,
    /// It matches, but some pinned files are outside it, such as those reached through a link.
    Partial,
    /// It does not match.
    Differs,
    /// No hash was recorded.
    Unrecorded,
}

/// A skill of some commit, with its files stored.
pub(super) struct StoredSkill<'a> {
    pub store: &'a Store,
    pub snapshot: &'a Snapshot,
    pub folder: &'a RelPath,
    pub tree: &'a Tree,
}

impl Recorded {
    pub(super) fn verdict(&self, content: &StoredSkill<'_>) -> Result<HashCheck> {
        let entries = content.tree.entries();
        let regular = || entries.iter().filter(|entry| content.is_regular(entry));
        let (is_same, covered) = match self {
            Self::Nothing => return Ok(HashCheck::Unrecorded),
            Self::GitTree(id) => {
                (content.snapshot.at(content.folder.as_str()) == Some((ItemKind::Folder, *id)), regular().count())
            }
            Self::Concatenation(hash) => {
                let is_module =
                    |entry: &&Entry| entry.path.components().rev().skip(1).any(|name| name == "node_modules");
                let files: Vec<_> = regular().filter(|entry| !is_module(entry)).collect();
                let count = files.len();
                (content.concatenation(files)? == *hash, count)
            }
            Self::Listing { hash, renamed } => (content.listing(renamed.as_ref())? == *hash, entries.len()),
            Self::EachFile(files) => {
                let mut is_same = true;
                for (path, hash) in files.iter().collect::<BTreeSet<_>>() {
                    let bytes = content.tree.get(path).map(|entry| content.read(entry)).transpose()?;
                    is_same &= bytes.is_some_and(|bytes| sha256_hex(&with_lf(bytes)) == *hash);
                }
                (is_same, files.iter().map(|(path, _)| path).collect::<BTreeSet<_>>().len())
            }
        };
        Ok(match is_same {
            true if covered == entries.len() => HashCheck::Matches,
            true => HashCheck::Partial,
            false => HashCheck::Differs,
        })
    }
}

impl StoredSkill<'_> {
    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        self.store.file(entry.digest).map_err(|fault| {
            Error::mismatch(format!("cannot read {} from the store (found {fault})", entry.path))
                .hint("run the command again")
        })
    }

    /// Whether the commit has the file itself there, and not a link.
    fn is_regular(&self, entry: &Entry) -> bool {
        matches!(
            self.snapshot.at(self.folder.join(&entry.path).as_str()),
            Some((ItemKind::File | ItemKind::Executable, _))
        )
    }

    fn concatenation(&self, mut files: Vec<&Entry>) -> Result<String> {
        let collator = Collator::try_new(Default::default(), Default::default())
            .map_err(|error| Error::io(format!("cannot order file names: {error}")))?;
        files.sort_by(|a, b| collator.compare(a.path.as_str(), b.path.as_str()));
        let mut hasher = Sha256::new();
        for entry in files {
            hasher.update(entry.path.as_str());
            hasher.update(self.read(entry)?);
        }
        Ok(faster_hex::hex_string(&hasher.finalize()))
    }

    fn listing(&self, renamed: Option<&SkillId>) -> Result<String> {
        let mut hasher = Sha256::new();
        for entry in self.tree.entries() {
            let bytes = self.read(entry)?;
            let name = renamed.filter(|_| entry.path.as_str() == SKILL_FILE);
            let bytes = name.and_then(|name| adapt::with_name(&bytes, name)).unwrap_or(bytes);
            let mode = if entry.executable { 755 } else { 644 };
            hasher.update(format!("{}\0{mode}\0{}\n", entry.path, sha256_hex(&bytes)));
        }
        Ok(faster_hex::hex_string(&hasher.finalize()))
    }
}

/// Text is UTF-8 without a NUL, as apm has it.
fn with_lf(bytes: Vec<u8>) -> Vec<u8> {
    match std::str::from_utf8(&bytes) {
        Ok(text) if !text.contains('\0') => text.replace("\r\n", "\n").into_bytes(),
        _ => bytes,
    }
}

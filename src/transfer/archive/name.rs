//! What each path in an archive stands for. No path is ever used as a place to write.

use std::fmt;

use crate::model::{Digest, GitId};
use crate::project::{LOCK_FILE, MANIFEST_FILE};
use crate::transfer::project_files::is_review;
use crate::trust::REVIEWS_DIR;

const MARK_FILE: &str = "skillhold-archive";

/// The name of an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Name<'a> {
    Mark,
    Manifest,
    Lock,
    Review(&'a str),
    /// Part of a revision of a pack.
    Of(&'a str, GitId, Part<'a>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part<'a> {
    /// The commit with its git trees.
    Proof,
    /// A link's target or a plugin manifest.
    Blob(GitId),
    /// A patch of the project's, by its digest.
    Patch(Digest),
    /// Which stored object each omitted file is.
    Omitted,
    /// A pinned file, at its path in the repository.
    File(&'a str),
}

impl<'a> Name<'a> {
    pub fn parse(path: &'a str) -> Option<Self> {
        let (top, rest) = match path.strip_prefix("./").unwrap_or(path) {
            MARK_FILE => return Some(Self::Mark),
            MANIFEST_FILE => return Some(Self::Manifest),
            LOCK_FILE => return Some(Self::Lock),
            path => path.split_once('/')?,
        };
        if rest.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return None;
        }
        if top == REVIEWS_DIR {
            return is_review(rest).then_some(Self::Review(rest));
        }
        let (pack, rest) = rest.split_once('/')?;
        let (commit, rest) = rest.split_once('/')?;
        let part = match (top, rest) {
            ("packs", path) => Part::File(path),
            ("patches", name) => Part::Patch(Digest::from_hex(name.strip_suffix(".patch")?)?),
            ("git", "proof") => Part::Proof,
            ("git", "omitted") => Part::Omitted,
            ("git", id) => Part::Blob(id.parse().ok()?),
            _ => return None,
        };
        Some(Self::Of(pack, commit.parse().ok()?, part))
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mark => f.write_str(MARK_FILE),
            Self::Manifest => f.write_str(MANIFEST_FILE),
            Self::Lock => f.write_str(LOCK_FILE),
            Self::Review(path) => write!(f, "{REVIEWS_DIR}/{path}"),
            Self::Of(pack, commit, Part::Proof) => write!(f, "git/{pack}/{commit}/proof"),
            Self::Of(pack, commit, Part::Patch(digest)) => write!(f, "patches/{pack}/{commit}/{}.patch", digest.hex()),
            Self::Of(pack, commit, Part::Omitted) => write!(f, "git/{pack}/{commit}/omitted"),
            Self::Of(pack, commit, Part::Blob(id)) => write!(f, "git/{pack}/{commit}/{id}"),
            Self::Of(pack, commit, Part::File(path)) => write!(f, "packs/{pack}/{commit}/{path}"),
        }
    }
}

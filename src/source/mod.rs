//! Where a pack comes from, and the names that a source gives its revisions.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::git::GitUrl;

pub mod archive;
mod local;
mod range;
pub mod versions;

pub use archive::ArchiveUrl;
pub use local::LocalPath;
pub use range::Range;

/// Where a pack comes from. Only `fetch` treats the kinds differently.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Source {
    /// A git repository.
    Git(GitUrl),
    /// A folder on this machine.
    Folder(LocalPath),
    /// An archive, a single `SKILL.md`, or a site's index.
    Archive(ArchiveUrl),
}

impl Source {
    /// The source of a table that has these keys.
    pub fn from_keys(
        git: Option<GitUrl>,
        dir: Option<LocalPath>,
        url: Option<ArchiveUrl>,
    ) -> Result<Self, &'static str> {
        match (git, dir, url) {
            (Some(git), None, None) => Ok(Self::Git(git)),
            (None, Some(dir), None) => Ok(Self::Folder(dir)),
            (None, None, Some(url)) => Ok(Self::Archive(url)),
            _ => Err("a pack needs exactly one of `git`, `dir` and `url`"),
        }
    }

    /// Whether it is a git repository. Any other source has only what it holds now, and no dates.
    pub fn is_git(&self) -> bool {
        matches!(self, Self::Git(_))
    }

    /// Where it is, if it is a folder or an archive on this machine.
    pub fn local_path(&self) -> Option<&LocalPath> {
        match self {
            Self::Folder(path) | Self::Archive(ArchiveUrl::File(path)) => Some(path),
            _ => None,
        }
    }

    /// The key that holds it in a manifest and in a lock.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Git(_) => "git",
            Self::Folder(_) => "dir",
            Self::Archive(_) => "url",
        }
    }

    /// Its address, as the manifest writes it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Git(url) => url.as_str(),
            Self::Folder(path) => path.as_str(),
            Self::Archive(url) => url.as_str(),
        }
    }

    /// The one spelling of its address, which policies and reviews use.
    pub fn canonical(&self) -> String {
        match self {
            Self::Git(url) => url.canonical(),
            Self::Folder(_) | Self::Archive(_) => self.to_string(),
        }
    }

    /// The last part of its address.
    pub fn name(&self) -> &str {
        match self {
            Self::Git(url) => url.repo_name(),
            Self::Folder(path) => path.name(),
            Self::Archive(url) => url.name(),
        }
    }

    /// Whether both are one source, however each is spelt.
    pub fn is_same(&self, other: &Self) -> bool {
        self == other || (self.key() == other.key() && self.canonical() == other.canonical())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git(url) => url.fmt(f),
            Self::Folder(path) => path.fmt(f),
            Self::Archive(url) => url.fmt(f),
        }
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

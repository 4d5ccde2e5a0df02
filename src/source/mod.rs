//! Where a pack comes from, and the names that a source gives its revisions.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::git::GitUrl;

pub mod versions;

/// Where a pack comes from. Only `fetch` treats the kinds differently.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Source {
    /// A git repository.
    Git(GitUrl),
}

impl Source {
    /// The key that holds it in a manifest and in a lock.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Git(_) => "git",
        }
    }

    /// Its address, as the manifest writes it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Git(url) => url.as_str(),
        }
    }

    /// The one spelling of its address, which policies and reviews use.
    pub fn canonical(&self) -> String {
        match self {
            Self::Git(url) => url.canonical(),
        }
    }

    /// The last part of its address.
    pub fn name(&self) -> &str {
        match self {
            Self::Git(url) => url.repo_name(),
        }
    }

    /// Whether both are one source, however each is spelt.
    pub fn is_same(&self, other: &Self) -> bool {
        self == other || self.canonical() == other.canonical()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git(url) => url.fmt(f),
        }
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

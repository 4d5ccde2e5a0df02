//! One delivered file, with where it came from.

use std::fmt;

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;

use super::{Locator, SkillSource};
use crate::model::{Digest, GitId, sha256_hex};

/// A file that passed every check. Only the [`Library`](super::Library) makes one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Document {
    /// How to ask for it again.
    pub locator: Locator,
    /// Where it comes from. Only [`SkillSource::Lock`] is pinned.
    pub source: SkillSource,
    /// Its pack, unless it is a file of the project.
    pub pack: Option<String>,
    /// Its commit, if it is pinned.
    pub commit: Option<GitId>,
    /// The digest of the project's patch to its skill, if there is one.
    pub patch: Option<Digest>,
    /// Whether this is the `SKILL.md` of a renamed copy, whose `name:` line differs from upstream.
    pub renamed: bool,
    /// The BLAKE3 of the content.
    pub digest: Digest,
    /// The content: the buffer that was hashed.
    pub bytes: Vec<u8>,
}

impl Document {
    pub(super) fn unpinned(locator: Locator, source: SkillSource, pack: Option<String>, bytes: Vec<u8>) -> Self {
        Self {
            locator,
            source,
            pack,
            commit: None,
            patch: None,
            renamed: false,
            digest: Digest::of_file(&bytes),
            bytes,
        }
    }

    /// Whether the lock vouches for the content.
    pub fn is_pinned(&self) -> bool {
        self.source == SkillSource::Lock
    }

    /// The SHA-256 of the content, in hexadecimal, for systems that know no other hash.
    pub fn sha256(&self) -> String {
        sha256_hex(&self.bytes)
    }
}

/// Exact bytes for JSON: the name of an encoding, `utf-8` or `base64`, and the text.
pub fn encode(bytes: &[u8]) -> (&'static str, Encoded<'_>) {
    match std::str::from_utf8(bytes) {
        Ok(text) => ("utf-8", Encoded::Text(text)),
        Err(_) => ("base64", Encoded::Base64(bytes)),
    }
}

/// Content that is encoded as it is written, so that a large file is never in memory twice.
#[derive(Debug, Clone, Copy)]
pub enum Encoded<'a> {
    /// UTF-8, written as it is.
    Text(&'a str),
    /// Any other bytes.
    Base64(&'a [u8]),
}

impl fmt::Display for Encoded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Base64(bytes) => Base64Display::new(bytes, &STANDARD).fmt(f),
        }
    }
}

impl serde::Serialize for Encoded<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

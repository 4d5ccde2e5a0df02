//! BLAKE3 digests. Each kind of thing is hashed in a domain of its own.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, Result};
use crate::base::text;

/// A BLAKE3 digest, written `blake3:<hex>`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The key of a file: the plain BLAKE3 of its content.
    pub fn of_file(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    /// The digest of an encoded tree.
    pub fn of_tree(bytes: &[u8]) -> Self {
        Self::in_domain("skillhold tree v1", bytes)
    }

    /// A digest that no file, and nothing hashed under another `context`, can share.
    pub fn in_domain(context: &str, bytes: &[u8]) -> Self {
        Self(blake3::derive_key(context, bytes))
    }

    /// Parses 64 lower-case hexadecimal digits.
    pub fn from_hex(hex: &str) -> Option<Self> {
        let mut bytes = [0; 32];
        faster_hex::hex_decode_with_case(
            Some(hex.as_bytes()).filter(|hex| hex.len() == 64)?,
            &mut bytes,
            faster_hex::CheckCase::Lower,
        )
        .ok()?;
        Some(Self(bytes))
    }

    /// The 64 hexadecimal digits, without the scheme.
    pub fn hex(&self) -> impl std::ops::Deref<Target = str> + fmt::Display + use<> {
        let mut hex = Hex([0; 64]);
        let _ = faster_hex::hex_encode(&self.0, &mut hex.0);
        hex
    }

    /// The raw bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

/// BLAKE3's own encoder writes one digit at a time, and every path in the store needs 64.
struct Hex([u8; 64]);

impl std::ops::Deref for Hex {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl From<[u8; 32]> for Digest {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "blake3:{}", self.hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(s: &str) -> Result<Self> {
        s.strip_prefix("blake3:").and_then(Self::from_hex).ok_or_else(|| {
            Error::input(format!("`{}` is not a digest", text::line(s)))
                .hint("a digest is `blake3:` and 64 hexadecimal digits")
        })
    }
}

super::serde_as_text!(Digest);

/// The SHA-256 of `bytes` in hexadecimal, for systems that know no other hash.
pub fn sha256_hex(bytes: &[u8]) -> String {
    faster_hex::hex_string(&<sha2::Sha256 as sha2::Digest>::digest(bytes))
}

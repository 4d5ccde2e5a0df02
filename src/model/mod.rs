//! Values that are checked once, when they are made, and trusted after that.

mod digest;
mod git_id;
mod grant;
mod names;
mod path;
#[cfg(test)]
mod tests;
mod tree;

pub use digest::{Digest, sha256_hex};
pub use git_id::GitId;
pub use grant::{Consent, Consents, Grant};
pub use names::{PackName, SkillId, obeys_specification};
pub use path::{RelPath, fold};
pub use tree::{Entry, Tree};

/// The file that makes a folder a skill.
pub const SKILL_FILE: &str = "SKILL.md";

/// Reads and writes a type as text, through its `FromStr` and `Display`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

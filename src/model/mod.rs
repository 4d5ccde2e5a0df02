//! Values that are checked once, when they are made, and trusted after that.

mod digest;
mod git_id;
mod grant;
mod names;
mod path;
mod plugin;
#[cfg(test)]
mod tests;
mod tree;

pub use digest::{Digest, sha256_hex};
pub use git_id::GitId;
pub use grant::{Consent, Consents, Grant};
pub use names::{PackName, SkillId, build_label, obeys_specification};
pub use path::{RelPath, fold};
pub use plugin::PluginPart;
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
                deserializer.deserialize_str($crate::model::Parsing(std::marker::PhantomData))
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Parses text where it lies, with no copy: a large lock has tens of thousands of such values.
pub(crate) struct Parsing<T>(pub std::marker::PhantomData<T>);

impl<T: std::str::FromStr<Err: std::fmt::Display>> serde::de::Visitor<'_> for Parsing<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

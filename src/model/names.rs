//! Skill ids and pack names. Each is one safe path component.

use std::fmt;
use std::str::FromStr;

use super::path::{check_component, fold};
use crate::base::error::{Error, Result};
use crate::base::text;

/// Whether a name obeys the Agent Skills specification.
pub fn obeys_specification(name: &str) -> bool {
    name.len() <= 64
        && name.split('-').all(|word| !word.is_empty() && word.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9')))
}

macro_rules! name_type {
    ($(#[$doc:meta])* $type:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(String);

        impl $type {
            /// The name as written.
            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// What two names share when some file system would take them for one.
            pub fn key(&self) -> std::borrow::Cow<'_, str> {
                fold(&self.0)
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(s: &str) -> Result<Self> {
                check_component(s)
                    .map(|()| Self(s.to_owned()))
                    .map_err(|why| Error::input(format!("`{}` cannot be {}: {why}", text::line(s), $what)))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl std::borrow::Borrow<str> for $type {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        super::serde_as_text!($type);
    };
}

name_type!(
    /// The id of a skill in a project, and the name of its installed folder.
    SkillId,
    "a skill id"
);

name_type!(
    /// The name of a pack in a project.
    PackName,
    "a pack name"
);

impl SkillId {
    /// The id of the built-in skill, which no pack may take.
    pub const RESERVED: &str = "skillhold";

    /// `PLUGIN:SKILL`. No other id holds a colon, and this one never names a folder.
    pub(crate) fn in_plugin(plugin: &Self, skill: &Self) -> Self {
        Self(format!("{plugin}:{skill}"))
    }
}

/// What people call the build of the skill `id` that was made for `agent`, or without one the skill itself.
pub fn build_label(id: &str, agent: Option<&str>) -> String {
    agent.map_or_else(|| id.to_owned(), |agent| format!("{id} (for {})", text::line(agent)))
}

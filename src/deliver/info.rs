//! What is said about a skill or a pack wherever it is listed.

use serde::{Deserialize, Serialize};

use crate::model::{Digest, GitId};

/// Where a skill comes from, in order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkillSource {
    /// skillhold itself.
    BuiltIn,
    /// The project's own folder.
    Project,
    /// A working folder that the user has linked in a pack's place.
    Link,
    /// `packs.lock`.
    Lock,
    /// A root in `SKILLHOLD_PACKS`.
    ExternalPack,
    /// A sibling checkout, or a user-level folder.
    Discovered,
}

impl SkillSource {
    /// The name that JSON uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::BuiltIn => "built-in",
            Self::Project => "project",
            Self::Link => "link",
            Self::Lock => "lock",
            Self::ExternalPack => "external-pack",
            Self::Discovered => "discovered",
        }
    }
}

/// A skill, described from bytes that were read in this run.
#[derive(Debug, Clone, Serialize)]
pub struct SkillInfo {
    /// Its id in this project.
    pub id: String,
    /// The name it declares, or else its id.
    pub name: String,
    /// Its description.
    pub description: String,
    /// The version it declares.
    pub version: Option<String>,
    /// Its pack.
    pub pack: String,
    /// Its pack's label.
    pub label: String,
    /// Its pack's category.
    pub category: String,
    /// Where it comes from.
    pub source: SkillSource,
    /// Whether it is a whole plugin, and not a skill.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plugin: bool,
    /// Whether the lock vouches for its bytes.
    pub pinned: bool,
    /// Its folder in the pack.
    pub path: String,
    /// Its tree digest, if it is pinned.
    pub digest: Option<Digest>,
    /// Its commit, if it is pinned.
    pub commit: Option<GitId>,
    /// The digest of the project's patch to it, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Digest>,
}

impl SkillInfo {
    /// The size of what the skill itself chose to say.
    pub(crate) fn bytes(&self) -> usize {
        self.name.len() + self.description.len()
    }
}

/// A pack.
#[derive(Debug, Clone, Serialize)]
pub struct PackInfo {
    /// Its name.
    pub name: String,
    /// A name for people.
    pub label: String,
    /// The group its skills are listed under.
    pub category: String,
    /// Where it comes from.
    pub source: SkillSource,
    /// Whether the lock vouches for it.
    pub pinned: bool,
    /// Its repository, or the folder of an unpinned pack.
    pub url: String,
    /// The revision that was asked for.
    pub rev: Option<String>,
    /// The pinned commit.
    pub commit: Option<GitId>,
    /// How many skills it gives.
    pub skills: usize,
}

/// `scientific-agent-skills` becomes `Scientific Agent Skills`.
pub(super) fn default_label(name: &str) -> String {
    let capitalised =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    name.split(['-', '_', ' ']).filter(|word| !word.is_empty()).map(capitalised).collect::<Vec<_>>().join(" ")
}

pub(super) fn default_category(name: &str) -> &'static str {
    let is_scientific = |word: &str| ["scientific", "science"].iter().any(|known| word.eq_ignore_ascii_case(known));
    if name.split(['-', '_', ' ']).any(is_scientific) { "scientific" } else { "external" }
}

//! `packs.lock`: what is pinned. It is the only root of trust.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

use super::toml_text::conflict_line;
use super::{Choice, LOCK_FILE, PackSpec, parse_toml};
use crate::base::error::{Error, ErrorKind, Result};
use crate::git::GitUrl;
use crate::model::{Digest, GitId, Grant, PackName, RelPath, SkillId};

mod canonical;
mod write;

/// The domain in which an entry's digest is taken.
const PACK_CONTEXT: &str = "skillhold pack v1";

/// The format that this release writes, and the newest that it reads.
const VERSION: u64 = 1;

/// A parsed `packs.lock`.
#[derive(Debug, Clone, Default)]
pub struct Lock {
    /// The packs, by name.
    pub packs: BTreeMap<PackName, LockedPack>,
}

/// One pack's entry.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "PackTable")]
pub struct LockedPack {
    /// The repository.
    pub git: GitUrl,
    /// The manifest keys that chose the content.
    pub choice: Choice,
    /// The current revision.
    pub pin: Revision,
    /// Older revisions that stay pinned, in the order of their `rev`.
    pub kept: Vec<Revision>,
    digest: Digest,
    intact: OnceLock<bool>,
}

/// What is pinned from one commit.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Revision {
    /// What the manifest asked for.
    pub rev: Option<String>,
    /// What that was when it was pinned.
    pub commit: GitId,
    /// The tree of the files outside any skill.
    pub shared: Digest,
    /// The skills, by id.
    #[serde(default)]
    pub skills: BTreeMap<SkillId, LockedSkill>,
}

/// One skill's line.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedSkill {
    /// Its folder in the repository.
    pub path: RelPath,
    /// The version that it declares.
    pub version: Option<String>,
    /// The tree of its files, as committed.
    pub tree: Digest,
    /// The tree of its installed copy, where a rename makes that differ.
    pub copy: Option<Digest>,
    /// Its grants, for people who read the lock. No decision rests on them.
    #[serde(default)]
    pub grants: Vec<Grant>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LockTable {
    version: u64,
    #[serde(default)]
    packs: BTreeMap<PackName, LockedPack>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PackTable {
    git: GitUrl,
    rev: Option<String>,
    commit: GitId,
    shared: Digest,
    digest: Digest,
    #[serde(default)]
    choice: Choice,
    #[serde(default)]
    skills: BTreeMap<SkillId, LockedSkill>,
    #[serde(default)]
    kept: Vec<Revision>,
}

impl From<PackTable> for LockedPack {
    fn from(PackTable { git, rev, commit, shared, digest, choice, skills, kept }: PackTable) -> Self {
        Self { git, choice, pin: Revision { rev, commit, shared, skills }, kept, digest, intact: OnceLock::new() }
    }
}

impl Lock {
    /// Parses the text of a lock. Whether each entry is intact is checked when it is used.
    pub fn parse(source: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: u64,
        }
        if let Some(lock) = canonical::parse(source) {
            return Ok(lock);
        }
        let table = parse_toml::<LockTable>(source, LOCK_FILE);
        let version = match &table {
            Ok(table) => Some(table.version),
            Err(_) => parse_toml::<Head>(source, LOCK_FILE).ok().map(|head| head.version),
        };
        if let Some(version) = version.filter(|version| *version != VERSION) {
            return Err(Error::other_format(LOCK_FILE, version, VERSION));
        }
        table.map(|table| Self { packs: table.packs }).map_err(|error| {
            error.as_kind(ErrorKind::Mismatch).hint(match conflict_line(source) {
                Some(_) => "merge packs.toml, then run `skillhold sync --relock`",
                None => "restore packs.lock from version control, or run `skillhold sync --relock`",
            })
        })
    }

    /// The one text that this lock has.
    pub fn render(&self) -> String {
        write::lock(self, VERSION)
    }

    /// Whether both locks have the same entries.
    pub fn has_entries_of(&self, other: &Self) -> bool {
        self.packs.values().map(LockedPack::digest).eq(other.packs.values().map(LockedPack::digest))
            && self
                .packs
                .values()
                .zip(other.packs.values())
                .all(|(own, other)| own.pin == other.pin && own.kept == other.kept)
    }

    /// Identifies the whole lock, however an editor has saved it.
    pub fn digest(&self) -> Digest {
        Digest::in_domain("skillhold lock v1", self.render().as_bytes())
    }
}

impl LockedPack {
    /// An entry, sealed with its digest.
    pub fn new(name: &PackName, git: GitUrl, choice: Choice, pin: Revision, kept: Vec<Revision>) -> Self {
        let mut pack = Self { git, choice, digest: pin.shared, pin, kept, intact: OnceLock::from(true) };
        pack.digest = pack.computed_digest(name);
        pack
    }

    /// The digest that the entry states for itself.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    fn computed_digest(&self, name: &PackName) -> Digest {
        Digest::in_domain(PACK_CONTEXT, write::pack(name, self, None).as_bytes())
    }

    /// Refuses an entry that a hand edit or a bad merge has changed.
    pub fn check_intact(&self, name: &PackName) -> Result<()> {
        if *self.intact.get_or_init(|| self.computed_digest(name) == self.digest) {
            return Ok(());
        }
        let (expected, found) = (self.digest, self.computed_digest(name));
        Err(Error::mismatch(format!(
            "{LOCK_FILE}: the entry of pack {name} was edited or badly merged\n  expected {expected}\n  found    {found}"
        ))
        .hint("restore packs.lock from version control, or run `skillhold sync --relock`"))
    }

    /// Whether this entry pins the repository and revision that `spec` names.
    pub fn has_source_of(&self, spec: &PackSpec) -> bool {
        self.git == spec.git && self.pin.rev == spec.rev
    }

    /// Whether this entry was made from the keys that `spec` has now.
    pub fn is_fresh(&self, spec: &PackSpec) -> bool {
        self.has_source_of(spec) && self.choice == spec.choice()
    }

    /// The current revision, then the kept ones.
    pub fn revisions(&self) -> impl Iterator<Item = &Revision> {
        [&self.pin].into_iter().chain(&self.kept)
    }
}

impl LockedSkill {
    /// The tree digest that an installed copy must have.
    pub fn installed(&self) -> Digest {
        self.copy.unwrap_or(self.tree)
    }
}

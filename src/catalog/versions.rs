//! `ID@VERSION`, among the revisions that the lock pins.

use serde::Serialize;

use super::{Catalog, Pin, PinnedSkill};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::model::{Digest, GitId, PackName, RelPath, SkillId, fold};
use crate::skill::Frontmatter;

/// One pinned version of a skill.
#[derive(Debug, Clone, Serialize)]
pub struct Version<'a> {
    /// The skill's id.
    pub id: &'a SkillId,
    /// The version that its verified `SKILL.md` declares.
    pub version: Option<String>,
    /// Its pack.
    pub pack: &'a PackName,
    /// The pack's revision.
    pub rev: Option<&'a str>,
    /// The commit.
    pub commit: GitId,
    /// Its folder at that commit.
    pub path: &'a RelPath,
    /// Its tree.
    pub digest: Digest,
    /// Whether this is the current pin.
    pub current: bool,
}

impl<'a> Catalog<'a> {
    /// The skill in every revision that pins it, the current one first. Empty if none does.
    pub fn revisions_of(&self, id: &str) -> Result<Vec<PinnedSkill<'a>>> {
        let (pins, id) = match self.find(id)? {
            Some(current) => (vec![current.pin], current.id.as_str()),
            None if self.project().lock.packs.values().all(|pack| pack.kept.is_empty()) => return Ok(Vec::new()),
            None => (self.pins()?, id),
        };
        let key = fold(id.trim());
        let in_revision = |pin: Pin<'a>| pin.skill(id).or_else(|| pin.skills().find(|skill| skill.id.key() == key));
        Ok(pins.into_iter().flat_map(Pin::revisions).filter_map(in_revision).collect())
    }

    /// Every pinned version of a skill.
    pub fn versions(&self, id: &str) -> Result<Vec<Version<'a>>> {
        let revisions = self.revisions_of(id)?;
        if revisions.is_empty() {
            return Err(self.unknown(id, []));
        }
        revisions.iter().map(PinnedSkill::version).collect()
    }

    /// The skill at a declared version, a pack revision, or a commit or digest prefix.
    pub fn find_version(&self, id: &str, wanted: &str) -> Result<Option<PinnedSkill<'a>>> {
        let revisions = self.revisions_of(id)?;
        let matches: Vec<_> = revisions.iter().filter(|skill| skill.answers_to(wanted.trim())).collect();
        let problem = match matches[..] {
            _ if revisions.is_empty() => return Ok(None),
            [] => "has no pinned version",
            // Revisions that hold the same bytes are no ambiguity.
            [first, ..] if matches.iter().all(|skill| skill.locked.tree == first.locked.tree) => {
                return Ok(Some(*first));
            }
            _ => "has more than one version that matches",
        };
        let known = revisions.iter().map(|skill| {
            let revision = skill.pin.revision;
            let names = [skill.locked.version.clone(), revision.rev.clone(), Some(revision.commit.short())];
            format!("\n  {}", text::some_of(names.into_iter().flatten(), 3))
        });
        let (id, wanted, known) = (text::line(id), text::line(wanted), known.collect::<String>());
        Err(Error::input(format!("skill {id} {problem} `{wanted}`; its pinned versions are:{known}"))
            .hint("name one of those, or pin an older revision with `keep` in packs.toml"))
    }
}

impl<'a> PinnedSkill<'a> {
    fn answers_to(&self, wanted: &str) -> bool {
        self.locked.is_called(wanted) || self.pin.revision.is_called(wanted)
    }

    fn version(&self) -> Result<Version<'a>> {
        let head = Frontmatter::parse(&self.head()?)?;
        Ok(Version {
            id: self.id,
            version: head.version().map(str::to_owned),
            pack: self.pin.name,
            rev: self.pin.revision.rev.as_deref(),
            commit: self.pin.revision.commit,
            path: &self.locked.path,
            digest: self.locked.tree,
            current: self.pin.is_current(),
        })
    }
}

//! A skill from any source, and the reading of its files.

use super::{Document, Locator, Loose, SkillSource};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::catalog::{Files, Pin, PinnedSkill, Verified};
use crate::install::BUILT_IN;
use crate::model::{RelPath, SKILL_FILE, SkillId};

/// A skill that was found. Nothing of it has been read yet, unless it is loose.
#[derive(Debug, Clone, Copy)]
pub enum Skill<'a> {
    /// One that the lock pins.
    Pinned(PinnedSkill<'a>),
    /// One in a folder on this machine.
    Loose(&'a Loose),
    /// The one that teaches skillhold.
    BuiltIn,
}

impl<'a> Skill<'a> {
    /// Its id.
    pub fn id(&self) -> &'a str {
        match self {
            Self::Pinned(skill) => skill.id.as_str(),
            Self::Loose(skill) => skill.id.as_str(),
            Self::BuiltIn => SkillId::RESERVED,
        }
    }

    /// The name of its pack.
    pub fn pack(&self) -> &'a str {
        match self {
            Self::Pinned(skill) => skill.pin.name.as_str(),
            Self::Loose(skill) => &skill.pack,
            Self::BuiltIn => SkillId::RESERVED,
        }
    }

    /// Where it comes from.
    pub fn source(&self) -> SkillSource {
        match self {
            Self::Pinned(_) => SkillSource::Lock,
            Self::Loose(skill) => skill.source,
            Self::BuiltIn => SkillSource::BuiltIn,
        }
    }

    /// Its `SKILL.md`, verified if it is pinned, for describing and indexing. Policy is not asked.
    pub(crate) fn head(&self) -> Result<Vec<u8>> {
        match self {
            Self::Pinned(skill) => skill.head(),
            Self::Loose(skill) => skill.head(),
            Self::BuiltIn => Ok(BUILT_IN.into()),
        }
    }
}

/// A skill that policy has admitted, whose files can be read.
#[derive(Debug)]
pub struct Opened<'a> {
    /// The skill.
    pub skill: Skill<'a>,
    pub(super) files: Option<Files<'a>>,
    /// Whether `files` are those of a renamed copy.
    pub(super) is_renamed: bool,
}

impl Opened<'_> {
    /// The paths of its files, in order.
    pub fn paths(&self) -> Vec<RelPath> {
        match (&self.files, self.skill) {
            (Some(files), _) => files.tree().entries().iter().map(|entry| entry.path.clone()).collect(),
            (None, Skill::Loose(skill)) => skill.paths(),
            (None, _) => SKILL_FILE.parse().into_iter().collect(),
        }
    }

    /// The paths of its files with their sizes, in order. No content is read.
    pub fn sizes(&self) -> Vec<(RelPath, u64)> {
        let size = |path: &RelPath| match (&self.files, self.skill) {
            (Some(files), _) => files.tree().get(path.as_str()).map_or(0, |entry| entry.size),
            (None, Skill::Loose(skill)) => path.under(&skill.folder).metadata().map_or(0, |found| found.len()),
            (None, _) => BUILT_IN.len() as u64,
        };
        self.paths().into_iter().map(|path| (size(&path), path)).map(|(size, path)| (path, size)).collect()
    }

    /// Its `SKILL.md`.
    pub fn head(&self) -> Result<Document> {
        match self.skill {
            Skill::Pinned(unit) if unit.locked.is_plugin() => Err(unit.with_skills(format!("{} is a plugin", unit.id))),
            _ => self.read(&SKILL_FILE.parse()?),
        }
    }

    /// One of its files.
    pub fn read(&self, path: &RelPath) -> Result<Document> {
        let id = match self.skill {
            Skill::Pinned(skill) => skill.pin.qualify(skill.id.as_str()),
            skill => skill.id().to_owned(),
        };
        let (locator, pack) = (Locator::Skill(id, path.clone()), Some(self.skill.pack().to_owned()));
        match (self.skill, &self.files, path.as_str()) {
            (Skill::Pinned(skill), Some(files), path) => {
                let renamed = self.is_renamed && (path == SKILL_FILE || skill.locked.carries());
                let is_shared = || skill.pin.shared().is_ok_and(|shared| shared.tree().get(path).is_some());
                let content =
                    files.read(path).map_err(|error| match files.tree().get(path).is_none() && is_shared() {
                        true => error.hint(format!("that file is outside the skill: read it as repo:{path}")),
                        false => error,
                    })?;
                Ok(Document { renamed, patch: skill.locked.patch, ..pinned(locator, &skill.pin, content) })
            }
            (Skill::Loose(skill), _, SKILL_FILE) => Ok(Document::unpinned(locator, skill.source, pack, skill.head()?)),
            (Skill::Loose(skill), ..) => Ok(Document::unpinned(locator, skill.source, pack, skill.file(path)?)),
            (_, _, SKILL_FILE) => Ok(Document::unpinned(locator, SkillSource::BuiltIn, pack, BUILT_IN.into())),
            _ => Err(Error::input(format!("the built-in skill has no file `{path}`")).hint(Remedy::ShowBuiltIn)),
        }
    }
}

pub(super) fn pinned(locator: Locator, pin: &Pin<'_>, content: Verified) -> Document {
    let (pack, commit) = (Some(pin.name.to_string()), Some(pin.revision.commit));
    let (digest, bytes) = (content.digest(), content.into_bytes());
    Document { locator, source: SkillSource::Lock, pack, commit, patch: None, renamed: false, digest, bytes }
}

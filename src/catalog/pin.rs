//! Handles on what an intact lock entry pins. They are cheap to copy, and read nothing until asked.

use super::Files;
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::model::{Consents, Digest, PackName, SKILL_FILE, SkillId};
use crate::project::{LockedPack, LockedUnit, Revision};
use crate::skill::licence::{self, Licence};
use crate::skill::{grants, plugin};
use crate::store::Store;
use crate::trust::{Gate, GateRequest, Subject};

/// One pinned revision of a pack.
#[derive(Debug, Clone, Copy)]
pub struct Pin<'a> {
    pub(super) store: &'a Store,
    /// The project's consent to the pack's grants.
    pub(super) allow: &'a Consents,
    /// The pack's name.
    pub name: &'a PackName,
    /// The pack's entry.
    pub pack: &'a LockedPack,
    /// The revision.
    pub revision: &'a Revision,
}

/// One skill of a pinned revision.
#[derive(Debug, Clone, Copy)]
pub struct PinnedSkill<'a> {
    /// The revision that holds it.
    pub pin: Pin<'a>,
    /// Its id.
    pub id: &'a SkillId,
    /// Its line in the lock.
    pub locked: &'a LockedUnit,
}

impl<'a> Pin<'a> {
    /// The current revision of an entry of any lock, if the entry is intact. It has no consent.
    pub fn current(store: &'a Store, name: &'a PackName, pack: &'a LockedPack) -> Result<Self> {
        pack.check_intact(name).map(|()| Self { store, allow: Consents::NONE, name, pack, revision: &pack.pin })
    }

    /// The same revision, for a project that consents to `allow`.
    #[must_use]
    pub fn with_consent(self, allow: &'a Consents) -> Self {
        Self { allow, ..self }
    }

    /// Every revision of this pack, the current one first.
    pub fn revisions(self) -> impl Iterator<Item = Self> {
        self.pack.revisions().map(move |revision| Self { revision, ..self })
    }

    /// Whether this is the pack's current revision.
    pub fn is_current(&self) -> bool {
        std::ptr::eq(self.revision, &self.pack.pin)
    }

    /// `name`, with `@COMMIT` unless this is the current revision.
    pub fn qualify(&self, name: &str) -> String {
        if self.is_current() { name.to_owned() } else { format!("{name}@{}", self.revision.commit.short()) }
    }

    /// The skills, by id.
    pub fn skills(self) -> impl Iterator<Item = PinnedSkill<'a>> {
        self.revision.units.iter().map(move |(id, locked)| PinnedSkill { pin: self, id, locked })
    }

    /// The skills, then what single agents get in their place.
    pub fn skills_and_builds(self) -> impl Iterator<Item = PinnedSkill<'a>> {
        self.revision.lines().map(move |(id, locked)| PinnedSkill { pin: self, id, locked })
    }

    /// The skill with exactly this id.
    pub fn skill(self, id: &str) -> Option<PinnedSkill<'a>> {
        self.revision.units.get_key_value(id).map(|(id, locked)| PinnedSkill { pin: self, id, locked })
    }

    /// The files outside any skill, by their paths in the repository.
    pub fn shared(&self) -> Result<Files<'a>> {
        Files::open(self.store, format!("pack {}", self.name), self.revision.shared)
    }

    /// The commit's date, in seconds since 1970.
    pub fn commit_time(&self) -> Result<i64> {
        self.store.commit_time(self.revision.commit).map_err(|fault| {
            let (name, commit) = (self.name, self.revision.commit);
            Error::mismatch(format!("pack {name}: cannot read commit {commit} from the store (found {fault})"))
                .hint(Remedy::Refetch)
        })
    }

    /// The licence that the root licence files give.
    pub fn licence(&self) -> Result<Option<Licence>> {
        let shared = self.shared()?;
        licence::in_files(shared.tree(), |entry| shared.content(entry))
    }

    /// Whether policy lets the files outside any skill be delivered.
    pub fn admit_shared(&self, gate: &Gate) -> Result<()> {
        gate.admit(&GateRequest {
            name: &self.qualify(self.name.as_str()),
            url: &self.pack.source,
            commit: self.revision.commit,
            subject: Subject::Shared(self.revision.shared),
            commit_time: &|| self.commit_time(),
            names: &|| Ok(Vec::new()),
            grants: &|| Ok(Vec::new()),
            licence: &|| self.licence(),
        })
    }
}

impl<'a> PinnedSkill<'a> {
    /// The build of it that was made for `agent`.
    pub fn build_for(self, agent: &str) -> Option<Self> {
        Some(Self { locked: self.pin.revision.builds.get(agent)?.get(self.id)?, ..self })
    }

    /// Itself, then its builds.
    pub fn with_builds(self) -> impl Iterator<Item = Self> {
        [self].into_iter().chain(self.pin.revision.builds.keys().filter_map(move |agent| self.build_for(agent)))
    }

    /// The agent that it was made for, if it is a build.
    pub fn built_for(&self) -> Option<&'a str> {
        let is_it =
            |agent: &&String| self.build_for(agent).is_some_and(|build| std::ptr::eq(build.locked, self.locked));
        self.pin.revision.builds.keys().find(is_it).map(String::as_str)
    }

    /// Its files as committed, without its patch.
    pub fn upstream_files(&self) -> Result<Files<'a>> {
        self.open(LockedUnit::base)
    }

    /// Its files as committed, and patched if there is a patch.
    pub fn files(&self) -> Result<Files<'a>> {
        self.open(|unit| unit.tree)
    }

    fn open(&self, tree: fn(&LockedUnit) -> Digest) -> Result<Files<'a>> {
        let unit = self.unit();
        let noun = if unit.locked.is_plugin() { "plugin" } else { "skill" };
        let files = Files::open(self.pin.store, format!("{noun} {}", unit.id), tree(unit.locked))?;
        Ok(match self.folder_in_plugin() {
            Some(folder) => files.below(folder),
            None => files,
        })
    }

    /// Its `SKILL.md`. For a plugin that has none, frontmatter that says what its manifest says.
    pub fn head(&self) -> Result<Vec<u8>> {
        let files = self.files()?;
        match self.locked.is_plugin() {
            true => plugin::head_text(files.tree(), |entry| files.content(entry)),
            false => Ok(files.read(SKILL_FILE)?.into_bytes()),
        }
    }

    /// Its licence, or else the pack's.
    pub fn licence(&self) -> Result<Option<Licence>> {
        let files = self.files()?;
        let head = plugin::head(files.tree(), |entry| files.content(entry))?;
        licence::of_skill(&head, files.tree(), |entry| files.content(entry), self.pin.licence()?.as_ref())
    }

    /// Whether policy lets it be delivered.
    pub fn admit(&self, gate: &Gate) -> Result<()> {
        if self.folder_in_plugin().is_some() {
            return self.unit().admit(gate);
        }
        if !gate.is_active() || self.installed() == self.locked.tree {
            return self.admit_alone(gate);
        }
        // Reviews cover the upstream tree, so a copy's digest is derived and not believed.
        let copy = self.installed_files()?;
        self.admit_alone(gate)?;
        let Some(trace) = copy.trace() else { return Ok(()) };
        // The copy holds shared files and the ids of other skills, which its own review does not cover.
        let shared = trace.carried().next().map(|_| self.pin.admit_shared(gate));
        let renamed = trace.renamed.iter().filter_map(|id| self.pin.skill(id.as_str()));
        let mut needed = shared.into_iter().chain(renamed.map(|skill| skill.admit_alone(gate)));
        needed.try_for_each(|admitted| admitted.map_err(|error| error.about(format_args!("needed by {}", self.id))))
    }

    fn admit_alone(&self, gate: &Gate) -> Result<()> {
        gate.admit(&GateRequest {
            name: &self.pin.qualify(self.id.as_str()),
            url: &self.pin.pack.source,
            commit: self.pin.revision.commit,
            subject: Subject::Skill(self.locked.tree),
            commit_time: &|| self.pin.commit_time(),
            names: &|| self.names(),
            grants: &|| Ok(grants::kinds(&self.grants()?)),
            licence: &|| self.licence(),
        })
    }
}

//! The skills in a pinned plugin. Each is read like a skill of its own, but reviews and consent are the plugin's.

use std::collections::{BTreeMap, HashSet};

use super::{Catalog, Files, Pin, PinnedSkill};
use crate::adapt::{self, Steps};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::model::{Entry, RelPath, SKILL_FILE, SkillId, fold};
use crate::project::{InnerSkill, LockedUnit, UnitKind};
use crate::skill::plugin::PluginFiles;
use crate::skill::{Frontmatter, grants};

impl<'a> Pin<'a> {
    /// Every skill that it gives, with those in its plugins as `PLUGIN:SKILL`.
    pub fn readable_skills(self) -> Result<Vec<PinnedSkill<'a>>> {
        let mut skills = Vec::with_capacity(self.revision.units.len());
        for unit in self.skills() {
            if unit.locked.is_plugin() { skills.extend(unit.inner_skills()?) } else { skills.push(unit) }
        }
        Ok(skills)
    }
}

impl<'a> PinnedSkill<'a> {
    /// The plugin that it lies in, or else itself.
    pub fn unit(&self) -> Self {
        match &self.locked.kind {
            UnitKind::Inner { plugin, .. } => self.pin.skill(plugin.as_str()).unwrap_or(*self),
            _ => *self,
        }
    }

    /// Its folder in its [`unit`](Self::unit), if it lies in a plugin.
    pub fn folder_in_plugin(&self) -> Option<&'a RelPath> {
        match &self.locked.kind {
            UnitKind::Inner { folder, .. } => Some(folder),
            _ => None,
        }
    }

    /// The skills of this plugin, as `PLUGIN:SKILL`.
    pub fn inner_skills(&self) -> Result<Vec<Self>> {
        Ok(self.inner()?.iter().map(|skill| Self { pin: self.pin, id: &skill.id, locked: &skill.line }).collect())
    }

    /// The same under their own names, for an agent that cannot look into a plugin.
    pub fn inner_skills_by_name(&self) -> Result<Vec<Self>> {
        Ok(self.inner()?.iter().map(|skill| Self { pin: self.pin, id: &skill.name, locked: &skill.line }).collect())
    }

    /// The skill of this plugin that is called `name`, in any letter case.
    pub fn inner_skill(&self, name: &str) -> Result<Option<Self>> {
        let skill = self.inner()?.iter().find(|skill| skill.name.key() == fold(name.trim()));
        Ok(skill.map(|skill| Self { pin: self.pin, id: &skill.id, locked: &skill.line }))
    }

    /// The error for `what` is wrong, with the skills that this plugin does have.
    pub fn with_skills(&self, what: String) -> Error {
        let ids = text::some_of(self.inner().unwrap_or_default().iter().map(|skill| &skill.id), 8);
        let skills = if ids.is_empty() { "it has no skills".to_owned() } else { format!("its skills are {ids}") };
        Error::input(format!("{what}; {skills}")).hint(Remedy::ReadPluginFile(self.id.to_string()))
    }

    fn inner(&self) -> Result<&'a [InnerSkill]> {
        let UnitKind::Plugin(known) = &self.locked.kind else { return Ok(&[]) };
        if let Some(skills) = known.0.get() {
            return Ok(skills);
        }
        let files = self.files()?;
        let folders = PluginFiles::of(files.tree(), |entry| files.content(entry))?.map(|plugin| plugin.skills());
        let skills = folders.unwrap_or_default().into_iter().map(|folder| self.read_inner(&files, folder));
        let (mut skills, mut names) = (skills.collect::<Result<Vec<_>>>()?, HashSet::new());
        skills.retain(|skill| names.insert(skill.name.key().into_owned()));
        Ok(known.0.get_or_init(|| skills))
    }

    fn read_inner(&self, plugin: &Files<'_>, folder: RelPath) -> Result<InnerSkill> {
        let files = plugin.below(&folder);
        let head = Frontmatter::parse(&files.read(SKILL_FILE)?)?;
        let name = head.id().or_else(|| folder.name().parse().ok()).unwrap_or_else(|| self.id.clone());
        let read = |entry: &Entry| files.content(entry).map(super::Verified::into_bytes);
        let (grants, mut disarmed) = (grants::kinds(&grants::find(files.tree(), read)?), BTreeMap::new());
        for disarm in
            self.locked.disarmed.keys().filter(|disarm| disarm.grants().iter().all(|own| grants.contains(own)))
        {
            let steps = Steps { disarm: Some(*disarm), ..Steps::default() };
            disarmed.insert(*disarm, adapt::copy(files.tree().clone(), steps, read)?.tree.digest());
        }
        let line = LockedUnit {
            version: head.version().map(str::to_owned),
            disarmed,
            grants,
            unseen: self.locked.unseen.clone(),
            kind: UnitKind::Inner { plugin: self.id.clone(), folder: folder.clone() },
            ..LockedUnit::new(self.locked.path.join(&folder), files.tree().digest())
        };
        Ok(InnerSkill { id: SkillId::in_plugin(self.id, &name), name, line })
    }
}

impl<'a> Catalog<'a> {
    /// The skill that `PLUGIN:SKILL` names, at a version of the plugin if one is given.
    pub fn find_in_plugin(&self, id: &str, version: Option<&str>) -> Result<Option<PinnedSkill<'a>>> {
        let Some((plugin, name)) = id.split_once(':') else { return Ok(None) };
        let plugin = match version {
            Some(version) => self.find_version(plugin, version)?,
            None => self.find(plugin)?,
        };
        let Some(plugin) = plugin.filter(|plugin| plugin.locked.is_plugin()) else { return Ok(None) };
        let missing = || plugin.with_skills(format!("plugin {} has no skill `{}`", plugin.id, text::line(name)));
        plugin.inner_skill(name)?.ok_or_else(missing).map(Some)
    }

    /// The skill called `name`, if exactly one plugin has one.
    pub fn find_in_any_plugin(&self, name: &str) -> Result<Option<PinnedSkill<'a>>> {
        let units = self.pins()?.into_iter().flat_map(Pin::skills);
        let found = units.filter_map(|unit| unit.inner_skill(name).transpose()).collect::<Result<Vec<_>>>()?;
        match found[..] {
            [] | [_] => Ok(found.first().copied()),
            _ => Err(Error::input(format!("several plugins have a skill `{}`", text::line(name)))
                .hint(format!("choose one of {}", text::some_of(found.iter().map(|skill| skill.id), 8)))),
        }
    }
}

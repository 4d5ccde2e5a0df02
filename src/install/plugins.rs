//! What each agent's folder gets of a plugin. Nothing is translated from one vendor's layout to another's.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::{AGENTS, Folder};
use crate::base::error::Result;
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::model::{PackName, PluginPart, SkillId};
use crate::project::{LockedUnit, Project};

/// The agents that find the skills inside a plugin's folder.
pub(super) const LOOKING_INSIDE: [&str; 4] = ["agents", "codex", "copilot", "opencode"];

/// How the agents that read a folder treat a plugin there. Where they differ, the first counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reader {
    /// Claude Code loads all of a plugin in its own layout.
    Claude,
    /// They find its skills.
    Inside,
    /// They see only folders that are skills.
    Flat,
}

/// What a folder gets of one plugin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Share {
    /// Its copy, of which the agent loads everything.
    Whole,
    /// Its copy, of which agents load the skills.
    SkillsInside,
    /// A copy of each of its skills.
    Skills,
    /// Nothing, since it has no skills.
    Nothing,
}

/// Says which units each folder gets.
pub struct Placement<'a> {
    readers: BTreeMap<PathBuf, Reader>,
    /// For each pack, the skills of its plugins that have their names to themselves.
    flat: BTreeMap<&'a PackName, Result<Vec<PinnedSkill<'a>>>>,
}

impl<'a> Placement<'a> {
    /// That of `project`. Without plugins it reads nothing.
    pub fn of(project: &'a Project) -> Self {
        let mut placement = Self { readers: readers(project), flat: BTreeMap::new() };
        if placement.readers.is_empty() {
            return placement;
        }
        let units = project.lock.packs.values().flat_map(|pack| pack.pin.units.iter());
        let mut taken: HashSet<_> = units.filter(|(_, unit)| !unit.is_plugin()).map(|(id, _)| id.key()).collect();
        taken.insert(SkillId::RESERVED.into());
        let plugins: HashSet<_> =
            project.lock.packs.values().flat_map(|pack| pack.pin.units.keys().map(SkillId::key)).collect();
        for (name, spec) in &project.manifest.packs {
            let (Ok(pin), Ok(folders)) = (Catalog::new(project).pin(name), Folder::of_pack(project, spec)) else {
                continue;
            };
            let is_split = |unit: &PinnedSkill<'_>| {
                unit.locked.is_plugin()
                    && folders.iter().any(|folder| placement.share(folder, unit.locked) == Share::Skills)
            };
            let skills = pin.skills().filter(is_split).map(|plugin| plugin.inner_skills_by_name());
            // A skill may have the name of its own plugin, whose copy never lies in the same folder.
            let is_free = |skill: &PinnedSkill<'a>| skill.id == skill.unit().id || !plugins.contains(&skill.id.key());
            let skills = skills.collect::<Result<Vec<_>>>().map(|skills| {
                skills.into_iter().flatten().filter(|skill| is_free(skill) && taken.insert(skill.id.key())).collect()
            });
            placement.flat.insert(name, skills);
        }
        placement
    }

    /// What `folder` gets of a unit. A skill goes everywhere whole, and so does a plugin to a folder that is no agent's.
    pub fn share(&self, folder: &Folder, unit: &LockedUnit) -> Share {
        match self.readers.get(&folder.path).filter(|_| unit.is_plugin()) {
            None => Share::Whole,
            Some(Reader::Claude) if !unit.standard => Share::Whole,
            Some(_) if !unit.has_skills() => Share::Nothing,
            Some(Reader::Inside) => Share::SkillsInside,
            Some(_) => Share::Skills,
        }
    }

    /// What gets a copy in `folder`, of the current revision `pin`.
    pub fn units(&self, project: &Project, folder: &Folder, pin: Pin<'a>) -> Result<Vec<PinnedSkill<'a>>> {
        let is_copied =
            |unit: &PinnedSkill<'_>| matches!(self.share(folder, unit.locked), Share::Whole | Share::SkillsInside);
        let mut units: Vec<_> = folder.skills(project, pin).filter(is_copied).collect();
        if let Some(skills) = self.flat.get(pin.name) {
            let skills = skills.as_ref().map_err(Clone::clone)?.iter();
            units.extend(skills.filter(|skill| self.share(folder, skill.unit().locked) == Share::Skills));
        }
        Ok(units)
    }

    /// The names of the copies that are made of the skills in the plugins of `pack`.
    pub fn skill_names(&self, pack: &PackName) -> impl Iterator<Item = &'a SkillId> {
        self.flat.get(pack).into_iter().flatten().flatten().map(|skill| skill.id)
    }
}

fn readers(project: &Project) -> BTreeMap<PathBuf, Reader> {
    let mut readers = BTreeMap::new();
    for agent in AGENTS.iter().filter(|_| project.lock.packs.values().any(|pack| !pack.choice.plugins.is_empty())) {
        let reader = match agent.name() {
            "claude" => Reader::Claude,
            name if LOOKING_INSIDE.contains(&name) => Reader::Inside,
            _ => Reader::Flat,
        };
        if let Ok(folder) = Folder::of_agent(project, agent.name()) {
            let known = readers.entry(folder.path).or_insert(reader);
            *known = reader.min(*known);
        }
    }
    readers
}

/// What the agents that read one folder will not get of a plugin.
#[derive(Debug, Clone)]
pub struct Unloaded {
    /// The plugin.
    pub id: SkillId,
    /// The folder.
    pub folder: String,
    /// What the folder gets.
    pub share: Share,
    /// The parts that are not loaded from there.
    pub parts: Vec<PluginPart>,
    /// The skills that get no copy there, because something else has their names.
    pub skipped: Vec<SkillId>,
    /// Whether Claude Code could load all of it, and gets no copy.
    pub lacks_claude: bool,
}

/// For each folder of the pack `name`, what is not loaded from there of the plugins among `ids`.
pub fn unloaded(
    project: &Project,
    placement: &Placement<'_>,
    name: &PackName,
    ids: &[SkillId],
) -> Result<Vec<Unloaded>> {
    let (spec, pack) = project.entry(name)?;
    let (pin, folders, mut found) =
        (Pin::current(&project.store, name, pack)?, Folder::of_pack(project, spec)?, Vec::new());
    let copied: HashSet<_> = placement.skill_names(name).collect();
    for plugin in ids.iter().filter_map(|id| pin.skill(id.as_str())).filter(|unit| unit.locked.is_plugin()) {
        let shares = || folders.iter().map(|folder| (folder, placement.share(folder, plugin.locked)));
        let lacks_claude = !plugin.locked.standard && shares().all(|(_, share)| share != Share::Whole);
        for (folder, share) in shares().filter(|(_, share)| *share != Share::Whole) {
            let parts = Vec::from_iter(plugin.locked.parts.iter().copied().filter(|part| *part != PluginPart::Skills));
            let skills = if share == Share::Skills { plugin.inner_skills_by_name()? } else { Vec::new() };
            let skipped = skills.iter().map(|skill| skill.id).filter(|id| !copied.contains(id)).cloned().collect();
            let (id, folder) = (plugin.id.clone(), folder.name.clone());
            found.push(Unloaded { id, folder, share, parts, skipped, lacks_claude });
        }
    }
    Ok(found)
}

//! Whether a unit is a skill or a plugin. The table that holds its line says which.

use std::sync::OnceLock;

use super::{LockedUnit, Units};
use crate::model::{PluginPart, RelPath, SkillId};

/// What a unit is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum UnitKind {
    /// A folder with a `SKILL.md`.
    #[default]
    Skill,
    /// A plugin, whole.
    Plugin(InnerSkills),
    /// A skill in a plugin. No lock has its line, which is worked out from the plugin's verified files.
    Inner {
        /// The plugin's id.
        plugin: SkillId,
        /// The skill's folder in the plugin.
        folder: RelPath,
    },
}

/// The skills of a plugin, once they have been read. They follow from its line, so a copy of that starts without them.
#[derive(Debug, Default)]
pub struct InnerSkills(pub(crate) OnceLock<Vec<InnerSkill>>);

/// One skill of a plugin.
#[derive(Debug)]
pub struct InnerSkill {
    /// `PLUGIN:SKILL`.
    pub id: SkillId,
    /// `SKILL` alone.
    pub name: SkillId,
    /// The line that it would have.
    pub line: LockedUnit,
}

impl Clone for InnerSkills {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for InnerSkills {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for InnerSkills {}

impl UnitKind {
    /// A plugin whose skills have not been read.
    pub fn plugin() -> Self {
        Self::Plugin(InnerSkills::default())
    }
}

impl LockedUnit {
    /// Whether it is a plugin.
    pub fn is_plugin(&self) -> bool {
        matches!(self.kind, UnitKind::Plugin(_))
    }

    /// Whether it is a plugin that has skills.
    pub fn has_skills(&self) -> bool {
        self.parts.contains(&PluginPart::Skills)
    }
}

impl Units {
    /// The units of a revision's two tables.
    pub(super) fn of_tables(mut skills: Self, plugins: Self) -> Result<Self, &'static str> {
        if skills.values().any(|unit| unit.entry.is_some() || unit.standard || !unit.parts.is_empty()) {
            return Err("only a plugin has `entry`, `standard` and `parts`");
        }
        for (id, unit) in &plugins {
            if skills.insert(id.clone(), LockedUnit { kind: UnitKind::plugin(), ..unit.clone() }).is_some() {
                return Err("a skill and a plugin have the same id");
            }
        }
        Ok(skills)
    }
}

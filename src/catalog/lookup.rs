//! Finds packs and skills in a project's lock. A broken pack fails its own reads, and no others.

use std::collections::HashMap;

use super::{Files, Pin, PinnedSkill};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::model::{Digest, PackName, fold};
use crate::project::Project;
use crate::trust::Gate;

/// What a project pins, for inspection. Policy is applied by those who deliver.
#[derive(Debug, Clone, Copy)]
pub struct Catalog<'a> {
    project: &'a Project,
}

impl<'a> Catalog<'a> {
    /// The catalog of `project`.
    pub fn new(project: &'a Project) -> Self {
        Self { project }
    }

    /// The policies in force for the project.
    pub fn gate(&self) -> Result<Gate> {
        self.gate_without_baselines()?.with_baselines(self.project.baselines()?, &[])
    }

    /// The policies that are known before the project's baselines are fetched.
    pub fn gate_without_baselines(&self) -> Result<Gate> {
        let project = self.project;
        Gate::load(
            Some(project.root_for_policy()?),
            project.manifest.policy.as_ref(),
            project.settings.policy.as_deref(),
        )?
        .with_baselines(&[], &project.settings.fetched_policy)
    }

    /// The current revision of a pack, unless its entry is edited or stale.
    pub fn pin(&self, name: &'a PackName) -> Result<Pin<'a>> {
        let (spec, entry) = self.project.entry(name)?;
        Pin::current(&self.project.store, name, entry).map(|pin| pin.with_consent(&spec.allow))
    }

    /// Every pack, or the error of the first broken one.
    pub fn pins(&self) -> Result<Vec<Pin<'a>>> {
        // Without its baseline, a project would seem to have no packs.
        self.project.baselines()?;
        let pins = self.project.pack_names().into_iter().map(|name| self.pin(name)).collect::<Result<Vec<_>>>()?;
        check_unique(&pins).map(|()| pins)
    }

    /// The packs that a user named, or every pack if none was.
    pub fn pins_named(&self, typed: &[impl AsRef<str>]) -> Result<Vec<Pin<'a>>> {
        if typed.is_empty() {
            return self.pins();
        }
        let mut names = typed.iter().map(|name| self.project.pack_name(name.as_ref())).collect::<Result<Vec<_>>>()?;
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(|name| self.pin(name)).collect()
    }

    /// The current skill with this id, in any letter case.
    ///
    /// `None` means that the lock surely lacks it: with a broken pack in the project, that is an error.
    pub fn find(&self, id: &str) -> Result<Option<PinnedSkill<'a>>> {
        let packs = &self.project.lock.packs;
        let mut holders: Vec<_> =
            packs.iter().filter_map(|(name, pack)| Some((name, pack.pin.units.get_key_value(id)?.0))).collect();
        if holders.is_empty() {
            let key = fold(id.trim());
            let ids = packs.iter().flat_map(|(name, pack)| pack.pin.units.keys().map(move |id| (name, id)));
            holders.extend(ids.filter(|(_, id)| id.key() == key));
        }
        match holders[..] {
            [] => self.pins().map(|_| None),
            [(name, id)] => Ok(self.pin(name)?.skill(id.as_str())),
            [(first, id), (second, _), ..] => Err(clash(id.as_str(), first, second)),
        }
    }

    /// The current skill with this id, or an error that suggests the nearest.
    pub fn skill(&self, id: &str) -> Result<PinnedSkill<'a>> {
        self.find(id)?.ok_or_else(|| {
            let inner = if id.contains(':') { self.find_in_plugin(id, None) } else { self.find_in_any_plugin(id) };
            let Ok(Some(inner)) = inner else { return self.unknown(id, []) };
            let plugin = inner.unit().id;
            Error::input(format!("{} is a part of the plugin {plugin}", inner.id))
                .hint(format!("this command works on the whole plugin: name `{plugin}`"))
        })
    }

    /// The error for an id that neither the lock nor `others` has.
    pub fn unknown<'o>(&self, id: &str, others: impl IntoIterator<Item = &'o str>) -> Error {
        let mut known: Vec<&str> = others.into_iter().collect();
        known.extend(self.project.lock.packs.values().flat_map(|pack| pack.pin.units.keys().map(|id| id.as_str())));
        let hint = match text::nearest(id, known) {
            Some(near) => format!("did you mean `{near}`?").into(),
            None if self.project.exists => Remedy::SearchSkills,
            None => Remedy::StartProject,
        };
        Error::input(format!("there is no skill `{}`", text::line(id))).hint(hint)
    }

    /// The files of a tree whose digest comes from the lock or from a verified review. Messages call it `name`.
    pub fn tree(&self, name: &str, digest: Digest) -> Result<Files<'a>> {
        Files::open(&self.project.store, name.to_owned(), digest)
    }

    pub(super) fn project(&self) -> &'a Project {
        self.project
    }
}

/// Two branches can each add a pack with the same id, and git merges that without a conflict.
fn check_unique(pins: &[Pin<'_>]) -> Result<()> {
    let mut owners = HashMap::with_capacity(pins.iter().map(|pin| pin.revision.units.len()).sum());
    for skill in pins.iter().flat_map(|pin| pin.skills()) {
        if let Some(first) = owners.insert(skill.id.key(), skill.pin.name) {
            return Err(clash(skill.id.as_str(), first, skill.pin.name));
        }
    }
    Ok(())
}

fn clash(id: &str, first: &PackName, second: &PackName) -> Error {
    Error::mismatch(format!("packs.lock gives the id `{id}` to both {first} and {second}")).hint(Remedy::Relock)
}

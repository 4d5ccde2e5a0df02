//! The packs that baselines bring. In memory they are among the manifest's; on disk it has only the project's own keys.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;

use super::{Baseline, Manifest, PackSpec, tidy_path};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::model::{Consents, PackName, RelPath, SkillId};
use crate::source::Source;

/// An `[inherited.NAME]` table: what a project decides about a pack of its baseline.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct OwnKeys {
    /// Consent to grants.
    pub allow: Consents,
    /// Replaces the project's `agents` for this pack.
    pub agents: Option<Vec<String>>,
    /// Ids, paths or globs to leave out, besides those that the baseline does.
    pub exclude: BTreeSet<String>,
    /// Ids for which the project's own folder wins.
    pub overrides: BTreeSet<SkillId>,
}

/// Where an inherited pack comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Inheritance {
    /// The baseline that names it.
    pub baseline: PackName,
    /// Its table there. The consent in it is that baseline's, and counts for nothing here.
    pub given: PackSpec,
}

impl OwnKeys {
    fn applied_to(&self, given: &PackSpec) -> PackSpec {
        let mut spec = PackSpec { allow: self.allow.clone(), ..given.clone() };
        spec.agents = self.agents.clone().or(spec.agents);
        spec.choice.exclude.extend(self.exclude.iter().map(|typed| tidy_path(typed).to_owned()));
        spec.choice.overrides.clone_from(&self.overrides);
        spec
    }

    /// The keys that make `spec` of `given`. Those that are `written` stay, even if they change nothing.
    fn between(given: &PackSpec, spec: &PackSpec, written: &Self) -> Self {
        let written_excludes = |entry: &str| written.exclude.iter().any(|typed| tidy_path(typed) == entry);
        let is_own = |entry: &&String| !given.choice.exclude.contains(*entry) || written_excludes(entry);
        Self {
            allow: spec.allow.clone(),
            agents: spec.agents.clone().filter(|_| written.agents.is_some() || spec.agents != given.agents),
            exclude: spec.choice.exclude.iter().filter(is_own).cloned().collect(),
            overrides: spec.choice.overrides.clone(),
        }
    }
}

impl PackSpec {
    /// The baseline that brings it, unless it is the project's own.
    pub fn baseline(&self) -> Option<&PackName> {
        self.inherited.as_ref().map(|inherited| &inherited.baseline)
    }

    /// Whether it differs from what its baseline gives only in what a project may decide.
    pub(crate) fn keeps_to_baseline(&self) -> bool {
        self.inherited.as_ref().is_none_or(|inherited| {
            let own = OwnKeys::between(&inherited.given, self, &OwnKeys::default());
            *self == Self { inherited: self.inherited.clone(), ..own.applied_to(&inherited.given) }
        })
    }
}

impl Manifest {
    /// Adds the packs of `chain`. With `takes_over`, they replace those of the same name and source.
    pub(crate) fn inherit(&mut self, chain: &[Arc<Baseline>], takes_over: bool) -> Result<()> {
        let brought = packs_of(chain)?;
        for written in self.inherited.keys().filter(|written| !brought.contains_key(*written)) {
            if let Some(name) = brought.keys().find(|name| name.key() == written.key()) {
                return Err(Error::input(format!(
                    "packs.toml has [inherited.{written}], but the pack is called {name}"
                ))
                .hint(format!("write [inherited.{name}]")));
            }
        }
        let taken: BTreeMap<_, _> = self.packs.keys().map(|name| (name.key().to_string(), name.clone())).collect();
        for (name, Inheritance { baseline, given }) in &brought {
            let Some(own_name) = taken.get(&*name.key()) else { continue };
            let is_same = |own: &PackSpec| own.source.is_same(&given.source);
            let own = self.packs.remove(own_name).filter(|own| takes_over && is_same(own)).ok_or_else(|| {
                Error::input(format!("both packs.toml and baseline {baseline} have a pack called {own_name}"))
                    .hint(format!("delete or rename its [packs.{own_name}] table"))
            })?;
            let PackSpec { allow, agents, choice, .. } = own;
            if let Some(id) = choice.patches.keys().next() {
                let why = format!("baseline {baseline} cannot take over your pack {own_name}, because you patch {id}");
                return Err(Error::input(why).hint(Remedy::DropPatch(id.to_string())));
            }
            self.inherited
                .insert(name.clone(), OwnKeys { allow, agents, exclude: choice.exclude, overrides: choice.overrides });
        }
        for (name, inheritance) in brought {
            let spec = self.inherited.get(&name).cloned().unwrap_or_default().applied_to(&inheritance.given);
            self.packs.insert(name, PackSpec { inherited: Some(Box::new(inheritance)), ..spec });
        }
        Ok(())
    }

    /// What `packs.toml` holds of this manifest.
    pub(crate) fn as_written(&self) -> Self {
        let mut written = self.clone();
        for (name, spec) in &self.packs {
            let Some(inherited) = &spec.inherited else { continue };
            let old = written.inherited.remove(name).unwrap_or_default();
            written.inherited.insert(name.clone(), OwnKeys::between(&inherited.given, spec, &old));
            written.packs.remove(name);
        }
        for keys in written.inherited.values_mut() {
            keys.exclude = keys.exclude.iter().map(|typed| tidy_path(typed).to_owned()).collect();
        }
        written.inherited.retain(|_, keys| *keys != OwnKeys::default());
        written
    }
}

fn packs_of(chain: &[Arc<Baseline>]) -> Result<BTreeMap<PackName, Inheritance>> {
    let mut packs: BTreeMap<PackName, Inheritance> = BTreeMap::new();
    for baseline in chain.iter().rev() {
        for (name, keys) in &baseline.manifest.inherited {
            if let Some(Inheritance { given, .. }) = packs.get_mut(name) {
                *given = without_local_keys(keys.applied_to(given));
            }
        }
        for (name, spec) in &baseline.manifest.packs {
            let given = without_local_keys(seen_from_project(baseline, spec)?);
            if packs.insert(name.clone(), Inheritance { baseline: baseline.name.clone(), given }).is_some() {
                return Err(
                    baseline.unsound(Error::input(format!("both it and its own baseline have a pack called {name}")))
                );
            }
        }
    }
    Ok(packs)
}

/// Folders are each project's own affair. That a pack gets no copies at all is about the pack.
fn without_local_keys(mut spec: PackSpec) -> PackSpec {
    spec.agents = spec.agents.filter(|agents| agents.iter().all(|agent| agent.trim() == "none")).map(|_| Vec::new());
    spec.choice.overrides.clear();
    spec
}

/// A folder in a baseline's repository is a part of that repository, at the baseline's commit.
fn seen_from_project(baseline: &Baseline, spec: &PackSpec) -> Result<PackSpec> {
    let (Source::Git(_), Source::Folder(folder)) = (&baseline.source, &spec.source) else {
        return Ok(PackSpec { source: baseline.locate(&spec.source)?, ..spec.clone() });
    };
    let folder: RelPath = folder.as_str().parse().map_err(|_: Error| {
        baseline
            .about(Error::input(format!("its pack in {folder} is outside the baseline's repository")))
            .hint(Remedy::MendBaseline)
    })?;
    // Its paths start at the directory, and not at the top of the repository.
    if let Some(id) = spec.choice.patches.keys().next() {
        let why = format!("it patches {id} in its own directory {folder}, and other projects cannot apply that patch");
        let hint = format!("in the baseline, make the edit in {folder}, and run `skillhold patch --drop {id}`");
        return Err(baseline.about(Error::input(why)).hint(hint));
    }
    let mut choice = spec.choice.clone();
    let moved = |entry: &String| match entry.trim_start_matches('/') {
        below if entry.contains('/') => format!("{folder}/{below}"),
        _ => entry.clone(),
    };
    choice.path = Some(choice.path.map_or_else(|| folder.clone(), |path| folder.join(&path)));
    choice.skills = choice.skills.map(|skills| skills.iter().map(moved).collect());
    choice.exclude = choice.exclude.iter().map(moved).collect();
    choice.rename = choice.rename.iter().map(|(from, to)| (moved(from), to.clone())).collect();
    choice.include = choice.include.iter().map(|entry| format!("{folder}/{entry}")).collect();
    choice.keep.clear();
    Ok(PackSpec { source: baseline.source.clone(), rev: Some(baseline.commit.to_string()), choice, ..spec.clone() })
}

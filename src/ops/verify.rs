//! `verify`: checks a project against its lock, and writes nothing.

use crate::agent::marketplace;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::Catalog;
use crate::deliver::Library;
use crate::fetch::{self, Fetcher};
use crate::install::{self, Problem, Verdict};
use crate::model::PackName;
use crate::plan::baseline::check_baseline;
use crate::plan::check_patch_files;
use crate::project::{Project, Settings};

/// Checks each skill where it is delivered from.
///
/// `deep` adds the whole store and the commit proofs, and fails on any skill that policy refuses.
pub fn verify(settings: Settings, deep: bool, observer: &dyn Observer) -> Result<Verdict> {
    let (project, _steady) = Project::open_steady(settings, observer)?;
    project.require()?;
    check_baseline(&project, deep, observer)?;
    let catalog = Catalog::new(&project);
    let (mut pins, mut problems) = (Vec::new(), Vec::new());
    for name in project.pack_names() {
        match catalog.pin(name) {
            Ok(pin) => {
                problems.extend(
                    check_patch_files(&project, name, pin.pack)
                        .err()
                        .map(|error| Problem::new(name, "patches", &error)),
                );
                pins.push(pin);
            }
            Err(error) => problems.push(Problem::new(name, "packs.lock", &error)),
        }
    }
    if problems.is_empty() {
        catalog.pins()?;
    }
    for pin in &pins {
        let stale = check_folder(&project, pin.name, observer).err();
        problems.extend(stale.map(|error| Problem::new(pin.name, "packs.lock", &error)));
    }
    let unproved =
        pins.iter().filter(|_| deep).filter_map(|pin| Some((pin.name, fetch::prove(&project.store, pin.pack).err()?)));
    let unproved: Vec<_> = unproved.collect();
    let (state, gate) = (install::State::load(&project)?, catalog.gate()?);
    gate.warn_of_missed_bans(&project.lock, observer);
    // A proof hashes every stored file, so the store is gone through again only to name what is damaged.
    let mut verdict = install::verify_copies(&project, &pins, &state, &gate, !unproved.is_empty())?;
    for (name, error) in unproved {
        verdict.problems.push(Problem::new(name, "store", &error.about(name).or_hint(Remedy::Refetch)));
    }
    match state.links.check_none() {
        Err(error) if project.settings.locked || project.has_policy() => {
            problems.push(Problem::new("", "copies", &error))
        }
        _ => state.links.warn(observer),
    }
    verdict.problems.extend(install::check_built_in(&project)?);
    verdict.problems.extend(marketplace::check(&project).err().map(|error| Problem::new("", ".claude", &error)));
    install::warn_of_exposed_keys(&project, &verdict.key_files, observer);
    Library::new(&project).warn_of_idle_overrides(observer);
    if deep {
        verdict.problems.append(&mut verdict.refused);
    }
    if project.settings.locked && !verdict.litter.is_empty() {
        let error = Error::mismatch(format!("these files are not pinned:{}", text::indented(&verdict.litter, 20)));
        verdict.problems.push(Problem::new("", "copies", &error.hint(Remedy::ClearLitter)));
    }
    verdict.problems.splice(..0, problems);
    Ok(verdict)
}

/// Fails if the next `sync` would pin other files for the pack, because its directory or a patch was edited.
pub fn check_current(project: &Project, name: &PackName, observer: &dyn Observer) -> Result<()> {
    check_patch_files(project, name, project.entry(name)?.1)?;
    check_folder(project, name, observer)
}

fn check_folder(project: &Project, name: &PackName, observer: &dyn Observer) -> Result<()> {
    let (spec, entry) = project.entry(name)?;
    if spec.source.is_git() {
        return Ok(());
    }
    let now = Fetcher::new(project, observer)?.own_folder_commit(spec)?;
    now.map_or(Ok(()), |commit| entry.check_follows_folder(name, commit))
}

impl Verdict {
    /// The error that sums up the problems, if there are any.
    pub fn failure(&self) -> Option<Error> {
        let first = self.problems.iter().find(|problem| !problem.refused).or(self.problems.first())?;
        let kind = if first.refused { ErrorKind::Policy } else { ErrorKind::Mismatch };
        let error = Error::new(kind, format!("found {}", text::count(self.problems.len(), "problem")));
        Some(first.hint.iter().fold(error, Error::hint))
    }
}

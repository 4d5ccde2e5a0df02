//! Chooses one pack's commit and units, and gets their files into the store.

use std::collections::{BTreeMap, BTreeSet};

use super::follow::{Moves, follow_moves};
use super::homes::Known;
use super::marketplace::{MarketplacePlugins, look_up};
use super::unchanged::Unchanged;
use super::{Draft, Earlier, Picked, Request, Strictness, Target, chosen_plugins, lints, select};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::fetch::{Fetcher, Ingest};
use crate::model::{GitId, PackName, RelPath, SkillId};
use crate::project::{Choice, LockedPack, PackSpec, Revision};
use crate::source::Source;

/// A pack whose content is stored, and whose ids are still open.
pub(super) struct Pinned {
    /// The manifest's choice, with the paths that this commit has.
    pub choice: Choice,
    pub moves: Moves,
    commit: GitId,
    pub plugins: MarketplacePlugins,
    pub draft: Draft,
    pub kept: Vec<Kept>,
    /// Whether the pin is at a commit that it was not at before.
    pub is_moved: bool,
    pub fetched: usize,
}

/// An older revision that stays pinned.
pub(super) struct Kept {
    pub rev: String,
    pub draft: Draft,
    /// The ids that it had when it was the current pin.
    pub ids: Option<Vec<SkillId>>,
    /// The manifest's `rename`, with the paths that this commit has.
    pub rename: BTreeMap<String, SkillId>,
}

/// Fetches what `spec` chooses.
pub(super) fn pin(fetcher: &Fetcher<'_>, request: &Request, name: &PackName, spec: &PackSpec) -> Result<Pinned> {
    let untargeted = Target::default();
    let (target, old) = (request.targets.get(name).unwrap_or(&untargeted), request.earlier.packs.get(name));
    if let Some(old) = old.filter(|_| target.commit.is_none() && !request.rebuilds) {
        old.check_intact(name)?;
    }
    fetcher.gate.admit_source(&spec.source)?;
    let commit = match target.commit.or(old.filter(|old| old.has_source_of(spec)).map(|old| old.pin.commit)) {
        Some(commit) => commit,
        None => fetcher.resolve(&spec.source, spec.rev.as_deref())?.commit,
    };
    let is_moved = old.is_none_or(|old| old.pin.commit != commit);
    let mut ingest = fetcher.open(&spec.source, commit, target.exported.as_ref().or(old)).map_err(|error| {
        // A commit that was typed, and that no lock holds, is bad input when it is not there.
        let is_typed = is_moved && spec.rev.as_ref().is_some_and(|rev| rev.parse::<GitId>().is_ok());
        match error.kind() {
            ErrorKind::Mismatch if is_typed && !fetcher.project.settings.offline => {
                error.as_kind(ErrorKind::Input).hint("check the commit id, and that it was pushed")
            }
            _ => error,
        }
    })?;
    if is_moved {
        fetcher.gate.admit_age(&spec.source, commit, ingest.snapshot().time())?;
    }
    let is_edited = is_moved && !request.rebuilds && matches!(spec.source, Source::Folder(_));
    let edited = old.filter(|old| is_edited && old.is_fresh(spec) && old.check_intact(name).is_ok());
    let unchanged = edited.map(|old| Unchanged::find(&mut ingest, fetcher.project, old)).unwrap_or_default();
    let (mut choice, left) = (spec.choice.clone(), old.filter(|_| is_moved));
    let plugins = look_up(&mut ingest, request, name, &mut choice, is_moved)?;
    let earlier = Earlier::of(name, target.exported.iter().chain(old), &choice, commit);
    let moves = left.map(|left| follow_moves(&mut ingest, name, &mut choice, &Known::of(fetcher, left)));
    let (moves, left) = (moves.transpose()?.unwrap_or_default(), left.map(|left| &left.pin));
    let picked = select_all(&mut ingest, name, &choice, &earlier.after(&moves), left, fetcher.observer)?;
    let draft = Draft::with_builds(&mut ingest, name, picked, &plugins.here, &choice.include, &unchanged)?;
    lints::warn_of_idle_entries(&mut ingest, name, &choice, &draft, fetcher.observer)?;
    let mut pinned =
        Pinned { choice, moves, commit, plugins, draft, kept: Vec::new(), is_moved, fetched: ingest.fetched() };
    let carries_over = !request.rebuilds && old.is_some_and(|old| selects_alike(&old.choice, &spec.choice));
    for rev in &spec.choice.keep {
        let exported = target.exported.as_ref().filter(|exported| exported.revision(rev).is_some());
        keep(fetcher, (name, spec), rev, exported.or(old), carries_over, &mut pinned)?;
    }
    Ok(pinned)
}

/// Every skill that `choice` names. If the pin has just left a revision that had the missing one, the error says so.
fn select_all(
    ingest: &mut Ingest<'_>,
    name: &PackName,
    choice: &Choice,
    earlier: &Earlier,
    left: Option<&Revision>,
    observer: &dyn Observer,
) -> Result<Picked> {
    select(ingest, name, choice, earlier, Strictness::Strict, observer).map_err(|error: Error| {
        let mut lost = || {
            let left = left.filter(|_| error.kind() == ErrorKind::Input)?;
            let found = select(ingest, name, choice, earlier, Strictness::Lenient, observer).ok()?;
            let names: BTreeSet<_> = found.skills.iter().map(RelPath::name).collect();
            left.skills().find(|(_, unit)| !names.contains(unit.path.name())).map(|(id, _)| id)
        };
        match lost() {
            Some(id) => {
                let commit = ingest.snapshot().commit().short();
                error.hint(Remedy::RemoveMissing { id: id.to_string(), commit })
            }
            None => error,
        }
    })
}

/// A kept revision stays at its commit, whatever has happened to its name since.
fn keep(
    fetcher: &Fetcher<'_>,
    (name, spec): (&PackName, &PackSpec),
    rev: &str,
    old: Option<&LockedPack>,
    carries_over: bool,
    pinned: &mut Pinned,
) -> Result<()> {
    let known = old.and_then(|old| old.revision(rev));
    let commit = match known {
        Some(known) => known.commit,
        None => fetcher.resolve(&spec.source, Some(rev))?.commit,
    };
    let (mut ingest, mut choice) = (fetcher.open(&spec.source, commit, old)?, pinned.choice.clone());
    let (paths, ids) = match known.filter(|known| carries_over && known.plugins() == 0 && choice.plugins.is_empty()) {
        Some(known) => {
            let by_path: BTreeMap<_, _> =
                known.units.iter().map(|(id, unit)| (unit.path.clone(), id.clone())).collect();
            (by_path.keys().cloned().collect(), Some(by_path.into_values().collect()))
        }
        None => {
            let skills =
                pinned.draft.skills().filter(|unit| !unit.line.is_plugin()).map(|unit| (&unit.upstream, &unit.path));
            let current =
                Known { fetcher, source: &spec.source, commit: pinned.commit, skills: skills.collect(), entry: old };
            (select_elsewhere(&mut ingest, name, &mut choice, &current)?.skills, None)
        }
    };
    let plugins = chosen_plugins(&mut ingest, &choice, Strictness::Lenient)?;
    let draft = Draft::build(&mut ingest, name, &paths, &plugins, &pinned.choice.include)?;
    pinned.kept.push(Kept { rev: rev.to_owned(), draft, ids, rename: choice.rename });
    pinned.fetched += ingest.fetched();
    Ok(())
}

/// What `choice` picks at some other commit, where the `known` skills may have moved or be absent.
pub(super) fn select_elsewhere(
    ingest: &mut Ingest<'_>,
    name: &PackName,
    choice: &mut Choice,
    known: &Known<'_, '_>,
) -> Result<Picked> {
    let earlier = Earlier::of(name, known.entry, choice, ingest.snapshot().commit());
    let moves = follow_moves(ingest, name, choice, known)?;
    select(ingest, name, choice, &earlier.after(&moves), Strictness::Lenient, known.fetcher.observer)
}

fn selects_alike(a: &Choice, b: &Choice) -> bool {
    (&a.path, &a.skills, &a.exclude, &a.rename) == (&b.path, &b.skills, &b.exclude, &b.rename)
}

//! `diff`: finds the two sides, fetches what the store lacks of them, and compares them.
//!
//! Nothing in the project is written, and a skill that policy refuses is still shown: it has to be read to be reviewed.

use std::collections::BTreeSet;

use super::baseline;
use super::update::{Goal, destination};
use super::verify::check_current;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Observer};
use crate::base::parallel;
use crate::catalog::{Catalog, Pin};
use crate::diff::{self, Depth, Diff, PackDiff};
use crate::fetch::Fetcher;
use crate::model::PackName;
use crate::plan::baseline::with_baseline;
use crate::project::{LOCK_FILE, Lock, LockedPack, Project};
use crate::resolve;

mod earlier;

/// Compares each named pack, or every pack, with what `update` would take for `goal`.
pub fn upstream(
    project: &Project,
    packs: &[String],
    goal: &Goal,
    depth: Depth,
    observer: &dyn Observer,
) -> Result<Diff> {
    let (project, is_for_all, mut packs) = (&*with_baseline(project, observer)?, packs.is_empty(), packs.to_vec());
    let is_moved = baseline::is_named(project, &mut packs, goal);
    let mut changes = if is_moved { baseline::preview(project, goal, depth, observer)? } else { Vec::new() };
    if is_for_all || !packs.is_empty() {
        changes.extend(own_packs(project, &packs, goal, depth, observer)?.packs);
    }
    Ok(Diff { packs: changes })
}

/// An inherited pack moves only with its baseline, but one that is named can be compared with its own source.
fn own_packs(project: &Project, packs: &[String], goal: &Goal, depth: Depth, observer: &dyn Observer) -> Result<Diff> {
    each_pack(project, packs, observer, |fetcher, pin| {
        let Pin { name, pack, .. } = pin;
        if pack.baseline.is_some() && packs.is_empty() {
            return Ok(None);
        }
        let new = match goal {
            Goal::Rev(rev) if project.settings.offline => at(fetcher, pin, rev)?,
            _ => match destination(fetcher, name, project.entry(name)?.0, Some(pack), goal)
                .map_err(|error| error.about(name))?
            {
                to if to.commit == pack.pin.commit && to.rev == pack.pin.rev => return Ok(None),
                to => resolve::preview(fetcher, pin, to.rev, to.commit).map_err(|error| error.about(name))?,
            },
        };
        fetcher.restore(name, pack)?;
        compare(project, pin, [pack, &new], depth)
    })
}

/// Compares two revisions of a pack. A name that the lock pins means the commit that it pins.
pub fn between(project: &Project, pack: &str, revs: [&str; 2], depth: Depth, observer: &dyn Observer) -> Result<Diff> {
    each_pack(project, &[pack.to_owned()], observer, |fetcher, pin| {
        let [from, to] = revs.map(|rev| at(fetcher, pin, rev));
        compare(project, pin, [&from?, &to?], depth)
    })
}

/// Compares an earlier lock with the project's. `since` is a lock file, or a revision of the project's repository.
pub fn since(project: &Project, since: &str, packs: &[String], depth: Depth, observer: &dyn Observer) -> Result<Diff> {
    project.require()?;
    let project = &*with_baseline(project, observer)?;
    Catalog::new(project).pins()?.iter().try_for_each(|pin| check_current(project, pin.name, observer))?;
    let (earlier, fetcher) = (earlier::read(project, since, observer)?, Fetcher::new(project, observer)?);
    earlier::store_patches(&fetcher, &earlier, since)?;
    earlier::store_folders(&fetcher, &earlier, since);
    locks(&fetcher, [&earlier, &project.lock], packs, depth)
}

/// Compares an earlier lock with a later one.
pub(super) fn locks(fetcher: &Fetcher<'_>, sides: [&Lock; 2], packs: &[String], depth: Depth) -> Result<Diff> {
    let mut both = fetcher.project.clone();
    both.lock.packs.extend(sides.iter().flat_map(|lock| lock.packs.clone()));
    let named = packs.iter().map(|typed| both.pack_name(typed)).collect::<Result<Vec<_>>>()?;
    let names = both.pack_names().into_iter().filter(|name| named.is_empty() || named.contains(name));
    let mut changes = if packs.is_empty() { baselines(fetcher, sides, depth)? } else { Vec::new() };
    for compared in parallel::map_io(names.collect(), |name| entries(fetcher, sides, name, depth)) {
        let (change, unavailable) = compared?;
        if let Some(why) = unavailable {
            fetcher.observer.note(Level::Warning, &format!("cannot get the earlier files of {why}"));
        }
        changes.extend(change);
    }
    Ok(Diff { packs: changes })
}

/// How one pack differs between two locks, and why its earlier files could not be had, if they could not.
fn entries(
    fetcher: &Fetcher<'_>,
    sides: [&Lock; 2],
    name: &PackName,
    depth: Depth,
) -> Result<(Option<PackDiff>, Option<Error>)> {
    let store = &fetcher.project.store;
    let [old, new] = sides.map(|lock| lock.packs.get(name).map(|pack| Pin::current(store, name, pack)).transpose());
    let (old, new) = (old.map_err(|error| error.about("the earlier lock"))?, new?);
    if old.map(|pin| pin.pack.digest()) == new.map(|pin| pin.pack.digest()) {
        return Ok((None, None));
    }
    // Restoring also proves each side from its commit, so a forged digest cannot pass for a change.
    new.map(|new| fetcher.restore(name, new.pack)).transpose()?;
    let Some((old, error)) = old.and_then(|old| Some((old, fetcher.restore(name, old.pack).err()?))) else {
        return Ok((diff::pins(old, new, depth)?, None));
    };
    // A source that is banned, gone or rewritten must not hide the change that leaves it.
    let is_transient = error.kind() == ErrorKind::Io && new.is_some_and(|new| new.pack.source == old.pack.source);
    if is_transient { Err(error) } else { Ok((diff::pins_without_old_files(old, new, depth)?, Some(error))) }
}

/// How the baselines' own files differ: their policies, signers, reviews and patches. Their locks show as packs.
fn baselines(fetcher: &Fetcher<'_>, sides: [&Lock; 2], depth: Depth) -> Result<Vec<PackDiff>> {
    let names: BTreeSet<_> = sides.iter().flat_map(|lock| lock.baselines.keys()).collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let own = Fetcher::for_baselines(fetcher.project, fetcher.observer)?;
    let compare = |name: &PackName| {
        let [old, new] = sides.map(|lock| {
            let entry = lock.baselines.get(name)?;
            let restored = if fetcher.is_confined() { fetcher.restore(name, entry) } else { own.restore(name, entry) };
            Some(restored.and_then(|_| Pin::current(&fetcher.project.store, name, entry)))
        });
        // A folder has only what it holds now, and its own history shows the rest.
        let is_gone =
            matches!(old, Some(Err(_))) && sides[0].baselines.get(name).is_some_and(|old| !old.source.is_git());
        let mut changes = diff::pins(old.filter(|_| !is_gone).transpose()?, new.transpose()?, depth)?;
        changes.iter_mut().for_each(|changes| changes.shared.retain(|file| file.path.as_str() != LOCK_FILE));
        Ok(changes)
    };
    Ok(collect(names.into_iter().map(compare).collect())?.packs)
}

/// Compares the pins with their copies in the agents' folders.
pub fn installed(project: &Project, packs: &[String], depth: Depth, observer: &dyn Observer) -> Result<Diff> {
    each_pack(project, packs, observer, |fetcher, pin| {
        diff::copies(project, pin, depth).or_else(|_| {
            fetcher.restore(pin.name, pin.pack)?;
            diff::copies(project, pin, depth)
        })
    })
}

/// Compares the pinned files with the copies that are made of them.
pub fn adapted(project: &Project, packs: &[String], depth: Depth, observer: &dyn Observer) -> Result<Diff> {
    each_pack(project, packs, observer, |fetcher, pin| {
        fetcher.restore(pin.name, pin.pack)?;
        diff::adapted(pin, depth)
    })
}

fn each_pack(
    project: &Project,
    packs: &[String],
    observer: &dyn Observer,
    compare: impl Fn(&Fetcher<'_>, Pin<'_>) -> Result<Option<PackDiff>> + Sync,
) -> Result<Diff> {
    project.require()?;
    let (pins, fetcher) = (Catalog::new(project).pins_named(packs)?, Fetcher::new(project, observer)?);
    collect(parallel::map_io(pins, |pin| compare(&fetcher, pin)))
}

fn collect(packs: Vec<Result<Option<PackDiff>>>) -> Result<Diff> {
    Ok(Diff { packs: packs.into_iter().filter_map(Result::transpose).collect::<Result<_>>()? })
}

/// The entry that a pack has, or would have, at `rev`, with its files in the store.
fn at(fetcher: &Fetcher<'_>, pin: Pin<'_>, rev: &str) -> Result<LockedPack> {
    let (Pin { name, pack, .. }, rev) = (pin, rev.trim());
    let Some(pinned) = pack.revision(rev) else {
        let found = fetcher.resolve(&pack.source, Some(rev));
        let entry = found.and_then(|found| resolve::preview(fetcher, pin, Some(rev.to_owned()), found.commit));
        return entry.map_err(|error| error.about(name));
    };
    let entry = pack.clone().edited(name, |entry| entry.pin = pinned.clone());
    fetcher.restore(name, &entry).map(|_| entry)
}

fn compare(project: &Project, pin: Pin<'_>, sides: [&LockedPack; 2], depth: Depth) -> Result<Option<PackDiff>> {
    let [old, new] = sides.map(|side| Pin::current(&project.store, pin.name, side));
    diff::pins(Some(old?), Some(new?), depth)
}

//! Where a locked pack's missing objects are fetched from: `--from`, then the mirrors, then git.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use super::change::{Change, access};
use super::gc::roots_of;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Observer, Silent};
use crate::base::{parallel, text};
use crate::catalog::Pin;
use crate::git::{Access, Origin, Remote};
use crate::model::{Digest, PackName};
use crate::pin::{self, Draft, Ingest, Nominations, Strictness};
use crate::project::{Choice, LockedPack, Project};
use crate::store::Writer;
use crate::transfer::{Delivery, Papers, Place, Supplier, Thorough};
use crate::trust::Gate;

mod places;

use places::{Attempt, Places, Work, attempt};

/// Where a change looks for objects before it asks git.
#[derive(Default)]
pub(super) struct Supply {
    /// The place given with `--from`.
    from: Option<Supplier>,
    /// What came from there.
    delivered: Delivery,
    /// By each entry's digest: how many files came from there, or what the place lacks.
    taken: HashMap<Digest, Result<usize>>,
    mirrors: OnceLock<Vec<Supplier>>,
}

fn places<'a>(change: &'a Change<'_>) -> Places<'a> {
    let Change { before: project, writer, observer, supply, .. } = change;
    Places { project, writer, observer: *observer, mirrors: &supply.mirrors }
}

/// Makes the store whole for a pack that is only to be looked at, from the mirrors or else `remote`.
pub(super) fn restore_for_reading(
    project: &Project,
    writer: &Writer,
    remote: &mut dyn Origin,
    (name, pack): (&PackName, &LockedPack),
    observer: &dyn Observer,
) -> Result<()> {
    let (places, mut delivered) =
        (Places { project, writer, observer, mirrors: &OnceLock::new() }, Delivery::default());
    let work = restoring(writer, pack);
    places
        .take_from_mirrors(name, pack, &work, &mut delivered)
        .unwrap_or_else(|| work(remote, &delivered.nominated).map_err(|error| places.with_skipped(error)))
}

/// Makes the store whole for one pack, and gives the number of files that were fetched.
pub(super) fn restore_pack(
    change: &Change<'_>,
    project: &Project,
    name: &PackName,
    pack: &LockedPack,
) -> Result<usize> {
    let shortfall = match change.supply.taken.get(&pack.digest()) {
        Some(Ok(files)) => return Ok(*files),
        Some(Err(why)) => Some(why.clone().about(name)),
        None => None,
    };
    let mut delivered = Delivery { nominated: change.supply.delivered.nominated.clone(), ..Delivery::default() };
    let work = restoring(&change.writer, pack);
    let restored = match places(change).take_from_mirrors(name, pack, &work, &mut delivered) {
        Some(result) => result.map(|()| delivered.files.values().sum()).map_err(|error| error.about(name)),
        None => restore_from_git(change, project, name, pack, &delivered.nominated)
            .map_err(|error| places(change).with_skipped(error)),
    };
    match (shortfall, restored) {
        (Some(shortfall), Err(error)) => Err(shortfall.also(error)),
        (shortfall, restored) => {
            shortfall.iter().for_each(|why| change.observer.note(Level::Warning, &why.to_string()));
            restored
        }
    }
}

fn restoring<'a>(writer: &'a Writer, pack: &'a LockedPack) -> Box<Work<'a>> {
    Box::new(move |origin, nominated| pin::restore(writer, origin, pack, nominated).map(drop))
}

/// How the source of `pack` may be reached, and why policy refuses it if it does.
///
/// In CI the lock is a stranger's, so a refused source is never contacted.
pub(super) fn access_under_policy<'a>(
    project: &'a Project,
    gate: &Gate,
    pack: &LockedPack,
    observer: &'a dyn Observer,
) -> (Access<'a>, Option<Error>) {
    let refusal = gate.admit_source(&pack.git).err();
    (Access { offline: project.settings.offline || refusal.is_some(), ..access(project, observer) }, refusal)
}

fn restore_from_git(
    change: &Change<'_>,
    project: &Project,
    name: &PackName,
    pack: &LockedPack,
    nominated: &Nominations,
) -> Result<usize> {
    let (access, refusal) = access_under_policy(project, &change.gate, pack, change.observer);
    let mut remote = Thorough::new(Remote::new(&pack.git, access), &change.writer);
    pin::restore(&change.writer, &mut remote, pack, nominated).map_err(|error| {
        let error = refusal.unwrap_or(error).about(name);
        match first_damage(project, name, pack).filter(|_| access.offline && error.kind() == ErrorKind::Mismatch) {
            Some(damage) => error.also(damage),
            None => error,
        }
    })
}

fn first_damage(project: &Project, name: &PackName, pack: &LockedPack) -> Option<String> {
    let mut skills = Pin::current(&project.store, name, pack).ok()?.skills();
    skills.find_map(|skill| skill.files().and_then(|files| files.check()).err()).map(|error| error.to_string())
}

/// Makes `choice` at the commits of `pack`, only to learn whether everything for it is at hand.
fn choosing<'a>(writer: &'a Writer, name: &'a PackName, pack: &'a LockedPack, choice: &'a Choice) -> Box<Work<'a>> {
    Box::new(move |origin, nominated| {
        let kept = pack.kept.iter().filter(|kept| kept.rev.as_ref().is_some_and(|rev| choice.keep.contains(rev)));
        let kept = kept.map(|kept| (kept.commit, Strictness::Lenient));
        for (commit, strictness) in [(pack.pin.commit, Strictness::Strict)].into_iter().chain(kept) {
            let mut ingest = Ingest::open(writer, origin, commit)?;
            ingest.nominate(pin::nominations(writer.store(), pack));
            ingest.nominate(nominated.clone());
            let paths = pin::select(&mut ingest, name, choice, strictness, &Silent)?;
            Draft::build(&mut ingest, name, &paths, &choice.include, false)?;
        }
        Ok(())
    })
}

/// Fetches from the places, as far as they have it, what choosing again at the commits of `old` needs.
pub(super) fn prepare_choice(change: &Change<'_>, name: &PackName, old: &LockedPack, choice: &Choice) -> Nominations {
    let (work, mut delivered) = (choosing(&change.writer, name, old, choice), change.supply.delivered.clone());
    if take_from_place(change, old, &work, &mut delivered).is_none_or(|taken| matches!(taken, Attempt::Short(_))) {
        // Pinning meets any failure again, and reports it.
        let _ = places(change).take_from_mirrors(name, old, &work, &mut delivered);
    }
    delivered.nominated
}

/// Like [`prepare_choice`], from the `--from` place alone, saying whether that was enough.
pub(super) fn try_choice(
    change: &Change<'_>,
    name: &PackName,
    pack: &LockedPack,
    choice: &Choice,
) -> Result<Nominations> {
    let (work, mut delivered) = (choosing(&change.writer, name, pack, choice), change.supply.delivered.clone());
    match take_from_place(change, pack, &work, &mut delivered) {
        Some(Attempt::Short(why)) => Err(why.hint("choose among the skills that were exported, or export more")),
        Some(Attempt::Over(Err(error))) => Err(error),
        _ => Ok(delivered.nominated),
    }
}

/// Tries the store, then the `--from` place if there is one.
fn take_from_place(
    change: &Change<'_>,
    pack: &LockedPack,
    work: &Work<'_>,
    delivered: &mut Delivery,
) -> Option<Attempt> {
    let from = change.supply.from.as_ref()?;
    Some(match attempt(work, delivered) {
        Attempt::Short(lack) => places(change).take(from, pack, work, lack, delivered),
        over => over,
    })
}

/// The place that the user named with `--from`.
pub(super) fn supplier(typed: &str) -> Result<Supplier> {
    let place = Place::parse(typed, Path::new(""))?;
    if place.path().is_some_and(|path| path.try_exists().is_ok_and(|exists| !exists)) {
        return Err(Error::input(format!("there is no {place}")).hint("name a place that `skillhold export` wrote"));
    }
    Ok(Supplier::new(place))
}

/// The manifest, lock and reviews at `from`.
pub(super) fn papers(change: &Change<'_>, from: &Supplier) -> Result<Papers> {
    from.papers(access(&change.before, change.observer)).map_err(|error| error.about(&from.place))
}

/// Restores `packs` from `from` before anything in the project changes, and gives what it lacks of each.
///
/// A damaged archive, or an entry that does not follow from its commit, stops everything.
pub(super) fn receive(
    change: &mut Change<'_>,
    from: Supplier,
    packs: &[(&PackName, &LockedPack)],
) -> Result<Vec<Error>> {
    let commits = roots_of(packs.iter().map(|(_, pack)| *pack)).commits;
    let unpacked = from.unpack(&commits, &change.writer, access(&change.before, change.observer));
    change.supply.delivered = unpacked.map_err(|error| error.about(&from.place))?;
    change.supply.from = Some(from);
    let shared = &*change;
    let attempts = parallel::side_by_side(packs.to_vec(), |(_, pack)| {
        let mut delivered = shared.supply.delivered.clone();
        delivered.files.retain(|commit, _| pack.revisions().any(|revision| revision.commit == *commit));
        (take_from_place(shared, pack, &restoring(&shared.writer, pack), &mut delivered), delivered)
    });
    let mut lacking = Vec::new();
    for ((name, pack), (attempt, delivered)) in packs.iter().zip(attempts) {
        let taken = match attempt {
            Some(Attempt::Over(result)) => {
                result.map_err(|error| error.about(name))?;
                // On a read-only store there is nothing to protect it from.
                let _ = change.writer.keep_import(roots_of([*pack]));
                Ok(delivered.files.values().sum())
            }
            Some(Attempt::Short(why)) => Err(why),
            None => continue,
        };
        lacking.extend(taken.clone().err().map(|why| why.about(name)));
        change.supply.taken.insert(pack.digest(), taken);
        change.supply.delivered.nominated.extend(delivered.nominated);
    }
    Ok(lacking)
}

/// Copies in the reviews that the project lacks. They are only signatures, and count only under its own policy.
pub(super) fn file_reviews(change: &Change<'_>, papers: &Papers) -> Result<()> {
    if let filed @ 1.. = papers.file_reviews(&change.before)? {
        change.observer.note(Level::Status, &format!("Copied {} to packs.reviews", text::count(filed, "review file")));
    }
    Ok(())
}

/// Called once the lock is saved, with the store still held: tells the store what to keep.
pub(super) fn remember(change: &Change<'_>, project: &Project) {
    if let Err(error) = change.writer.keep_project(&project.root, roots_of(project.lock.packs.values())) {
        // A read-only store is never collected, so this is no cause for alarm.
        change.observer.note(Level::Detail, &format!("`store gc` will not know this project: {error}"));
    }
}

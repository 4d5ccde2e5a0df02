//! `diff`: finds the two sides, fetches what the store lacks of them, and compares them.
//!
//! Nothing in the project is written, and policy is not consulted: what is refused must still be readable here.

use super::change::access;
use super::pinning::{is_called, paths_of, select_following};
use super::restore::{access_under_policy, restore_for_reading};
use super::update::{Goal, destination};
use crate::base::error::Result;
use crate::base::events::Observer;
use crate::base::parallel;
use crate::catalog::{Catalog, Pin};
use crate::diff::{self, Depth, Diff, PackDiff};
use crate::git::Remote;
use crate::model::GitId;
use crate::pin::{self, Draft, Ingest, Naming};
use crate::project::{LockedPack, Project, Revision};
use crate::store::Writer;

mod earlier;

/// Compares each named pack, or every pack, with what `update` would take for `goal`.
pub fn upstream(
    project: &Project,
    packs: &[String],
    goal: &Goal,
    depth: Depth,
    observer: &dyn Observer,
) -> Result<Diff> {
    each_pack(project, packs, observer, |sides| {
        let (name, pack) = (sides.pin.name, sides.pin.pack);
        if let (Goal::Rev(rev), true) = (goal, project.settings.offline) {
            let new = sides.named(rev.trim())?;
            return sides.restore(pack).and_then(|()| sides.compare(pack, &new, depth));
        }
        let to = destination(&mut sides.remote, name, project.entry(name)?.0, Some(pack), goal, observer)?;
        if to.commit == pack.pin.commit && to.rev == pack.pin.rev {
            return Ok(None);
        }
        sides.restore(pack)?;
        let new = sides.choose(to.rev, to.commit)?;
        sides.compare(pack, &new, depth)
    })
}

/// Compares two revisions of a pack. A name that the lock pins means the commit that it pins.
pub fn between(project: &Project, pack: &str, revs: [&str; 2], depth: Depth, observer: &dyn Observer) -> Result<Diff> {
    each_pack(project, &[pack.to_owned()], observer, |sides| {
        let [from, to] = revs.map(|rev| sides.named(rev.trim()));
        sides.compare(&from?, &to?, depth)
    })
}

/// Compares an earlier lock with the project's. `since` is a lock file, or a revision of the project's repository.
pub fn since(project: &Project, since: &str, packs: &[String], depth: Depth, observer: &dyn Observer) -> Result<Diff> {
    project.require()?;
    Catalog::new(project).pins()?;
    let earlier = earlier::read(project, since, observer)?;
    let mut both = project.clone();
    both.lock.packs.extend(earlier.packs.clone());
    let named = packs.iter().map(|typed| both.pack_name(typed)).collect::<Result<Vec<_>>>()?;
    let names = both.pack_names().into_iter().filter(|name| named.is_empty() || named.contains(name));
    let (gate, writer) = (Catalog::new(project).gate()?, project.store.writer(observer));
    collect(parallel::side_by_side(names.collect(), |name| {
        let [old, new] = [&earlier, &project.lock]
            .map(|lock| lock.packs.get(name).map(|pack| Pin::current(&project.store, name, pack)).transpose());
        let (old, new) = (old.map_err(|error| error.about("the earlier lock"))?, new?);
        if old.map(|pin| pin.pack.digest()) == new.map(|pin| pin.pack.digest()) {
            return Ok(None);
        }
        // Restoring also proves each side from its commit, so a forged digest cannot pass for a change.
        for pin in [new, old].into_iter().flatten() {
            let (access, refusal) = access_under_policy(project, &gate, pin.pack, observer);
            let mut remote = Remote::new(&pin.pack.git, access);
            restore_for_reading(project, &writer, &mut remote, (name, pin.pack), observer)
                .map_err(|error| refusal.unwrap_or(error).about(name))?;
        }
        diff::pins(old, new, depth)
    }))
}

/// Compares the pins with their copies in the agents' folders.
pub fn installed(project: &Project, packs: &[String], depth: Depth, observer: &dyn Observer) -> Result<Diff> {
    each_pack(project, packs, observer, |sides| {
        diff::copies(project, sides.pin, depth).or_else(|_| {
            sides.restore(sides.pin.pack)?;
            diff::copies(project, sides.pin, depth)
        })
    })
}

fn each_pack(
    project: &Project,
    packs: &[String],
    observer: &dyn Observer,
    compare: impl Fn(&mut Sides<'_>) -> Result<Option<PackDiff>> + Sync,
) -> Result<Diff> {
    project.require()?;
    let pins = Catalog::new(project).pins_named(packs)?;
    let writer = &project.store.writer(observer);
    collect(parallel::side_by_side(pins, |pin| {
        let remote = Remote::new(&pin.pack.git, access(project, observer));
        compare(&mut Sides { project, writer, pin, remote, observer }).map_err(|error| error.about(pin.name))
    }))
}

fn collect(packs: Vec<Result<Option<PackDiff>>>) -> Result<Diff> {
    Ok(Diff { packs: packs.into_iter().filter_map(Result::transpose).collect::<Result<_>>()? })
}

/// Makes the sides of one pack's comparison, each as an entry that no lock holds.
struct Sides<'a> {
    project: &'a Project,
    writer: &'a Writer,
    pin: Pin<'a>,
    remote: Remote<'a>,
    observer: &'a dyn Observer,
}

impl Sides<'_> {
    fn restore(&mut self, pack: &LockedPack) -> Result<()> {
        restore_for_reading(self.project, self.writer, &mut self.remote, (self.pin.name, pack), self.observer)
    }

    fn named(&mut self, rev: &str) -> Result<LockedPack> {
        let Some(pinned) = self.pin.pack.revisions().find(|pinned| is_called(pinned, rev)) else {
            let commit = self.remote.resolve(Some(rev))?.commit;
            return self.choose(Some(rev.to_owned()), commit);
        };
        let pack = self.entry(pinned.clone());
        self.restore(&pack).map(|()| pack)
    }

    /// What the manifest would choose at `commit`. A skill that it names and the commit lacks is left out.
    fn choose(&mut self, rev: Option<String>, commit: GitId) -> Result<LockedPack> {
        let Pin { name, pack, .. } = self.pin;
        let mut ingest = Ingest::open(self.writer, &mut self.remote, commit)?;
        ingest.nominate(pin::nominations(&self.project.store, pack));
        let mut choice = pack.choice.clone();
        let paths = select_following(&mut ingest, name, &mut choice, &paths_of(&pack.pin), self.observer)?;
        let draft = Draft::build(&mut ingest, name, &paths, &choice.include, !choice.include.is_empty())?;
        let others = self.project.lock.packs.iter().filter(|(other, _)| *other != name);
        let named = pin::assign_ids(
            &[Naming { pack: name, draft: &draft, rename: &choice.rename, previous: Some(&pack.pin) }],
            others.flat_map(|(other, pack)| pack.pin.skills.keys().map(move |id| (id, other))),
        )?;
        let ids: Vec<_> = named.into_iter().flat_map(|named| named.ids).collect();
        Ok(self.entry(draft.seal(rev, &ids, &self.project.store)?))
    }

    fn entry(&self, revision: Revision) -> LockedPack {
        let Pin { name, pack, .. } = self.pin;
        LockedPack::new(name, pack.git.clone(), pack.choice.clone(), revision, pack.kept.clone())
    }

    fn compare(&self, old: &LockedPack, new: &LockedPack, depth: Depth) -> Result<Option<PackDiff>> {
        let [old, new] = [old, new].map(|pack| Pin::current(&self.project.store, self.pin.name, pack));
        diff::pins(Some(old?), Some(new?), depth)
    }
}

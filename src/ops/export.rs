//! `export`: writes what a project pins to an archive or a mirror.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, Pin};
use crate::fetch::{self, access};
use crate::model::Digest;
use crate::project::{Lock, Project, Settings};
use crate::transfer::{self, Contents, Inventory, Place, ProjectFiles, Pruned, Written};

/// What an export did.
#[derive(Debug, Serialize)]
pub struct Exported {
    /// Where to, without credentials.
    pub place: String,
    /// The digest of the lock, for `sync --expect`.
    pub lock: Digest,
    /// How many packs the lock has.
    pub packs: usize,
    /// What was new there.
    #[serde(flatten)]
    pub written: Written,
}

/// Exports to `place`. An archive leaves out what the lock at `since` pins.
pub fn export(settings: Settings, place: &str, since: Option<&Path>, observer: &dyn Observer) -> Result<Exported> {
    let place = Place::parse(place, &settings.base)?;
    place.check_name_for_export()?;
    let (project, _steady) = Project::open_steady(settings, observer)?;
    project.require()?;
    place.path().map(|path| project.checkout().resolve_typed(path)).transpose()?;
    let (store, mut pins) = (&project.store, Catalog::new(&project).pins()?);
    for (name, entry) in &project.lock.baselines {
        pins.push(Pin::current(store, name, entry)?);
    }
    let _uncollected = store.writer(observer);
    let held = match (since, &place) {
        (None, _) => None,
        (Some(since), Place::File(_)) => Some(held_by(&project, since, observer)?),
        (Some(_), _) => {
            return Err(
                Error::input("only an archive can leave out what another lock pins").hint(Remedy::ExportWithoutSince)
            );
        }
    };
    let project_files = ProjectFiles::of(&project)?;
    let contents = Contents { store, project_files: Some(&project_files), pins: &pins, held: held.as_ref(), observer };
    // What the other side would refuse is better refused here, where it can be mended.
    let prove = || {
        pins.iter().try_for_each(|pin| {
            fetch::prove(store, pin.pack).map_err(|error| error.about(pin.name).or_hint(Remedy::Refetch))
        })
    };
    let written = match &place {
        Place::File(path) => transfer::write_file(path, contents, prove)?,
        _ => {
            prove()?;
            transfer::publish(&place, contents, access(&project, observer)).map_err(|error| error.about(&place))?
        }
    };
    Ok(Exported { place: place.to_string(), lock: project.lock.digest(), packs: project.lock.packs.len(), written })
}

/// What the other side has, as far as this store can tell.
fn held_by(project: &Project, since: &Path, observer: &dyn Observer) -> Result<Inventory> {
    let (held, unknown) = Inventory::of_lock(&project.store, &other_lock(since, &Remedy::GiveOtherLock)?)?;
    if unknown > 0 {
        let skills = text::count(unknown, "file list");
        observer.note(
            Level::Warning,
            &format!("the store is missing {skills} of that lock, so the archive may be larger than needed"),
        );
    }
    Ok(held)
}

/// The lock in `file`, with each entry intact.
fn other_lock(file: &Path, remedy: &Remedy) -> Result<Lock> {
    let wrong = |why: &str| Error::input(format!("{} is not {why}", text::path(file))).hint(remedy);
    if !file.is_file() {
        return Err(wrong("a file"));
    }
    let lock = Lock::parse(&text::decode(&fs::read(file).at("read", file)?));
    lock.and_then(|lock| lock.check_intact().map(|()| lock)).map_err(|error| match error.kind() {
        ErrorKind::Mismatch => wrong("a valid lock").also(error),
        _ => error.about(text::path(file)),
    })
}

/// Removes from the mirror in `folder` what none of `locks` needs.
pub fn prune(folder: &Path, locks: &[PathBuf], dry_run: bool, observer: &dyn Observer) -> Result<Pruned> {
    let mut commits = BTreeSet::new();
    for file in locks {
        commits.extend(other_lock(file, &Remedy::NameLocksToKeep)?.roots().commits);
    }
    transfer::prune(folder, commits, dry_run, observer)
}

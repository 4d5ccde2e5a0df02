//! `sync`: makes the lock follow the manifest, and the store and the copies follow the lock.

use crate::base::error::Result;
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::fetch::Fetcher;
use crate::install;
use crate::model::{Consent, Digest};
use crate::plan::{Intent, LockReading, Plan, Transaction};
use crate::project::{LOCK_FILE, Settings};
use crate::resolve::Target;
use crate::transfer::{Place, ProjectFiles};

mod adopt;

/// How to sync.
#[derive(Debug, Clone, Default)]
pub struct Sync {
    /// Rebuild the lock from the manifest, at the commits that it records.
    pub relock: bool,
    /// An archive or a mirror to restore from. Where there is no lock, the one there is adopted.
    pub from: Option<String>,
    /// The digest that the lock must have.
    pub expect: Option<Digest>,
    /// Consent to the grants that a changed `rev` brings.
    pub allow: Vec<Consent>,
    /// How copies are installed.
    pub install: install::Options,
}

/// Plans to sync the project that `settings` finds.
pub fn sync(settings: Settings, options: Sync, observer: &dyn Observer) -> Result<Plan> {
    let mut transaction = match options.relock {
        true => Transaction::edit(settings, LockReading::CommitsOnly, observer)?,
        false => Transaction::begin(settings, LockReading::AsWritten, observer)?,
    };
    let has_lock = transaction.has_lock();
    if let Some(from) = &options.from {
        transaction.settle_baseline(observer, |fetcher, intent| match has_lock {
            true => fetcher.use_place(from).map(drop),
            false => adopt::adopt_baseline(fetcher, intent, from, options.expect),
        })?;
    }
    transaction.plan(observer, |fetcher, intent| {
        (intent.allow, intent.chores.install) = (options.allow, options.install);
        fetcher.allow_outside(options.install.allow_outside);
        let place = options.from.map(|typed| fetcher.use_place(&typed)).transpose()?;
        if let Some(place) = place.as_ref().filter(|_| !has_lock) {
            return adopt::adopt(fetcher, intent, place, options.expect);
        }
        fetcher.project.require()?;
        fetcher.project.lock.check_digest(options.expect).map_err(|error| error.about(LOCK_FILE))?;
        // The lock that was checked is the lock that is used.
        intent.is_locked |= options.expect.is_some();
        follow_own_folders(fetcher, intent)?;
        place.map_or(Ok(()), |place| receive(fetcher, intent, &place))
    })
}

/// Moves the pin of each pack whose folder, in the project, has been edited.
fn follow_own_folders(fetcher: &Fetcher<'_>, intent: &mut Intent) -> Result<()> {
    let request = &mut intent.request;
    // A refused source is not read. Installing then takes its copies away, and reports the refusal.
    for (name, spec) in
        request.manifest.packs.iter().filter(|(_, spec)| fetcher.gate.admit_source(&spec.source).is_ok())
    {
        let Some(commit) = fetcher.own_folder_commit(spec).map_err(|error| error.about(name))? else { continue };
        let Some(old) = request.earlier.packs.get(name).filter(|old| old.has_source_of(spec)) else { continue };
        if intent.is_locked {
            old.check_follows_folder(name, commit)?;
        }
        // Rebuilding settles a merge of two edits too.
        if old.pin.commit != commit || request.rebuilds {
            if !request.rebuilds {
                old.check_intact(name)?;
            }
            request.targets.insert(name.clone(), Target { commit: Some(commit), ..Target::default() });
        }
    }
    Ok(())
}

/// Takes from `place` what the project's own lock names, and the reviews.
fn receive(fetcher: &Fetcher<'_>, intent: &mut Intent, place: &Place) -> Result<()> {
    let lock = &fetcher.project.lock;
    let is_own = |files: &ProjectFiles| files.lock().is_ok_and(|theirs| theirs.digest() == lock.digest());
    intent.chores.reviews = match place {
        _ if place.is_archive() => Some(fetcher.project_files()?),
        // A mirror may serve many projects, and its reviews are those of the last to export.
        Place::Folder(_) => fetcher.project_files().ok().filter(is_own),
        _ => None,
    };
    fetcher.unpack(lock)?;
    if intent.chores.reviews.as_ref().is_some_and(|files| !is_own(files)) {
        fetcher
            .observer
            .note(Level::Warning, &format!("the lock in {place} differs from this project's; using this project's"));
        fetcher.observer.suggest(&Remedy::TakePinFrom(place.to_string()));
    }
    Ok(())
}

//! `sync`: makes the lock follow the manifest, and the store and the copies follow the lock.

use std::collections::BTreeMap;

use super::change::{Change, Reading, Request};
use super::outcome::Outcome;
use super::pinning::Target;
use super::restore;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::install;
use crate::model::{Consent, Digest, PackName};
use crate::project::{LOCK_FILE, Lock, Settings};
use crate::transfer::{Papers, Place, Supplier};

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

/// Syncs the project that `settings` finds.
pub fn sync(settings: Settings, options: Sync, observer: &dyn Observer) -> Result<Outcome> {
    let from = options.from.as_deref().map(restore::supplier).transpose()?;
    let reading = if options.relock { Reading::CommitsOnly } else { Reading::AsWritten };
    let mut change = Change::begin(settings, reading, observer)?;
    if options.relock {
        change.require_unlocked("sync --relock")?;
    }
    match from {
        Some(from) if !change.before.root.join(LOCK_FILE).exists() => adopt::adopt(&mut change, from, options.expect)?,
        from => {
            change.before.require()?;
            check_expected(&change.before.lock, options.expect).map_err(|error| error.about(LOCK_FILE))?;
            // The lock that was checked is the lock that is used.
            change.before.settings.locked |= options.expect.is_some();
            from.map(|from| receive(&mut change, from)).transpose()?;
        }
    }
    let targets = stale_packs(&change);
    change.settle(Request { targets, allow: options.allow, install: options.install, ..Request::default() })
}

pub(super) fn check_expected(lock: &Lock, expect: Option<Digest>) -> Result<()> {
    match expect.map(|expected| (expected, lock.digest())) {
        Some((expected, found)) if expected != found => {
            Err(Error::mismatch(format!("it is not the expected lock\n  expected {expected}\n  found    {found}"))
                .hint("compare with the digest that `skillhold export` printed, and find out what changed"))
        }
        _ => Ok(()),
    }
}

/// Restores what the project's own lock names.
fn receive(change: &mut Change<'_>, from: Supplier) -> Result<()> {
    let project = change.before.clone();
    let is_own = |papers: &Papers| papers.lock().is_ok_and(|theirs| theirs.digest() == project.lock.digest());
    let papers = match &from.place {
        _ if from.is_archive() => Some(restore::papers(change, &from)?),
        // A mirror may serve many projects, and its reviews are those of the last to export.
        Place::Folder(_) => restore::papers(change, &from).ok().filter(is_own),
        _ => None,
    };
    let place = from.place.to_string();
    let mut packs: Vec<_> = project.lock.packs.iter().collect();
    packs.retain(|(name, pack)| project.manifest.packs.contains_key(*name) && pack.check_intact(name).is_ok());
    restore::receive(change, from, &packs)?;
    let Some(papers) = papers else { return Ok(()) };
    if !is_own(&papers) {
        let note = format!(
            "{place} has another lock, and this project's decides; `skillhold add PACK --from {place}` takes a pin from it"
        );
        change.observer.note(Level::Warning, &note);
    }
    restore::file_reviews(change, &papers)
}

/// The packs that are chosen again at their locked commits, with what the places have for that.
fn stale_packs(change: &Change<'_>) -> BTreeMap<PackName, Target<'static>> {
    let project = &change.before;
    let mut targets = BTreeMap::new();
    for (name, spec) in project.manifest.packs.iter().filter(|_| !project.settings.locked) {
        let Some(old) = project.lock.packs.get(name).filter(|old| old.has_source_of(spec)) else { continue };
        if change.disputed.is_some() || (!old.is_fresh(spec) && old.check_intact(name).is_ok()) {
            let nominated = restore::prepare_choice(change, name, old, &spec.choice());
            targets.insert(name.clone(), Target { nominated, ..Target::default() });
        }
    }
    targets
}

//! `update --from` and `diff --from`: the whole project against the lock of an archive or a mirror.
//!
//! Each pack is pinned again from the bytes that came, so nothing that the other lock says of grants is believed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::diff::{Depth, Diff};
use crate::fetch::{Fetcher, read_patch, read_stored};
use crate::install;
use crate::model::{Consent, Digest, PackName};
use crate::plan::baseline::BaselineIntent;
use crate::plan::{Intent, LockReading, Plan, Transaction, check_patch_files};
use crate::project::{Choice, Extends, Lock, LockedPack, Manifest, PackSpec, Project, Settings};
use crate::resolve::Target;
use crate::source::Source;
use crate::transfer::ProjectFiles;

/// Where to take a lock from, and how.
#[derive(Debug, Clone, Default)]
pub struct Receive {
    /// An archive or a mirror.
    pub from: String,
    /// The digest that the lock there must have.
    pub expect: Option<Digest>,
    /// Consent to new or changed grants.
    pub allow: Vec<Consent>,
    /// Whether to leave the agents' folders as they are.
    pub no_install: bool,
    /// How copies are installed.
    pub install: install::Options,
}

/// Plans to move every pack to the lock at that place. Consent, policy and agents stay the project's own.
pub fn update(settings: Settings, receive: Receive, observer: &dyn Observer) -> Result<Plan> {
    let mut transaction = Transaction::edit(settings, LockReading::AsWritten, observer)?;
    require(&transaction.project, &receive.from)?;
    let mut digest = receive.expect;
    transaction.settle_baseline(observer, |fetcher, intent| {
        let (_, lock) = open(fetcher, &receive.from, digest)?;
        digest = Some(lock.digest());
        take_baseline(fetcher, intent, lock)
    })?;
    transaction.plan(observer, |fetcher, intent| {
        let (files, lock) = open(fetcher, &receive.from, digest)?;
        observer.note(Level::Status, &format!("Using the exported lock {}", lock.digest()));
        if receive.expect.is_none() {
            observer.suggest(&Remedy::CompareDigest);
        }
        fetcher.unpack(&lock)?;
        let theirs = files.manifest()?;
        intent.request.manifest.packs.retain(|name, spec| spec.inherited.is_some() || lock.packs.contains_key(name));
        for (name, pack) in &lock.packs {
            take_pack(fetcher, intent, (name, pack), &theirs)?;
        }
        intent.chores.backs_up_patches = true;
        (intent.chores.no_install, intent.chores.install) = (receive.no_install, receive.install);
        (intent.allow, intent.keeps_own_folders, intent.chores.reviews) = (receive.allow, true, Some(files));
        Ok(())
    })
}

/// Compares the project's lock with the one at `from`, for the named packs or for all.
pub fn diff(project: &Project, from: &str, packs: &[String], depth: Depth, observer: &dyn Observer) -> Result<Diff> {
    require(project, from)?;
    let mut fetcher = Fetcher::new(project, observer)?;
    let (_, lock) = open(&mut fetcher, from, None)?;
    observer.note(Level::Status, &format!("Comparing with the exported lock {}", lock.digest()));
    fetcher.unpack(&lock)?;
    super::diff::locks(&fetcher, [&project.lock, &lock], packs, depth)
}

/// A site with no project yet starts one from the same place.
fn require(project: &Project, from: &str) -> Result<()> {
    let Err(error) = project.require() else { return Ok(()) };
    // Its display has no credential.
    Err(error.hint(Remedy::StartFrom(crate::transfer::Place::parse(from, &project.settings.base)?.to_string())))
}

/// Makes `from` all that `fetcher` has besides the store, and reads the lock there.
pub(super) fn open(fetcher: &mut Fetcher<'_>, from: &str, expect: Option<Digest>) -> Result<(ProjectFiles, Lock)> {
    let place = fetcher.use_place(from)?;
    fetcher.confine();
    let files = fetcher.project_files()?;
    let lock = files.lock().map_err(|error| error.about(&place))?;
    lock.check_digest(expect).map_err(|error| error.about(format_args!("the lock in {place}")))?;
    Ok((files, lock))
}

/// Moves the baseline to where `lock` has it. A baseline holds policy, so no other lock drops or replaces one.
pub(super) fn take_baseline(fetcher: &Fetcher<'_>, intent: &mut BaselineIntent, lock: Lock) -> Result<()> {
    let theirs = lock.baseline_of(None).map(|(_, entry)| entry);
    if let Some(own) =
        intent.extends.as_ref().filter(|own| theirs.is_none_or(|theirs| !own.source.is_same(&theirs.source)))
    {
        return Err(Error::policy(format!("this project extends {}, but the exported project does not", own.source))
            .hint("to drop that baseline and its policy, first remove `extends` from packs.toml"));
    }
    if let Some(theirs) = theirs {
        fetcher.unpack(&lock.with_packs([].into()))?;
        intent.extends = Some(Extends { source: theirs.source.clone(), rev: theirs.pin.rev.clone() });
        (intent.commit, intent.takes_over) = (Some(theirs.pin.commit), true);
        intent.exported = Some(lock);
    }
    Ok(())
}

fn take_pack(
    fetcher: &Fetcher<'_>,
    intent: &mut Intent,
    (name, pack): (&PackName, &LockedPack),
    theirs: &Manifest,
) -> Result<()> {
    let request = &mut intent.request;
    fetcher.restore(name, pack)?;
    warn_of_own_folder(fetcher, name, pack);
    let spec = request.manifest.packs.entry(name.clone()).or_insert_with(|| new_spec(pack, theirs.packs.get(name)));
    if spec.baseline() != pack.baseline.as_ref() {
        return Err(Error::mismatch(format!("the exported lock and its baseline pin {name} differently"))
            .hint("export again from a project that passes `skillhold verify`"));
    }
    (spec.source, spec.rev) = (pack.source.clone(), pack.pin.rev.clone());
    let is_still_there = |id: &_| pack.pin.units.contains_key(id);
    let overrides: BTreeSet<_> =
        std::mem::take(&mut spec.choice.overrides).into_iter().filter(is_still_there).collect();
    spec.choice = Choice { overrides, ..pack.choice.clone() };
    let target = Target { commit: Some(pack.pin.commit), exported: Some(pack.clone()), ..Target::default() };
    let old = request.earlier.packs.get(name);
    if target.is_met_by(spec, old) {
        return Ok(());
    }
    for (_, file, digest) in pack.patches().filter(|_| pack.baseline.is_none()) {
        let own = read_patch(fetcher.project, file)?.map(|bytes| Digest::of_file(&bytes));
        if own.is_some_and(|own| own != digest) {
            // Only a patch that the old lock names is replaced. It may be this side's own, so it goes to a backup.
            old.map_or(Ok(()), |old| check_patch_files(fetcher.project, name, old))?;
            if old.is_none_or(|old| old.patches().all(|(_, pinned, _)| pinned != file)) {
                return Err(Error::input(format!("the exported patch would overwrite {file}")).hint("move it away"));
            }
            request.files.insert(file.clone(), Some(read_stored(&fetcher.project.store, digest)?));
        }
    }
    request.targets.insert(name.clone(), target);
    Ok(())
}

/// The lock follows a directory of the project, and this side may have another at the path that the export names.
pub(super) fn warn_of_own_folder(fetcher: &Fetcher<'_>, name: &PackName, pack: &LockedPack) {
    let (Source::Folder(path), project) = (&pack.source, fetcher.project) else { return };
    let is_here = |real: PathBuf| real.starts_with(&project.root) && real.is_dir();
    if !project.lock.packs.contains_key(name) && project.checkout().resolve(path.as_str()).is_ok_and(is_here) {
        let warning = format!(
            "{name} comes from the directory {}, which exists here too; the next sync pins what that holds, so move it \
             away unless it is the same pack",
            pack.source
        );
        fetcher.observer.note(Level::Warning, &warning);
    }
}

/// The table of a pack that is new here. Of its agents, only that it has none comes along.
fn new_spec(pack: &LockedPack, theirs: Option<&PackSpec>) -> PackSpec {
    let mut spec = PackSpec::new(pack.source.clone());
    if let Some(theirs) = theirs {
        (spec.label, spec.category) = (theirs.label.clone(), theirs.category.clone());
        spec.copy.clone_from(&theirs.copy);
        spec.agents = theirs.agents.clone().filter(|agents| agents.iter().all(|agent| agent.trim() == "none"));
    }
    spec
}

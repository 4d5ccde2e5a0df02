//! Takes over the lock of an archive or a mirror, in a folder that has none.
//!
//! The manifest is written afresh from that lock, key by key. So policy, signers, consent, mirrors
//! and folders cannot come along, and neither can any key that is added in future.

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::fetch::Fetcher;
use crate::install::Agent;
use crate::model::Digest;
use crate::ops::receive;
use crate::plan::Intent;
use crate::plan::baseline::BaselineIntent;
use crate::project::{Lock, MANIFEST_FILE, Manifest, PackSpec, Project};
use crate::transfer::Place;

/// A baseline comes along, unless the project has a manifest that names none. Its policy can only add rules.
pub(super) fn adopt_baseline(
    fetcher: &mut Fetcher<'_>,
    intent: &mut BaselineIntent,
    from: &str,
    expect: Option<Digest>,
) -> Result<()> {
    let Project { manifest, settings, .. } = fetcher.project;
    if settings.locked || (manifest.extends.is_none() && !manifest.packs.is_empty()) {
        return Ok(());
    }
    let (_, lock) = receive::open(fetcher, from, expect)?;
    receive::take_baseline(fetcher, intent, lock)
}

/// Nothing in the project is written unless every pack is proved, and from `place` alone.
pub(super) fn adopt(
    fetcher: &mut Fetcher<'_>,
    intent: &mut Intent,
    place: &Place,
    expect: Option<Digest>,
) -> Result<()> {
    if intent.is_locked {
        let refusal = format!("there is no packs.lock, and locked mode forbids using the one in {place}");
        return Err(Error::input(refusal).hint(Remedy::BringLockOrUnlock));
    }
    fetcher.confine();
    let (files, manifest) = (fetcher.project_files()?, &mut intent.request.manifest);
    let mut lock = files.lock().map_err(|error| error.about(place))?;
    lock.check_digest(expect).map_err(|error| error.about(format_args!("the lock in {place}")))?;
    let digest = lock.digest();
    if manifest.packs.values().all(|spec| spec.inherited.is_some()) {
        fill(manifest, &lock, &files.manifest().map_err(|error| error.about(place))?, fetcher.observer);
    }
    for (name, spec) in &manifest.packs {
        if !lock.packs.get(name).is_some_and(|pack| pack.has_source_of(spec)) {
            return Err(Error::mismatch(format!(
                "{place} does not pin {name} at the source and `rev` that {MANIFEST_FILE} gives"
            ))
            .hint("use the packs.toml that it was exported with, or run this in an empty directory"));
        }
        fetcher.gate.admit_source(&spec.source).map_err(|error| error.about(name))?;
    }
    lock.packs.retain(|name, _| manifest.packs.contains_key(name));
    lock.packs.iter().for_each(|(name, pack)| receive::warn_of_own_folder(fetcher, name, pack));
    fetcher.unpack(&lock)?;
    fetcher.observer.note(Level::Status, &format!("Using the exported lock {digest}"));
    if expect.is_none() {
        fetcher.observer.suggest(&Remedy::CompareDigest);
    }
    intent.request.earlier = lock.with_baselines(fetcher.project.lock.baselines.clone());
    intent.chores.reviews = Some(files);
    Ok(())
}

/// Gives `manifest` the keys that each entry of `lock` was made from, and the harmless ones of `theirs`.
fn fill(manifest: &mut Manifest, lock: &Lock, theirs: &Manifest, observer: &dyn Observer) {
    let mut has_folders = false;
    let mut named = |agents: &Option<Vec<String>>| {
        let agents = agents.as_ref()?.iter().map(|agent| agent.trim()).filter(|agent| *agent != "none");
        let (names, folders): (Vec<_>, Vec<_>) = agents.partition(|agent| Agent::named(agent).is_some());
        has_folders |= !folders.is_empty();
        (folders.is_empty() || !names.is_empty()).then(|| names.into_iter().map(str::to_owned).collect::<Vec<_>>())
    };
    let has_own_agents = manifest.agents.is_some();
    manifest.agents = manifest.agents.take().or(named(&theirs.agents));
    for (name, pack) in &lock.packs {
        if let Some(inherited) = manifest.packs.get_mut(name) {
            inherited.choice.exclude.extend(pack.choice.exclude.iter().cloned());
            continue;
        }
        let (rev, choice) = (pack.pin.rev.clone(), pack.choice.clone());
        let mut spec = PackSpec { rev, choice, ..PackSpec::new(pack.source.clone()) };
        if let Some(theirs) = theirs.packs.get(name) {
            (spec.label, spec.category) = (theirs.label.clone(), theirs.category.clone());
            spec.copy.clone_from(&theirs.copy);
            spec.agents = named(&theirs.agents).filter(|agents| agents.is_empty() || !has_own_agents);
        }
        manifest.packs.insert(name.clone(), spec);
    }
    let left_out = [
        (has_folders, "directories in `agents`"),
        (theirs.packs.values().any(|spec| !spec.allow.is_empty()), "`allow`"),
        (theirs.packs.values().any(|spec| !spec.writable.is_empty()), "`writable`"),
        (!theirs.mirrors.is_empty(), "`mirrors`"),
        (theirs.policy.is_some(), "[policy]"),
    ];
    let keys = text::some_of(left_out.iter().filter(|(is_there, _)| *is_there).map(|(_, key)| key), left_out.len());
    if !keys.is_empty() {
        observer.note(
            Level::Warning,
            &format!("did not copy these settings from the export; set them yourself if you want them: {keys}"),
        );
    }
}

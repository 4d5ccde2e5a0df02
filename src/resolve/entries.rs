//! Gives ids to the units of the packs that were pinned, and makes their entries for the lock.

use std::collections::BTreeMap;

use super::homes::Known;
use super::ids::{Naming, assign_ids};
use super::patches::Patching;
use super::pin::{Kept, Pinned, select_elsewhere};
use super::{Draft, Gap, GapKind, Request, Strictness, chosen_plugins};
use crate::base::error::Result;
use crate::base::events::{Level, Observer};
use crate::base::text;
use crate::catalog::Pin;
use crate::fetch::Fetcher;
use crate::model::{GitId, PackName, RelPath, SkillId};
use crate::project::{Choice, LockedPack, PatchFiles, Revision};
use crate::store::Store;

type Entries = BTreeMap<PackName, LockedPack>;

/// The entries of `pinned`, beside the `others` that stay. What they settle on is written into the manifest.
pub(super) fn of(
    fetcher: &Fetcher<'_>,
    request: &mut Request,
    pinned: &mut BTreeMap<PackName, Pinned>,
    others: &Entries,
    gaps: &mut Vec<Gap>,
) -> Result<Entries> {
    let (store, observer, mut entries) = (&fetcher.project.store, fetcher.observer, Entries::new());
    if pinned.is_empty() {
        return Ok(entries);
    }
    let previous = |name: &PackName| request.earlier.packs.get(name).map(|old| &old.pin);
    let namings = pinned.iter().map(|(pack, Pinned { draft, choice, .. })| Naming {
        pack,
        draft,
        rename: &choice.rename,
        previous: previous(pack),
    });
    let all_named = assign_ids(&Vec::from_iter(namings), ids_of(others.iter()))?;
    for ((name, pinned), named) in pinned.iter_mut().zip(all_named) {
        let Some(spec) = request.manifest.packs.get_mut(name) else { continue };
        report_paths(name, pinned, observer);
        if let Some(own) = request.manifest.inherited.get_mut(name) {
            pinned.moves.rewrite_exclude(&mut own.exclude);
        }
        let target = request.targets.get(name);
        let merges_from = request.earlier.packs.get(name).filter(|_| target.is_some_and(|target| target.merges));
        let exported = target.and_then(|target| target.exported.as_ref());
        let patching = Patching { fetcher, name, merges_from, exported, files: &mut request.files };
        patching.apply(&mut pinned.choice, &mut pinned.draft, &named.ids)?;
        let mut pin = pinned.draft.to_revision(spec.rev.clone(), &named.ids, store)?;
        let exported = request.targets.get(name).and_then(|target| target.exported.as_ref());
        pin.tag = fetcher.tag_at(
            &spec.source,
            spec.rev.as_deref(),
            pin.commit,
            [exported, request.earlier.packs.get(name)],
        )?;
        if pinned.is_moved || previous(name).is_some_and(|old| !request.rebuilds && old.units.len() < pin.units.len()) {
            pinned.draft.warn(name, observer);
            gaps.extend(pinned.draft.gaps(name, &named.ids, store, spec)?);
        } else if let Some(old) = previous(name).filter(|old| old.units.len() > pin.units.len()) {
            let has_left = |gap: &Gap| old.folders().contains_key(gap.site.target.as_str());
            let all = pinned.draft.gaps(name, &named.ids, store, spec)?.into_iter();
            gaps.extend(all.filter(|gap| gap.site.kind == GapKind::Unchosen && has_left(gap)));
        }
        spec.choice = pinned.choice.clone();
        for (from, id, owner) in named.qualified {
            observer.note(
                Level::Status,
                &format!("{name}: `{from}` gets the id `{id}`, because {owner} already uses that id"),
            );
            spec.choice.rename.insert(from, id);
        }
        let kept = pinned.kept.iter().map(|kept| kept_revision(name, kept, &spec.choice, &pin, store));
        let kept = kept.collect::<Result<_>>()?;
        let entry = LockedPack::new(name, spec.source.clone(), spec.choice.clone(), pin, kept);
        let entry = match spec.baseline() {
            Some(baseline) => entry.edited(name, |entry| entry.baseline = Some(baseline.clone())),
            None => entry,
        };
        entries.insert(name.clone(), entry);
    }
    Ok(entries)
}

/// The entry that a pack would have at another commit. A skill that it names and the commit lacks is left out.
pub fn preview(fetcher: &Fetcher<'_>, pin: Pin<'_>, rev: Option<String>, commit: GitId) -> Result<LockedPack> {
    let (Pin { name, pack, .. }, project) = (pin, fetcher.project);
    let (mut ingest, mut choice) = (fetcher.open(&pack.source, commit, Some(pack))?, pack.choice.clone());
    let picked = select_elsewhere(&mut ingest, name, &mut choice, &Known::of(fetcher, pack))?;
    let plugins = chosen_plugins(&mut ingest, &choice, Strictness::Lenient)?;
    let mut draft = Draft::with_builds(&mut ingest, name, picked, &plugins, &choice.include, &Default::default())?;
    let naming = Naming { pack: name, draft: &draft, rename: &choice.rename, previous: Some(&pack.pin) };
    let ids = ids_for(naming, project.lock.packs.iter().filter(|(other, _)| *other != name))?;
    let patching = Patching { fetcher, name, merges_from: Some(pack), exported: None, files: &mut PatchFiles::new() };
    // What clashes with a patch is what has to be read.
    if let Err(error) = patching.apply(&mut choice, &mut draft, &ids) {
        fetcher
            .observer
            .note(Level::Warning, &format!("{error}\n  comparing with upstream's files, without that patch"));
    }
    let mut revision = draft.to_revision(rev, &ids, &project.store)?;
    revision.tag = fetcher.tag_at(&pack.source, revision.rev.as_deref(), commit, [Some(pack), None])?;
    Ok(pack.clone().edited(name, |pack| pack.pin = revision))
}

fn kept_revision(name: &PackName, kept: &Kept, choice: &Choice, current: &Revision, store: &Store) -> Result<Revision> {
    let rename = choice.rename.clone().into_iter().chain(kept.rename.clone()).collect();
    let naming = Naming { pack: name, draft: &kept.draft, rename: &rename, previous: Some(current) };
    let ids = kept.ids.clone().map_or_else(|| ids_for(naming, [].into_iter()), Ok)?;
    kept.draft.to_revision(Some(kept.rev.clone()), &ids, store)
}

fn ids_for<'a>(
    naming: Naming<'a>,
    others: impl Iterator<Item = (&'a PackName, &'a LockedPack)>,
) -> Result<Vec<SkillId>> {
    Ok(assign_ids(&[naming], ids_of(others))?.into_iter().flat_map(|named| named.ids).collect())
}

fn ids_of<'a>(
    packs: impl Iterator<Item = (&'a PackName, &'a LockedPack)>,
) -> impl Iterator<Item = (&'a SkillId, &'a PackName)> {
    packs.flat_map(|(name, pack)| pack.pin.units.keys().map(move |id| (id, name)))
}

/// Says which paths the manifest changes.
fn report_paths(name: &PackName, Pinned { moves, .. }: &Pinned, observer: &dyn Observer) {
    let note = |text: String| observer.note(Level::Status, &format!("{name}: {text}"));
    if let Some(scope) = &moves.scope {
        note(format!("its skills moved to `{}`", scope.clone().unwrap_or_else(RelPath::root)));
    }
    for (old, new) in moves.paths.iter().chain(&moves.exclusions) {
        note(format!("`{}` moved to `{}`", text::line(old), text::line(new)));
    }
    for (path, id) in &moves.ids {
        note(format!("`{id}` was renamed upstream (at `{}`), and keeps its id here", text::line(path)));
    }
}

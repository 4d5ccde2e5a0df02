//! `add --from`: the pin and the bytes come from an archive or a mirror, and git is never asked.

use std::collections::{BTreeMap, BTreeSet};

use super::{Add, RequestedPack, folder, name};
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Silent};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::fetch::Fetcher;
use crate::git::Address;
use crate::model::{PackName, RelPath, SkillId};
use crate::plan::Intent;
use crate::project::{Choice, Lock, LockedPack, LockedUnit, PackSpec, Project, tidy_paths};
use crate::resolve::{self, Earlier, Strictness, Target};
use crate::source::Source;

/// Writes the pack that `add` names into the manifest. What `add` leaves open is as it was exported.
pub(super) fn choose(
    fetcher: &mut Fetcher<'_>,
    intent: &mut Intent,
    place: &str,
    add: &Add,
) -> Result<(PackName, Target)> {
    let (place, project) = (fetcher.use_place(place)?, fetcher.project);
    fetcher.confine();
    let files = fetcher.project_files()?;
    let lock = files.lock().map_err(|error| error.about(&place))?;
    lock.check_digest(add.expect).map_err(|error| error.about(format_args!("the lock in {place}")))?;
    let (their_name, pack) = find(&lock, add, project).map_err(|error| error.about(&place))?;
    fetcher.gate.admit_source(&pack.source)?;
    fetcher.unpack(&lock.with_packs([(their_name.clone(), pack.clone())].into()))?;
    fetcher.restore(their_name, &pack)?;

    let manifest = &project.manifest;
    let is_same = |spec: &PackSpec| spec.source.is_same(&pack.source);
    let is_free = manifest.packs.iter().all(|(own, spec)| own.key() != their_name.key() && !is_same(spec));
    let their_name_fits = is_free || manifest.packs.get(their_name).is_some_and(is_same);
    let path = folder(add.path.as_ref())?.or(pack.choice.path.clone());
    let name =
        name(manifest, &pack.source, path.as_ref(), add.name.as_ref().or(their_name_fits.then_some(their_name)))?;
    let theirs = files.manifest().ok().and_then(|mut manifest| manifest.packs.remove(their_name));
    let spec = intent.request.manifest.packs.entry(name.clone()).or_insert_with(|| as_exported(&pack, theirs, add));
    spec.rev.clone_from(&pack.pin.rev);
    RequestedPack { name: name.clone(), source: pack.source.clone(), rev: None, path, skill: None, commit: None }
        .write(intent, add)?;
    if let Some(spec) = intent.request.manifest.packs.get_mut(&name) {
        compare(fetcher, &name, &mut spec.choice, &pack, add).map_err(|error| error.about(&name))?;
    }
    crate::ops::receive::warn_of_own_folder(fetcher, &name, &pack);
    intent.chores.reviews = Some(files);
    Ok((name, Target { commit: Some(pack.pin.commit), exported: Some(pack), merges: false }))
}

/// The table of a new pack. Consent, agents and overrides are this project's to decide.
fn as_exported(pack: &LockedPack, theirs: Option<PackSpec>, add: &Add) -> PackSpec {
    let mut choice = Choice { overrides: BTreeSet::new(), ..pack.choice.clone() };
    if !add.skills.is_empty() || !add.plugins.is_empty() {
        (choice.skills, choice.plugins, choice.exclude) = (Some(BTreeSet::new()), BTreeSet::new(), BTreeSet::new());
    }
    let (label, category) = theirs.map(|spec| (spec.label, spec.category)).unwrap_or_default();
    PackSpec { choice, label, category, ..PackSpec::new(pack.source.clone()) }
}

/// The pack that `add` names, by its name in `lock` or by its source, with only the revision that it asks for.
fn find<'a>(lock: &'a Lock, add: &Add, project: &Project) -> Result<(&'a PackName, LockedPack)> {
    let typed = add.source.trim();
    let (word, mut rev) = typed.split_once('@').map_or((typed, None), |(word, rev)| (word, Some(rev.to_owned())));
    let is_named = |name: &PackName| word.is_empty() || name.as_str().eq_ignore_ascii_case(word);
    let mut found: Vec<_> = lock.packs.iter().filter(|(name, _)| is_named(name)).collect();
    if found.is_empty() {
        let is_typed = |source: &Source| !source.is_git() && [source.as_str(), &source.canonical()].contains(&typed);
        found = lock.packs.iter().filter(|(_, pack)| is_typed(&pack.source)).collect();
        rev = rev.filter(|_| found.is_empty());
    }
    if found.is_empty()
        && let Ok(address) = Address::parse(typed, &project.settings.base, &project.root)
    {
        if address.names_a_part() {
            return Err(Error::input("the address of an exported pack cannot include a revision or path")
                .hint(Remedy::SplitAddress));
        }
        let source = Source::Git(address.url);
        (found, rev) = (lock.packs.iter().filter(|(_, pack)| pack.source.is_same(&source)).collect(), address.rev);
    }
    let [(name, pack)] = found[..] else {
        let problem = if found.is_empty() { "it has no such pack" } else { "it has several packs" };
        return Err(Error::input(problem).hint(format!("name one of {}", text::some_of(lock.packs.keys(), 20))));
    };
    let revision =
        pack.revisions().find(|pin| rev.iter().chain(&add.rev).all(|rev| pin.is_called(rev))).ok_or_else(|| {
            Error::input(format!("it does not have {name} at that revision")).hint(format!(
                "the exported revisions are {}",
                text::some_of(pack.revisions().map(|pin| pin.name()), 20)
            ))
        })?;
    let choice = Choice { keep: BTreeSet::new(), ..pack.choice.clone() };
    Ok((name, LockedPack::new(name, pack.source.clone(), choice, revision.clone(), Vec::new())))
}

/// A project keeps its own choice, so each way in which that differs from what was exported is named.
fn compare(fetcher: &Fetcher<'_>, name: &PackName, choice: &mut Choice, pack: &LockedPack, add: &Add) -> Result<()> {
    let mut ingest = fetcher.open(&pack.source, pack.pin.commit, Some(pack))?;
    let exported = BTreeSet::from_iter(pack.pin.skills().map(|(_, unit)| unit.path.clone()));
    let plugins = Vec::from_iter(pack.pin.units.values().filter(|unit| unit.is_plugin()));
    let is_outside_plugins = |path: &&RelPath| plugins.iter().all(|plugin| path.below(&plugin.path).is_none());
    let old = fetcher.project.lock.packs.get(name);
    let mut select = |choice: &Choice| {
        let earlier = Earlier::of(name, [pack].into_iter().chain(old), choice, pack.pin.commit);
        resolve::select(&mut ingest, name, choice, &earlier, Strictness::Lenient, &Silent).map(|picked| picked.skills)
    };
    let chosen = BTreeSet::from_iter(select(choice)?);
    let typed = select(&Choice { skills: Some(tidy_paths(&add.skills)), ..choice.clone() })?;
    let (mut staying, mut missing) = (Vec::new(), Vec::new());
    for path in chosen.difference(&exported).filter(is_outside_plugins) {
        if ingest.has_folder(path)? { staying.push(path) } else { missing.push(path) }
    }
    if let Some(path) = typed.iter().find(|path| missing.contains(path)) {
        return Err(Error::mismatch(format!("`{path}` was not exported"))
            .hint("choose among the skills that were exported, or export more"));
    }
    let units = [pack].into_iter().chain(old).flat_map(|pack| &pack.pin.units);
    let ids: BTreeMap<_, _> = units.map(|(id, unit)| (&unit.path, id.as_str())).collect();
    let warn = |what: &str, paths: &[&RelPath]| {
        let names = text::some_of(paths.iter().map(|path| ids.get(path).copied().unwrap_or(path.as_str())), 20);
        if !paths.is_empty() {
            fetcher.observer.note(Level::Warning, &format!("{name}: {what}: {names}"));
        }
    };
    warn("no longer in the export, but still installed here until you remove them", &staying);
    warn("not in the export, so added to `exclude`", &missing);
    choice.exclude.extend(missing.iter().map(|path| format!("/{path}")));
    if let Some(old) = old {
        let has_other_patch =
            |(id, unit): &(&SkillId, &LockedUnit)| old.pin.units.get(*id).is_some_and(|own| own.patch != unit.patch);
        let patched = Vec::from_iter(pack.pin.units.iter().filter(has_other_patch).map(|(_, unit)| &unit.path));
        warn(
            "the export has other patches than this project, which keeps its own; `update --from` takes the export's",
            &patched,
        );
        let is_left_out =
            |path: &&RelPath| !choice.exclude.contains(path.as_str()) && !choice.exclude.contains(path.name());
        let left_out: Vec<_> = exported.difference(&chosen).filter(is_left_out).collect();
        let files: Vec<RelPath> =
            pack.choice.include.difference(&choice.include).filter_map(|path| path.parse().ok()).collect();
        for (take, paths) in [(Remedy::TakeSkill as fn(_) -> _, left_out), (Remedy::TakeFile, files.iter().collect())] {
            warn("in the export, but not selected in this project", &paths);
            if let Some(first) = paths.first() {
                fetcher.observer.suggest(&take(first.to_string()));
            }
        }
    } else {
        let is_chosen = |id: &SkillId| {
            pack.pin
                .units
                .get(id)
                .is_none_or(|unit| chosen.contains(&unit.path) || (unit.is_plugin() && !choice.plugins.is_empty()))
        };
        choice.patches.retain(|id, _| is_chosen(id));
        choice.rename.retain(|_, id| is_chosen(id));
    }
    Ok(())
}

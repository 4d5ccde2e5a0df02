//! A change settles the baseline first, since that decides which packs and policies the project has.

use std::borrow::Cow;

use super::Question;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::fetch::{self, Fetcher};
use crate::model::{GitId, PackName};
use crate::patch;
use crate::project::{Chain, Extends, LOCK_FILE, Lock, Manifest, PackSpec, Project};
use crate::resolve::Request;
use crate::resolve::baselines::{PinnedChain, inherited_targets, parent_of, pin_chain};
use crate::store::Writer;

/// What a command wants of the baseline. It starts as "keep it as it is pinned".
#[derive(Debug, Default)]
pub struct BaselineIntent {
    /// The manifest's `extends`.
    pub extends: Option<Extends>,
    /// The commit to move it to.
    pub commit: Option<GitId>,
    /// Another lock, whose entries of baselines are to be taken.
    pub exported: Option<Lock>,
    /// Whether its packs replace the project's own of the same name and source.
    pub takes_over: bool,
    /// What the user has to agree to.
    pub questions: Vec<Question>,
}

/// A project with its baseline as it will be, and its entries of packs as they were.
#[derive(Debug)]
pub struct Settled {
    /// The project.
    pub project: Project,
    pub(super) questions: Vec<Question>,
    /// Whether the command chose its commit, which settles a merge.
    pub(super) was_aimed: bool,
    /// Keeps the baseline's files from being collected.
    _writer: Writer,
}

/// Gets the baseline that `intend` asks for into the store. `None` if the project neither had nor gets one.
pub fn settle(
    project: &Project,
    observer: &dyn Observer,
    intend: impl FnOnce(&mut Fetcher<'_>, &mut BaselineIntent) -> Result<()>,
) -> Result<Option<Settled>> {
    let mut fetcher = Fetcher::for_baselines(project, observer)?;
    let mut intent = BaselineIntent { extends: project.manifest.extends.clone(), ..BaselineIntent::default() };
    intend(&mut fetcher, &mut intent)?;
    let BaselineIntent { extends, commit, exported, takes_over, questions } = intent;
    if extends.is_none() && project.lock.baselines.is_empty() {
        return Ok(None);
    }
    let earlier = exported.as_ref().unwrap_or(&project.lock);
    let is_pinned = |extends: &Extends| earlier.baseline_of(None).is_some_and(|(_, entry)| extends.is_pinned_by(entry));
    let PinnedChain { entries, chain } = match &extends {
        Some(extends) if is_pinned(extends) || !project.settings.locked => {
            let commit = commit.map_or_else(|| folder_commit(&fetcher, extends), |commit| Ok(Some(commit)));
            commit.and_then(|commit| pin_chain(&fetcher, extends, commit, earlier))?
        }
        Some(_) => return Err(stale("the pinned baseline does not match `extends` in packs.toml")),
        None => PinnedChain::default(),
    };
    for baseline in &chain {
        // A checkout may have changed a patch's line endings, and the lock names it without that.
        for file in baseline.manifest.patch_files() {
            fetcher.writer().put_file(&patch::normalised(&baseline.read(file.as_str())?))?;
        }
    }
    let lock = project.lock.with_baselines(entries);
    if project.settings.locked && !lock.has_entries_of(&project.lock) {
        return Err(stale("its baseline has changed"));
    }
    let manifest = inheriting(Manifest { extends, ..project.manifest.as_written() }, &chain, &lock, takes_over)?;
    let project = Project { baselines: Ok(chain), ..project.with(manifest, lock) };
    Ok(Some(Settled { project, questions, was_aimed: commit.is_some(), _writer: fetcher.finish().0 }))
}

/// `written` with the packs of `chain`. The project's keys go with a pack of `lock` that has left or has a new name.
fn inheriting(mut written: Manifest, chain: &Chain, lock: &Lock, takes_over: bool) -> Result<Manifest> {
    let mut manifest = written.clone();
    manifest.inherit(chain, takes_over)?;
    let inherited = || manifest.packs.iter().filter(|(_, spec)| spec.inherited.is_some());
    let has_left = |name: &PackName| manifest.inherited.contains_key(name) && inherited().all(|(own, _)| own != name);
    let left: Vec<_> = lock.packs.iter().filter(|(name, _)| has_left(name)).collect();
    if left.is_empty() {
        return Ok(manifest);
    }
    for (name, entry) in left {
        // Consent to a pack that has left must not wait for the next one of its name.
        let keys = written.inherited.remove(name).unwrap_or_default();
        let is_it = |(new, spec): &(&PackName, &PackSpec)| {
            !lock.packs.contains_key(*new)
                && entry.source.is_same(&spec.source)
                && entry.choice.path == spec.choice.path
        };
        if let Some((new, _)) = inherited().find(is_it) {
            written.inherited.entry(new.clone()).or_insert(keys);
        }
    }
    written.inherit(chain, takes_over).map(|()| written)
}

/// The project with the files of its pinned baseline, which are fetched if the store lacks them.
pub fn with_baseline<'p>(project: &'p Project, observer: &dyn Observer) -> Result<Cow<'p, Project>> {
    if project.baselines().is_ok() {
        return Ok(Cow::Borrowed(project));
    }
    let mut held = project.clone();
    held.settings.locked = true;
    let settled = settle(&held, observer, |_, intent| {
        intent.commit = project.lock.baseline_of(None).map(|(_, entry)| entry.pin.commit);
        Ok(())
    })?;
    Ok(Cow::Owned(Project { settings: project.settings.clone(), ..settled.map_or(held, |settled| settled.project) }))
}

/// The lock follows a baseline in a folder, as it does a pack in one.
fn folder_commit(fetcher: &Fetcher<'_>, extends: &Extends) -> Result<Option<GitId>> {
    let now = |_| fetcher.resolve(&extends.source, None).map(|found| found.commit);
    fetcher.baseline_folder(&extends.source).map(now).transpose()
}

fn stale(why: impl std::fmt::Display) -> Error {
    Error::mismatch(format!("{LOCK_FILE} is out of date: {why}")).hint(Remedy::SyncUnlocked)
}

/// Has each inherited pack pinned where its baseline has it, whatever the command asked for.
///
/// The fetcher's project is the settled one, and `found` is the lock from before that.
pub fn follow(fetcher: &Fetcher<'_>, request: &mut Request, found: &Lock, is_locked: bool) -> Result<()> {
    let project = fetcher.project;
    request.earlier = request.earlier.with_baselines(project.lock.baselines.clone());
    let mut is_moved = !project.lock.has_entries_of(found);
    for (name, mut target) in inherited_targets(project)? {
        let Some(spec) = request.manifest.packs.get(&name).filter(|spec| spec.keeps_to_baseline()) else {
            return Err(is_inherited(&name, project));
        };
        let (asked, old) = (request.targets.remove(&name), request.earlier.packs.get(&name));
        agree_to_folder(fetcher, &spec.source);
        if !target.is_met_by(spec, old) {
            if is_locked {
                return Err(stale(format_args!("pack {name} differs from the version that the baseline pins")));
            }
            is_moved = true;
        } else if asked.is_none() && !request.rebuilds {
            continue;
        }
        let given = spec.inherited.as_ref().map(|inherited| &inherited.given.allow);
        if let Some(allow) = given.filter(|allow| old.is_none() && !allow.iter().all(|own| spec.allow.includes(own))) {
            let note = format!(
                "{name}: the baseline allows {}, but each project must allow grants itself",
                text::some_of(allow.iter(), 8)
            );
            fetcher.observer.note(Level::Status, &note);
        }
        // The `--from` place knows the pack by its own entry.
        let from_place = asked.filter(|asked| asked.commit == target.commit).and_then(|asked| asked.exported);
        target.exported = target.exported.or(from_place);
        request.targets.insert(name, target);
    }
    if is_moved {
        // Another baseline is another policy, for the project's own packs too.
        request.only = None;
    }
    Ok(())
}

/// Extending a folder is agreement to have the packs in that folder read.
fn agree_to_folder(fetcher: &Fetcher<'_>, source: &crate::source::Source) {
    let Some(Ok(real)) = source.local_path().map(|path| fetcher.project.checkout().resolve(path.as_str())) else {
        return;
    };
    let mut folders =
        fetcher.project.baselines().into_iter().flatten().filter_map(|own| fetcher.baseline_folder(&own.source));
    if folders.any(|folder| real.starts_with(folder)) {
        fetcher.agree_to(real);
    }
}

/// The refusal to change a pack that a baseline brings.
pub fn is_inherited(name: &PackName, project: &Project) -> Error {
    // In a chain, only the nearest one can be updated from here.
    let baseline = project.baseline_name().map(ToString::to_string).unwrap_or_default();
    Error::input(format!("pack {name} comes from baseline {baseline}, so it cannot be changed here"))
        .hint(Remedy::ChangeBaseline { baseline, pack: name.to_string() })
}

/// Refuses if resolving had to change an inherited pack, which it does to tell two skills of one id apart.
pub(super) fn check_unchanged(manifest: &Manifest) -> Result<()> {
    let Some((name, spec)) = manifest.packs.iter().find(|(_, spec)| !spec.keeps_to_baseline()) else { return Ok(()) };
    let is_twin = |(_, own): &(_, &PackSpec)| own.inherited.is_none() && own.source.is_same(&spec.source);
    if let Some((own, _)) = manifest.packs.iter().find(is_twin) {
        return Err(Error::input(format!("your pack {own} has the same skills as the baseline's pack {name}"))
            .hint(format!("rename its table in packs.toml to [packs.{name}], and try again; or remove that pack")));
    }
    Err(Error::input(format!("pack {name} of the baseline conflicts with this project")).hint(format!(
        "if one of its skills has the same id as one of yours, `rename` yours, or list that skill in `exclude` \
         under [inherited.{name}]"
    )))
}

/// Checks, without the network, that the lock follows the baseline. `deep` proves each baseline from its commit.
pub fn check_baseline(project: &Project, deep: bool, observer: &dyn Observer) -> Result<()> {
    let (chain, Some(extends)) = (project.baselines()?, &project.manifest.extends) else { return Ok(()) };
    let mut expected = folder_commit(&Fetcher::for_baselines(project, observer)?, extends)?;
    for baseline in chain {
        if expected.is_some_and(|commit| commit != baseline.commit) {
            return Err(stale(format_args!("baseline {} has changed", baseline.name)));
        }
        expected = parent_of(baseline, &project.settings)?.map(|(_, entry)| entry.pin.commit);
    }
    for (name, entry) in project.lock.baselines.iter().filter(|_| deep) {
        fetch::prove(&project.store, entry).map_err(|error| error.about(name).or_hint(Remedy::Refetch))?;
    }
    for (name, target) in inherited_targets(project)? {
        if !project.manifest.packs.get(&name).is_some_and(|spec| target.is_met_by(spec, project.lock.packs.get(&name)))
        {
            return Err(stale(format_args!("pack {name} differs from the version that the baseline pins")));
        }
    }
    Ok(())
}

//! Turns the manifest's table for a pack into its entry in the lock.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Change, access};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Observer};
use crate::base::text;
use crate::git::Remote;
use crate::install::{Folder, Scan, State};
use crate::model::{GitId, PackName, RelPath, SkillId};
use crate::pin::{self, Draft, Ingest, Moves, Naming, Nominations, Strictness};
use crate::project::{Choice, LockedPack, PackSpec, Project, Revision};

/// How one pack is to be pinned.
#[derive(Default)]
pub struct Target<'a> {
    /// The commit to pin, if it is already known.
    pub commit: Option<GitId>,
    /// Whether to ask the repository again what `rev` is, where the lock already says.
    pub moves: bool,
    /// A connection that is already open.
    pub remote: Option<Remote<'a>>,
    /// Objects that may already hold the commit's files.
    pub nominated: Nominations,
    /// Whether `include` gets the files outside any skill that the chosen skills link to.
    pub fills_include: bool,
}

/// A pack whose content is stored, and whose ids are still open.
pub(super) struct Pinned {
    draft: Draft,
    moves: Moves,
    /// Whether the pin is at a commit that it was not at before.
    is_new: bool,
    kept: Vec<Kept>,
}

struct Kept {
    rev: String,
    draft: Draft,
    /// The ids that it had when it was the current pin.
    ids: Option<Vec<SkillId>>,
    /// The manifest's `rename`, with the paths that this commit has.
    rename: BTreeMap<String, SkillId>,
}

/// Fetches what `spec` chooses, and gives it with the number of files fetched.
pub(super) fn pin(
    change: &Change<'_>,
    name: &PackName,
    spec: &PackSpec,
    target: Target<'_>,
) -> Result<(Pinned, usize)> {
    let Target { commit, moves, remote, mut nominated, fills_include } = target;
    let (project, observer) = (&change.before, change.observer);
    let old = project.lock.packs.get(name);
    let is_chosen_anew = moves || commit.is_some();
    match (&change.disputed, old) {
        (Some(disputed), _) if disputed.contains(name) && !is_chosen_anew => {
            return Err(Error::mismatch("the two sides of the merge pin different commits")
                .hint(format!("run `skillhold update {name}`")));
        }
        (None, Some(old)) if !is_chosen_anew => old.check_intact(name)?,
        _ => {}
    }
    change.gate.admit_source(&spec.git)?;
    let mut remote = match remote {
        Some(remote) => remote,
        None => Remote::new(&spec.git, access(project, observer)),
    };
    let locked = old.filter(|old| old.has_source_of(spec) && !moves).map(|old| old.pin.commit);
    let commit = commit.or(locked).map_or_else(|| remote.resolve(spec.rev.as_deref()).map(|found| found.commit), Ok)?;
    let is_new = old.is_none_or(|old| old.pin.commit != commit);
    nominated.extend(old.map(|old| pin::nominations(&project.store, old)).unwrap_or_default());

    let mut choice = spec.choice();
    let carried = old.filter(|old| selects_alike(&old.choice, &choice) && change.disputed.is_none());
    // A commit that was typed, and that no lock holds, is bad input when it is not there.
    let is_typed =
        is_new && !project.settings.offline && spec.rev.as_ref().is_some_and(|rev| rev.parse::<GitId>().is_ok());
    let mut ingest = Ingest::open(&change.writer, &mut remote, commit).map_err(|error| match error.kind() {
        ErrorKind::Mismatch if is_typed => {
            error.as_kind(ErrorKind::Input).hint("check the commit id, and that it was pushed")
        }
        _ => error,
    })?;
    ingest.nominate(nominated.clone());
    if is_new {
        change.gate.admit_age(commit, ingest.snapshot().time())?;
    }
    let moves = match old.filter(|_| is_new) {
        Some(old) => pin::follow_moves(&mut ingest, &mut choice, &paths_of(&old.pin))?,
        None => Moves::default(),
    };
    let paths = pin::select(&mut ingest, name, &choice, Strictness::Strict, observer).map_err(|error| {
        let may_be_lost = is_new && error.kind() == ErrorKind::Input;
        let left = may_be_lost.then(|| pin::select(&mut ingest, name, &choice, Strictness::Lenient, observer).ok());
        match old.zip(left.flatten()).and_then(|(old, left)| first_lost(&old.pin, &left)) {
            Some(id) => {
                error.hint(format!("commit {} has no `{id}`; `skillhold remove {id}` lets it go", commit.short()))
            }
            None => error,
        }
    })?;
    let draft = Draft::build(&mut ingest, name, &paths, &choice.include, fills_include)?;
    warn_of_idle_entries(&mut ingest, name, &choice, &draft, observer)?;
    choice.include.extend(draft.linked.iter().cloned());
    let mut fetched = ingest.fetched();

    let mut kept = Vec::new();
    for rev in &choice.keep {
        let known = old.and_then(|old| revision_called(old, rev));
        let commit =
            known.map_or_else(|| remote.resolve(Some(rev)).map(|found| found.commit), |known| Ok(known.commit))?;
        let mut ingest = Ingest::open(&change.writer, &mut remote, commit)?;
        ingest.nominate(nominated.clone());
        let mut followed = choice.clone();
        let (paths, ids) = match known.filter(|_| carried.is_some()) {
            Some(known) => {
                let by_path: BTreeMap<RelPath, _> =
                    known.skills.iter().map(|(id, skill)| (skill.path.clone(), id.clone())).collect();
                (by_path.keys().cloned().collect(), Some(by_path.into_values().collect()))
            }
            None => (select_following(&mut ingest, name, &mut followed, &paths, observer)?, None),
        };
        kept.push(Kept {
            rev: rev.clone(),
            draft: Draft::build(&mut ingest, name, &paths, &choice.include, false)?,
            ids,
            rename: followed.rename,
        });
        fetched += ingest.fetched();
    }
    Ok((Pinned { draft, moves, is_new, kept }, fetched))
}

/// What `choice` picks at some other commit, where the skills that are known at `known` may lie elsewhere or be absent.
pub(super) fn select_following(
    ingest: &mut Ingest<'_>,
    name: &PackName,
    choice: &mut Choice,
    known: &[RelPath],
    observer: &dyn Observer,
) -> Result<Vec<RelPath>> {
    pin::follow_moves(ingest, choice, known)?;
    pin::select(ingest, name, choice, Strictness::Lenient, observer)
}

/// An entry of `rename` or `include` that matches nothing is probably a slip.
fn warn_of_idle_entries(
    ingest: &mut Ingest<'_>,
    name: &PackName,
    choice: &Choice,
    draft: &Draft,
    observer: &dyn Observer,
) -> Result<()> {
    let warn = |key: &str, entry: &str, what: &str| {
        observer
            .note(Level::Warning, &format!("{name}: `{key}` names `{}`, which matches no {what}", text::line(entry)));
    };
    let known: BTreeSet<_> =
        draft.skills.iter().flat_map(|skill| [skill.path.as_str(), skill.upstream.as_str()]).collect();
    choice
        .rename
        .keys()
        .filter(|from| !known.contains(from.as_str()))
        .for_each(|from| warn("rename", from, "chosen skill"));
    let snapshot = ingest.snapshot();
    for entry in choice.include.iter().filter(|entry| snapshot.at(entry).is_none()) {
        let mut count = |include| ingest.list(|lister| Ok(lister.shared(&include, &BTreeSet::new())?.len()));
        if count(BTreeSet::from([entry.clone()]))? == count(BTreeSet::new())? {
            warn("include", entry, "file");
        }
    }
    Ok(())
}

/// The folders of a revision's skills.
pub(super) fn paths_of(revision: &Revision) -> Vec<RelPath> {
    revision.skills.values().map(|skill| skill.path.clone()).collect()
}

/// A skill of `old` whose folder's name is not among `left`.
fn first_lost<'a>(old: &'a Revision, left: &[RelPath]) -> Option<&'a SkillId> {
    let names: BTreeSet<_> = left.iter().map(RelPath::name).collect();
    old.skills.iter().find(|(_, skill)| !names.contains(skill.path.name())).map(|(id, _)| id)
}

fn selects_alike(a: &Choice, b: &Choice) -> bool {
    (&a.path, &a.skills, &a.exclude, &a.rename) == (&b.path, &b.skills, &b.exclude, &b.rename)
}

/// A kept revision stays at its commit, whatever has happened to its name since.
fn revision_called<'a>(pack: &'a LockedPack, rev: &str) -> Option<&'a Revision> {
    pack.kept.iter().chain([&pack.pin]).find(|revision| is_called(revision, rev))
}

/// Whether `rev` is the name that a revision was pinned by, or the start of its commit.
pub(super) fn is_called(revision: &Revision, rev: &str) -> bool {
    revision.rev.as_deref() == Some(rev) || (rev.len() >= 7 && revision.commit.to_string().starts_with(rev))
}

/// Gives ids to the skills of `pinned`, writes what that takes into the manifest, and puts the entries in the lock.
pub(super) fn seal(
    change: &mut Change<'_>,
    after: &mut Project,
    pinned: BTreeMap<PackName, Pinned>,
    state: &State,
    notes_overrides: bool,
) -> Result<()> {
    if pinned.is_empty() {
        return Ok(());
    }
    for (name, pinned) in &pinned {
        record_paths(change, name, pinned)?;
    }
    after.manifest = change.editor.manifest()?;
    let choices: BTreeMap<_, _> =
        after.manifest.packs.iter().map(|(name, spec)| (name.clone(), spec.choice())).collect();
    let namings = pinned.iter().filter_map(|(pack, pinned)| {
        let previous = change.before.lock.packs.get(pack).map(|old| &old.pin);
        Some(Naming { pack, draft: &pinned.draft, rename: &choices.get(pack)?.rename, previous })
    });
    let others = after.lock.packs.iter().filter(|(name, _)| !pinned.contains_key(*name));
    let named = pin::assign_ids(
        &namings.collect::<Vec<_>>(),
        others.flat_map(|(name, pack)| pack.pin.skills.keys().map(move |id| (id, name))),
    )?;

    let mut revisions = Vec::new();
    for ((name, pinned), named) in pinned.iter().zip(named) {
        let (Some(spec), Some(choice)) = (after.manifest.packs.get(name), choices.get(name)) else { continue };
        let pin = pinned.draft.seal(spec.rev.clone(), &named.ids, &after.store)?;
        let old = change.before.lock.packs.get(name);
        let note = |level, text: String| change.observer.note(level, &format!("{name}: {text}"));
        if pinned.is_new || old.is_some_and(|old| change.disputed.is_none() && old.pin.skills.len() < pin.skills.len())
        {
            pinned.draft.remark(name, change.observer);
        }
        let mut table = change.editor.pack(name)?;
        let mut rename = choice.rename.clone();
        for (from, id, owner) in named.qualified {
            note(Level::Status, format!("`{from}` is called `{id}` here, because {owner} has its id"));
            table.rename(&from, id.as_str());
            rename.insert(from, id);
        }
        // With no earlier entry for a pack that the manifest had, an edited copy would look like the project's own.
        if notes_overrides
            && change.disputed.is_none()
            && (old.is_some() || !change.before.manifest.packs.contains_key(name))
        {
            let own = own_folders(after, spec, &pin, old, state)?;
            if !own.is_empty() {
                note(
                    Level::Warning,
                    format!(
                        "the project's own folder wins for {}; see `overrides` in packs.toml",
                        text::some_of(&own, 5)
                    ),
                );
                table.extend("overrides", own);
            }
        }
        let seal_kept = |kept: &Kept| {
            let rename = rename.clone().into_iter().chain(kept.rename.clone()).collect();
            let naming = Naming { pack: name, draft: &kept.draft, rename: &rename, previous: Some(&pin) };
            let fresh =
                || Ok(pin::assign_ids(&[naming], [].into_iter())?.into_iter().flat_map(|named| named.ids).collect());
            kept.draft.seal(
                Some(kept.rev.clone()),
                &kept.ids.clone().map_or_else(fresh, Ok::<Vec<_>, Error>)?,
                &after.store,
            )
        };
        let kept = pinned.kept.iter().map(seal_kept).collect::<Result<Vec<_>>>()?;
        revisions.push((name, pin, kept));
    }
    after.manifest = change.editor.manifest()?;
    for (name, pin, kept) in revisions {
        let Some(spec) = after.manifest.packs.get(name) else { continue };
        after.lock.packs.insert(name.clone(), LockedPack::new(name, spec.git.clone(), spec.choice(), pin, kept));
    }
    Ok(())
}

/// Writes the paths that moved, and the files that skills link to, into the manifest.
fn record_paths(change: &mut Change<'_>, name: &PackName, Pinned { draft, moves, .. }: &Pinned) -> Result<()> {
    let note = |text: String| change.observer.note(Level::Status, &format!("{name}: {text}"));
    let mut table = change.editor.pack(name)?;
    match &moves.scope {
        Some(Some(path)) => table.set("path", path.as_str()),
        Some(None) => table.unset("path"),
        None => {}
    }
    if let Some(scope) = &moves.scope {
        note(format!("its skills moved to `{}`", scope.clone().unwrap_or_else(RelPath::root)));
    }
    for (old, new) in &moves.paths {
        note(format!("`{}` moved to `{}`", text::line(old), text::line(new)));
        table.replace_path(old, new);
    }
    if !draft.linked.is_empty() {
        note(format!("included {} that its skills link to", text::count(draft.linked.len(), "shared file")));
        table.extend("include", &draft.linked);
    }
    Ok(())
}

/// The new ids of `pin` for which the project already has a different folder that skillhold did not write.
fn own_folders(
    project: &Project,
    spec: &PackSpec,
    pin: &Revision,
    old: Option<&LockedPack>,
    state: &State,
) -> Result<Vec<SkillId>> {
    let mut folders = Folder::of_pack(project, spec)?;
    folders.extend(
        Folder::of_agent(project, "agents")
            .ok()
            .filter(|shared| folders.iter().all(|folder| folder.path != shared.path)),
    );
    folders.retain(|folder| folder.path.is_dir());
    let mut own = Vec::new();
    for (id, skill) in pin.skills.iter().filter(|(id, _)| old.is_none_or(|old| !old.pin.skills.contains_key(*id))) {
        for folder in folders.iter().filter(|folder| state.digests(folder, id).is_none()) {
            let Some(scan) = Scan::of(&folder.copy(id))? else { continue };
            let is_twin = || {
                dunce::canonicalize(&scan.root)
                    .is_ok_and(|real| folders.iter().any(|other| other != folder && other.copy(id) == real))
            };
            if !scan.is_empty() && scan.matches(skill.installed(), &project.store).is_none() && !is_twin() {
                own.push(id.clone());
                break;
            }
        }
    }
    Ok(own)
}

//! `add --from`: the pin and the bytes come from an archive or a mirror, and git is never asked.

use super::{Add, Located};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Silent};
use crate::base::text;
use crate::git::{Access, Remote, Source};
use crate::model::{GitId, PackName};
use crate::ops::change::{Change, access};
use crate::ops::pinning::is_called;
use crate::ops::restore;
use crate::ops::sync::check_expected;
use crate::pin::{self, Ingest, Nominations, Nowhere, Strictness};
use crate::project::{Choice, Lock, LockedPack, Project, Revision, tidy_path};
use crate::transfer::Papers;

/// One revision of a pack, proved and in the store.
pub(super) struct Taken {
    pack: LockedPack,
    papers: Papers,
}

/// Receives the pack that `add` names, and fills in what `add` leaves open as it was exported.
pub(super) fn take<'a, 'o: 'a>(
    change: &mut Change<'o>,
    project: &'a Project,
    place: &str,
    add: &mut Add,
) -> Result<(Located<'a>, Taken)> {
    let from = restore::supplier(place)?;
    let (place, papers) = (from.place.clone(), restore::papers(change, &from)?);
    let lock = papers.lock().map_err(|error| error.about(&place))?;
    check_expected(&lock, add.expect).map_err(|error| error.about(format_args!("the lock in {place}")))?;
    let (name, theirs, revision) = find(&lock, add, project).map_err(|error| error.about(&place))?;
    change.gate.admit_source(&theirs.git)?;
    let choice = Choice { keep: Default::default(), ..theirs.choice.clone() };
    let pack = LockedPack::new(name, theirs.git.clone(), choice, revision.clone(), Vec::new());
    let lacking = restore::receive(change, from, &[(name, &pack)])?;
    Error::first_of(&lacking, "pack").map_or(Ok(()), Err)?;

    let is_same = |own: &PackName| {
        let spec = project.manifest.packs.get(own);
        spec.is_some_and(|spec| spec.git.canonical() == pack.git.canonical())
    };
    let is_free = project.manifest.packs.keys().all(|own| own.key() != name.key());
    if add.name.is_none() && (is_same(name) || (is_free && !project.manifest.packs.keys().any(is_same))) {
        add.name = Some(name.clone());
    }
    let remote = Remote::new(&pack.git, Access { offline: true, ..access(project, change.observer) });
    let path = add.path.as_deref().map(|path| tidy_path(path).parse()).transpose()?.or(pack.choice.path.clone());
    let located = Located { url: pack.git.clone(), remote, rev: pack.pin.rev.clone(), path };
    let own_name = located.name(project, add.name.as_ref())?;
    if project.manifest.packs.contains_key(&own_name) {
        if located.rev.is_none() {
            change.editor.pack(&own_name)?.unset("rev");
        }
    } else {
        let spec = papers.manifest().ok().and_then(|mut manifest| manifest.packs.remove(name));
        add.label = add.label.take().or(spec.as_ref().and_then(|spec| spec.label.clone()));
        add.category = add.category.take().or(spec.and_then(|spec| spec.category));
        fill_choice(add, &pack.choice);
        if !theirs.kept.is_empty() {
            change.observer.note(Level::Detail, &format!("{name}: its other revisions are not taken"));
        }
    }
    Ok((located, Taken { pack, papers }))
}

fn fill_choice(add: &mut Add, theirs: &Choice) {
    if add.skills.is_empty() {
        add.skills.extend(theirs.skills.iter().flatten().cloned());
        add.exclude.extend(theirs.exclude.iter().cloned());
    }
    add.include.extend(theirs.include.iter().cloned());
    add.rename.splice(..0, theirs.rename.iter().map(|(from, to)| (from.clone(), to.to_string())));
}

/// The pack that `add` names, by its name in `lock` or by its source, at the revision that it asks for.
fn find<'a>(lock: &'a Lock, add: &Add, project: &Project) -> Result<(&'a PackName, &'a LockedPack, &'a Revision)> {
    let typed = add.source.trim();
    let (word, rev) = typed.split_once('@').map_or((typed, None), |(word, rev)| (word, Some(rev.to_owned())));
    let with = |test: &dyn Fn(&PackName, &LockedPack) -> bool| -> Vec<_> {
        lock.packs.iter().filter(|(name, pack)| test(name, pack)).collect()
    };
    let (mut found, mut rev) = (with(&|name, _| word.is_empty() || name.as_str().eq_ignore_ascii_case(word)), rev);
    if found.is_empty()
        && let Ok(source) = Source::parse(typed, &std::env::current_dir().unwrap_or_default(), &project.root)
    {
        (found, rev) = (with(&|_, pack| pack.git.canonical() == source.url.canonical()), source.rev);
    }
    let [(name, pack)] = found[..] else {
        let problem = if found.is_empty() { "it has no such pack" } else { "it has several packs" };
        return Err(Error::input(problem).hint(format!("name one of {}", text::some_of(lock.packs.keys(), 20))));
    };
    let is_asked = |revision: &&Revision| rev.iter().chain(&add.rev).all(|rev| is_called(revision, rev));
    let revision = pack.revisions().find(is_asked).ok_or_else(|| {
        let known = pack.revisions().map(|revision| revision.rev.clone().unwrap_or_else(|| revision.commit.short()));
        Error::input(format!("it does not have {name} at that revision"))
            .hint(format!("it has {}", text::some_of(known, 20)))
    })?;
    Ok((name, pack, revision))
}

impl Taken {
    pub fn commit(&self) -> GitId {
        self.pack.pin.commit
    }

    /// Makes sure that what the edited manifest chooses is at hand.
    pub fn settle_choice(self, change: &mut Change<'_>, name: &PackName) -> Result<Nominations> {
        let attempt = |change: &Change<'_>| {
            let choice = change.editor.manifest()?.packs.get(name).map(|spec| spec.choice()).unwrap_or_default();
            Ok::<_, Error>((restore::try_choice(change, name, &self.pack, &choice), choice))
        };
        let nominated = match attempt(change)? {
            // An id or a glob may take reading skills that were not exported. A path does not.
            (Err(error), choice) if error.kind() == ErrorKind::Mismatch => {
                let paths = self.paths_for(&choice).ok_or(error)?;
                let mut table = change.editor.pack(name)?;
                table.set_list("skills", &paths);
                table.unset("exclude");
                attempt(change)?.0
            }
            (nominated, _) => nominated,
        };
        let nominated = nominated.map_err(|error| error.about(name))?;
        if change.before.manifest.packs.contains_key(name) {
            self.name_left_out(change, name, &nominated)?;
        }
        restore::file_reviews(change, &self.papers).map(|()| nominated)
    }

    /// A project keeps its own choice, so what the place has beyond that must not go unnoticed.
    fn name_left_out(&self, change: &Change<'_>, name: &PackName, nominated: &Nominations) -> Result<()> {
        let choice = change.editor.manifest()?.packs.get(name).map(|spec| spec.choice()).unwrap_or_default();
        let mut nowhere = Nowhere;
        let mut ingest = Ingest::open(&change.writer, &mut nowhere, self.commit())?;
        ingest.nominate(pin::nominations(change.writer.store(), &self.pack));
        ingest.nominate(nominated.clone());
        let chosen = pin::select(&mut ingest, name, &choice, Strictness::Strict, &Silent)?;
        let left = self.pack.pin.skills.iter().filter(|(id, skill)| {
            !chosen.contains(&skill.path)
                && [id.as_str(), skill.path.as_str()].iter().all(|own| !choice.exclude.contains(*own))
        });
        // An id that the other side gave with `rename` means nothing here.
        let skills = left.map(|(id, skill)| if skill.copy.is_some() { skill.path.as_str() } else { id.as_str() });
        let files = self.pack.choice.include.difference(&choice.include).map(String::as_str);
        for (flag, left) in [("--skill", Vec::from_iter(skills)), ("--include", Vec::from_iter(files))] {
            let Some(first) = left.first() else { continue };
            let all = text::some_of(&left, 20);
            change
                .observer
                .note(Level::Warning, &format!("{name}: exported, but left out by this project's choice: {all}"));
            change
                .observer
                .note(Level::Hint, &format!("to take one, run this again with `{flag} {}`", text::line(first)));
        }
        Ok(())
    }

    /// The folders that `choice` stands for, if the exported lock can tell.
    fn paths_for(&self, choice: &Choice) -> Option<Vec<String>> {
        let (theirs, skills) = (&self.pack.choice, &self.pack.pin.skills);
        let path_of = |pattern: &String| {
            let by_path = || skills.values().find(|skill| skill.path.as_str() == pattern);
            skills.get(pattern.as_str()).or_else(by_path).map(|skill| skill.path.to_string())
        };
        let mut paths: Vec<_> = match &choice.skills {
            own if *own == theirs.skills => skills.values().map(|skill| skill.path.to_string()).collect(),
            own => own.as_ref()?.iter().map(path_of).collect::<Option<_>>()?,
        };
        let excluded = choice.exclude.difference(&theirs.exclude).map(path_of).collect::<Option<Vec<_>>>()?;
        paths.retain(|path| !excluded.contains(path));
        Some(paths)
    }
}

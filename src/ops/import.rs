//! `import`: turns another installer's lock into a manifest and a lock, and takes over its copies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use url::Url;

use super::add::agents;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{parallel, text};
use crate::catalog::{Catalog, Pin};
use crate::fetch::Fetcher;
use crate::git::{Address, GitUrl, RevKind};
use crate::import::{
    HashCheck, Located, OldLock, OldSkill, OldSource, OldSourceKind, SkillLocation, Skipped, Tool, locate,
};
use crate::install::{self, AGENTS, Folder};
use crate::model::{Consent, GitId, PackName, RelPath, SkillId, obeys_specification};
use crate::plan::{Intent, LockReading, Plan, Transaction};
use crate::project::{Manifest, PackSpec, Project, Settings};
use crate::resolve::Target;
use crate::source::Source;

/// What to import, and how.
#[derive(Debug, Clone, Default)]
pub struct Import {
    /// The old lock. Absent means the one that the project has.
    pub file: Option<PathBuf>,
    /// Skills to leave out, by the names of their installed folders.
    pub exclude: Vec<String>,
    /// Consent to grants.
    pub allow: Vec<Consent>,
    /// How copies are installed.
    pub install: install::Options,
}

/// What an import takes from the old lock.
#[derive(Debug, Serialize)]
pub struct Imported {
    /// The old lock, which is left as it is.
    pub file: String,
    /// Who wrote it.
    pub tool: Tool,
    /// Each skill that is pinned.
    pub skills: Vec<ImportedSkill>,
    /// What is not.
    pub skipped: Vec<Skipped>,
}

/// One skill of the old lock, as it is pinned.
#[derive(Debug, Clone, Serialize)]
pub struct ImportedSkill {
    /// The name of its old folder.
    pub name: String,
    /// Its id.
    pub id: SkillId,
    /// Its pack.
    pub pack: PackName,
    /// Its folder in the pack.
    pub path: RelPath,
    /// Its commit.
    pub commit: GitId,
    /// Whether the old lock's hash is that of what is pinned.
    pub hash: HashCheck,
}

/// The skills of one old source, found.
struct FoundSource {
    source: Source,
    rev: Option<String>,
    /// The pack that already pins them, if one does.
    pack: Option<PackName>,
    located: Vec<Located>,
    skipped: Vec<Skipped>,
}

/// Plans to import an old lock into the project that `settings` finds, all or nothing.
pub fn import(mut settings: Settings, import: Import, observer: &dyn Observer) -> Result<(Plan, Imported)> {
    if let Some(folder) = import.file.as_deref().and_then(|file| project_above(&settings, file, observer)) {
        observer
            .note(Level::Status, &format!("Importing into {}, the directory of that lock file", text::path(&folder)));
        settings.start = folder;
    }
    let transaction = Transaction::edit(settings, LockReading::AsWritten, observer)?;
    let file = import.file.map_or_else(|| OldLock::find(&transaction.project), Ok)?;
    let OldLock { tool, skills, mut skipped } = read(&file, &import.exclude)?;
    let mut placed = Vec::new();
    let plan = transaction.plan(observer, |fetcher, intent| {
        fetcher.allow_outside(import.install.allow_outside);
        let mut found = find_all(fetcher, file.parent().unwrap_or(&file), skills, &mut skipped)?;
        found.iter_mut().for_each(|found| skipped.append(&mut found.skipped));
        placed = write_packs(fetcher, intent, found)?;
        if placed.is_empty() {
            let reasons =
                text::indented(skipped.iter().map(|skipped| format!("{}: {}", skipped.name, skipped.reason)), 20);
            return Err(Error::input(format!("{} has no skill that can be pinned{reasons}", text::path(&file)))
                .hint(Remedy::AddRepository));
        }
        intent.chores.take_over = placed.iter().map(|(pack, skill)| (pack.clone(), skill.path.clone())).collect();
        allow_in_pinned(fetcher.project, intent, &import.allow);
        intent.request.only = Some(placed.iter().map(|(pack, _)| pack.clone()).collect());
        (intent.allow, intent.chores.install) = (import.allow, import.install);
        Ok(())
    })?;
    let skills = placed.into_iter().map(|(pack, skill)| as_pinned(&plan.after, pack, skill)).collect::<Result<_>>()?;
    let file = text::path(file.strip_prefix(&plan.after.root).unwrap_or(&file));
    Ok((plan, Imported { file, tool, skills, skipped }))
}

fn read(file: &Path, exclude: &[String]) -> Result<OldLock> {
    let mut old = OldLock::read(file)?;
    if let Some(idle) = exclude.iter().find(|name| old.skills.iter().all(|skill| skill.name != **name)) {
        return Err(Error::input(format!("{} has no skill `{}` to exclude", text::path(file), text::line(idle)))
            .hint(format!("its skills are {}", text::some_of(old.skills.iter().map(|skill| &skill.name), 8))));
    }
    old.skills.retain(|skill| !exclude.contains(&skill.name));
    Ok(old)
}

/// `base` is the old lock's folder.
fn find_all(
    fetcher: &Fetcher<'_>,
    base: &Path,
    skills: Vec<OldSkill>,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<FoundSource>> {
    let (groups, mut all) = (by_source(fetcher, skills)?.into_iter().collect(), Vec::new());
    let found = parallel::map_io(groups, |((source, pack), skills)| {
        (source.kind, find(fetcher, base, source, pack, &skills), skills)
    });
    for (kind, found, skills) in found {
        match found {
            Ok(found) => all.push(found),
            // A folder may exist on one colleague's machine only.
            Err(error) if kind == OldSourceKind::Local && error.kind() != ErrorKind::Io => {
                skipped.extend(skills.into_iter().map(|skill| Skipped { name: skill.name, reason: error.to_string() }));
            }
            Err(error) => {
                let names = text::some_of(skills.iter().map(|skill| &skill.name), 3);
                let steps = error.next_step().cloned().into_iter().chain([Remedy::ImportTheRest]).collect();
                return Err(error.about(names).also("nothing was changed").hint(Remedy::All(steps)));
            }
        }
    }
    Ok(all)
}

/// Writes a pack for each new source and commit, and gives each skill with its pack.
fn write_packs(
    fetcher: &Fetcher<'_>,
    intent: &mut Intent,
    found: Vec<FoundSource>,
) -> Result<Vec<(PackName, Located)>> {
    let (project, mut placed) = (fetcher.project, Vec::new());
    let with_copies = agents_with_copies(project, found.iter().flat_map(|found| &found.located));
    for mut found in found {
        let mut by_commit: BTreeMap<_, Vec<_>> = BTreeMap::new();
        found.located.drain(..).for_each(|skill| by_commit.entry(skill.commit).or_default().push(skill));
        let mut by_commit = Vec::from_iter(by_commit);
        by_commit.sort_by_key(|(_, skills)| std::cmp::Reverse(skills.len()));
        for (commit, skills) in by_commit {
            let name =
                found.pack.clone().map_or_else(|| write_pack(&mut intent.request.manifest, &found, &skills), Ok)?;
            if found.pack.is_none() {
                agents::set(project, intent, &name, with_copies.clone(), fetcher.observer);
                intent.request.targets.insert(name.clone(), Target { commit: Some(commit), ..Target::default() });
            }
            placed.extend(skills.into_iter().map(|skill| (name.clone(), skill)));
        }
    }
    Ok(placed)
}

/// The folder of `file`, if there is no project yet and the command runs somewhere below it.
fn project_above(settings: &Settings, file: &Path, observer: &dyn Observer) -> Option<PathBuf> {
    let here =
        Project::open(settings.clone(), observer).ok().filter(|here| !here.exists && settings.global.is_none())?;
    let folder = dunce::canonicalize(file.parent()?).ok()?;
    (here.root != folder && here.root.starts_with(&folder)).then_some(folder)
}

/// Records consent for the packs that were pinned already. It reaches no skill that the old lock does not name.
fn allow_in_pinned(project: &Project, intent: &mut Intent, consents: &[Consent]) {
    for (name, pack) in &project.lock.packs {
        let is_imported = |path: &RelPath| intent.chores.take_over.contains(&(name.clone(), path.clone()));
        let skills: Vec<_> = pack.pin.units.iter().filter(|(_, skill)| is_imported(&skill.path)).collect();
        let Some(spec) = intent.request.manifest.packs.get_mut(name).filter(|_| !skills.is_empty()) else { continue };
        for consent in consents {
            let is_whole = match &consent.skill {
                None => skills.len() == pack.pin.units.len(),
                Some(named) => pack.pin.units.keys().any(|id| id.key() == named.key()),
            };
            if is_whole {
                spec.allow.extend([consent.clone()]);
                continue;
            }
            let asking =
                skills.iter().filter(|(id, skill)| skill.grants.iter().any(|grant| consent.covers(*grant, id)));
            spec.allow.extend(asking.map(|(id, _)| Consent { skill: Some((*id).clone()), grant: consent.grant }));
        }
    }
}

type Groups = BTreeMap<(OldSource, Option<PackName>), Vec<OldSkill>>;

/// A skill whose id is already pinned stays where it is, and is only held against its old hash.
fn by_source(fetcher: &Fetcher<'_>, skills: Vec<OldSkill>) -> Result<Groups> {
    let mut groups = Groups::new();
    let pins = Catalog::new(fetcher.project).pins()?;
    for mut skill in skills {
        let is_from = |pin: &&Pin<'_>| {
            skill.source.url.parse::<GitUrl>().is_ok_and(|url| url.canonical() == pin.pack.source.canonical())
        };
        let by_id = pins.iter().find_map(|pin| pin.skill(&skill.name));
        let by_path = || {
            pins.iter()
                .filter(is_from)
                .flat_map(|pin| pin.skills())
                .find(|pinned| matches!(&skill.place, SkillLocation::At(path) if path == pinned.locked.path.as_str()))
        };
        let pinned = by_id.or_else(by_path);
        if let Some(other) = by_id.filter(|own| skill.source.kind == OldSourceKind::Git && !is_from(&&own.pin)) {
            let (id, source) = (other.id, &other.pin.pack.source);
            let warning = format!(
                "{id} is already pinned from {source}, so the old lock's skill of that name, from another repository, \
                 is not imported"
            );
            fetcher.observer.note(Level::Warning, &warning);
        }
        let pin = pinned
            .map(|pinned| pinned.pin)
            .or_else(|| pins.iter().find(|pin| skill.name == "*" && is_from(pin)).copied());
        if let Some(pinned) = pinned {
            skill.place = SkillLocation::At(pinned.locked.path.to_string());
        }
        if let Some(Pin { pack, .. }) = pin {
            skill.source =
                OldSource { kind: OldSourceKind::Git, url: String::new(), rev: None, commit: Some(pack.pin.commit) };
        }
        groups.entry((skill.source.clone(), pin.map(|pin| pin.name.clone()))).or_default().push(skill);
    }
    Ok(groups)
}

fn source_of(fetcher: &Fetcher<'_>, base: &Path, old: &OldSource) -> Result<Source> {
    let root = &fetcher.project.root;
    let url = || Url::parse(&old.url).map_err(|_| Error::input("its address is malformed"));
    match old.kind {
        OldSourceKind::Git => fetcher.source_at(&Address::parse(&old.url, root, root)?),
        OldSourceKind::Local => fetcher.local_source(base, old.url.as_ref()),
        OldSourceKind::Site if !old.url.ends_with(".json") => {
            // `skills` falls back on the index at the top of the site.
            let (url, mut top) = (url()?, url()?);
            top.set_path("");
            fetcher.site_source(&url).or_else(|error| if top == url { Err(error) } else { fetcher.site_source(&top) })
        }
        OldSourceKind::Site | OldSourceKind::Download => fetcher.web_source(&url()?),
    }
}

fn find(
    fetcher: &Fetcher<'_>,
    base: &Path,
    old: OldSource,
    pack: Option<PackName>,
    skills: &[OldSkill],
) -> Result<FoundSource> {
    let source = match &pack {
        Some(pack) => fetcher.project.entry(pack)?.1.source.clone(),
        None => source_of(fetcher, base, &old)?,
    };
    let (rev, start) = match old.commit {
        Some(commit) if pack.is_some() => (None, (commit, false)),
        Some(commit) => match fetcher.resolve(&source, old.rev.as_deref()) {
            Ok(found) if found.kind != RevKind::Commit => (old.rev, (commit, false)),
            Err(error) if error.kind() != ErrorKind::Input => return Err(error),
            // The name is gone, or was never a ref.
            _ => (Some(commit.to_string()), (commit, false)),
        },
        None => {
            let found = fetcher.resolve(&source, old.rev.as_deref())?;
            (old.rev, (found.commit, source.is_git() && found.kind != RevKind::Commit))
        }
    };
    let (located, skipped) = locate(fetcher, &source, start, skills)?;
    Ok(FoundSource { source, rev, pack, located, skipped })
}

/// Skills are named by path, and keep the names that agents already know them by.
fn write_pack(manifest: &mut Manifest, found: &FoundSource, skills: &[Located]) -> Result<PackName> {
    let mut spec = PackSpec { rev: found.rev.clone(), ..PackSpec::new(found.source.clone()) };
    spec.choice.skills = Some(skills.iter().map(|skill| skill.path.to_string()).collect());
    for skill in skills.iter().filter(|skill| skill.name != skill.id && obeys_specification(&skill.name)) {
        spec.choice.rename.insert(skill.path.to_string(), skill.name.parse()?);
    }
    let name = manifest.free_name(&found.source, None)?;
    manifest.packs.insert(name.clone(), spec);
    Ok(name)
}

/// The project's agents and those whose folders hold an old copy, or `None` if no folder does.
fn agents_with_copies<'a>(project: &Project, skills: impl Iterator<Item = &'a Located>) -> Option<Vec<String>> {
    let ids: Vec<SkillId> = skills.filter_map(|skill| skill.name.parse().ok()).collect();
    let mut agents = project.manifest.agents.clone().unwrap_or_default();
    let mut known: BTreeSet<_> = agents.iter().filter_map(|agent| Folder::of_agent(project, agent).ok()).collect();
    for agent in &AGENTS {
        let Ok(folder) = Folder::of_agent(project, agent.name()) else { continue };
        if ids.iter().any(|id| folder.copy(id).symlink_metadata().is_ok()) && known.insert(folder) {
            agents.push(agent.name().to_owned());
        }
    }
    Some(agents).filter(|agents| !agents.is_empty())
}

/// A verdict is passed on only for the very tree that it was reached for.
fn as_pinned(project: &Project, pack: PackName, skill: Located) -> Result<ImportedSkill> {
    let Located { name, commit, path, tree, verdict, .. } = skill;
    let mut pinned = project.entry(&pack)?.1.pin.units.iter();
    let (id, _) = pinned.find(|(_, pinned)| pinned.path == path && pinned.tree == tree).ok_or_else(|| {
        Error::mismatch(format!("pack {pack} does not pin the files that its commit has at `{path}`"))
            .hint(Remedy::CheckSkillsAndVerify)
    })?;
    Ok(ImportedSkill { name, id: id.clone(), pack, path, commit, hash: verdict })
}

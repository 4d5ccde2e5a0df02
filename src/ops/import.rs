//! `import`: turns another installer's lock into a manifest and a lock, and takes over its copies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::add::write_agents;
use super::change::{Change, Reading, Request, access};
use super::outcome::Outcome;
use super::pinning::Target;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Observer};
use crate::base::{parallel, text};
use crate::catalog::{Catalog, Pin};
use crate::git::{GitUrl, Remote, RevKind, Source};
use crate::import::{Located, OldLock, OldSkill, OldSource, Place, Skipped, Tool, Verdict, complete_copy, locate};
use crate::install::{self, AGENTS, Folder};
use crate::model::{Consent, GitId, PackName, RelPath, SkillId, obeys_specification};
use crate::project::{Project, Settings};

/// What to import, and how.
#[derive(Debug, Clone, Default)]
pub struct Import {
    /// The old lock. Absent means the one that the project has.
    pub file: Option<PathBuf>,
    /// Skills to leave out, by the names of their installed folders.
    pub exclude: Vec<String>,
    /// Consent to grants.
    pub allow: Vec<Consent>,
    /// Whether to stop before anything in the project is written.
    pub dry_run: bool,
    /// How copies are installed.
    pub install: install::Options,
}

/// What an import did.
#[derive(Debug, Serialize)]
pub struct Imported {
    /// The old lock, which is left as it is.
    pub file: String,
    /// Who wrote it.
    pub tool: Tool,
    /// Each skill that is now pinned.
    pub skills: Vec<ImportedSkill>,
    /// What is not.
    pub skipped: Vec<Skipped>,
    /// The change to the project.
    #[serde(flatten)]
    pub outcome: Outcome,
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
    pub hash: Verdict,
}

/// The skills of one old source, found.
struct Found<'a> {
    url: GitUrl,
    rev: Option<String>,
    /// The pack that already pins them, if one does.
    pack: Option<PackName>,
    remote: Option<Remote<'a>>,
    located: Vec<Located>,
    skipped: Vec<Skipped>,
}

/// Imports an old lock into the project that `settings` finds, all or nothing.
pub fn import(mut settings: Settings, import: Import, observer: &dyn Observer) -> Result<Imported> {
    settings.locked &= !import.dry_run;
    if let Some(folder) = import.file.as_deref().and_then(|file| project_above(&settings, file, observer)) {
        observer.note(Level::Status, &format!("The project is {}, where that lock is", text::path(&folder)));
        settings.start = folder;
    }
    let mut change = Change::begin(settings.clone(), Reading::AsWritten, observer)?;
    change.require_unlocked("import")?;
    let project = change.before.clone();
    let file = import.file.map_or_else(|| OldLock::find(&project), Ok)?;
    let OldLock { tool, mut skills, mut skipped } = OldLock::read(&file)?;
    if let Some(idle) = import.exclude.iter().find(|name| skills.iter().all(|skill| skill.name != **name)) {
        return Err(Error::input(format!("--exclude: {} has no skill `{}`", text::path(&file), text::line(idle)))
            .hint(format!("it has {}", text::some_of(skills.iter().map(|skill| &skill.name), 8))));
    }
    skills.retain(|skill| !import.exclude.contains(&skill.name));
    let groups = by_source(&project, skills)?.into_iter().collect();
    let found = parallel::side_by_side(groups, |((source, pack), skills)| {
        let names = text::some_of(skills.iter().map(|skill| &skill.name), 3);
        let left = "nothing was changed; `--exclude NAME` imports the rest without a skill";
        find(&change, &project, source, pack, &skills).map_err(|error| error.about(names).also(left))
    });

    let (mut targets, mut placed) = (BTreeMap::new(), Vec::new());
    let found = found.into_iter().collect::<Result<Vec<_>>>()?;
    let agents = agents_with_copies(&project, found.iter().flat_map(|found| &found.located));
    for mut found in found {
        skipped.append(&mut found.skipped);
        let mut by_commit: BTreeMap<_, Vec<_>> = BTreeMap::new();
        found.located.drain(..).for_each(|skill| by_commit.entry(skill.commit).or_default().push(skill));
        let mut by_commit = Vec::from_iter(by_commit);
        by_commit.sort_by_key(|(_, skills)| std::cmp::Reverse(skills.len()));
        for (commit, skills) in by_commit {
            let name = found.pack.clone().map_or_else(|| free_name(&project, &targets, &found.url), Ok)?;
            if found.pack.is_none() {
                write_pack(&mut change, &name, &found, &skills)?;
                write_agents(&mut change.editor, &project, &name, agents.clone(), observer)?;
                targets.insert(
                    name.clone(),
                    Target { commit: Some(commit), remote: found.remote.take(), ..Target::default() },
                );
            }
            placed.extend(skills.into_iter().map(|skill| (name.clone(), skill)));
        }
    }
    if placed.is_empty() {
        let reasons = text::indented(skipped.iter().map(|skipped| format!("{}: {}", skipped.name, skipped.reason)), 20);
        return Err(Error::input(format!("{} has no skill that can be pinned{reasons}", text::path(&file)))
            .hint("a pack is a git repository; pin one with `skillhold add OWNER/REPO`"));
    }

    allow_in_pinned(&mut change, &placed, &import.allow)?;
    let only = Some(placed.iter().map(|(pack, _)| pack.clone()).collect::<BTreeSet<_>>());
    let Import { allow, dry_run, install, .. } = import;
    let request = Request { only: only.clone(), targets, allow, no_install: true, dry_run, ..Request::default() };
    let mut outcome = change.settle(request)?;
    let skills = placed.into_iter().map(|(pack, skill)| as_pinned(&outcome.project, pack, skill));
    let skills = skills.collect::<Result<Vec<_>>>()?;
    if !dry_run {
        // The copies are touched only once the lock is saved, so a refusal leaves them all as they were.
        let change = Change::begin(settings, Reading::AsWritten, observer)?;
        take_over(&change.before, &skills)?;
        let installed = change.settle(Request { only, install, ..Request::default() })?;
        (outcome.installed, outcome.failures) = (installed.installed, installed.failures);
    }
    Ok(Imported { file: text::path(file.strip_prefix(&project.root).unwrap_or(&file)), tool, skills, skipped, outcome })
}

/// The folder of `file`, if there is no project yet and the command runs somewhere below it.
fn project_above(settings: &Settings, file: &Path, observer: &dyn Observer) -> Option<PathBuf> {
    let here =
        Project::open(settings.clone(), observer).ok().filter(|here| !here.exists && settings.global.is_none())?;
    let folder = dunce::canonicalize(file.parent()?).ok()?;
    (here.root != folder && here.root.starts_with(&folder)).then_some(folder)
}

/// Records consent for the packs that were pinned already. It reaches no skill that the old lock does not name.
fn allow_in_pinned(change: &mut Change<'_>, placed: &[(PackName, Located)], consents: &[Consent]) -> Result<()> {
    let imported: BTreeSet<_> = placed.iter().map(|(pack, skill)| (pack, &skill.path)).collect();
    for (name, pack) in &change.before.lock.packs {
        let skills: Vec<_> =
            pack.pin.skills.iter().filter(|(_, skill)| imported.contains(&(name, &skill.path))).collect();
        let mut new = Vec::new();
        for consent in consents.iter().filter(|_| !skills.is_empty()) {
            match &consent.skill {
                None if skills.len() == pack.pin.skills.len() => new.push(consent.clone()),
                None => {
                    let asking =
                        skills.iter().filter(|(id, skill)| skill.grants.iter().any(|grant| consent.covers(*grant, id)));
                    new.extend(asking.map(|(id, _)| Consent { skill: Some((*id).clone()), grant: consent.grant }));
                }
                Some(named) => {
                    new.extend(pack.pin.skills.keys().any(|id| id.key() == named.key()).then(|| consent.clone()))
                }
            }
        }
        if !new.is_empty() {
            change.editor.pack(name)?.extend("allow", &new);
        }
    }
    Ok(())
}

type Groups = BTreeMap<(OldSource, Option<PackName>), Vec<OldSkill>>;

/// A skill whose id is already pinned stays where it is, and is only held against its old hash.
fn by_source(project: &Project, skills: Vec<OldSkill>) -> Result<Groups> {
    let mut groups = Groups::new();
    let pins = Catalog::new(project).pins()?;
    for mut skill in skills {
        let is_from = |pin: &&Pin<'_>| {
            skill.source.url.parse::<GitUrl>().is_ok_and(|url| url.canonical() == pin.pack.git.canonical())
        };
        let by_id = pins.iter().find_map(|pin| pin.skill(&skill.name));
        let by_path = || {
            pins.iter()
                .filter(is_from)
                .flat_map(|pin| pin.skills())
                .find(|pinned| matches!(&skill.place, Place::At(path) if path == pinned.locked.path.as_str()))
        };
        let pinned = by_id.or_else(by_path);
        let pin = pinned
            .map(|pinned| pinned.pin)
            .or_else(|| pins.iter().find(|pin| skill.name == "*" && is_from(pin)).copied());
        if let Some(pinned) = pinned {
            skill.place = Place::At(pinned.locked.path.to_string());
        }
        if let Some(Pin { pack, .. }) = pin {
            skill.source = OldSource { url: pack.git.to_string(), rev: None, commit: Some(pack.pin.commit) };
        }
        groups.entry((skill.source.clone(), pin.map(|pin| pin.name.clone()))).or_default().push(skill);
    }
    Ok(groups)
}

fn find<'a>(
    change: &Change<'a>,
    project: &'a Project,
    old: OldSource,
    pack: Option<PackName>,
    skills: &[OldSkill],
) -> Result<Found<'a>> {
    let source = Source::parse(&old.url, &project.root, &project.root)?;
    change.gate.admit_source(&source.url)?;
    let mut remote = Remote::for_source(&source, access(project, change.observer));
    let (rev, start) = match old.commit {
        Some(commit) if pack.is_some() => (None, (commit, false)),
        Some(commit) => match remote.resolve(old.rev.as_deref()) {
            Ok(found) if found.kind != RevKind::Commit => (old.rev, (commit, false)),
            Err(error) if error.kind() != ErrorKind::Input => return Err(error),
            // The name is gone, or was never a ref.
            _ => (Some(commit.to_string()), (commit, false)),
        },
        None => {
            let found = remote.resolve(old.rev.as_deref())?;
            (old.rev, (found.commit, found.kind != RevKind::Commit))
        }
    };
    let (located, skipped) = locate(&change.writer, &mut remote, start, skills, change.observer)?;
    Ok(Found { url: source.url, rev, pack, remote: Some(remote), located, skipped })
}

fn free_name(project: &Project, new: &BTreeMap<PackName, Target<'_>>, url: &GitUrl) -> Result<PackName> {
    let (repo, canonical) = (url.repo_name(), url.canonical());
    let taken: BTreeSet<_> = project.manifest.packs.keys().chain(new.keys()).map(PackName::key).collect();
    let owned = format!("{}-{repo}", canonical.rsplit(['/', ':']).nth(1).unwrap_or("pack"));
    let numbered = (2..taken.len() + 3).map(|number| format!("{owned}-{number}"));
    let mut names =
        [repo.to_owned(), owned.clone()].into_iter().chain(numbered).filter_map(|name| name.parse::<PackName>().ok());
    names.find(|name| !taken.contains(&name.key())).ok_or_else(|| {
        Error::input(format!("{url} gives no usable pack name")).hint("add it with `skillhold add --name NAME`")
    })
}

/// Skills are named by path, and keep the names that agents already know them by.
fn write_pack(change: &mut Change<'_>, name: &PackName, found: &Found<'_>, skills: &[Located]) -> Result<()> {
    let mut table = change.editor.pack(name)?;
    table.set("git", found.url.as_str());
    found.rev.iter().for_each(|rev| table.set("rev", rev));
    table.extend("skills", skills.iter().map(|skill| &skill.path));
    for skill in skills.iter().filter(|skill| skill.name != skill.id && obeys_specification(&skill.name)) {
        table.rename(skill.path.as_str(), &skill.name);
    }
    Ok(())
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
    let mut pinned = project.entry(&pack)?.1.pin.skills.iter();
    let (id, _) = pinned.find(|(_, pinned)| pinned.path == path && pinned.tree == tree).ok_or_else(|| {
        Error::mismatch(format!("pack {pack} does not pin what its commit has at `{path}`"))
            .hint("check its `skills` in packs.toml, then run `skillhold verify --deep`")
    })?;
    Ok(ImportedSkill { name, id: id.clone(), pack, path, commit, hash: verdict })
}

fn take_over(project: &Project, skills: &[ImportedSkill]) -> Result<()> {
    for ImportedSkill { id, pack, .. } in skills {
        let Some(skill) = Catalog::new(project).pin(pack)?.skill(id.as_str()) else { continue };
        // A folder outside the project needs an agreement that has not been asked yet.
        for folder in
            Folder::of_pack(project, project.entry(pack)?.0)?.iter().filter(|folder| !folder.is_outside(project))
        {
            complete_copy(skill, folder, &project.store)?;
        }
    }
    Ok(())
}

//! Whether Claude Code may load the skill of a name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::copies::{self, FoundCopy};
use super::{broken, cache, plugins, subagents};
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, PinnedSkill};
use crate::deliver::{Library, Skill};
use crate::install::{CLAUDE, Copied, Folder, Room, Scan, State, build_at, check_built_in_at, check_copy};
use crate::model::{SkillId, fold};
use crate::project::{Checkout, Project, Settings, find_root};

const SKILLS: &str = ".claude/skills";

/// Where Claude Code is.
#[derive(Debug, Clone, Default)]
pub struct ClaudePlaces {
    /// Its current folder, which may have left the one it started in.
    pub cwd: Option<PathBuf>,
    /// The file that holds its session.
    pub transcript: Option<PathBuf>,
}

/// Passes `name` unless the lock names it and what would be loaded is not the pinned, permitted copy.
///
/// Both the project of `settings` and that of the current folder have a say.
pub fn admit(settings: Settings, places: &ClaudePlaces, name: &str, observer: &dyn Observer) -> Result<()> {
    let cwd = places.cwd.as_ref().and_then(|cwd| dunce::canonicalize(cwd).ok());
    let (root, places) = (find_root(&settings)?, ClaudePlaces { cwd, ..places.clone() });
    admit_at(&root, &settings, &places, name, observer)?;
    let nearest = places.cwd.clone().map(|start| find_root(&Settings { start, ..settings.clone() })).transpose()?;
    match nearest.filter(|nearest| *nearest != root) {
        Some(start) => admit_at(&start, &Settings { start: start.clone(), ..settings }, &places, name, observer),
        None => Ok(()),
    }
}

/// Passes the subagent `name` unless it would be given a skill that [`admit`] refuses.
pub fn admit_subagent(settings: Settings, places: &ClaudePlaces, name: &str, observer: &dyn Observer) -> Result<()> {
    let own = Settings { global: None, ..settings.clone() };
    let user = CLAUDE.user_folder(&own);
    let skills = subagents::preloaded(&find_root(&own)?, &own, user.as_deref(), places.cwd.as_deref(), name);
    // A plugin's subagent is a file of its copy.
    let plugin = name.contains(':').then_some(name);
    let mut names = plugin.into_iter().chain(skills.iter().map(String::as_str));
    names.try_for_each(|skill| admit(settings.clone(), places, skill, observer))
}

/// A project that cannot be read has no say over a name that it surely does not pin.
fn admit_at(
    root: &Path,
    settings: &Settings,
    places: &ClaudePlaces,
    name: &str,
    observer: &dyn Observer,
) -> Result<()> {
    let fault = match Project::open(settings.clone(), observer) {
        Ok(project) => match admit_in(&project, places, name) {
            Err(fault) if Catalog::new(&project).pins().is_err() => fault,
            verdict => return verdict,
        },
        Err(fault) => fault,
    };
    let folder = match settings.global {
        Some(_) => CLAUDE.user_folder(settings).map(|user| user.join("skills")),
        None => Checkout::new(root, settings).resolve(SKILLS).ok(),
    };
    if broken::may_be_pinned(root, settings, folder.as_deref(), name) { Err(fault) } else { Ok(()) }
}

fn admit_in(project: &Project, places: &ClaudePlaces, name: &str) -> Result<()> {
    if !project.exists {
        return Ok(());
    }
    let user = CLAUDE.user_folder(&project.settings).map(|user| user.join("skills"));
    let own = Folder::of_agent(project, "claude")?;
    let cwd = places.cwd.iter().flat_map(|cwd| cwd.ancestors()).take_while(|cwd| cwd.starts_with(&project.root));
    // For the user's own set, a project's skill is no concern: the user's copy wins.
    let nested = cwd.filter(|_| project.settings.global.is_none()).map(|folder| folder.join(SKILLS));
    let folders = [Ok(own.clone())].into_iter().chain(nested.map(|path| Folder::at(project, &path)));
    let may_read = |folder: &Folder| {
        !folder.is_outside(project) || State::load(project).is_ok_and(|state| state.may_write(project, folder))
    };
    let (readable, unread): (Vec<_>, Vec<_>) = folders.flatten().partition(may_read);
    let user = user.and_then(|path| dunce::canonicalize(path).ok());
    if let Some(folder) = unread.iter().find(|folder| Some(&folder.path) != user.as_ref()) {
        let refusal = format!("Claude Code reads {}, which is outside the project", text::line(&folder.name));
        let is_pinned = broken::may_be_pinned(&project.root, &project.settings, None, name);
        return if is_pinned { Err(Error::policy(refusal).hint(Remedy::AllowOutside)) } else { Ok(()) };
    }
    let mut others: Vec<_> = user.into_iter().chain(readable.into_iter().map(|folder| folder.path)).collect();
    others.retain(|folder| *folder != own.path);
    if name.split(':').next().is_some_and(|id| fold(id.trim()) == SkillId::RESERVED) {
        check_built_in_at(project, &own.path)?;
    }
    let transcript = places.transcript.as_deref();
    let gate = HookCheck { project, library: Library::new(project), own: own.path, others, transcript };
    // A skill that holds a plugin is called as SKILL:PART.
    if let Some((holder, _)) = name.split_once(':').filter(|(holder, _)| !holder.contains(['/', '\\', '.'])) {
        let path = gate.own.join(holder);
        if let Some(skill) = gate.locked(holder)?.filter(|_| path.symlink_metadata().is_ok()) {
            gate.check_own(&skill, &path)?;
        }
    }
    gate.check_plugins(name)?;
    gate.admit(name)
}

struct HookCheck<'a> {
    project: &'a Project,
    library: Library<'a>,
    /// The folder that `sync` fills for Claude Code.
    own: PathBuf,
    /// The other folders that it reads.
    others: Vec<PathBuf>,
    transcript: Option<&'a Path>,
}

impl HookCheck<'_> {
    /// The pinned skill with this id, unless the project's own folder overrides it.
    fn locked(&self, id: &str) -> Result<Option<PinnedSkill<'_>>> {
        let Some(skill) = Catalog::new(self.project).find(id)? else { return Ok(None) };
        Ok(Some(skill).filter(|_| !matches!(self.library.find(skill.id.as_str()), Ok(Skill::Loose(_)))))
    }

    /// Checks the copy of each pinned plugin that `name` could call into.
    fn check_plugins(&self, name: &str) -> Result<()> {
        let units = self.project.lock.packs.values().flat_map(|pack| &pack.pin.units);
        // The plugin whose id starts the name is checked already.
        let holder = name.split_once(':').map(|(holder, _)| fold(holder));
        for (id, _) in units.filter(|(id, unit)| unit.is_plugin() && holder != Some(fold(id.as_str()))) {
            let path = self.own.join(id.as_str());
            if plugins::answers(&path, name)
                && let Some(plugin) = self.locked(id.as_str())?
            {
                self.check_own(&plugin, &path)?;
            }
        }
        Ok(())
    }

    fn admit(&self, name: &str) -> Result<()> {
        let ids = self.project.lock.packs.values().flat_map(|pack| pack.pin.units.keys());
        let ids: HashMap<_, _> = ids.map(|id| (id.key(), id)).collect();
        let is_locked = |folder: &str| ids.contains_key(&fold(folder));
        let named = self.locked(name)?;
        if named.map(|skill| self.gives_way(&skill, name)).transpose()? == Some(true) {
            return Ok(());
        }
        // A call by id concerns that copy and strangers. Any other name may be the alias of any copy.
        let found = copies::answering(&self.own, name, |folder| is_locked(folder) != named.is_some())?;
        let (mut meant, mut strangers) = (Vec::new(), Vec::new());
        for FoundCopy { name, path } in found {
            match if is_locked(&name) { self.locked(&name)? } else { None } {
                Some(skill) if named.is_none() || !self.is_projects_own(&skill, &path)? => {
                    self.check_own(&skill, &path).map(|()| meant.push(build_at(self.project, skill, &path)))?
                }
                _ => strangers.push(path),
            }
        }
        if let Some(skill) = named.filter(|_| meant.is_empty()) {
            self.check_elsewhere(&skill)?;
            meant.push(skill);
        }
        let Some(skill) = meant.first() else { return Ok(()) };
        strangers.extend(answering_in(&self.others, name)?);
        match strangers.iter().find(|path| path.is_dir() && !meant.iter().any(|own| self.is_copy(own, path))) {
            Some(path) => Err(Error::mismatch(format!(
                "{} is shadowed by {}, which differs from the lock",
                skill.id,
                text::path(path)
            ))
            .hint(Remedy::Unshadow(skill.id.to_string()))),
            None => Ok(()),
        }
    }

    fn is_copy(&self, skill: &PinnedSkill<'_>, path: &Path) -> bool {
        dunce::canonicalize(path).is_ok_and(|path| check_copy(self.project, skill, &path).is_ok())
    }

    /// Whether the user has disabled `skill`, and has another of that name. Any copy of it must still be sound.
    fn gives_way(&self, skill: &PinnedSkill<'_>, name: &str) -> Result<bool> {
        if !self.library.is_disabled(skill.id) || self.project.has_policy() {
            return Ok(false);
        }
        let found = answering_in(self.others.iter().chain([&self.own]), name)?;
        let is_copy = |path: &PathBuf| skill.with_builds().any(|build| self.is_copy(&build, path));
        let (copies, others): (Vec<_>, Vec<_>) = found.into_iter().filter(|path| path.is_dir()).partition(is_copy);
        let claude = Folder::of_agent(self.project, "claude")?;
        let is_edited =
            others.contains(&claude.copy(skill.id)) && State::load(self.project)?.digests(&claude, skill.id).is_some();
        // The user's own set does not look at a project's skills.
        let has_other = !others.is_empty() || (self.project.settings.global.is_some() && copies.is_empty());
        Ok(has_other && !is_edited && (copies.is_empty() || skill.has_allowed_copy()))
    }

    /// Whether `path` is some other skill, in a folder where the pack of `skill` has no copies.
    fn is_projects_own(&self, skill: &PinnedSkill<'_>, path: &Path) -> Result<bool> {
        let folders = Folder::of_pack(self.project, self.project.entry(skill.pin.name)?.0)?;
        let has_copies = path.is_symlink() || folders.iter().any(|folder| folder.path == self.own);
        Ok(!has_copies && check_copy(self.project, skill, path).is_err())
    }

    /// A copy must pass policy, match the lock, and have consent for its grants.
    fn check_own(&self, skill: &PinnedSkill<'_>, path: &Path) -> Result<()> {
        let spec = self.project.entry(skill.pin.name)?.0;
        // A user may link one of the pack's folders to its copy in another.
        let is_twin = |target: &PathBuf| {
            Folder::of_pack(self.project, spec).is_ok_and(|all| all.iter().any(|own| own.copy(skill.id) == *target))
        };
        let twin = path.is_symlink().then(|| dunce::canonicalize(path).ok()).flatten().filter(is_twin);
        let path = twin.as_deref().unwrap_or(path);
        let skill = &build_at(self.project, *skill, path);
        self.library.admit(skill)?;
        let matches = |scan: &Scan| scan.matches(skill.installed());
        let Some(scan) = Scan::of(path, &Room::of(self.project, skill))?.filter(matches) else {
            let changing =
                || Error::mismatch(format!("another process is changing {}", text::path(path))).hint("try again");
            return Err(check_copy(self.project, skill, path).err().unwrap_or_else(changing));
        };
        match &scan.unconsented(skill)?[..] {
            [] => cache::check_noticed(self.project, path, self.transcript),
            lacking => Err(Error::policy(format!(
                "{} is installed, but you have not allowed its grants: {}",
                skill.id,
                text::some_of(lacking, 4)
            ))
            .hint(Remedy::ConsentOrRemove)),
        }
    }

    /// A skill with no copy for Claude Code: it must not be due one, and its other copies must be sound.
    fn check_elsewhere(&self, skill: &PinnedSkill<'_>) -> Result<()> {
        self.library.admit(skill)?;
        let spec = self.project.entry(skill.pin.name)?.0;
        for folder in State::load(self.project)?.folders_of(self.project, spec)? {
            let path = folder.copy(skill.id);
            let build = build_at(self.project, *skill, &path);
            if path.symlink_metadata().is_ok() {
                self.check_own(skill, &path)?;
            } else if folder.path == self.own && Copied::of(spec)?.has(skill) && build.unconsented()?.is_empty() {
                return Err(Error::mismatch(format!("{} is missing", folder.shown(skill.id))).hint(Remedy::Sync));
            }
        }
        Ok(())
    }
}

/// Every skill in `folders` that answers to `name`.
fn answering_in<'a>(folders: impl IntoIterator<Item = &'a PathBuf>, name: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for folder in folders {
        paths.extend(copies::answering(folder, name, |_| true)?.into_iter().map(|found| found.path));
    }
    Ok(paths)
}

//! Whether Claude Code may load the skill of a name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::copies::{self, FoundCopy};
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, PinnedSkill};
use crate::deliver::{Library, Skill};
use crate::install::{CLAUDE, Folder, Room, Scan, build_at, check_copy};
use crate::model::fold;
use crate::project::{Project, Settings, find_root};
use crate::skill::grants;

const SKILLS: &str = ".claude/skills";

/// Passes `name` unless the lock names it and what would be loaded is not the pinned, permitted copy.
///
/// Both the project of `settings` and that of `cwd`, Claude Code's current folder, have a say.
pub fn admit(settings: Settings, cwd: Option<&Path>, name: &str, observer: &dyn Observer) -> Result<()> {
    let project = Project::open(settings.clone(), observer)?;
    let cwd = cwd.and_then(|cwd| dunce::canonicalize(cwd).ok());
    admit_in(&project, cwd.as_deref(), name)?;
    let nearest = cwd.clone().map(|start| find_root(&Settings { start, ..settings.clone() })).transpose()?;
    match nearest.filter(|root| *root != project.root) {
        Some(start) => admit_in(&Project::open(Settings { start, ..settings }, observer)?, cwd.as_deref(), name),
        None => Ok(()),
    }
}

fn admit_in(project: &Project, cwd: Option<&Path>, name: &str) -> Result<()> {
    if !project.exists {
        return Ok(());
    }
    let user = CLAUDE.user_folder(&project.settings).map(|own| own.join("skills"));
    let own = Folder::of_agent(project, "claude")?.path;
    let cwd = cwd.into_iter().flat_map(Path::ancestors).take_while(|cwd| cwd.starts_with(&project.root));
    // For the user's own set, a project's skill is no concern: the user's copy wins.
    let nested = cwd.filter(|_| project.settings.global.is_none()).map(|folder| folder.join(SKILLS));
    let mut others: Vec<_> = user.into_iter().chain(nested).filter_map(|path| dunce::canonicalize(path).ok()).collect();
    others.retain(|folder| *folder != own);
    let gate = HookCheck { project, library: Library::new(project), own, others };
    // A skill that holds a plugin is called as SKILL:PART.
    if let Some((holder, _)) = name.split_once(':').filter(|(holder, _)| !holder.contains(['/', '\\', '.'])) {
        let path = gate.own.join(holder);
        if let Some(skill) = gate.locked(holder)?.filter(|_| path.symlink_metadata().is_ok()) {
            gate.check_own(&skill, &path)?;
        }
    }
    gate.admit(name)
}

struct HookCheck<'a> {
    project: &'a Project,
    library: Library<'a>,
    /// The folder that `sync` fills for Claude Code.
    own: PathBuf,
    /// The other folders that it reads.
    others: Vec<PathBuf>,
}

impl HookCheck<'_> {
    /// The pinned skill with this id, unless the project's own folder overrides it.
    fn locked(&self, id: &str) -> Result<Option<PinnedSkill<'_>>> {
        let Some(skill) = Catalog::new(self.project).find(id)? else { return Ok(None) };
        Ok(Some(skill).filter(|_| !matches!(self.library.find(skill.id.as_str()), Ok(Skill::Loose(_)))))
    }

    fn admit(&self, name: &str) -> Result<()> {
        let ids = self.project.lock.packs.values().flat_map(|pack| pack.pin.units.keys());
        let ids: HashMap<_, _> = ids.map(|id| (id.key(), id)).collect();
        let is_locked = |folder: &str| ids.contains_key(&fold(folder));
        let named = self.locked(name)?;
        // A call by id concerns that copy and strangers. Any other name may be the alias of any copy.
        let found = copies::answering(&self.own, name, |folder| is_locked(folder) != named.is_some())?;
        let (mut meant, mut strangers) = (Vec::new(), Vec::new());
        for FoundCopy { name, path } in found {
            match if is_locked(&name) { self.locked(&name)? } else { None } {
                Some(skill) => {
                    self.check_own(&skill, &path).map(|()| meant.push(build_at(self.project, skill, &path)))?
                }
                None => strangers.push(path),
            }
        }
        if let Some(skill) = named.filter(|_| meant.is_empty()) {
            self.check_elsewhere(&skill)?;
            meant.push(skill);
        }
        let Some(skill) = meant.first() else { return Ok(()) };
        for folder in &self.others {
            strangers.extend(copies::answering(folder, name, |_| true)?.into_iter().map(|found| found.path));
        }
        let is_copy = |path: &&PathBuf| {
            dunce::canonicalize(path)
                .is_ok_and(|path| meant.iter().any(|own| check_copy(self.project, own, &path).is_ok()))
        };
        match strangers.iter().filter(|path| path.is_dir()).find(|path| !is_copy(path)) {
            Some(path) => Err(Error::mismatch(format!(
                "{} is masked by {}, which differs from the lock",
                skill.id,
                text::path(path)
            ))
            .hint("remove or rename that skill: Claude Code may load it instead of the pinned one")),
            None => Ok(()),
        }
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
        skill.admit(self.library.gate()?)?;
        let matches = |scan: &Scan| scan.matches(skill.installed());
        let Some(scan) = Scan::of(path, &Room::of(self.project, skill))?.filter(matches) else {
            let changing = || Error::mismatch(format!("{} is being changed", text::path(path))).hint("try again");
            return Err(check_copy(self.project, skill, path).err().unwrap_or_else(changing));
        };
        match &skill.lacks_consent(&grants::kinds(&scan.grants()?))[..] {
            [] => Ok(()),
            lacking => Err(Error::policy(format!(
                "{} is installed without consent to {}",
                skill.id,
                text::some_of(lacking, 4)
            ))
            .hint(Remedy::ConsentOrRemove)),
        }
    }

    /// A skill with no copy for Claude Code: it must not be due one, and its other copies must be sound.
    fn check_elsewhere(&self, skill: &PinnedSkill<'_>) -> Result<()> {
        skill.admit(self.library.gate()?)?;
        let spec = self.project.entry(skill.pin.name)?.0;
        for folder in Folder::of_pack(self.project, spec)? {
            let path = folder.copy(skill.id);
            let build = build_at(self.project, *skill, &path);
            if path.symlink_metadata().is_ok() {
                self.check_own(skill, &path)?;
            } else if folder.path == self.own
                && build.lacks_consent(&grants::kinds(&build.installed_grants()?)).is_empty()
            {
                return Err(Error::mismatch(format!("{} is missing", folder.shown(skill.id))).hint(Remedy::Sync));
            }
        }
        Ok(())
    }
}

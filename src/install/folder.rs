//! From an entry of `agents` to the real folder that gets copies.

use std::path::{Path, PathBuf};

use super::{AGENTS, Agent};
use crate::base::error::{Error, Result};
use crate::base::{sys, text};
use crate::model::SkillId;
use crate::project::{PackSpec, Project};
use crate::source::Source;

/// A folder of skills, with every link on the way to it resolved.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Folder {
    /// Where it really is.
    pub path: PathBuf,
    /// Its path from the project's root, or its whole path if it lies outside.
    pub name: String,
    /// The path in the project that leads out of it to here, if that is how it was reached.
    pub left_through: Option<String>,
}

impl Folder {
    /// The folder of an agent's name or a path.
    pub fn of_agent(project: &Project, agent: &str) -> Result<Self> {
        let in_home = project.settings.global.is_some();
        let no_home = || Error::input("there is no home directory").hint("set HOME");
        let home = || project.settings.home.as_deref().ok_or_else(no_home);
        let written = match (Agent::named(agent), agent.strip_prefix("~/")) {
            (Some(known), _) if in_home => known.user_folder(&project.settings).ok_or_else(no_home)?.join("skills"),
            (Some(known), _) => project.root.join(known.project).join("skills"),
            (None, Some(below_home)) => home()?.join(below_home),
            (None, None) if agent.contains(['/', '\\']) || agent.starts_with('.') => {
                (if in_home { home()? } else { &project.root }).join(agent)
            }
            (None, None) => return Err(unknown(agent)),
        };
        let mut folder = Self::at(project, &written)?;
        if folder.is_outside(project) && project.checkout().is_left_by_link(&written, &folder.path) {
            folder.left_through = Some(name_of(project, &written));
        }
        Ok(folder)
    }

    /// The folders that get copies of a pack, each real folder once.
    pub fn of_pack(project: &Project, spec: &PackSpec) -> Result<Vec<Self>> {
        let agents = project.manifest.agents_of(spec).into_iter().filter(|agent| *agent != "none");
        let mut folders = agents.map(|agent| Self::of_agent(project, agent)).collect::<Result<Vec<_>>>()?;
        folders.sort();
        folders.dedup_by(|a, b| a.path == b.path);
        Ok(folders)
    }

    /// The folder that a path leads to.
    pub fn at(project: &Project, written: &Path) -> Result<Self> {
        let path = project.checkout().follow(written)?;
        Ok(Self { name: name_of(project, &path), path, left_through: None })
    }

    /// Whether it lies outside the project, so that only the user can let copies be written there.
    pub fn is_outside(&self, project: &Project) -> bool {
        project.settings.global.is_none() && !self.path.starts_with(&project.root)
    }

    /// Whether it holds the folder that a pack comes from, or lies in it.
    pub fn overlaps(&self, project: &Project, source: &Source) -> bool {
        let Source::Folder(path) = source else { return false };
        let real = project.checkout().resolve(path.as_str());
        real.is_ok_and(|real| real.starts_with(&self.path) || self.path.starts_with(real))
    }

    /// Where the copy of a skill lies.
    pub fn copy(&self, id: &SkillId) -> PathBuf {
        self.path.join(id.as_str())
    }

    /// The same, for messages.
    pub fn shown(&self, id: &SkillId) -> String {
        text::line(&format!("{}/{id}", self.name)).into_owned()
    }
}

fn name_of(project: &Project, path: &Path) -> String {
    match path.strip_prefix(&project.root) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
        Ok(inside) => sys::with_slashes(&sys::path_to_text(inside)),
        Err(_) => sys::path_to_text(path),
    }
}

fn unknown(agent: &str) -> Error {
    let names = || AGENTS.iter().map(Agent::name);
    let known = text::nearest(agent, names()).map_or_else(
        || format!("the known agents are {}", text::some_of(names(), AGENTS.len())),
        |near| format!("did you mean `{near}`?"),
    );
    let agent = text::line(agent);
    Error::input(format!("there is no agent `{agent}`")).hint(format!("{known} (for a directory, write `./{agent}`)"))
}

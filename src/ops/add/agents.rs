//! Which agents get the copies of a new pack.

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::install::{self, Agent, Folder};
use crate::model::PackName;
use crate::project::{Manifest, Project};

/// The agents as the manifest writes them, or `None` if the user named none.
pub fn checked(project: &Project, typed: &[String]) -> Result<Option<Vec<String>>> {
    let mut agents = Vec::new();
    for agent in typed.iter().map(|agent| agent.trim()).filter(|agent| *agent != "none") {
        Folder::of_agent(project, agent)?;
        agents.push(Agent::named(agent).map_or(agent, |known| known.name()).to_owned());
    }
    if !agents.is_empty() && agents.len() < typed.len() {
        return Err(Error::input("the agent `none` cannot go with another agent").hint("give one or the other"));
    }
    Ok(Some(agents).filter(|_| !typed.is_empty()))
}

/// The first pack settles the project's `agents`. A later one that differs gets a list of its own.
pub fn set(
    project: &Project,
    manifest: &mut Manifest,
    name: &PackName,
    agents: Option<Vec<String>>,
    observer: &dyn Observer,
) {
    if project.manifest.agents.is_none() && project.manifest.packs.is_empty() {
        let home = project.settings.home.as_ref().filter(|_| project.settings.global.is_some());
        let present = || {
            let present = install::agents_present(home.unwrap_or(&project.root), home.is_some());
            observer.note(Level::Detail, &format!("copies go to: {}", present.join(", ")));
            present
        };
        manifest.agents = Some(agents.unwrap_or_else(present));
    } else if let Some(spec) = manifest.packs.get_mut(name).filter(|_| agents.is_some()) {
        spec.agents = agents.filter(|agents| manifest.agents.as_ref() != Some(agents));
    }
}

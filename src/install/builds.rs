//! Gives each folder the build of a skill that was made for its agent.

use std::path::Path;

use super::Folder;
use crate::catalog::{Pin, PinnedSkill};
use crate::project::Project;

impl Folder {
    /// Those of the agents with builds in `pin` whose folder this is, `agents` first.
    fn agents_with_builds<'a>(&self, project: &Project, pin: Pin<'a>) -> Vec<&'a str> {
        let is_here = |agent: &&str| Self::of_agent(project, agent).is_ok_and(|folder| folder.path == self.path);
        pin.revision.builds.keys().map(|agent| agent.as_str()).filter(is_here).collect()
    }

    /// The skills of `pin`, each in the build that this folder gets.
    pub fn skills<'a>(&self, project: &Project, pin: Pin<'a>) -> impl Iterator<Item = PinnedSkill<'a>> + use<'a> {
        let agents = self.agents_with_builds(project, pin);
        pin.skills().map(move |skill| agents.iter().find_map(|agent| skill.build_for(agent)).unwrap_or(skill))
    }
}

/// The build of `skill` that belongs in the folder `copy`.
pub fn build_at<'a>(project: &Project, skill: PinnedSkill<'a>, copy: &Path) -> PinnedSkill<'a> {
    let folder = copy.parent().filter(|_| !skill.pin.revision.builds.is_empty());
    let agents = folder
        .and_then(|folder| Folder::at(project, folder).ok())
        .map(|folder| folder.agents_with_builds(project, skill.pin));
    agents.iter().flatten().find_map(|agent| skill.build_for(agent)).unwrap_or(skill)
}

#[cfg(test)]
mod tests {
    use crate::install::Agent;

    #[test]
    fn builds_are_pinned_under_the_names_of_known_agents() {
        for name in crate::pack::builds::BUILT_FOR {
            assert_eq!(Agent::named(name).map(Agent::name), Some(name));
        }
    }
}

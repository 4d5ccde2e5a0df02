//! Finds the builds of a chosen skill that a pack makes for single agents.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::choose::{Candidate, Chosen, Declared};
use super::copies::{Head, PathRank, rank};
use super::pattern::is_within;
use super::{Discovery, Found, SkipReason};
use crate::base::error::Result;
use crate::git::Snapshot;

/// The agents that get a folder of copies, by the names that `agents` has for them.
pub const BUILT_FOR: [&str; 11] =
    ["agents", "claude", "cline", "codex", "copilot", "cursor", "gemini", "goose", "kiro", "opencode", "windsurf"];

/// What one agent gets in place of a skill.
#[derive(Debug, Clone)]
pub struct Build {
    /// The agent.
    pub agent: String,
    /// The folder of the skill.
    pub of: String,
}

/// The agent that a skill's path says it is for.
fn agent_of(skill: &Found) -> Option<&'static str> {
    let hidden = skill.path.rsplit('/').skip(1).filter_map(|folder| folder.strip_prefix('.'));
    let mut names = hidden.map(|name| if name == "github" { "copilot" } else { name }).chain(PathRank::of(skill).agent);
    names.find_map(|name| BUILT_FOR.into_iter().find(|agent| *agent == name))
}

/// The builds of the `chosen` skills, by folder. A skill that was chosen by its path has none.
pub fn builds(
    snapshot: &Snapshot,
    discovery: &Discovery,
    chosen: &[Chosen],
    declared: &mut Declared<'_>,
) -> Result<BTreeMap<String, Build>> {
    let taken: HashSet<_> = chosen.iter().map(|skill| skill.path.as_str()).collect();
    let open: HashSet<_> = chosen.iter().filter(|skill| !skill.is_exact).map(|skill| skill.path.as_str()).collect();
    let is_usable = |skill: &&Found| !matches!(skill.skipped, Some(SkipReason::Sample | SkipReason::Inside));
    let others = discovery.found.iter().filter(|skill| !taken.contains(skill.path.as_str())).filter(is_usable);
    let mut others: Vec<_> = others.filter_map(|skill| Some((skill, agent_of(skill)?))).collect();
    if others.is_empty() {
        return Ok(BTreeMap::new());
    }
    others.sort_by_cached_key(|(skill, _)| rank(skill));
    let mut skills = HashMap::new();
    for skill in discovery.found.iter().filter(|skill| open.contains(skill.path.as_str())) {
        let PathRank { home, is_translated, .. } = PathRank::of(skill);
        skills.entry((skill.folder(), home, is_translated)).or_insert(skill);
    }
    let pair = |(build, agent): (_, _)| {
        let PathRank { home, is_translated, .. } = PathRank::of(build);
        let skill: &Found = skills.get(&(build.folder(), home, is_translated))?;
        let differs = snapshot.at(&skill.path) != snapshot.at(&build.path) && agent_of(skill) != Some(agent);
        differs.then_some((skill, build, agent))
    };
    let pairs: Vec<_> = others.into_iter().filter_map(pair).collect();
    let candidates = pairs.iter().flat_map(|(skill, build, _)| [skill, build]);
    let candidates: Vec<_> = candidates.map(|skill| Candidate { path: &skill.path, likely: false }).collect();
    let heads = if candidates.is_empty() { Vec::new() } else { declared(&candidates)? };
    let (mut builds, mut seen) = (BTreeMap::new(), HashSet::new());
    for ((skill, build, agent), heads) in pairs.into_iter().zip(heads.chunks(2)) {
        if let [Some(original), Some(head)] = heads
            && original.id == head.id
            && is_made_for(agent, (skill, original), (build, head))
            && seen.insert((&skill.path, agent))
        {
            builds.insert(build.path.clone(), Build { agent: agent.to_owned(), of: skill.path.clone() });
        }
    }
    Ok(builds)
}

/// A top-level dot-folder may only hold what the authors installed for themselves, perhaps long ago.
fn is_made_for(agent: &str, (skill, original): (&Found, &Head), (build, head): (&Found, &Head)) -> bool {
    let may_be_installed = build.path.starts_with('.') && is_within(&skill.path, "skills");
    !may_be_installed || head.names_own_folder || (original.needs_claude && agent != "claude")
}

//! How much of each agent's prompt the skills in its folders take.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{BufReader, Read};
use std::ops::Bound;
use std::path::Path;

use serde::Serialize;

use super::plugins::LOOKING_INSIDE;
use super::{Folder, State};
use crate::base::{limits, parallel, sys};
use crate::model::{PackName, SKILL_FILE, SkillId};
use crate::project::Project;
use crate::skill::Frontmatter;
use crate::skill::budget::{BUDGETS, Budget, CHARACTERS_A_TOKEN, Listed};

/// An estimate of one agent's list of skills.
#[derive(Debug, Clone, Serialize)]
pub struct Listing {
    /// The agent's name in `agents`.
    pub agent: &'static str,
    /// How many skills its folders hold, the project's own among them.
    pub skills: usize,
    /// The length of a list that describes them all.
    pub characters: usize,
    /// About what that is in tokens.
    pub tokens: usize,
    /// The characters that the agent has room for, if it has a limit.
    pub budget: Option<usize>,
    /// Whether the list is past that limit or, where there is none, very long.
    pub overflows: bool,
    /// The pack whose skills take most of it, apart from those in plugins.
    pub largest_pack: Option<PackName>,
    /// The plugin that takes most of it. A plugin is always listed whole.
    pub largest_plugin: Option<SkillId>,
    /// The agent's row of the table.
    #[serde(skip)]
    pub(crate) row: &'static Budget,
    /// The characters that each skill takes, by its name in the list.
    #[serde(skip)]
    pub(crate) costs: Vec<(String, usize)>,
}

impl Listing {
    /// Whether the list would fit without the skills and plugins `ids`, or is too long with only those.
    pub(crate) fn overflows_by(&self, ids: &HashSet<SkillId>) -> bool {
        let is_theirs = |name: &str| ids.contains(name) || name.split_once(':').is_some_and(|(id, _)| ids.contains(id));
        let theirs: usize = self.costs.iter().filter(|(name, _)| is_theirs(name)).map(|(_, cost)| cost).sum();
        self.overflows && (theirs > self.row.room() || self.characters - theirs <= self.row.room())
    }
}

/// The listing of each agent that gets copies.
pub fn listings(project: &Project) -> Vec<Listing> {
    let state = State::load(project).unwrap_or_default();
    let folders = project.manifest.packs.values().flat_map(|spec| state.folders_of(project, spec).unwrap_or_default());
    listings_of(project, &folders.collect::<Vec<_>>().iter().collect(), &HashMap::new())
}

/// The same for these folders. Copies that are `measured` already are not read again.
pub(super) fn listings_of(
    project: &Project,
    folders: &BTreeSet<&Folder>,
    measured: &HashMap<&SkillId, Listed>,
) -> Vec<Listing> {
    let contents: HashMap<_, _> = folders.iter().map(|own| (&own.path, skills_in(&own.path, measured))).collect();
    let skills_of = |agent: &str| contents.get(&Folder::of_agent(project, agent).ok()?.path);
    let shared = skills_of("agents");
    let listing = |row: &'static Budget| {
        let seen = [shared.filter(|_| row.reads_shared), skills_of(row.agent)].into_iter().flatten().flatten();
        let looks_inside = row.agent == "claude" || LOOKING_INSIDE.contains(&row.agent);
        let seen = seen.filter(|(id, _)| looks_inside || !id.contains(':'));
        let costs: BTreeMap<_, _> = seen.map(|(id, listed)| (id.as_str(), row.cost(id, *listed))).collect();
        let share = |(name, pack): (_, &crate::project::LockedPack)| {
            (pack.pin.skills().filter_map(|(id, _)| costs.get(id.as_str())).sum::<usize>(), name)
        };
        let largest = project.lock.packs.iter().map(share).max().filter(|(cost, _)| *cost > 0);
        let units = project.lock.packs.values().flat_map(|pack| &pack.pin.units);
        let inside = |id: &SkillId| {
            let prefix = format!("{id}:");
            let from = costs.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
            from.take_while(|(own, _)| own.starts_with(&prefix)).map(|(_, cost)| cost).sum::<usize>()
        };
        let plugins = units.filter(|(_, unit)| unit.is_plugin()).map(|(id, _)| (inside(id), id));
        let largest_plugin = plugins.max().filter(|(cost, _)| *cost > 0).map(|(_, id)| id.clone());
        let characters = costs.values().sum();
        (!costs.is_empty()).then(|| Listing {
            agent: row.agent,
            skills: costs.len(),
            characters,
            tokens: characters / CHARACTERS_A_TOKEN,
            budget: row.limit.map(|_| row.room()),
            overflows: characters > row.room(),
            largest_pack: largest.map(|(_, name)| PackName::clone(name)),
            largest_plugin,
            row,
            costs: costs.iter().map(|(name, cost)| ((*name).to_owned(), *cost)).collect(),
        })
    };
    if contents.is_empty() { Vec::new() } else { BUDGETS.iter().filter_map(listing).collect() }
}

/// The skills in a folder, and in the plugins there. No link is followed.
fn skills_in(folder: &Path, measured: &HashMap<&SkillId, Listed>) -> Vec<(String, Listed)> {
    let (mut skills, mut others) = (Vec::new(), Vec::new());
    for name in folders_in(folder) {
        match name.parse::<SkillId>().ok().and_then(|id| measured.get(&id)) {
            Some(listed) => skills.push((name, *listed)),
            None => others.push(name),
        }
    }
    let unmeasured = |name: &String| match measure(&folder.join(name)) {
        Some(listed) => vec![(name.clone(), listed)],
        None => {
            let nested = folder.join(name).join("skills");
            let ids = (!nested.is_symlink()).then(|| folders_in(&nested)).into_iter().flatten();
            ids.filter_map(|id| Some((format!("{name}:{id}"), measure(&nested.join(&id))?))).collect()
        }
    };
    skills.extend(parallel::map(&others, unmeasured).into_iter().flatten());
    skills
}

fn folders_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .flat_map(|entry| entry.file_name().into_string())
}

fn measure(skill: &Path) -> Option<Listed> {
    let (file, _) = sys::open_regular(&skill.join(SKILL_FILE)).ok()?;
    let start = Frontmatter::read_start(BufReader::with_capacity(2048, file.take(limits::FRONTMATTER_BYTES.max)));
    Some(Listed::of(&start.ok()?))
}

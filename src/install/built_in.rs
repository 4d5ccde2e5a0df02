//! The copy of the built-in skill, which tells an agent about the skills that are left on demand.
//!
//! It follows from the manifest and the lock alone. Its last line is a hash of the rest, so that a copy which
//! came by a clone, or was written for an earlier lock, is known to be unchanged without any record.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use super::narrow::Copied;
use super::stage::Stage;
use super::{AGENTS, Folder, Installed, Problem, Room, Scan, State};
use crate::base::error::{Error, IoContext, Result};
use crate::base::remedy::Remedy;
use crate::base::sys;
use crate::catalog::Catalog;
use crate::model::{Digest, SKILL_FILE, SkillId};
use crate::project::Project;

/// The built-in skill, as `show` gives it.
pub const BUILT_IN: &str = include_str!("skillhold.md");

/// The characters of topics in the description, which the specification limits to 1,024 in all.
const TOPICS: usize = 600;
const LONGEST_TOPIC: usize = 20;
const SEAL: &str = "<!-- skillhold wrote this file: ";

/// What is at the built-in skill's place in one folder.
enum BuiltInState {
    Nothing,
    Right,
    /// An unchanged copy that is not the one wanted now.
    Outdated(Box<Scan>),
    Other,
}

/// The place of the built-in skill in one folder, and the text that belongs there, if any.
struct BuiltInCopy {
    folder: Folder,
    id: SkillId,
    wanted: Option<String>,
}

/// The places in the folders of `projects`' packs and of known agents. The first project decides what they hold.
fn places(projects: &[&Project]) -> Result<Vec<BuiltInCopy>> {
    let (Some(project), id) = (projects.first(), SkillId::RESERVED.parse::<SkillId>()?) else { return Ok(Vec::new()) };
    let mut on_demand: BTreeMap<Folder, Vec<&SkillId>> = BTreeMap::new();
    let same = |folder: Folder| Folder { left_through: None, ..folder };
    for (name, spec) in project.manifest.packs.iter().filter(|(_, spec)| spec.copy.is_some()) {
        let (Ok(pin), copied) = (Catalog::new(project).pin(name), Copied::of(spec)?) else { continue };
        for folder in Folder::of_pack(project, spec)? {
            let ids = pin.skills().filter(|skill| !copied.has(skill)).map(|skill| skill.id);
            on_demand.entry(same(folder)).or_default().extend(ids);
        }
    }
    let known = AGENTS.iter().filter(|agent| {
        project.settings.global.is_some() || project.root.join(agent.project).join("skills").join(id.as_str()).exists()
    });
    let named =
        projects.iter().flat_map(|own| own.manifest.packs.values().flat_map(|spec| own.manifest.agents_of(spec)));
    let agents: BTreeSet<_> = known.map(|agent| agent.name()).chain(named).collect();
    for folder in agents.into_iter().filter_map(|agent| Folder::of_agent(project, agent).ok()) {
        on_demand.entry(same(folder)).or_default();
    }
    let may_write = |folder: &Folder| {
        !folder.is_outside(project) || State::load(project).is_ok_and(|state| state.may_write(project, folder))
    };
    let place = |(folder, ids): (Folder, Vec<&SkillId>)| {
        let wanted = (!ids.is_empty()).then(|| text_for(&ids, project.settings.global.is_some()));
        BuiltInCopy { folder, id: id.clone(), wanted }
    };
    Ok(on_demand.into_iter().filter(|(folder, _)| may_write(folder)).map(place).collect())
}

fn text_for(ids: &[&SkillId], is_global: bool) -> String {
    let body = BUILT_IN.split_once("\n---\n").map_or(BUILT_IN, |(_, body)| body);
    let body = match is_global {
        true => {
            body.replace("`skillhold ", "`skillhold -g ").replace("This project pins its", "The user pins their own")
        }
        false => body.to_owned(),
    };
    let count = crate::base::text::count(ids.len(), "more skill");
    sealed(&format!(
        "---\nname: skillhold\ndescription: Search and load {count} not listed here. Use before any specialised task, \
         to see whether a skill covers it. Topics include {}.\n---\n{body}\n",
        topics(ids).join(", ")
    ))
}

/// The commonest words of the ids, then a sample of the rest. They are sorted, so that no pack can make a sentence.
fn topics<'a>(ids: &[&'a SkillId]) -> Vec<&'a str> {
    let mut counts = HashMap::new();
    for word in ids.iter().flat_map(|id| id.as_str().split(|c: char| !c.is_ascii_alphanumeric())) {
        if (3..=LONGEST_TOPIC).contains(&word.len()) {
            *counts.entry(word).or_insert(0_usize) += 1;
        }
    }
    let mut words: Vec<_> = counts.into_iter().collect();
    words.sort_by_cached_key(|(word, count)| (Reverse(*count), Digest::of_file(word.as_bytes())));
    let mut length = 0;
    let fits = |word: &&str| {
        length += word.len() + 2;
        length <= TOPICS
    };
    let mut topics: Vec<_> = words.into_iter().map(|(word, _)| word).take_while(fits).collect();
    topics.sort_unstable();
    if topics.is_empty() { vec!["this project's own"] } else { topics }
}

fn sealed(text: &str) -> String {
    format!("{text}{SEAL}{:.16} -->\n", &*Digest::of_file(text.as_bytes()).hex())
}

impl BuiltInCopy {
    fn room<'a>(&self, project: &'a Project) -> Room<'a> {
        Room::unpinned(project, &self.id, [].iter())
    }

    fn look(&self, project: &Project) -> Result<BuiltInState> {
        let Some(scan) = Scan::of(&self.folder.copy(&self.id), &self.room(project))? else {
            return Ok(BuiltInState::Nothing);
        };
        let is_alone = scan.strays.is_empty() && scan.tree.entries().len() == 1;
        // Git may have converted the line endings of a committed copy.
        let text = scan.head().filter(|_| is_alone).map(|bytes| String::from_utf8_lossy(bytes).replace("\r\n", "\n"));
        Ok(match text {
            None if scan.is_empty() => BuiltInState::Nothing,
            Some(text) if self.wanted.as_ref() == Some(&text) => BuiltInState::Right,
            Some(text) if text.rfind(SEAL).is_some_and(|at| sealed(&text[..at]) == text) => {
                BuiltInState::Outdated(Box::new(scan))
            }
            _ => BuiltInState::Other,
        })
    }

    fn wrong(&self, what: &str, hint: Remedy) -> Error {
        Error::mismatch(format!("{} {what}", self.folder.shown(&self.id))).hint(hint)
    }

    fn foreign(&self) -> Error {
        self.wrong("differs from the built-in skill that skillhold wrote", Remedy::BackUpLeftover)
    }

    /// The error for what is here, if it is not what should be.
    fn fault(&self, project: &Project) -> Result<Option<Error>> {
        Ok(match (self.look(project)?, &self.wanted) {
            (BuiltInState::Right, _) | (BuiltInState::Nothing | BuiltInState::Other, None) => None,
            (BuiltInState::Nothing, Some(_)) => Some(self.wrong("is missing", Remedy::Sync)),
            (BuiltInState::Outdated(_), _) => {
                Some(self.wrong("is out of date: the on-demand skills have changed", Remedy::Sync))
            }
            (BuiltInState::Other, Some(_)) => Some(self.foreign()),
        })
    }

    fn keep(&self, project: &Project, force: bool, report: &mut Installed) -> Result<()> {
        let (target, stage) = (self.folder.copy(&self.id), || Stage::new(project, &self.folder.path));
        let backup = match (self.look(project)?, &self.wanted) {
            (BuiltInState::Right, _) => {
                report.unchanged += 1;
                return Ok(());
            }
            (BuiltInState::Nothing | BuiltInState::Other, None) => return Ok(()),
            (BuiltInState::Outdated(scan), None) => {
                report.removed += 1;
                stage()?.remove(&self.room(project).after([scan.tree.digest()].into_iter()), &scan)?
            }
            (BuiltInState::Other, Some(_)) if !force => return Err(self.foreign()),
            (BuiltInState::Other, Some(_)) => Some(stage()?.back_up(project, &target)?),
            (BuiltInState::Nothing | BuiltInState::Outdated(_), Some(_)) => None,
        };
        report.backups.extend(backup.map(|backup| (self.folder.shown(&self.id), backup)));
        if let Some(text) = &self.wanted {
            fs::create_dir_all(&target).at("create", &target)?;
            sys::replace_file(&target.join(SKILL_FILE), text.as_bytes())?;
            report.written += 1;
            report.written_to.insert(self.folder.name.clone());
            report.folders.insert(self.folder.name.clone());
        }
        Ok(())
    }
}

/// Writes the built-in skill where skills are left on demand, and removes it elsewhere. The caller holds the project.
pub fn keep_built_in(project: &Project, before: &Project, force: bool, report: &mut Installed) -> Result<()> {
    for place in places(&[project, before])? {
        let failure = place.keep(project, force, report).err();
        report.failures.extend(failure);
    }
    Ok(())
}

/// Fails if the built-in skill belongs in `folder`, and something else is there.
pub fn check_built_in_at(project: &Project, folder: &Path) -> Result<()> {
    let place = places(&[project])?.into_iter().find(|place| place.folder.path == folder && place.wanted.is_some());
    place.map_or(Ok(None), |place| place.fault(project))?.map_or(Ok(()), Err)
}

/// What is wrong with the copies of the built-in skill.
pub fn check_built_in(project: &Project) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for place in places(&[project])? {
        problems
            .extend(place.fault(project)?.map(|error| Problem::new(&place.id, place.folder.shown(&place.id), &error)));
    }
    Ok(problems)
}

//! `remove`: unpins packs or single skills, and takes away their unchanged copies.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::add::agents::take_away;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::install::{self, State};
use crate::model::{PackName, SkillId, fold};
use crate::net::shown_name;
use crate::pack::is_glob;
use crate::plan::{LockReading, Plan, Transaction};
use crate::project::{Choice, Project, Settings};

/// What to remove.
#[derive(Debug, Clone, Default)]
pub struct Remove {
    /// Packs or skills. `pack:NAME` and `skill:NAME` say which, and otherwise a pack wins.
    pub names: Vec<String>,
    /// Agents to take away instead, from the packs in `names` or else from the whole project.
    pub agents: Vec<String>,
    /// How copies are removed.
    pub install: install::Options,
}

/// Plans to remove packs or skills.
pub fn remove(settings: Settings, Remove { names, agents, install }: Remove, observer: &dyn Observer) -> Result<Plan> {
    Transaction::edit(settings, LockReading::AsWritten, observer)?.plan(observer, |fetcher, intent| {
        let project = fetcher.project;
        project.require()?;
        if !agents.is_empty() {
            let packs = names.iter().map(|name| project.pack_name(name.strip_prefix("pack:").unwrap_or(name)));
            let packs = packs.collect::<Result<Vec<_>>>()?;
            intent.request.only = Some(packs.iter().copied().cloned().collect()).filter(|_| !packs.is_empty());
            intent.chores.install = install;
            return take_away(&mut intent.request.manifest, &packs, &agents);
        }
        let unfinished = State::load(project)?.removing;
        let specs = &mut intent.request.manifest.packs;
        let (mut packs, mut skills, mut resumes) = (BTreeSet::new(), BTreeMap::new(), false);
        for name in &names {
            match named(project, name, observer) {
                Ok(Removal::Pack(pack)) => packs.extend([pack]),
                Ok(Removal::Skill(skill)) => {
                    check_removable(project, &skill)?;
                    skills.entry(skill.pin.name).or_insert_with(|| (skill.pin, BTreeSet::new())).1.insert(skill.id);
                }
                Err(_) if unfinished.contains(name) => resumes = true,
                Err(error) => return Err(error),
            }
        }
        for (pin, leaving) in skills.values() {
            let stays =
                leaving.len() < pin.revision.units.len() || project.manifest.listed_by(pin.name).next().is_some();
            match specs.get_mut(pin.name) {
                // Of a baseline's choice, a project may change only `exclude`.
                Some(spec) if spec.inherited.is_some() => {
                    exclude(&mut spec.choice, pin, |unit| leaving.contains(unit.id))
                }
                Some(spec) if stays => leave_out(&mut spec.choice, pin, leaving),
                _ => packs.extend([pin.name]),
            }
        }
        // A marketplace takes the packs that it lists along.
        packs.extend(Vec::from_iter(
            packs.iter().flat_map(|name| project.manifest.listed_by(name)).map(|(name, _)| name),
        ));
        specs.retain(|name, _| !packs.contains(name));
        let in_use: HashSet<_> = intent.request.manifest.patch_files().collect();
        for file in project.manifest.as_written().patch_files().filter(|file| !in_use.contains(file)) {
            observer
                .note(Level::Status, &format!("No skill uses {file} now; delete it unless you want to keep the edits"));
        }
        intent.request.only = (!resumes).then(|| packs.into_iter().chain(skills.into_keys()).cloned().collect());
        (intent.chores.removing, intent.chores.install) = (names.into_iter().collect(), install);
        Ok(())
    })
}

enum Removal<'a> {
    Pack(&'a PackName),
    Skill(PinnedSkill<'a>),
}

/// What `NAME`, `pack:NAME` or `skill:NAME` means. A pack wins over a skill.
fn named<'a>(project: &'a Project, typed: &str, observer: &dyn Observer) -> Result<Removal<'a>> {
    let catalog = Catalog::new(project);
    if let Some(name) = typed.strip_prefix("pack:") {
        return project.pack_name(name).map(Removal::Pack);
    }
    if let Some(id) = typed.strip_prefix("skill:") {
        return catalog.skill(id).map(Removal::Skill);
    }
    match (project.pack_name(typed), catalog.find(typed)) {
        (Ok(pack), Ok(Some(skill))) if skill.pin.name != pack || skill.pin.revision.units.len() > 1 => {
            let both = format!(
                "`{pack}` is both a pack and a skill; removing the pack (write `skill:{}` for the skill)",
                skill.id
            );
            observer.note(Level::Warning, &both);
            Ok(Removal::Pack(pack))
        }
        (Ok(pack), _) => Ok(Removal::Pack(pack)),
        (Err(_), Ok(None)) if project.baseline_name().is_some_and(|name| name.as_str() == typed) => {
            Err(Error::input(format!("{typed} is the project's baseline, and not a pack")).hint(Remedy::StopExtending))
        }
        (Err(_), Ok(None)) if typed.contains(':') && !typed.contains("://") => catalog.skill(typed).map(Removal::Skill),
        (Err(_), skill) => skill?.map(Removal::Skill).ok_or_else(|| unknown(project, typed)),
    }
}

fn unknown(project: &Project, typed: &str) -> Error {
    let ids = project.lock.packs.values().flat_map(|pack| pack.pin.units.keys()).map(SkillId::as_str);
    let hint = match text::nearest(typed, project.pack_names().into_iter().map(PackName::as_str).chain(ids)) {
        Some(name) => format!("did you mean `{name}`?").into(),
        None => Remedy::ListPacks,
    };
    Error::input(format!("there is no pack or skill `{}`", shown_name(typed))).hint(hint)
}

/// `exclude` leaves out only skills, and a project cannot change its baseline's `plugins`.
fn check_removable(project: &Project, unit: &PinnedSkill<'_>) -> Result<()> {
    let baseline = project.manifest.packs.get(unit.pin.name).and_then(|spec| spec.baseline());
    let (id, Some(baseline)) = (unit.id, baseline.filter(|_| unit.locked.is_plugin())) else { return Ok(()) };
    Err(Error::input(format!("the plugin {id} comes from baseline {baseline}, so it cannot be removed here"))
        .hint("remove it in the baseline, and then update the baseline here"))
}

/// Changes a pack's choice so that it loses the skills in `leaving`, and no others.
fn leave_out(choice: &mut Choice, pin: &Pin<'_>, leaving: &BTreeSet<&SkillId>) {
    choice.patches.retain(|id, _| !leaving.contains(id));
    let (gone, staying): (Vec<_>, Vec<_>) = pin.skills().partition(|skill| leaving.contains(skill.id));
    let (plugins, gone): (Vec<_>, Vec<_>) = gone.into_iter().partition(|unit| unit.locked.is_plugin());
    plugins.iter().for_each(|plugin| leave_out_plugin(choice, plugin));
    let (gone_names, staying_names) = (names_of(&gone), names_of(&staying));
    let has_twins = has_twins(choice, pin);
    let is_plain = |entry: &String| gone_names.contains(&**entry) != staying_names.contains(&**entry);
    if let Some(chosen) = choice.skills.as_mut().filter(|chosen| !has_twins && chosen.iter().all(is_plain)) {
        chosen.retain(|entry| !gone_names.contains(entry.as_str()));
        return choice.rename.retain(|_, id| !leaving.contains(id));
    }
    exclude(choice, pin, |unit| leaving.contains(unit.id) && !unit.locked.is_plugin());
}

/// An entry that is an id also chooses its twins, which `rename` tells apart by path.
fn has_twins(choice: &Choice, pin: &Pin<'_>) -> bool {
    pin.skills().any(|skill| choice.rename.contains_key(skill.locked.path.as_str()))
}

fn exclude(choice: &mut Choice, pin: &Pin<'_>, is_leaving: impl Fn(&PinnedSkill<'_>) -> bool) {
    let (has_twins, (gone, staying)) = (has_twins(choice, pin), pin.skills().partition::<Vec<_>, _>(is_leaving));
    // Without a leading `/`, an entry also means skills elsewhere with that name.
    let namesakes: HashSet<_> =
        staying.iter().flat_map(|skill| [fold(skill.locked.path.name()), skill.id.key()]).collect();
    let entry = |skill: &PinnedSkill<'_>| {
        let path = skill.locked.path.as_str();
        let means_others = !path.contains('/') && (has_twins || namesakes.contains(&fold(path)));
        if means_others || is_glob(path) { format!("/{path}") } else { path.to_owned() }
    };
    choice.exclude.extend(gone.iter().map(entry));
}

fn leave_out_plugin(choice: &mut Choice, plugin: &PinnedSkill<'_>) {
    let renamed = choice.rename.iter().find(|(_, id)| *id == plugin.id).map(|(from, _)| from.clone());
    let name = renamed.as_deref().map_or(plugin.id.as_str(), |from| from.rsplit('/').next().unwrap_or(from));
    if choice.takes_skills() && plugin.locked.has_skills() {
        // Its skills would come back on their own.
        let path = &plugin.locked.path;
        choice.exclude.insert(if path.is_root() { "skills".to_owned() } else { path.to_string() });
    }
    if !choice.plugins.remove(name) {
        choice.plugins.remove(plugin.locked.path.as_str());
    }
    choice.rename.retain(|_, id| id != plugin.id);
    if choice.plugins.is_empty() {
        choice.skills.get_or_insert_default();
    }
}

fn names_of<'a>(skills: &[PinnedSkill<'a>]) -> HashSet<&'a str> {
    skills.iter().flat_map(|skill| [skill.id.as_str(), skill.locked.path.as_str()]).collect()
}

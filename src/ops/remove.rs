//! `remove`: unpins packs or single skills, and takes away their unchanged copies.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::change::{Change, Reading, Request};
use super::outcome::Outcome;
use crate::base::error::Result;
use crate::base::events::{Level, Observer};
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::install::{self, State};
use crate::model::{PackName, SkillId, fold};
use crate::pack::is_glob;
use crate::project::{PackEditor, Project, Settings, tidy_path};

/// Removes each pack, or else each skill, that `names` names.
pub fn remove(
    settings: Settings,
    names: &[String],
    install: install::Options,
    observer: &dyn Observer,
) -> Result<Outcome> {
    let mut change = Change::begin(settings, Reading::AsWritten, observer)?;
    change.before.require()?;
    change.require_unlocked("remove")?;
    let project = &change.before;
    let unfinished = State::load(project)?.removing;
    let (mut packs, mut skills, mut resumes) = (BTreeSet::new(), BTreeMap::new(), false);
    for name in names {
        match named(project, name, observer) {
            Ok(Named::Pack(pack)) => packs.extend([pack]),
            Ok(Named::Skill(skill)) => {
                skills.entry(skill.pin.name).or_insert_with(|| (skill.pin, BTreeSet::new())).1.insert(skill.id);
            }
            Err(_) if unfinished.contains(name) => resumes = true,
            Err(error) => return Err(error),
        }
    }
    for (pin, leaving) in skills.values() {
        if leaving.len() == pin.revision.skills.len() {
            packs.insert(pin.name);
        } else {
            leave_out(&mut change.editor.pack(pin.name)?, pin, leaving);
        }
    }
    for pack in &packs {
        change.editor.remove_pack(pack);
    }
    let only = Some(packs.into_iter().chain(skills.into_keys()).cloned().collect()).filter(|_| !resumes);
    change.settle(Request { only, removing: names.iter().cloned().collect(), install, ..Request::default() })
}

enum Named<'a> {
    Pack(&'a PackName),
    Skill(PinnedSkill<'a>),
}

/// What `NAME`, `pack:NAME` or `skill:NAME` means. A pack wins over a skill.
fn named<'a>(project: &'a Project, typed: &str, observer: &dyn Observer) -> Result<Named<'a>> {
    let catalog = Catalog::new(project);
    if let Some(name) = typed.strip_prefix("pack:") {
        return project.pack_name(name).map(Named::Pack);
    }
    if let Some(id) = typed.strip_prefix("skill:") {
        return catalog.skill(id).map(Named::Skill);
    }
    match (project.pack_name(typed), catalog.find(typed)) {
        (Ok(pack), Ok(Some(skill))) if skill.pin.name != pack || skill.pin.revision.skills.len() > 1 => {
            let both = format!(
                "`{pack}` is both a pack and a skill; removing the pack (`skill:{}` means the skill)",
                skill.id
            );
            observer.note(Level::Warning, &both);
            Ok(Named::Pack(pack))
        }
        (Ok(pack), _) => Ok(Named::Pack(pack)),
        (Err(unknown), skill) => skill?.map(Named::Skill).ok_or(unknown),
    }
}

/// Edits a pack's table so that it loses the skills in `leaving`, and no others.
fn leave_out(table: &mut PackEditor<'_>, pin: &Pin<'_>, leaving: &BTreeSet<&SkillId>) {
    let choice = &pin.pack.choice;
    let (gone, staying): (Vec<_>, Vec<_>) = pin.skills().partition(|skill| leaving.contains(skill.id));
    let (gone_names, staying_names) = (names_of(&gone), names_of(&staying));
    // An entry that is an id also chooses its twins, which `rename` tells apart by path.
    let has_twins = pin.skills().any(|skill| choice.rename.contains_key(skill.locked.path.as_str()));
    let is_plain = |entry: &String| gone_names.contains(&**entry) != staying_names.contains(&**entry);
    if !has_twins && choice.skills.as_ref().is_some_and(|chosen| chosen.iter().all(is_plain)) {
        return table.retain("skills", |entry| !gone_names.contains(tidy_path(entry)));
    }
    // Without a leading `/`, an entry also means skills elsewhere with that name.
    let namesakes: HashSet<_> =
        staying.iter().flat_map(|skill| [fold(skill.locked.path.name()), skill.id.key()]).collect();
    let entry = |skill: &PinnedSkill<'_>| {
        let path = skill.locked.path.as_str();
        let means_others = !path.contains('/') && (has_twins || namesakes.contains(&fold(path)));
        if means_others || is_glob(path) { format!("/{path}") } else { path.to_owned() }
    };
    table.extend("exclude", gone.iter().map(entry));
}

fn names_of<'a>(skills: &[PinnedSkill<'a>]) -> HashSet<&'a str> {
    skills.iter().flat_map(|skill| [skill.id.as_str(), skill.locked.path.as_str()]).collect()
}

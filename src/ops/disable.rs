//! `disable` and `enable`: the skills that one user does without. No committed file changes.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::text;
use crate::catalog::{Catalog, PinnedSkill};
use crate::deliver::{Library, Skill};
use crate::install::Disabled;
use crate::model::SkillId;
use crate::plan::{LockReading, Plan, Transaction};
use crate::project::{Project, Settings};

/// Plans to disable, or else to enable, the skills or packs in `names`. Also gives the ids for which that is a change.
pub fn switch(
    settings: Settings,
    names: &[String],
    disable: bool,
    observer: &dyn Observer,
) -> Result<(Plan, BTreeSet<SkillId>)> {
    let mut changed = BTreeSet::new();
    let transaction = Transaction::begin(Settings { locked: true, ..settings }, LockReading::AsWritten, observer)?;
    let plan = transaction.plan(observer, |fetcher, intent| {
        let project = fetcher.project;
        project.require()?;
        let (before, mut packs) = (Disabled::load(project)?, BTreeSet::new());
        let mut after = before.clone();
        for name in names {
            let was_listed = !disable && after.0.remove(name.trim());
            // A skill that is pinned no more can still be taken off the list.
            let skills = named(project, name).or_else(|error| if was_listed { Ok(Vec::new()) } else { Err(error) })?;
            for skill in skills {
                packs.insert(skill.pin.name.clone());
                let _ = if disable { after.0.insert(skill.id.clone()) } else { after.0.remove(skill.id) };
            }
        }
        changed.extend(before.0.symmetric_difference(&after.0).cloned());
        intent.request.only = Some(packs);
        intent.chores.disabled = Some(after);
        Ok(())
    })?;
    Ok((plan, changed))
}

/// The skill with this id, or else those of the pack with this name.
fn named<'a>(project: &'a Project, name: &str) -> Result<Vec<PinnedSkill<'a>>> {
    let catalog = Catalog::new(project);
    match (catalog.skill(name), project.pack_name(name)) {
        (Err(_), Ok(pack)) => Ok(catalog.pin(pack)?.skills().collect()),
        (Err(_), _) if matches!(Library::new(project).find(name), Ok(Skill::Loose(_))) => {
            Err(Error::input(format!("{} is not from a pack, so skillhold cannot turn it on or off", text::line(name)))
                .hint("to turn it off, move its directory away"))
        }
        (skill, _) => Ok(vec![skill?]),
    }
}

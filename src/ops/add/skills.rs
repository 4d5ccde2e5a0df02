//! `--skill` and `--rename`: what the names that were typed change in a pack's choice.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::fetch::Fetcher;
use crate::model::{PackName, SkillId, obeys_specification};
use crate::project::{Choice, LockedPack, tidy_path};
use crate::resolve;

/// Replaces each of `typed` that is the id of an excluded skill with that skill's entry in `exclude`.
///
/// `remove` writes a path there, and only the skill's own file says which id goes with it.
pub(super) fn name_excluded_by_path(fetcher: &Fetcher<'_>, name: &PackName, typed: &mut [String]) -> Result<()> {
    let Ok((spec, entry)) = fetcher.project.entry(name) else { return Ok(()) };
    let Choice { exclude, rename, path, .. } = &spec.choice;
    let is_known =
        |id: &str| entry.pin.units.contains_key(id) || exclude.iter().any(|own| means(own, rename).contains(&id));
    if exclude.is_empty() || typed.iter().all(|id| id.contains(['/', '*']) || is_known(id)) {
        return Ok(());
    }
    for offer in resolve::offers(&mut fetcher.open(&spec.source, entry.pin.commit, Some(entry))?, name, path.as_ref())?
    {
        let Some(excluded) = exclude.get(&offer.path).or_else(|| exclude.get(&format!("/{}", offer.path))) else {
            continue;
        };
        let id = rename.get(&offer.id).map_or(offer.id.as_str(), SkillId::as_str);
        typed.iter_mut().filter(|own| *own == id).for_each(|own| own.clone_from(excluded));
    }
    Ok(())
}

/// The names by which an entry of `exclude` can be taken back.
fn means<'a>(entry: &'a str, rename: &'a BTreeMap<String, SkillId>) -> Vec<&'a str> {
    let names = [entry, tidy_path(entry), entry.rsplit('/').next().unwrap_or_default()];
    names.iter().filter_map(|name| rename.get(*name)).map(SkillId::as_str).chain(names).collect()
}

/// Makes `choice` take `skills` too. A pack that had every default skill keeps them.
pub(super) fn take(
    choice: &mut Choice,
    mut skills: BTreeSet<String>,
    is_new: bool,
    is_inherited: bool,
    entry: Option<&LockedPack>,
) {
    let (back, excluded): (BTreeSet<_>, _) = std::mem::take(&mut choice.exclude)
        .into_iter()
        .partition(|entry| means(entry, &choice.rename).iter().any(|name| skills.contains(*name)));
    choice.exclude = excluded;
    if is_inherited || (choice.skills.is_none() && !is_new) {
        let back: BTreeSet<_> = back.iter().flat_map(|entry| means(entry, &choice.rename)).collect();
        skills.retain(|id| {
            !back.contains(id.as_str()) && entry.is_none_or(|entry| !entry.pin.units.contains_key(id.as_str()))
        });
        if !skills.is_empty() && choice.skills.is_none() {
            skills.insert("*".to_owned());
        }
    }
    if !skills.is_empty() {
        choice.skills.get_or_insert_default().append(&mut skills);
    }
}

/// Gives skills new ids, all at once, so that two can swap. A name means first the skill that has it as its id here.
pub(super) fn rename(choice: &mut Choice, typed: &[(String, String)], entry: Option<&LockedPack>) -> Result<()> {
    // A script that runs the same command again must not swap them back.
    if typed.iter().all(|(from, to)| choice.rename.get(tidy_path(from)).is_some_and(|id| id.as_str() == to)) {
        return Ok(());
    }
    let before = choice.rename.clone();
    let units = || entry.into_iter().flat_map(|entry| &entry.pin.units);
    let mut new_ids = BTreeMap::new();
    for (from, to) in typed {
        if !obeys_specification(to) {
            return Err(Error::input(format!("`{}` is not a valid skill id", text::line(to)))
                .hint("use up to 64 characters: a-z, 0-9 and single hyphens"));
        }
        let (from, to) = (tidy_path(from), to.parse::<SkillId>()?);
        let at_path = || units().find(|(_, unit)| unit.path.as_str() == from).map(|(id, _)| id.as_str());
        let is_id = before.values().any(|id| id.as_str() == from);
        let old = if is_id { from } else { before.get(from).map(SkillId::as_str).or_else(at_path).unwrap_or(from) };
        let key = before.iter().find(|(_, id)| id.as_str() == old).map_or(from, |(key, _)| key);
        choice.rename.insert(key.to_owned(), to.clone());
        new_ids.insert(old, to);
    }
    // An entry of `skills` must not be left with an id that has gone, or that now is another skill's.
    let keeps_meaning = |chosen: String| {
        let is_id = before.values().any(|id| id.as_str() == chosen);
        let old = before.get(&chosen).filter(|_| !is_id).map_or(chosen.as_str(), SkillId::as_str);
        match is_id || new_ids.values().any(|id| id.as_str() == chosen) {
            true => new_ids.get(old).map_or(old, SkillId::as_str).to_owned(),
            false => chosen,
        }
    };
    choice.skills = choice.skills.take().map(|skills| skills.into_iter().map(keeps_meaning).collect());
    let follow = |(id, file): (SkillId, _)| (new_ids.get(id.as_str()).cloned().unwrap_or(id), file);
    choice.patches = std::mem::take(&mut choice.patches).into_iter().map(follow).collect();
    Ok(())
}

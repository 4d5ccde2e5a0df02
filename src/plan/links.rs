//! Which of the user's links outlast a change.

use super::Chores;
use crate::base::error::Result;
use crate::base::events::{Level, Observer};
use crate::install::{self, State};
use crate::model::SkillId;
use crate::project::{Lock, Project};

/// Brings the links in `state` in line with `chores`, and with the project as it will be.
pub(super) fn settle(
    before: &Lock,
    after: &Project,
    state: &mut State,
    chores: &Chores,
    observer: &dyn Observer,
) -> Result<()> {
    match chores.link.clone() {
        Some((name, Some(link))) => drop(state.links.packs.insert(name, link)),
        Some((name, None)) => drop(state.links.packs.remove(&name)),
        None if after.settings.locked && !after.has_policy() => state.links.check_none()?,
        None => {}
    }
    state.links.fit(after);
    for (name, link) in &mut state.links.packs {
        let pins = |lock: &Lock, id: &SkillId| lock.packs.get(name).is_some_and(|pack| pack.pin.units.contains_key(id));
        link.skills.retain(|id, _| chores.removing.is_empty() || !pins(before, id) || pins(&after.lock, id));
    }
    // Refusing would leave the agents reading what the policy has never seen.
    for (name, _) in state.links.packs.extract_if(.., |_, _| after.has_policy()) {
        observer.note(Level::Warning, &format!("unlinked {name}, because a policy allows only pinned skills"));
    }
    if matches!(chores.link, Some((_, Some(_)))) {
        install::check_room(after, state, chores.install.force)?;
    }
    Ok(())
}

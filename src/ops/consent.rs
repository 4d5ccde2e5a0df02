//! Consent is for what was seen: a moved pin may not install a new or changed grant unasked.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Change, Request};
use super::restore::restore_pack;
use crate::base::error::{Error, Result};
use crate::base::events::Level;
use crate::base::{parallel, text};
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::install::Folder;
use crate::model::{Consent, Grant, PackName, SkillId};
use crate::project::Project;
use crate::skill::grants::{self, GrantUse};

/// Checks and records consent for each pack that was pinned again.
pub(super) fn settle(
    change: &mut Change<'_>,
    after: &mut Project,
    repinned: &[PackName],
    request: &Request<'_>,
) -> Result<()> {
    let is_old = |name: &&PackName| change.before.lock.packs.contains_key(*name);
    let moves_several = repinned.iter().filter(is_old).count() > 1;
    let mut asks = Asks::default();
    for name in repinned {
        let (pin, spec) = (Catalog::new(after).pin(name)?, after.entry(name)?.0);
        let is_old_pack = change.before.lock.packs.contains_key(name);
        let mut given = request.allow.clone();
        given.retain(|consent| {
            consent.skill.as_ref().is_none_or(|id| pin.skills().any(|skill| skill.id.key() == id.key()))
        });
        // `--allow tools`, given for one pack's changes, must not release what another pack holds back.
        let is_meant = |consent: &&Consent| consent.skill.is_some() || !moves_several;
        let is_new = |consent: &&Consent| !spec.allow.iter().any(|known| includes(known, consent));
        let new: Vec<_> = given.iter().filter(is_meant).filter(is_new).cloned().collect();
        change.editor.pack(name)?.extend("allow", &new);
        if Folder::of_pack(after, spec)?.is_empty() {
            continue;
        }
        let allowed: Vec<_> = spec.allow.iter().chain(&new).cloned().collect();
        if is_old_pack && !new.is_empty() {
            name_released(change, pin, &spec.allow, &allowed)?;
        }
        asks.add(name, &unseen(change, after, pin, &allowed, &given)?, &allowed);
        if change.observer.interactive() && !request.dry_run && !is_old_pack {
            let agreed = offer(change, pin, &allowed)?;
            change.editor.pack(name)?.extend("allow", agreed);
        }
    }
    asks.confirm(change, request.dry_run)?;
    let is_pinned =
        |id: &&SkillId| after.lock.packs.values().any(|pack| pack.pin.skills.keys().any(|own| own.key() == id.key()));
    if let Some(id) = request.allow.iter().filter_map(|consent| consent.skill.as_ref()).find(|id| !is_pinned(id)) {
        return Err(Catalog::new(after).unknown(id.as_str(), []).about("--allow"));
    }
    if !repinned.is_empty() {
        after.manifest = change.editor.manifest()?;
    }
    Ok(())
}

/// Wider consent also installs skills that did not change, and those must not arrive unnamed.
fn name_released(change: &Change<'_>, pin: Pin<'_>, before: &[Consent], now: &[Consent]) -> Result<()> {
    let skills: Vec<_> = pin.skills().filter(|skill| !pin.pack.choice.overrides.contains(skill.id)).collect();
    let lines = parallel::try_map(&skills, |skill| {
        let uses = skill.grants()?;
        let is_covered = |consents| uses.iter().all(|found| covers(consents, found.grant, skill.id));
        let details = uses.iter().map(|found| format!("{} {}", found.grant, found.detail));
        Ok((is_covered(now) && !is_covered(before)).then(|| format!("{}: {}", skill.id, text::some_of(details, 8))))
    })?;
    let listed = text::indented(lines.into_iter().flatten(), usize::MAX);
    if !listed.is_empty() {
        change.observer.note(Level::Warning, &format!("{}: --allow newly lets through:{listed}", pin.name));
    }
    Ok(())
}

/// Whether `wide` allows all that `narrow` does.
fn includes(wide: &Consent, narrow: &Consent) -> bool {
    (wide.grant.is_none() || wide.grant == narrow.grant) && (wide.skill.is_none() || wide.skill == narrow.skill)
}

fn covers(consents: &[Consent], grant: Grant, id: &SkillId) -> bool {
    consents.iter().any(|consent| consent.covers(grant, id))
}

/// The grants that `allowed` would install, that the old pin did not have, and that `given` does not cover.
fn unseen<'a>(
    change: &Change<'_>,
    after: &Project,
    pin: Pin<'a>,
    allowed: &[Consent],
    given: &[Consent],
) -> Result<Vec<(&'a SkillId, GrantUse)>> {
    let old = change.before.lock.packs.get(pin.name).filter(|old| old.pin.commit != pin.revision.commit);
    let Some(old) = old.filter(|_| !allowed.is_empty()) else { return Ok(Vec::new()) };
    let old_pin = Pin::current(&after.store, pin.name, old).ok();
    let is_changed = |skill: &PinnedSkill<'_>| {
        old_pin.and_then(|old| old.skill(skill.id.as_str())).is_none_or(|old| old.locked.tree != skill.locked.tree)
    };
    let changed: Vec<_> =
        pin.skills().filter(|skill| is_changed(skill) && !pin.pack.choice.overrides.contains(skill.id)).collect();
    let mut installing = parallel::try_map(&changed, |skill| Ok((skill.id, skill.grants()?)))?;
    installing.retain(|(id, uses)| {
        uses.iter().all(|found| covers(allowed, found.grant, id))
            && uses.iter().any(|found| !covers(given, found.grant, id))
    });
    let earlier = |id: &SkillId| old_pin.and_then(|old| old.skill(id.as_str())).map(|old| old.grants());
    if installing.iter().any(|(id, _)| matches!(earlier(id), Some(Err(_)))) {
        // If the old revision cannot be had, every grant counts as new.
        let _ = restore_pack(change, after, pin.name, old);
    }
    let mut unseen = Vec::new();
    for (id, uses) in installing {
        let seen: BTreeSet<_> =
            earlier(id).and_then(Result::ok).into_iter().flatten().map(|found| (found.grant, found.detail)).collect();
        let is_unseen =
            |found: &GrantUse| !covers(given, found.grant, id) && !seen.contains(&(found.grant, found.detail.clone()));
        unseen.extend(uses.into_iter().filter(is_unseen).map(|found| (id, found)));
    }
    Ok(unseen)
}

/// The new or changed grants of every pack, so that one question covers the whole change.
#[derive(Default)]
struct Asks {
    packs: Vec<String>,
    /// What would accept them, and nothing besides.
    flags: BTreeSet<String>,
}

impl Asks {
    fn add(&mut self, pack: &PackName, unseen: &[(&SkillId, GrantUse)], allowed: &[Consent]) {
        let mut details: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, found) in unseen {
            details.entry((*id, found.grant)).or_default().push(found.detail.as_str());
        }
        for (id, grant) in details.keys() {
            let whole = Consent { grant: Some(*grant), skill: None };
            let is_shorter = details.len() > 3 && allowed.iter().any(|known| includes(known, &whole));
            self.flags.insert(if is_shorter { format!("--allow {whole}") } else { format!("--allow {grant}:{id}") });
        }
        if !details.is_empty() {
            let lines = details.iter().map(|((id, grant), uses)| format!("{id} gains {grant}: {}", uses.join(", ")));
            self.packs
                .push(format!("{pack} would install new or changed grants:{}", text::indented(lines, usize::MAX)));
        }
    }

    fn confirm(self, change: &Change<'_>, dry_run: bool) -> Result<()> {
        if self.packs.is_empty() {
            return Ok(());
        }
        let (observer, message) = (change.observer, self.packs.join("\n"));
        if dry_run || observer.interactive() {
            observer.note(Level::Warning, &message);
        }
        if dry_run || observer.confirm("Install them?") {
            return Ok(());
        }
        let message = if observer.interactive() { "the new grants were declined".to_owned() } else { message };
        let flags = Vec::from_iter(self.flags).join(" ");
        Err(Error::policy(message).hint(format!("nothing was changed; to accept them, add {flags}")))
    }
}

/// Asks, kind by kind, about the grants that hold back skills of a new pack.
fn offer(change: &Change<'_>, pin: Pin<'_>, allowed: &[Consent]) -> Result<Vec<Grant>> {
    let skills: Vec<_> = pin.skills().collect();
    let kinds = parallel::try_map(&skills, |skill| Ok((skill.id, grants::kinds(&skill.grants()?))))?;
    let is_agreed = |grant: &Grant| {
        let ids: Vec<_> = kinds
            .iter()
            .filter(|(id, kinds)| kinds.contains(grant) && !covers(allowed, *grant, id))
            .map(|(id, _)| id)
            .collect();
        let (count, some) = (text::count(ids.len(), "skill"), text::some_of(&ids, 3));
        !ids.is_empty()
            && change.observer.confirm(&format!("Allow `{grant}`, which {}, for {count} ({some})?", grant.effect()))
    };
    Ok(Grant::ALL.into_iter().filter(is_agreed).collect())
}

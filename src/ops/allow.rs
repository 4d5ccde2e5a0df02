//! `allow`: lists, grants and revokes consent.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::change::{Change, Reading, Request};
use super::outcome::Outcome;
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::{parallel, text};
use crate::catalog::{Catalog, Pin};
use crate::install;
use crate::model::{Consent, Grant, PackName, SkillId};
use crate::project::{Project, Settings};
use crate::skill::grants;

/// One kind of grant that one skill takes.
#[derive(Debug, Clone, Serialize)]
pub struct Granted {
    /// The pack.
    pub pack: PackName,
    /// The skill.
    pub id: SkillId,
    /// The kind.
    pub grant: Grant,
    /// Whether `allow` covers it.
    pub allowed: bool,
    /// What the skill asks for, as it wrote it.
    pub details: Vec<String>,
}

/// Every grant in the named packs, or in all, from verified bytes.
pub fn list(project: &Project, packs: &[String]) -> Result<Vec<Granted>> {
    project.require()?;
    let mut granted = Vec::new();
    for pin in Catalog::new(project).pins_named(packs)? {
        let (spec, skills) = (project.entry(pin.name)?.0, pin.skills().collect::<Vec<_>>());
        for (skill, uses) in skills.iter().zip(parallel::try_map(&skills, |skill| skill.grants())?) {
            granted.extend(grants::kinds(&uses).into_iter().map(|grant| Granted {
                pack: pin.name.clone(),
                id: skill.id.clone(),
                grant,
                allowed: spec.lacks_consent(skill.id, &[grant]).is_empty(),
                details: uses.iter().filter(|found| found.grant == grant).map(|found| found.detail.clone()).collect(),
            }));
        }
    }
    Ok(granted)
}

/// A change of consent.
#[derive(Debug, Clone, Default)]
pub struct Allow {
    /// The pack. It can be left out for a single skill, or where the project has one pack.
    pub pack: Option<String>,
    /// What to grant or revoke.
    pub consents: Vec<Consent>,
    /// Whether to revoke.
    pub revoke: bool,
    /// How copies are installed.
    pub install: install::Options,
}

/// Changes `allow` in the manifest, then installs or withdraws the copies that it concerns.
pub fn allow(settings: Settings, options: Allow, observer: &dyn Observer) -> Result<Outcome> {
    let mut change = Change::begin(settings, Reading::AsWritten, observer)?;
    change.before.require()?;
    change.require_unlocked("allow")?;
    let project = &change.before;
    let mut by_pack: BTreeMap<_, (Pin<'_>, Vec<Consent>)> = BTreeMap::new();
    for consent in options.consents {
        let (pin, consent) = resolve(project, options.pack.as_deref(), consent)?;
        by_pack.entry(pin.name.clone()).or_insert_with(|| (pin, Vec::new())).1.push(consent);
    }
    for (name, (pin, consents)) in &by_pack {
        let mut table = change.editor.pack(name)?;
        if options.revoke {
            let left = consents
                .iter()
                .fold(project.entry(name)?.0.allow.clone(), |allow, revoked| without(&allow, revoked, pin));
            table.retain("allow", |entry| entry.parse().is_ok_and(|entry| left.contains(&entry)));
            table.extend("allow", left);
        } else {
            table.extend("allow", consents);
        }
    }
    let only: BTreeSet<_> = by_pack.into_keys().collect();
    change.settle(Request { only: Some(only), install: options.install, ..Request::default() })
}

/// The pack that a consent is about, and the consent with the skill's id as the lock spells it.
fn resolve<'a>(project: &'a Project, pack: Option<&str>, consent: Consent) -> Result<(Pin<'a>, Consent)> {
    let catalog = Catalog::new(project);
    let named = pack.map(|pack| catalog.pin(project.pack_name(pack)?)).transpose()?;
    match (&consent.skill, named) {
        (Some(id), named) => {
            let skill = catalog.skill(id.as_str())?;
            if named.is_some_and(|named| named.name != skill.pin.name) {
                return Err(Error::input(format!("skill {id} belongs to pack {}", skill.pin.name))
                    .hint("leave out the pack's name"));
            }
            Ok((skill.pin, Consent { skill: Some(skill.id.clone()), ..consent }))
        }
        (None, Some(named)) => Ok((named, consent)),
        (None, None) => match catalog.pins()?[..] {
            [only] => Ok((only, consent)),
            ref pins => Err(Error::input(format!(
                "say which pack `{consent}` is for: {}",
                text::some_of(pins.iter().map(|pin| pin.name), 8)
            ))
            .hint(format!("run `skillhold allow PACK {consent}`"))),
        },
    }
}

/// `allow` with `revoked` cut out of it. A wider entry is split into the parts that stay.
fn without(allow: &[Consent], revoked: &Consent, pin: &Pin<'_>) -> Vec<Consent> {
    let mut left = Vec::new();
    for entry in allow {
        let shares_skill = entry.skill.as_ref().zip(revoked.skill.as_ref()).is_none_or(|(a, b)| a.key() == b.key());
        let shares_grant = entry.grant.zip(revoked.grant).is_none_or(|(a, b)| a == b);
        if !shares_skill || !shares_grant {
            left.push(entry.clone());
            continue;
        }
        for grant in Grant::ALL.into_iter().filter(|grant| entry.grant.is_none_or(|own| own == *grant)) {
            if revoked.grant.is_some_and(|own| own != grant) {
                left.push(Consent { grant: Some(grant), skill: entry.skill.clone() });
            } else if entry.skill.is_none() {
                let others = pin
                    .skills()
                    .filter(|skill| skill.locked.grants.contains(&grant) && !revoked.covers(grant, skill.id));
                left.extend(others.map(|skill| Consent { grant: Some(grant), skill: Some(skill.id.clone()) }));
            }
        }
    }
    left
}

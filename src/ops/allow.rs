//! `allow`: lists, grants and revokes consent.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::base::{parallel, text};
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::install::{self, SkillGrant};
use crate::model::{Consent, Consents, Grant};
use crate::plan::{LockReading, Plan, Transaction};
use crate::project::{Project, Settings};

/// One kind of grant that one skill takes, and whether it has consent.
#[derive(Debug, Clone, Serialize)]
pub struct Granted {
    /// What it asks for.
    #[serde(flatten)]
    pub asked: SkillGrant,
    /// Whether `allow` covers it.
    pub allowed: bool,
}

/// Every grant in the named packs, or in all, from verified bytes.
pub fn list(project: &Project, packs: &[String]) -> Result<Vec<Granted>> {
    project.require()?;
    let mut granted = Vec::new();
    for pin in Catalog::new(project).pins_named(packs)? {
        let skills: Vec<_> = pin.skills().flat_map(PinnedSkill::with_builds).collect();
        for (skill, uses) in skills.iter().zip(parallel::try_map(&skills, |skill| skill.grants())?) {
            let with_consent =
                |asked: SkillGrant| Granted { allowed: skill.lacks_consent(&[asked.grant]).is_empty(), asked };
            granted.extend(SkillGrant::of(skill, &uses).into_iter().map(with_consent));
        }
    }
    // Builds of one skill often ask for the same.
    let mut seen = BTreeSet::new();
    granted.retain(|Granted { asked, allowed }| {
        seen.insert((asked.id.clone(), asked.grant, asked.details.clone(), *allowed))
    });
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

/// Plans to change `allow` in the manifest, and to install or withdraw the copies that it concerns.
pub fn allow(settings: Settings, options: Allow, observer: &dyn Observer) -> Result<Plan> {
    Transaction::edit(settings, LockReading::AsWritten, observer)?.plan(observer, |fetcher, intent| {
        fetcher.project.require()?;
        let mut packs = BTreeSet::new();
        for consent in options.consents {
            let (pin, consent) = resolve(fetcher.project, options.pack.as_deref(), consent)?;
            let Some(spec) = intent.request.manifest.packs.get_mut(pin.name) else { continue };
            packs.insert(pin.name.clone());
            if options.revoke {
                spec.allow = without(&spec.allow, &consent, &pin).into();
                continue;
            }
            if !spec.allow.includes(&consent) {
                spec.allow.extend([consent.clone()]);
            }
            intent.allow.push(consent);
        }
        (intent.request.only, intent.chores.install) = (Some(packs), options.install);
        Ok(())
    })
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
            .hint(Remedy::NamePackToAllow(consent.to_string()))),
        },
    }
}

/// `allow` with `revoked` cut out of it. A wider entry is split into the parts that stay.
fn without(allow: &Consents, revoked: &Consent, pin: &Pin<'_>) -> Vec<Consent> {
    let mut left = Vec::new();
    for entry in allow.iter() {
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
                let others = pin.skills().filter(|skill| {
                    skill.with_builds().any(|build| build.locked.grants.contains(&grant))
                        && !revoked.covers(grant, skill.id)
                });
                left.extend(others.map(|skill| Consent { grant: Some(grant), skill: Some(skill.id.clone()) }));
            }
        }
    }
    left
}

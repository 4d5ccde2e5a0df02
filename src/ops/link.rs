//! `link`: has the agents read a pack from a working folder, for this user alone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::fetch::Fetcher;
use crate::install::{self, Folder, Link, Room, Scan, SkillGrant, State};
use crate::model::{Consent, Consents, PackName};
use crate::plan::{LockReading, Plan, Question, Transaction};
use crate::project::{Project, Settings};
use crate::resolve;
use crate::source::Source;

/// What to link, and how.
#[derive(Debug, Clone, Default)]
pub struct Linking {
    /// The pack.
    pub pack: String,
    /// The working folder. Without one, the link is undone.
    pub folder: Option<PathBuf>,
    /// Consent to the grants in that folder. It is not recorded.
    pub allow: Vec<Consent>,
    /// How copies are installed.
    pub install: install::Options,
}

/// Plans to link a pack, or to undo its link. Neither the manifest nor the lock changes.
pub fn link(settings: Settings, linking: Linking, observer: &dyn Observer) -> Result<Plan> {
    Transaction::begin(settings, LockReading::AsWritten, observer)?.plan(observer, |fetcher, intent| {
        fetcher.allow_outside(linking.install.allow_outside);
        let project = fetcher.project;
        project.require()?;
        let name = project.pack_name(&linking.pack)?;
        let link = match &linking.folder {
            Some(folder) => {
                let (link, grants) = found_in(fetcher, name, folder)?;
                intent.questions.extend(question(grants, &linking.allow, observer));
                Some(link)
            }
            None if State::load(project)?.links.packs.contains_key(name) => None,
            None => return Err(Error::input(format!("{name} is not linked")).hint(Remedy::ListPacks)),
        };
        // A stale entry is an error, and is not pinned again.
        (intent.is_locked, intent.request.earlier) = (true, project.lock.clone());
        intent.request.only = Some([name.clone()].into());
        (intent.chores.link, intent.chores.install) = (Some((name.clone(), link)), linking.install);
        Ok(())
    })
}

/// Agents read the files as they are, so a grant cannot be taken out. It is allowed, or there is no link.
fn question(grants: Vec<SkillGrant>, allow: &[Consent], observer: &dyn Observer) -> Option<Question> {
    let allow = Consents::from(allow.to_vec());
    let (allowed, grants): (Vec<_>, Vec<_>) = grants.into_iter().partition(|own| allow.covers(own.grant, &own.id));
    if !allowed.is_empty() {
        observer.note(Level::Warning, &format!("the link gives these grants:{}", SkillGrant::list(&allowed)));
    }
    let kinds: BTreeSet<_> = grants.iter().map(|own| Consent { grant: Some(own.grant), skill: None }).collect();
    (!grants.is_empty()).then(|| Question::Grants { grants, consent: Vec::from_iter(kinds) })
}

/// The skills that the pack would have, were it pinned from `typed`, and their grants that the pin does not give.
fn found_in(fetcher: &Fetcher<'_>, name: &PackName, typed: &Path) -> Result<(Link, Vec<SkillGrant>)> {
    let project = fetcher.project;
    if project.settings.locked {
        return Err(
            Error::input("cannot link a pack in locked mode, because a linked pack is not pinned").hint(Remedy::Unlock)
        );
    }
    if project.has_policy() {
        return Err(Error::policy("cannot link a pack, because a policy allows only pinned skills")
            .hint("try the edit in a project that has no policy"));
    }
    let source = fetcher.local_source(&project.settings.base, typed)?;
    let Source::Folder(path) = &source else {
        return Err(
            Error::input(format!("{} is not a directory", text::path(typed))).hint("name the pack's working directory")
        );
    };
    let (pin, real) = (Catalog::new(project).pin(name)?, project.checkout().resolve(path.as_str())?);
    let mut folders =
        project.manifest.packs.values().flat_map(|spec| Folder::of_pack(project, spec).unwrap_or_default());
    if let Some(folder) = folders.find(|folder| folder.overlaps(project, &source)) {
        return Err(Error::input(format!(
            "skills are installed in {}, so {path} cannot be linked",
            text::line(&folder.name)
        ))
        .hint("name a working directory outside the agents' skill directories"));
    }
    fetcher.agree_to(real.clone());
    let (commit, working) =
        (fetcher.resolve(&source, None)?.commit, pin.pack.clone().edited(name, |pack| pack.source = source.clone()));
    let working = resolve::preview(fetcher, Pin::current(&project.store, name, &working)?, None, commit)?;
    let found = &working.pin.units;
    if found.is_empty() {
        return Err(Error::input(format!("{path} has none of the skills of {name}"))
            .hint("name the directory that matches the root of the pack's repository"));
    }
    let absent = text::some_of(pin.pack.pin.units.keys().filter(|id| !found.contains_key(*id)), 8);
    if !absent.is_empty() {
        fetcher.observer.note(
            Level::Warning,
            &format!("{name}: these skills are not in that directory, so they stay pinned: {absent}"),
        );
    }
    let patched = text::some_of(pin.pack.patches().map(|(id, ..)| id).filter(|id| found.contains_key(*id)), 8);
    if !patched.is_empty() {
        let warning = format!("{name}: while it is linked, agents get these skills without your patches: {patched}");
        fetcher.observer.note(Level::Warning, &warning);
    }
    let mut grants = Vec::new();
    for skill in Pin::current(&project.store, name, &working)?.skills() {
        grants.extend(new_grants(project, &skill, &skill.locked.path.under(&real), pin.skill(skill.id.as_str()))?);
    }
    Ok((Link::new(&real, found.iter().map(|(id, unit)| (id.clone(), unit.path.clone())).collect()), grants))
}

/// The grants of `skill`, which lies in `folder`, that are not just those of the `pinned` one with consent.
fn new_grants(
    project: &Project,
    skill: &PinnedSkill<'_>,
    folder: &Path,
    pinned: Option<PinnedSkill<'_>>,
) -> Result<Vec<SkillGrant>> {
    // A pin follows the links in a folder, but it is patched, and lacks what git ignores.
    let scan = Scan::of(&dunce::canonicalize(folder).at("open", folder)?, &Room::of(project, skill))?;
    let (mut uses, mut seen) = (skill.grants()?, BTreeSet::new());
    uses.extend(scan.map(|scan| scan.grants()).transpose()?.into_iter().flatten());
    uses.retain(|found| seen.insert((found.grant, found.detail.clone())));
    let mut agreed = pinned.and_then(|pinned| pinned.grants().ok()).unwrap_or_default();
    agreed.retain(|found| pinned.is_some_and(|pinned| pinned.lacks_consent(&[found.grant]).is_empty()));
    let files_changed = pinned.is_none_or(|pinned| pinned.locked.tree != skill.locked.tree);
    Ok(SkillGrant::since(skill, &uses, &agreed, files_changed))
}

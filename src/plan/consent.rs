//! Consent is for what was seen: no change to the lock lets `allow` install a grant that nobody was shown.
//!
//! A new or changed grant that would be installed now is a question. One that would not is marked
//! `unseen` in the lock, so that no later edit or merge of `allow` can release it either.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::OnceLock;

use super::Question;
use crate::adapt::Disarm;
use crate::base::error::Result;
use crate::base::parallel;
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::fetch::Fetcher;
use crate::install::{Folder, Room, Scan, SkillGrant, build_at};
use crate::model::{Consent, Consents, Grant, PackName, RelPath};
use crate::project::{Lock, LockedPack, PackSpec, Project, Revision};

/// Past this many, accepting a whole kind is shorter than naming each skill.
const MOST_NAMED: usize = 3;

/// Records the consent that was `given` and the grants that stay unseen, and gives what is left to ask.
///
/// With `marks_all` nothing is asked, and every new or changed grant stays unseen.
pub(super) fn check<'n>(
    fetcher: &Fetcher<'_>,
    earlier: &Lock,
    after: &mut Project,
    packs: impl Iterator<Item = &'n PackName>,
    pinned: &BTreeSet<PackName>,
    given: &[Consent],
    marks_all: bool,
) -> Result<Vec<Question>> {
    record(after, earlier, pinned, given)?;
    let (given, mut asked, mut questions) = (Consents::from(given.to_vec()), Vec::new(), Vec::new());
    let mut first = Vec::new();
    for name in packs.filter(|name| pinned.contains(*name) || !given.is_empty()) {
        let (pin, spec) = (Catalog::new(after).pin(name)?, after.entry(name)?.0);
        let folders = Folder::of_pack(after, spec)?;
        // An entry that was salvaged without its units tells nothing.
        let old = earlier.packs.get(name).filter(|old| !old.pin.units.is_empty());
        let old = old.map(|old| old.clone().edited(name, |_| ()));
        let review = Review { fetcher, project: after, pin, spec, given: &given, folders: &folders, marks_all };
        let findings = review.findings(old.as_ref())?;
        if old.is_none() && !marks_all && !folders.is_empty() && fetcher.observer.interactive() {
            questions.extend(review.offers()?);
        }
        let mut marks = BTreeMap::new();
        for (path, finding) in findings {
            asked.extend(finding.asked);
            first.extend(finding.first);
            marks.insert(path, finding.unseen);
        }
        if let Some(entry) = after.lock.packs.remove(name) {
            let mark = |entry: &mut LockedPack| {
                let Revision { units, builds, .. } = &mut entry.pin;
                for unit in [units].into_iter().chain(builds.values_mut()).flat_map(|units| units.values_mut()) {
                    unit.unseen = marks.get(&unit.path).cloned().unwrap_or_default();
                }
            };
            after.lock.packs.insert(name.clone(), entry.edited(name, mark));
        }
    }
    if !first.is_empty() {
        questions.insert(0, Question::FirstGrants(first));
    }
    if !asked.is_empty() {
        questions.insert(0, Question::Grants { consent: consent_for(&asked, after), grants: asked });
    }
    Ok(questions)
}

/// Writes `given` into the `allow` of each pinned pack that it is meant for.
fn record(after: &mut Project, earlier: &Lock, pinned: &BTreeSet<PackName>, given: &[Consent]) -> Result<()> {
    if given.is_empty() {
        return Ok(());
    }
    let units = after.lock.packs.iter().flat_map(|(name, pack)| pack.pin.units.keys().map(move |id| (id.key(), name)));
    let owners: HashMap<_, _> = units.collect();
    if let Some(id) = given.iter().filter_map(|given| given.skill.as_ref()).find(|id| !owners.contains_key(&id.key())) {
        return Err(Catalog::new(after).unknown(id.as_str(), []).about("cannot consent"));
    }
    // A kind that is given for one pack's changes must not release what another pack holds back.
    let moves_several = pinned.iter().filter(|name| earlier.packs.contains_key(*name)).count() > 1;
    for (name, spec) in after.manifest.packs.iter_mut().filter(|(name, _)| pinned.contains(*name)) {
        for consent in given {
            let is_meant = consent.skill.as_ref().map_or(!moves_several, |id| owners.get(&id.key()) == Some(&name));
            if is_meant && !spec.allow.includes(consent) {
                spec.allow.extend([consent.clone()]);
            }
        }
    }
    Ok(())
}

/// The consent that accepts `grants`, and widens no `allow`.
pub(super) fn consent_for(grants: &[SkillGrant], project: &Project) -> Vec<Consent> {
    let accepting = |SkillGrant { pack, id, grant, .. }: &SkillGrant| {
        let kind = Consent { grant: Some(*grant), skill: None };
        let has_kind = project.manifest.packs.get(pack).is_some_and(|spec| spec.allow.includes(&kind));
        if has_kind && grants.len() > MOST_NAMED { kind } else { Consent { skill: Some(id.clone()), ..kind } }
    };
    grants.iter().map(accepting).collect::<BTreeSet<_>>().into_iter().collect()
}

/// What becomes of the grants of one unit that nobody has agreed to.
#[derive(Default)]
struct MissingConsent {
    asked: Vec<SkillGrant>,
    /// Those that a first install takes on the word of `allow` alone.
    first: Vec<SkillGrant>,
    unseen: Vec<Grant>,
}

/// The grants of one pack, against what was there before.
struct Review<'r, 'f> {
    fetcher: &'r Fetcher<'f>,
    /// The project as it will be.
    project: &'r Project,
    pin: Pin<'r>,
    spec: &'r PackSpec,
    given: &'r Consents,
    folders: &'r [Folder],
    marks_all: bool,
}

impl<'r> Review<'r, '_> {
    fn skills(&self) -> Vec<PinnedSkill<'r>> {
        self.pin.skills_and_builds().filter(|skill| !skill.locked.grants.is_empty()).collect()
    }

    fn is_agreed(&self, skill: &PinnedSkill<'_>, grant: Grant) -> bool {
        skill.is_allowed(grant) && self.given.covers(grant, skill.id)
    }

    fn findings(&self, old: Option<&LockedPack>) -> Result<Vec<(RelPath, MissingConsent)>> {
        let (skills, store) = (self.skills(), &self.fetcher.project.store);
        let Some(old) = old else { return self.findings_without_entry(&skills) };
        let old_pin = Pin::current(store, self.pin.name, old)?;
        let by_path: HashMap<_, _> = old_pin.skills_and_builds().map(|skill| (&skill.locked.path, skill)).collect();
        let restored = OnceLock::new();
        // One at a time, since reading the old revision may mean fetching it.
        let finding = |skill: &PinnedSkill<'_>| {
            let was = by_path.get(&skill.locked.path).copied().or_else(|| {
                let was = old_pin.skill(skill.id.as_str())?;
                skill.built_for().and_then(|agent| was.build_for(agent)).or(Some(was))
            });
            let read = |was: PinnedSkill<'_>| {
                was.grants().or_else(|_| {
                    restored.get_or_init(|| self.fetcher.restore(self.pin.name, old));
                    was.grants()
                })
            };
            let files_changed = was.is_none_or(|was| {
                was.locked.tree != skill.locked.tree || (was.id == skill.id && was.locked.copy != skill.locked.copy)
            });
            let mut unseen = was.map(|was| was.locked.unseen.clone()).unwrap_or_default();
            let is_same = was.is_some_and(|was| !files_changed && was.locked.grants == skill.locked.grants);
            let waits = |grant: &Grant| skill.is_allowed(*grant) && !self.is_agreed(skill, *grant);
            let changed = match (is_same, skill.locked.grants.iter().any(waits)) {
                (true, _) => Vec::new(),
                // If the old revision cannot be had, every grant counts as new.
                (false, true) => {
                    let before = was.and_then(|was| read(was).ok()).unwrap_or_default();
                    SkillGrant::since(skill, &skill.grants()?, &before, files_changed)
                }
                // Nothing rests on a comparison yet, and the lock must not depend on what this store has.
                (false, false) => {
                    unseen.clone_from(&skill.locked.grants);
                    Vec::new()
                }
            };
            Ok((skill.locked.path.clone(), self.finding(skill, changed, &unseen)))
        };
        skills.iter().map(finding).collect()
    }

    /// Where the lock was deleted, the copies show what was agreed to. With none, this is a first install.
    fn findings_without_entry(&self, skills: &[PinnedSkill<'_>]) -> Result<Vec<(RelPath, MissingConsent)>> {
        let copy_of = |id| self.folders.iter().map(|folder| folder.copy(id)).find(|copy| copy.is_dir());
        let had_consent =
            self.fetcher.project.manifest.packs.get(self.pin.name).is_some_and(|old| !old.allow.is_empty());
        if !had_consent {
            return Ok(Vec::new());
        }
        if self.pin.skills().all(|skill| copy_of(skill.id).is_none()) {
            return parallel::try_map(skills, |skill| {
                let first = self.finding(skill, SkillGrant::of(skill, &skill.grants()?), &[]).asked;
                Ok((skill.locked.path.clone(), MissingConsent { first, ..MissingConsent::default() }))
            });
        }
        parallel::try_map(skills, |skill| {
            let own = self.pin.skill(skill.id.as_str()).unwrap_or(*skill);
            let holds_it =
                |copy: &PathBuf| copy.is_dir() && build_at(self.project, own, copy).locked.path == skill.locked.path;
            let copy =
                self.folders.iter().map(|folder| folder.copy(skill.id)).find(holds_it).or_else(|| copy_of(skill.id));
            let scan = copy.map(|copy| Scan::of(&copy, &Room::of(self.fetcher.project, skill))).transpose()?.flatten();
            let is_same = |scan: &Scan| scan.matches(skill.installed());
            let before = scan.as_ref().and_then(|scan| scan.grants().ok()).unwrap_or_default();
            let mut changed = SkillGrant::since(skill, &skill.grants()?, &before, !scan.as_ref().is_some_and(is_same));
            changed.retain(|changed| skill.is_allowed(changed.grant));
            Ok((skill.locked.path.clone(), self.finding(skill, changed, &[])))
        })
    }

    /// Asks about those of the `changed` grants that would be installed now, and marks the others.
    fn finding(&self, skill: &PinnedSkill<'_>, mut changed: Vec<SkillGrant>, unseen: &[Grant]) -> MissingConsent {
        changed.retain(|changed| !self.is_agreed(skill, changed.grant));
        let grants = || skill.locked.grants.iter().copied();
        let stays_unseen = |grant: &Grant| unseen.contains(grant) && !self.is_agreed(skill, *grant);
        let lacking: Vec<_> = grants().filter(|grant| !skill.is_allowed(*grant) || stays_unseen(grant)).collect();
        let can_do_without = Disarm::of(&lacking).is_some_and(|disarm| skill.locked.disarmed.contains_key(&disarm));
        let gets_it = |folder: &Folder| {
            let own = self.pin.skill(skill.id.as_str()).unwrap_or(*skill);
            skill.built_for().is_none()
                || build_at(self.project, own, &folder.copy(skill.id)).locked.path == skill.locked.path
        };
        let is_copied = self.folders.iter().any(gets_it)
            && !self.spec.choice.overrides.contains(skill.id)
            && (lacking.is_empty() || can_do_without);
        let (asked, marked): (Vec<_>, Vec<_>) =
            changed.into_iter().partition(|changed| !self.marks_all && is_copied && !lacking.contains(&changed.grant));
        let is_unseen = |grant: &Grant| stays_unseen(grant) || marked.iter().any(|marked| marked.grant == *grant);
        MissingConsent { asked, first: Vec::new(), unseen: grants().filter(is_unseen).collect() }
    }

    /// For each kind, the skills of a new pack that `allow` does not cover.
    fn offers(&self) -> Result<Vec<Question>> {
        let all = parallel::try_map(&self.skills(), |skill| Ok(SkillGrant::of(skill, &skill.grants()?)))?;
        let (mut by_kind, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for found in all.into_iter().flatten().filter(|found| !self.spec.allow.covers(found.grant, &found.id)) {
            // Builds of one skill often ask for the same.
            if seen.insert((found.id.clone(), found.grant, found.details.clone())) {
                by_kind.entry(found.grant).or_default().push(found);
            }
        }
        Ok(by_kind
            .into_iter()
            .map(|(grant, grants)| Question::Offer { pack: self.pin.name.clone(), grant, grants })
            .collect())
    }
}

//! `update`: moves pins, all or nothing.

use std::collections::BTreeMap;

use serde::Serialize;

use super::add::address::warn_of_uncommitted;
use super::baseline;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::parallel;
use crate::base::remedy::Remedy;
use crate::fetch::Fetcher;
use crate::git::RevKind;
use crate::install;
use crate::model::{Consent, GitId, PackName};
use crate::plan::baseline::is_inherited;
use crate::plan::{Intent, LockReading, MovedTag, Plan, Question, Transaction};
use crate::project::{LockedPack, Manifest, PackSpec, Project, Settings};
use crate::resolve::{Target, is_fixed_by_marketplace};
use crate::source::{Range, versions};

mod latest;
mod named;

/// Where a pin is to go.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Goal {
    /// To whatever its `rev` names now.
    #[default]
    Same,
    /// To this tag, branch or commit.
    Rev(String),
    /// To the highest version tag.
    Latest,
}

/// What to update, and how.
#[derive(Debug, Clone, Default)]
pub struct Update {
    /// The packs, each by its name, its source or one of its skills. Empty means all.
    pub packs: Vec<String>,
    /// Where their pins go.
    pub goal: Goal,
    /// Whether the revision that is left stays pinned.
    pub keep: bool,
    /// Consent to new or changed grants.
    pub allow: Vec<Consent>,
    /// Whether to leave the agents' folders as they are.
    pub no_install: bool,
    /// Whether new and changed grants are marked in the lock as unseen, and not asked about.
    pub propose: bool,
    /// How copies are installed.
    pub install: install::Options,
}

/// What an update learnt about tags.
#[derive(Debug, Default, Serialize)]
pub struct TagNews {
    /// The tags that are followed to a commit other than the one they were pinned at.
    pub moved_tags: Vec<MovedTag>,
    /// For each pack that stays below them, the newer version tags, highest first.
    pub newer: BTreeMap<PackName, Vec<String>>,
}

/// Where a [`Goal`] leads for one pack.
pub(super) struct Destination {
    pub rev: Option<String>,
    pub commit: GitId,
    pub moved_tag: Option<MovedTag>,
    newer: Vec<String>,
}

/// Plans to move the pins of the project that `settings` finds.
pub fn update(settings: Settings, mut update: Update, observer: &dyn Observer) -> Result<(Plan, TagNews)> {
    let mut news = TagNews::default();
    let mut transaction = Transaction::edit(settings, LockReading::Salvaging, observer)?;
    let is_for_all = update.packs.is_empty();
    if baseline::is_named(&transaction.project, &mut update.packs, &update.goal) {
        if matches!(update.goal, Goal::Rev(_)) && !update.packs.is_empty() {
            return Err(Error::input("a revision can be given for only one pack").hint(Remedy::NamePackToUpdate));
        }
        transaction.settle_baseline(observer, |fetcher, intent| baseline::aim(fetcher, intent, &update.goal))?;
    }
    let plan = transaction.plan(observer, |fetcher, intent| {
        fetcher.allow_outside(update.install.allow_outside);
        let project = fetcher.project;
        project.require()?;
        let mut named = named::packs(fetcher, &update.packs, &mut update.goal)?;
        let (inherited, packs): (Vec<_>, Vec<_>) = project
            .manifest
            .packs
            .iter()
            .filter(|(name, _)| is_for_all || named.contains(*name))
            .partition(|(_, spec)| spec.inherited.is_some());
        if let Some((name, _)) = inherited.first().filter(|_| !is_for_all) {
            return Err(is_inherited(name, project));
        }
        if matches!(update.goal, Goal::Rev(_)) && packs.len() != 1 && (is_for_all || !named.is_empty()) {
            return Err(Error::input("a revision can be given for only one pack").hint(Remedy::NamePackToUpdate));
        }
        // Consent for the only pack is recorded even if its pin stays.
        let repins_anyway = intent.request.rebuilds || (packs.len() == 1 && !update.allow.is_empty());
        let (asked, packs) = (named.clone(), with_listed(&project.manifest, packs, observer));
        named.extend(packs.iter().filter(|_| !asked.is_empty()).map(|(name, _)| (*name).clone()));
        let found = parallel::map_io(packs, |(name, spec)| {
            // A marketplace says which revision of a plugin it means.
            let goal =
                if spec.choice.marketplace.is_some() && !asked.contains(name) { &Goal::Same } else { &update.goal };
            let old = intent.request.earlier.packs.get(name);
            let to = destination(fetcher, name, spec, old, goal).map_err(|error| error.about(name))?;
            let left = old.filter(|old| update.keep && old.pin.commit != to.commit);
            let kept =
                left.map(|old| lasting_name(fetcher, spec, old).map_err(|error| error.about(name))).transpose()?;
            Ok((name, to, kept))
        });
        for (name, to, kept) in found.into_iter().collect::<Result<Vec<_>>>()? {
            if kept.is_some() && project.manifest.packs.get(name).is_some_and(|spec| !spec.source.is_git()) {
                let warning = format!(
                    "{name}: only git keeps old versions, so other machines will need an export or a mirror that has \
                     the kept one"
                );
                observer.note(Level::Warning, &warning);
            }
            aim(intent, name, &to, kept, repins_anyway);
            // A release that moved is tampering until shown otherwise.
            let is_doubtful =
                |moved: &MovedTag| versions::is_version(&moved.tag) && !matches!(update.goal, Goal::Rev(_));
            intent.questions.extend(to.moved_tag.clone().filter(is_doubtful).map(Question::MovedTag));
            news.moved_tags.extend(to.moved_tag);
            if !to.newer.is_empty() {
                news.newer.insert(name.clone(), to.newer);
            }
        }
        intent.request.only = Some(named).filter(|named| !named.is_empty());
        (intent.chores.no_install, intent.chores.install) = (update.no_install, update.install);
        intent.marks_grants = update.propose;
        (intent.allow, intent.keeps_own_folders) = (update.allow, true);
        Ok(())
    })?;
    Ok((plan, news))
}

/// `packs`, and the packs that their marketplaces list, but for those that only a marketplace can move.
fn with_listed<'m>(
    manifest: &'m Manifest,
    packs: Vec<(&'m PackName, &'m PackSpec)>,
    observer: &dyn Observer,
) -> Vec<(&'m PackName, &'m PackSpec)> {
    let mut all: BTreeMap<_, _> = packs.iter().copied().collect();
    for (name, spec) in &manifest.packs {
        let Some(marketplace) = spec.choice.marketplace.as_ref().filter(|own| manifest.packs.contains_key(*own)) else {
            continue;
        };
        match (all.contains_key(marketplace), is_fixed_by_marketplace(spec)) {
            (true, true) => drop(all.remove(name)),
            (true, false) => drop(all.insert(name, spec)),
            (false, true) if all.contains_key(name) => {
                observer
                    .note(Level::Status, &format!("{name} is updated together with its marketplace, {marketplace}"));
                observer.suggest(&Remedy::Update(marketplace.to_string()));
            }
            (false, _) => {}
        }
    }
    all.into_iter().collect()
}

/// The names that `update` takes.
pub(super) fn movable(project: &Project) -> impl Iterator<Item = &PackName> {
    let own = project.manifest.packs.iter().filter(|(_, spec)| spec.inherited.is_none());
    project.baseline_name().into_iter().chain(own.map(|(name, _)| name))
}

/// Points a pack at `to`, and keeps the revision that it leaves under the name `kept`.
fn aim(intent: &mut Intent, name: &PackName, to: &Destination, kept: Option<String>, repins_anyway: bool) {
    let request = &mut intent.request;
    let Some(spec) = request.manifest.packs.get_mut(name) else { return };
    spec.rev.clone_from(&to.rev);
    spec.choice.keep.extend(kept);
    let is_there =
        |old: &LockedPack| old.pin.commit == to.commit && old.is_fresh(spec) && old.check_intact(name).is_ok();
    let stays = request.earlier.packs.get(name).is_some_and(is_there);
    if !stays || repins_anyway {
        request.targets.insert(name.clone(), Target { commit: Some(to.commit), exported: None, merges: true });
    }
}

/// Asks the source where `goal` leads, and warns at once of a tag that has moved.
pub(super) fn destination(
    fetcher: &Fetcher<'_>,
    name: &PackName,
    spec: &PackSpec,
    old: Option<&LockedPack>,
    goal: &Goal,
) -> Result<Destination> {
    let rev = match goal {
        Goal::Same => spec.rev.clone(),
        Goal::Rev(rev) => Some(rev.trim().to_owned()),
        Goal::Latest => latest::latest(fetcher, name, spec, old)?,
    };
    let range = Range::of(rev.as_deref())?;
    let tag = range.as_ref().map(|range| fetcher.tag_in(&spec.source, range, old)).transpose()?;
    let git_name = tag.as_deref().or(rev.as_deref());
    // Listing every ref first spares `resolve` a request of its own.
    let versioned = git_name.filter(|rev| *goal == Goal::Same && versions::is_version(rev));
    let newer =
        versioned.map(|rev| fetcher.refs(&spec.source).map(|refs| versions::newer_tags(&refs, rev))).transpose()?;
    let found = fetcher.resolve(&spec.source, git_name)?;
    warn_of_uncommitted(fetcher, name, &spec.source, rev.as_deref());
    let is_tag = found.kind == RevKind::Tag;
    let earlier = old.filter(|old| is_tag && old.source == spec.source).into_iter().flat_map(LockedPack::revisions);
    let tag_of = |rev: Option<&str>| rev.map(|rev| rev.trim_start_matches("refs/tags/").to_owned());
    let earlier = earlier.into_iter().find(|earlier| tag_of(earlier.git_name()) == tag_of(git_name));
    let moved_tag =
        earlier.filter(|earlier| earlier.commit != found.commit).zip(tag_of(git_name)).map(|(earlier, tag)| MovedTag {
            pack: name.clone(),
            tag,
            from: earlier.commit,
            to: found.commit,
            rev: rev.clone(),
        });
    if let Some(moved) = &moved_tag {
        fetcher.observer.note(Level::Warning, &moved.warning());
    }
    // Those in the range were too young, so no other goal would take them either.
    let is_beyond = |tag: &String| is_tag && !range.as_ref().is_some_and(|range| range.admits(tag));
    let newer = newer.into_iter().flatten().filter(is_beyond).collect();
    Ok(Destination { rev, commit: found.commit, moved_tag, newer })
}

/// What `keep` calls the revision that is left: its tag while that still means it, and otherwise its commit.
fn lasting_name(fetcher: &Fetcher<'_>, spec: &PackSpec, old: &LockedPack) -> Result<String> {
    if old.source != spec.source {
        return Err(Error::input("cannot keep the old revision, because the pack now has a different source")
            .hint(Remedy::DoNotKeep));
    }
    let (rev, commit) = (&old.pin.git_name().map(str::to_owned), &old.pin.commit);
    let is_taken = old.kept.iter().any(|kept| kept.rev == *rev && kept.commit != *commit);
    let found = fetcher.refs(&spec.source)?.resolve(rev.as_deref());
    let lasts = !is_taken && found.is_ok_and(|found| found.kind == RevKind::Tag && found.commit == *commit);
    Ok(rev.clone().filter(|_| lasts).unwrap_or_else(|| commit.to_string()))
}

//! `update`: moves pins, all or nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::change::{Change, Reading, Request, access};
use super::outcome::Outcome;
use super::pinning::Target;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::{parallel, text};
use crate::catalog::Pin;
use crate::diff::{self, Depth, PackDiff};
use crate::git::{Remote, RevKind};
use crate::install;
use crate::model::{Consent, GitId, PackName};
use crate::project::{LockedPack, PackSpec, Revision, Settings};

pub(super) mod tags;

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
    /// The packs. Empty means all.
    pub packs: Vec<String>,
    /// Where their pins go.
    pub goal: Goal,
    /// Whether the revision that is left stays pinned.
    pub keep: bool,
    /// Consent to new or changed grants.
    pub allow: Vec<Consent>,
    /// Whether to stop before anything in the project is written.
    pub dry_run: bool,
    /// Whether to leave the agents' folders as they are.
    pub no_install: bool,
    /// How copies are installed.
    pub install: install::Options,
}

/// What an update did.
#[derive(Debug, Serialize)]
pub struct Updated {
    /// The change to the project.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The tags that were followed to a commit other than the one they were pinned at.
    pub moved_tags: Vec<MovedTag>,
    /// For each pack that stays below them, the newer version tags, highest first.
    pub newer: BTreeMap<PackName, Vec<String>>,
}

/// A tag that names another commit than it did when it was pinned.
#[derive(Debug, Clone, Serialize)]
pub struct MovedTag {
    /// The pack.
    pub pack: PackName,
    /// The tag.
    pub tag: String,
    /// Where it was.
    pub from: GitId,
    /// Where it is.
    pub to: GitId,
}

/// Where a [`Goal`] leads for one pack.
pub(super) struct Destination {
    pub rev: Option<String>,
    pub commit: GitId,
    pub moved_tag: Option<MovedTag>,
    newer: Vec<String>,
}

impl Updated {
    /// What changed in each moved pack, without lines. A pack whose old files are not stored is left out.
    pub fn changes(&self) -> Vec<PackDiff> {
        let Outcome { packs, before, project, .. } = &self.outcome;
        let moved = packs.iter().filter(|pack| pack.previous != pack.commit).map(|pack| &pack.name);
        let compare = |name| {
            let [old, new] =
                [before, &project.lock].map(|lock| Pin::current(&project.store, name, lock.packs.get(name)?).ok());
            diff::pins(Some(old?), new, Depth::Names).ok()?
        };
        moved.filter_map(compare).collect()
    }
}

/// Moves the pins of the project that `settings` finds.
pub fn update(mut settings: Settings, update: Update, observer: &dyn Observer) -> Result<Updated> {
    settings.locked &= !update.dry_run;
    let mut change = Change::begin(settings, Reading::Salvaging, observer)?;
    let project = change.before.clone();
    project.require()?;
    change.require_unlocked("update")?;
    let named = update.packs.iter().map(|typed| project.pack_name(typed).cloned()).collect::<Result<_>>()?;
    let only = Some(named).filter(|_| !update.packs.is_empty());
    let is_wanted = |name: &PackName| only.as_ref().is_none_or(|only: &BTreeSet<_>| only.contains(name));
    let packs: Vec<_> = project.manifest.packs.iter().filter(|(name, _)| is_wanted(name)).collect();
    if matches!(update.goal, Goal::Rev(_)) && packs.len() != 1 {
        return Err(Error::input("--rev is for one pack").hint("name it: `skillhold update PACK --rev REV`"));
    }

    let is_alone = packs.len() == 1;
    let found = parallel::side_by_side(packs, |(name, spec)| {
        let old = project.lock.packs.get(name);
        let find = || {
            change.gate.admit_source(&spec.git)?;
            let mut remote = Remote::new(&spec.git, access(&project, observer));
            let to = destination(&mut remote, name, spec, old, &update.goal, observer)?;
            let left = old.filter(|old| update.keep && old.pin.commit != to.commit);
            let kept = left.map(|old| lasting_name(&mut remote, spec, old)).transpose()?;
            Ok((name, spec, to, kept, remote))
        };
        find().map_err(|error: Error| error.about(name))
    });
    let (mut targets, mut moved_tags, mut newer) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
    for (name, spec, to, kept, remote) in found.into_iter().collect::<Result<Vec<_>>>()? {
        let mut table = change.editor.pack(name)?;
        to.rev.iter().filter(|_| to.rev != spec.rev).for_each(|rev| table.set("rev", rev));
        table.extend("keep", kept);
        let stays = project.entry(name).is_ok_and(|(_, old)| old.pin.commit == to.commit && old.pin.rev == to.rev);
        if !stays || change.disputed.is_some() || (is_alone && !update.allow.is_empty()) {
            let fills_include = !stays && !spec.choice().include.is_empty();
            let target = Target { commit: Some(to.commit), remote: Some(remote), fills_include, ..Target::default() };
            targets.insert(name.clone(), target);
        }
        if let Some(moved) = to.moved_tag.as_ref().filter(|_| !update.dry_run && !matches!(update.goal, Goal::Rev(_))) {
            moved.confirm(observer)?;
        }
        moved_tags.extend(to.moved_tag);
        newer.extend((!to.newer.is_empty()).then(|| (name.clone(), to.newer)));
    }
    let Update { allow, dry_run, no_install, install, .. } = update;
    let request =
        Request { only, targets, allow, notes_overrides: true, no_install, dry_run, install, ..Request::default() };
    Ok(Updated { outcome: change.settle(request)?, moved_tags, newer })
}

/// Asks the repository where `goal` leads, and warns at once of a tag that has moved.
pub(super) fn destination(
    remote: &mut Remote<'_>,
    name: &PackName,
    spec: &PackSpec,
    old: Option<&LockedPack>,
    goal: &Goal,
    observer: &dyn Observer,
) -> Result<Destination> {
    let rev = match goal {
        Goal::Same => spec.rev.clone(),
        Goal::Rev(rev) => Some(rev.trim().to_owned()),
        Goal::Latest => latest(remote, name, spec, observer)?,
    };
    // Listing every ref first spares `resolve` a request of its own.
    let versioned = rev.as_deref().filter(|rev| *goal == Goal::Same && tags::is_version(rev));
    let newer = versioned.map(|rev| remote.refs().map(|refs| tags::newer_tags(&refs, rev))).transpose()?;
    let found = remote.resolve(rev.as_deref())?;
    let is_tag = found.kind == RevKind::Tag;
    let earlier = old.filter(|old| is_tag && old.git == spec.git).into_iter().flat_map(LockedPack::revisions);
    let tag_of = |rev: &Option<String>| rev.as_deref().map(|rev| rev.trim_start_matches("refs/tags/").to_owned());
    let earlier = earlier.into_iter().find(|earlier| tag_of(&earlier.rev) == tag_of(&rev));
    let moved_tag = earlier
        .filter(|earlier| earlier.commit != found.commit)
        .zip(tag_of(&rev))
        .map(|(earlier, tag)| MovedTag { pack: name.clone(), tag, from: earlier.commit, to: found.commit });
    if let Some(moved) = &moved_tag {
        observer.note(Level::Warning, &moved.warning());
    }
    Ok(Destination { rev, commit: found.commit, moved_tag, newer: newer.filter(|_| is_tag).unwrap_or_default() })
}

impl MovedTag {
    /// A release that moved is tampering until shown otherwise, so whoever is there is asked.
    fn confirm(&self, observer: &dyn Observer) -> Result<()> {
        let (pack, tag) = (&self.pack, text::line(&self.tag));
        let is_asked = tags::is_version(&self.tag) && observer.interactive();
        if is_asked && !observer.confirm(&format!("Follow the moved tag {tag} of {pack}?")) {
            return Err(Error::policy(format!("{pack}: the moved tag `{tag}` was declined"))
                .hint(format!("nothing was changed; `skillhold diff {pack}` shows what it brings")));
        }
        Ok(())
    }

    /// What a user should be told.
    pub fn warning(&self) -> String {
        let (tag, from, to) = (text::line(&self.tag), self.from.short(), self.to.short());
        format!(
            "{}: TAG MOVED: `{tag}` was pinned at {from}, and now names {to}\n  \
             A release is not meant to change, so the repository may have been tampered with.",
            self.pack
        )
    }
}

/// The highest version tag, and never one below the pack's own. Without any, the pack keeps its `rev`.
fn latest(
    remote: &mut Remote<'_>,
    name: &PackName,
    spec: &PackSpec,
    observer: &dyn Observer,
) -> Result<Option<String>> {
    let refs = remote.refs()?;
    let own = spec.rev.as_deref().map(|rev| rev.parse().ok().and_then(|id| tags::version_at(&refs, id)).unwrap_or(rev));
    if let Some(own) = own.filter(|own| tags::is_version(own) && !refs.branches.contains_key(*own)) {
        return Ok(tags::newer_tags(&refs, own).into_iter().next().or_else(|| spec.rev.clone()));
    }
    let highest = tags::highest(&refs).map(str::to_owned);
    if highest.is_none() {
        observer.note(Level::Warning, &format!("{name}: no version tag is the latest, so `rev` stays as it is"));
    }
    Ok(highest.or_else(|| spec.rev.clone()))
}

/// What `keep` calls the revision that is left: its tag while that still means it, and otherwise its commit.
fn lasting_name(remote: &mut Remote<'_>, spec: &PackSpec, old: &LockedPack) -> Result<String> {
    if old.git != spec.git {
        return Err(Error::input("its `git` has changed, and a revision of another repository cannot be kept")
            .hint("leave out --keep"));
    }
    let Revision { rev, commit, .. } = &old.pin;
    let is_taken = old.kept.iter().any(|kept| kept.rev == *rev && kept.commit != *commit);
    let found = remote.refs()?.resolve(rev.as_deref());
    let lasts = !is_taken && found.is_ok_and(|found| found.kind == RevKind::Tag && found.commit == *commit);
    Ok(rev.clone().filter(|_| lasts).unwrap_or_else(|| commit.to_string()))
}

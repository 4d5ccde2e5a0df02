//! Pins a baseline and those behind it, and says where the packs that they bring must be.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Draft, Target};
use crate::base::error::{Error, Result};
use crate::fetch::Fetcher;
use crate::model::{GitId, PackName};
use crate::project::{
    Baseline, Chain, Choice, Extends, LOCK_FILE, Lock, LockedPack, MANIFEST_FILE, PackSpec, Project, Settings,
};

/// The entries of a chain of baselines, whose files are in the store.
#[derive(Debug, Default)]
pub struct PinnedChain {
    /// The entries, by name.
    pub entries: BTreeMap<PackName, LockedPack>,
    /// What they pin.
    pub chain: Chain,
}

/// Pins `extends` at `commit`, or else where `earlier` has it, or else at what it names now.
///
/// Each baseline behind it is pinned where the lock of the one before has it.
pub fn pin_chain(
    fetcher: &Fetcher<'_>,
    extends: &Extends,
    commit: Option<GitId>,
    earlier: &Lock,
) -> Result<PinnedChain> {
    let known = earlier.baseline_of(None).map(|(_, entry)| entry).filter(|entry| extends.is_pinned_by(entry));
    let commit = match commit.or(known.map(|known| known.pin.commit)) {
        Some(commit) => commit,
        None => fetcher.resolve(&extends.source, extends.rev.as_deref())?.commit,
    };
    let (mut pinned, mut next) = (PinnedChain::default(), Some((extends.clone(), commit, known.cloned())));
    while let Some((extends, commit, known)) = next {
        Baseline::check_link(&pinned.chain, &extends)?;
        let (name, child) = (free_name(&extends, &pinned)?, pinned.chain.last().map(|child| child.name.clone()));
        let is_same = |old: &&LockedPack| {
            extends.is_pinned_by(old)
                && old.pin.commit == commit
                && old.baseline == child
                && old.check_intact(&name).is_ok()
        };
        let entry = match earlier.baselines.get(&name).filter(is_same) {
            Some(old) => fetcher.restore(&name, old).map(|_| old.clone())?,
            None => {
                pin(fetcher, &name, &extends, commit, known.as_ref())?.edited(&name, |entry| entry.baseline = child)
            }
        };
        let baseline = Baseline::open(&fetcher.project.store, &name, &entry)?;
        next = parent_of(&baseline, &fetcher.project.settings)?
            .map(|(extends, entry)| (extends, entry.pin.commit, Some(entry)));
        pinned.entries.insert(name, entry);
        pinned.chain.push(Arc::new(baseline));
    }
    Ok(pinned)
}

/// What `baseline` extends, with the entry that its own lock has for that.
pub fn parent_of(baseline: &Baseline, settings: &Settings) -> Result<Option<(Extends, LockedPack)>> {
    let Some((extends, written)) = baseline.extends()?.zip(baseline.manifest.extends.as_ref()) else { return Ok(None) };
    let lock = baseline.lock(settings)?;
    let entry = lock.baseline_of(None).map(|(_, entry)| entry).filter(|entry| written.is_pinned_by(entry));
    Ok(Some((extends, entry.cloned().ok_or_else(|| stale(baseline, "its own baseline"))?)))
}

fn stale(baseline: &Baseline, what: impl std::fmt::Display) -> Error {
    baseline.unsound(Error::mismatch(format!("its {LOCK_FILE} does not pin {what} as its {MANIFEST_FILE} says")))
}

fn free_name(extends: &Extends, pinned: &PinnedChain) -> Result<PackName> {
    let plain = extends.source.name().parse::<PackName>().or_else(|_| "parent".parse())?;
    if pinned.entries.contains_key(&plain) { format!("{plain}-{}", pinned.chain.len() + 1).parse() } else { Ok(plain) }
}

fn pin(
    fetcher: &Fetcher<'_>,
    name: &PackName,
    extends: &Extends,
    commit: GitId,
    known: Option<&LockedPack>,
) -> Result<LockedPack> {
    let (Extends { source, rev }, store) = (extends, &fetcher.project.store);
    let tag = fetcher.tag_at(source, rev.as_deref(), commit, [known, None])?;
    let mut ingest = fetcher.open(source, commit, known)?;
    let mut entry_of = |include: BTreeSet<String>| {
        let mut pin = Draft::build(&mut ingest, name, &[], &[], &include)?.to_revision(rev.clone(), &[], store)?;
        pin.tag.clone_from(&tag);
        Ok::<_, Error>(LockedPack::new(name, source.clone(), Choice { include, ..Choice::default() }, pin, Vec::new()))
    };
    // Only its manifest says which other files belong to it.
    let first = entry_of([MANIFEST_FILE.to_owned()].into())?;
    entry_of(Baseline::open_manifest(store, name, &first)?.manifest.baseline_files()?)
}

/// Where the baseline of `project` pins each pack that it brings.
pub fn inherited_targets(project: &Project) -> Result<BTreeMap<PackName, Target>> {
    let Some(baseline) = project.baselines()?.first() else { return Ok(BTreeMap::new()) };
    let lock = baseline.lock(&project.settings)?;
    let target = |(name, spec): (&PackName, &PackSpec)| {
        let is_sound = |entry: &&LockedPack| {
            entry.check_intact(name).is_ok() && baseline.manifest.packs.get(name).is_none_or(|own| entry.is_fresh(own))
        };
        let entry =
            lock.packs.get(name).filter(is_sound).ok_or_else(|| stale(baseline, format_args!("pack {name}")))?;
        // A folder of a baseline's repository is taken from the baseline's own commit.
        let target = match spec.source.is_git() && !entry.source.is_git() {
            true => Target { commit: Some(baseline.commit), ..Target::default() },
            false => Target { commit: Some(entry.pin.commit), exported: Some(entry.clone()), ..Target::default() },
        };
        Ok((name.clone(), target))
    };
    project.manifest.packs.iter().filter(|(_, spec)| spec.inherited.is_some()).map(target).collect()
}

impl Target {
    /// Whether `entry` follows `spec`, and has this commit and the exported entry's kept revisions and patches.
    pub fn is_met_by(&self, spec: &PackSpec, entry: Option<&LockedPack>) -> bool {
        let kept = |pack: &LockedPack| Vec::from_iter(pack.kept.iter().map(|kept| kept.commit));
        entry.is_some_and(|entry| {
            let is_like = |theirs: &LockedPack| {
                let patches = theirs.patches().filter(|(id, ..)| entry.pin.units.contains_key(*id));
                kept(entry) == kept(theirs) && entry.patches().eq(patches)
            };
            entry.is_fresh(spec) && self.commit == Some(entry.pin.commit) && self.exported.as_ref().is_none_or(is_like)
        })
    }
}

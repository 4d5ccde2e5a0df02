//! Turns a manifest into the entries of a lock. It fills the store, and writes nothing in the project.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::fetch::Fetcher;
use crate::model::{GitId, PackName};
use crate::project::{Lock, LockedPack, Manifest, PackSpec, PatchFiles};

pub mod baselines;
mod draft;
mod earlier;
mod entries;
mod follow;
mod gaps;
mod heads;
mod homes;
mod ids;
mod linked;
mod lints;
mod marketplace;
mod patches;
mod pin;
mod plugins;
mod select;
mod survey;
#[cfg(test)]
mod tests;
mod unchanged;

pub use draft::Draft;
pub use earlier::Earlier;
pub use entries::preview;
pub use gaps::{Gap, GapKind, GapSite};
pub use marketplace::is_fixed_by_marketplace;
pub use plugins::{PluginOffer, chosen_plugins, plugin_offers};
pub use select::{Offer, Picked, Strictness, offers, select};

/// A pack that is to be pinned again, even if its entry is fresh.
#[derive(Debug, Clone, Default)]
pub struct Target {
    /// The commit. Without one it is the locked commit, or else what `rev` names now.
    pub commit: Option<GitId>,
    /// An entry of another lock that pins that commit, for which the `--from` place is asked.
    pub exported: Option<LockedPack>,
    /// Whether patches are merged with what upstream has changed. Otherwise they must fit exactly.
    pub merges: bool,
}

/// What to resolve.
#[derive(Debug, Clone)]
pub struct Request {
    /// The manifest. Resolving adds the ids and moved paths that it settles on.
    pub manifest: Manifest,
    /// The patch files to write or remove. Resolving adds those that it merges.
    pub files: PatchFiles,
    /// The entries to start from.
    pub earlier: Lock,
    /// Whether only the commits of `earlier` are believed, so that every pack is pinned again.
    pub rebuilds: bool,
    /// The packs to work on. Absent means all.
    pub only: Option<BTreeSet<PackName>>,
    /// The packs to pin again.
    pub targets: BTreeMap<PackName, Target>,
}

/// A lock that follows the manifest, with its content in the store.
#[derive(Debug)]
pub struct Resolution {
    /// The entries.
    pub packs: BTreeMap<PackName, LockedPack>,
    /// The packs that were pinned, and not only restored.
    pub pinned: BTreeSet<PackName>,
    /// Each pack that the store now has whole, with the number of files that were fetched for it.
    pub fetched: BTreeMap<PackName, usize>,
    /// What the skills that are new or changed need, and do not have.
    pub gaps: Vec<Gap>,
    /// Why the other packs could not be restored.
    pub failures: Vec<Error>,
}

impl Request {
    /// The request to make `earlier` follow `manifest`.
    pub fn new(manifest: Manifest, earlier: Lock) -> Self {
        Self { manifest, files: PatchFiles::new(), earlier, rebuilds: false, only: None, targets: BTreeMap::new() }
    }

    /// Whether the pack is one to work on.
    pub fn covers(&self, name: &PackName) -> bool {
        self.rebuilds || self.only.as_ref().is_none_or(|only| only.contains(name))
    }

    /// The entry that a pack keeps. A broken one is kept too, so that its error is given and not hidden.
    fn unchanged(&self, name: &PackName) -> Option<&LockedPack> {
        let (spec, entry) = (self.manifest.packs.get(name)?, self.earlier.packs.get(name)?);
        let stays = entry.is_fresh(spec) || entry.check_intact(name).is_err();
        (stays && !self.rebuilds && !self.targets.contains_key(name)).then_some(entry)
    }
}

enum PackStep {
    Restored(Result<usize>),
    Pinned(Box<pin::Pinned>),
}

/// Restores each pack whose entry is fresh and pins each other one, side by side.
///
/// A pack that cannot be restored spoils no other. One that cannot be pinned stops the change.
pub fn resolve(fetcher: &Fetcher<'_>, request: &mut Request) -> Result<Resolution> {
    // A marketplace that is being pinned may change the tables of the packs that it lists, so those come after it.
    let is_pinned_now = |name: &PackName| {
        request.manifest.packs.contains_key(name) && request.covers(name) && request.unchanged(name).is_none()
    };
    let waits = |spec: &PackSpec| spec.choice.marketplace.as_ref().is_some_and(is_pinned_now);
    let covered = request.manifest.packs.iter().filter(|(name, _)| request.covers(name));
    let (later, first): (Vec<_>, Vec<_>) = covered.partition(|(_, spec)| waits(spec));
    let mut later: BTreeSet<_> = later.into_iter().map(|(name, _)| name.clone()).collect();
    let mut steps = take_steps(fetcher, request, first)?;
    for (name, step) in &steps {
        if let PackStep::Pinned(pinned) = step {
            later.extend(marketplace::follow(request, name, &pinned.plugins, fetcher)?);
        }
    }
    request.only.iter_mut().for_each(|only| only.extend(later.iter().cloned()));
    steps.extend(take_steps(
        fetcher,
        request,
        request.manifest.packs.iter().filter(|(name, _)| later.contains(*name)).collect(),
    )?);
    let (mut pinned, mut fetched, mut failures) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for (name, step) in steps {
        match step {
            PackStep::Restored(Ok(files)) => drop(fetched.insert(name, files)),
            PackStep::Restored(Err(error)) => failures.push(error),
            PackStep::Pinned(pack) => {
                fetched.insert(name.clone(), pack.fetched);
                pinned.insert(name, *pack);
            }
        }
    }
    let mut packs = request.earlier.packs.clone();
    packs.retain(|name, _| {
        !pinned.contains_key(name) && (request.manifest.packs.contains_key(name) || !request.covers(name))
    });
    let mut gaps = Vec::new();
    let entries = entries::of(fetcher, request, &mut pinned, &packs, &mut gaps)?;
    packs.extend(entries);
    Ok(Resolution { packs, pinned: pinned.into_keys().collect(), fetched, gaps, failures })
}

fn take_steps(
    fetcher: &Fetcher<'_>,
    request: &Request,
    specs: Vec<(&PackName, &PackSpec)>,
) -> Result<Vec<(PackName, PackStep)>> {
    let steps = parallel::map_io(specs, |(name, spec)| {
        let step = match request.unchanged(name) {
            Some(entry) => PackStep::Restored(entry.check_intact(name).and_then(|()| fetcher.restore(name, entry))),
            None => PackStep::Pinned(pin::pin(fetcher, request, name, spec).map_err(|error| error.about(name))?.into()),
        };
        Ok((name.clone(), step))
    });
    steps.into_iter().collect()
}

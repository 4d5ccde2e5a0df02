//! A plugin that a marketplace lists in another repository is a pack of its own, whose table follows the marketplace.

use std::collections::{BTreeMap, BTreeSet};

use super::plugins::{PluginOffer, find};
use super::{Request, Target};
use crate::base::error::{Error, Result};
use crate::base::events::Level;
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::fetch::{Fetcher, Ingest};
use crate::model::{GitId, PackName, fold};
use crate::pack::{Home, PluginEntry};
use crate::project::{Choice, Manifest, PackSpec};
use crate::source::Source;

/// The plugins of a pack that is being pinned.
#[derive(Default)]
pub(super) struct MarketplacePlugins {
    /// Those in its own commit.
    pub here: Vec<PluginOffer>,
    /// The others, each with the pack that it already has.
    elsewhere: Vec<(PluginOffer, Option<PackName>)>,
    /// The packs whose plugins have moved into this commit.
    absorbed: Vec<PackName>,
}

/// Finds the plugins that `choice` names, and leaves in it those of this commit.
///
/// If the pin `is_moved`, the plugins of the packs that it listed before are looked up again.
pub(super) fn look_up(
    ingest: &mut Ingest<'_>,
    request: &Request,
    name: &PackName,
    choice: &mut Choice,
    is_moved: bool,
) -> Result<MarketplacePlugins> {
    let own = request.manifest.listed_by(name).filter(|_| choice.marketplace.is_none());
    let packs: BTreeMap<_, _> = own.filter_map(|(pack, spec)| Some((spec.choice.plugins.first()?, pack))).collect();
    let mut names = choice.plugins.clone();
    names.extend(packs.keys().copied().filter(|_| is_moved).cloned());
    let pack_of: BTreeMap<_, _> = packs.iter().map(|(plugin, pack)| (fold(plugin), *pack)).collect();
    let was_pinned =
        |plugin: &String| request.earlier.packs.get(name).is_some_and(|old| old.choice.plugins.contains(plugin));
    let (mut listed, mut seen) = (MarketplacePlugins::default(), BTreeSet::new());
    let mut found = Vec::new();
    for (asked, offer) in find(ingest, choice, &names)? {
        let pack = pack_of.get(&fold(asked)).copied();
        let offer = offer.map_err(|error| match pack.map(PackName::as_str).or(was_pinned(asked).then_some(asked)) {
            Some(id) if is_moved => {
                error.hint(Remedy::RemoveMissing { id: id.to_owned(), commit: ingest.snapshot().commit().short() })
            }
            _ => error,
        })?;
        found.push((pack.or(pack_of.get(&fold(&offer.name)).copied()).cloned(), offer));
    }
    for (pack, offer) in found.into_iter().filter(|(_, offer)| seen.insert(offer.name.clone())) {
        if offer.is_here() {
            listed.absorbed.extend(pack);
            listed.here.push(offer);
        } else {
            listed.elsewhere.push((offer, pack));
        }
    }
    if !choice.plugins.is_empty() && listed.here.is_empty() {
        // With no plugins left in it, a choice without `skills` would take every skill.
        choice.skills.get_or_insert_default();
    } else if choice.plugins.is_empty() && !listed.here.is_empty() {
        choice.skills.get_or_insert_with(|| ["*".to_owned()].into());
    }
    choice.plugins = listed.here.iter().map(|offer| offer.chosen_as.clone()).collect();
    Ok(listed)
}

/// Makes the tables of the packs that `marketplace` lists say what it says. Gives those packs.
pub(super) fn follow(
    request: &mut Request,
    marketplace: &PackName,
    listed: &MarketplacePlugins,
    fetcher: &Fetcher<'_>,
) -> Result<Vec<PackName>> {
    let Some(own) = request.manifest.packs.get(marketplace).cloned() else { return Ok(Vec::new()) };
    let mut packs = listed.absorbed.clone();
    request.manifest.packs.retain(|name, _| !packs.contains(name));
    for (offer, pack) in &listed.elsewhere {
        let Home::Elsewhere { source, rev, path } = offer.home.clone() else { continue };
        if is_on_this_machine(&source) && !is_on_this_machine(&own.source) {
            return Err(Error::policy(format!(
                "the marketplace {marketplace} lists `{}` at {source}, which is a path on this machine",
                offer.name
            ))
            .hint("if you trust it, add that repository yourself"));
        }
        let name = pack.clone().map_or_else(|| free_name(&request.manifest, &offer.name, &source), Ok)?;
        let new =
            || PackSpec { agents: own.agents.clone(), category: own.category.clone(), ..PackSpec::new(source.clone()) };
        let spec = request.manifest.packs.entry(name.clone()).or_insert_with(new);
        if !spec.source.is_same(&source) {
            let moved =
                format!("{name}: the marketplace {marketplace} now lists it at {source} instead of {}", spec.source);
            fetcher.observer.note(Level::Warning, &text::line(&moved));
        }
        if (&spec.source, &spec.rev) != (&source, &rev) {
            request.targets.remove(&name);
        }
        let entry = offer.entry.as_ref().and_then(|entry| entry.to_written());
        // An archive has no revisions, so another hash at the same address is how it moves.
        if !source.is_git() && pack.is_some() && spec.choice.entry != entry {
            let commit = Some(fetcher.resolve(&source, None).map_err(|error| error.about(&name))?.commit);
            request.targets.insert(name.clone(), Target { commit, ..Target::default() });
        }
        (spec.source, spec.rev, spec.choice.path) = (source, rev, path);
        spec.choice.plugins = [offer.name.clone()].into();
        spec.choice.marketplace = Some(marketplace.clone());
        spec.choice.entry = entry;
        packs.push(name);
    }
    Ok(packs)
}

/// Whether a marketplace says exactly what this pack is, so that its own source has nothing newer to give.
pub fn is_fixed_by_marketplace(spec: &PackSpec) -> bool {
    let has_hash =
        || PluginEntry::from_written("", spec.choice.entry.as_deref()).is_ok_and(|own| own.sha256().is_some());
    spec.choice.marketplace.is_some()
        && (spec.rev.as_ref().is_some_and(|rev| rev.parse::<GitId>().is_ok()) || has_hash())
}

fn is_on_this_machine(source: &Source) -> bool {
    let address = source.canonical();
    source.local_path().is_some()
        || !["https://", "http://", "ssh://", "git://"].iter().any(|web| address.starts_with(web))
}

fn free_name(manifest: &Manifest, plugin: &str, source: &Source) -> Result<PackName> {
    let name: PackName = plugin.parse()?;
    if manifest.packs.keys().all(|own| own.key() != name.key()) { Ok(name) } else { manifest.free_name(source, None) }
}

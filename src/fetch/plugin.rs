//! Plugins whose manifest comes from their entry in a marketplace. That manifest is part of their tree.

use std::collections::HashMap;

use super::{Ingest, ListedFiles, read_stored};
use crate::base::error::{Error, Result};
use crate::base::{limits, text};
use crate::model::{Entry, Tree};
use crate::pack::{self, Home, MARKETPLACE, Marketplace, PluginEntry, UPSTREAM_MANIFEST};
use crate::project::{Choice, Revision};
use crate::skill::plugin::CLAUDE_MANIFEST;

impl Ingest<'_> {
    /// What the commit's `marketplace.json` lists.
    pub fn marketplace(&mut self) -> Result<Marketplace> {
        let snapshot = self.snapshot();
        let mut manifests = pack::manifests(&snapshot);
        // A choice fetches the others too, in the same request, because an export holds them all.
        manifests.retain(|wanted| wanted.path == MARKETPLACE || self.is_choosing());
        Marketplace::read(&snapshot, &self.small_blobs(manifests)?)
    }

    /// `tree`, which [`PluginEntry::arrange`] has made room in, with the manifest that `entry` gives it.
    pub fn with_manifest(&self, tree: &Tree, entry: &PluginEntry) -> Result<Tree> {
        let read = |own: &Entry| {
            limits::SKILL_FILE_BYTES.check(own.size, CLAUDE_MANIFEST)?;
            read_stored(self.store(), own.digest)
        };
        let bytes = entry.manifest(tree.get(UPSTREAM_MANIFEST).map(read).transpose()?.as_deref())?;
        let (path, size, digest) = (CLAUDE_MANIFEST.parse()?, bytes.len() as u64, self.put_file(&bytes)?);
        Ok(Tree::new([&[Entry { path, executable: false, size, digest }], tree.entries()].concat()))
    }
}

/// Arranges the files of each unit whose line names an entry, and gives that entry at the unit's place.
pub(super) fn arrange(
    ingest: &mut Ingest<'_>,
    revision: &Revision,
    choice: &Choice,
    listing: &mut ListedFiles,
) -> Result<HashMap<usize, PluginEntry>> {
    let is_read = choice.marketplace.is_none() && revision.units.values().any(|unit| unit.entry.is_some());
    let marketplace = if is_read { ingest.marketplace()? } else { Marketplace::default() };
    // Of several entries with one name, the first counts.
    let by_name: HashMap<_, _> = marketplace.entries.iter().rev().map(|listed| (&listed.0.name, listed)).collect();
    let mut entries = HashMap::new();
    for (place, (unit, files)) in revision.units.values().zip(&mut listing.units).enumerate() {
        let Some(name) = &unit.entry else { continue };
        let entry = match by_name.get(name) {
            _ if !is_read => PluginEntry::from_written(name, choice.entry.as_deref())?,
            Some((entry, Home::Here(folder))) if *folder == unit.path => entry.clone(),
            _ => {
                return Err(Error::input(format!(
                    "the commit does not provide the plugin `{}` at `{}`",
                    text::line(name),
                    unit.path
                )));
            }
        };
        entry.arrange(files, &unit.path)?;
        entries.insert(place, entry);
    }
    Ok(entries)
}

//! Applies a pack's patches to its draft. Only an update merges one into what upstream has changed.

use super::Draft;
use crate::base::error::{Error, Result};
use crate::base::events::Level;
use crate::base::remedy::Remedy;
use crate::fetch::{Fetcher, read_stored};
use crate::model::{Entry, PackName, RelPath, SkillId, Tree};
use crate::patch::{self, Edits};
use crate::project::{Choice, LockedPack, LockedUnit, PatchFiles};

/// One pack's patches, and where they come from.
pub(super) struct Patching<'p, 'f> {
    pub fetcher: &'p Fetcher<'f>,
    pub name: &'p PackName,
    /// The entry whose bases the patches were made against, if they may be merged.
    pub merges_from: Option<&'p LockedPack>,
    /// An exported entry, whose patches stand in for files that the project does not have yet.
    pub exported: Option<&'p LockedPack>,
    /// The patch files that are to be written or removed.
    pub files: &'p mut PatchFiles,
}

impl Patching<'_, '_> {
    /// Patches the units of `draft`, which have `ids`. A patch that upstream has taken leaves `choice`.
    pub fn apply(mut self, choice: &mut Choice, draft: &mut Draft, ids: &[SkillId]) -> Result<()> {
        for (id, file) in choice.patches.clone() {
            let about = |error: Error| error.about(format_args!("{}: {file}", self.name));
            let mut units = draft.units.iter_mut().zip(ids);
            let found = units.find(|(unit, own)| **own == id && unit.build.is_none()).map(|(unit, _)| unit);
            // A project may exclude a skill that its baseline patches, and cannot drop the patch.
            if found.is_none() && self.is_inherited() && !choice.exclude.is_empty() {
                continue;
            }
            let unit = found.ok_or_else(|| {
                about(
                    Error::input(format!("the patch is for `{id}`, but that skill was removed or has another id now"))
                        .hint(Remedy::DropPatch(id.to_string())),
                )
            })?;
            let name = self.name;
            let patched = self.patch(&id, &file, &unit.path, &unit.tree);
            match patched.map_err(|error| error.about(format_args!("{name}: {file}")))? {
                Some((bytes, edits)) => {
                    let writer = self.fetcher.writer();
                    let tree = crate::fetch::store_patched(writer, &unit.tree, &edits)?;
                    unit.patch(writer.store(), name, &tree, writer.put_file(&bytes)?)?;
                }
                None => {
                    let note =
                        format!("{name}: upstream now includes your patch to {id}, so {file} is no longer needed");
                    self.fetcher.observer.note(Level::Status, &note);
                    self.files.insert(file, None);
                    choice.patches.remove(&id);
                }
            }
        }
        Ok(())
    }

    /// The patch for `base` with what it does, or `None` if nothing is left of it.
    fn patch(
        &mut self,
        id: &SkillId,
        file: &RelPath,
        folder: &RelPath,
        base: &Tree,
    ) -> Result<Option<(Vec<u8>, Edits)>> {
        let store = &self.fetcher.project.store;
        let (bytes, read) = (self.read(id, file)?, |entry: &Entry| read_stored(store, entry.digest));
        let old = self.merges_from.and_then(|old| old.pin.units.get(id));
        let old = old.filter(|old| old.base() != base.digest() || old.path != *folder);
        // A patch that fits only the new revision was brought up to date by hand.
        let Some((old_base, edits)) = old.and_then(|old| self.against(old, &bytes)) else {
            let edits = patch::apply(&bytes, folder, base, &read);
            return edits.map(|edits| Some((bytes, edits))).map_err(|error| {
                match old.is_some_and(|old| store.tree(old.base()).is_err()) {
                    true => error
                        .also("it cannot be merged, because neither the store nor the source has the pinned version")
                        .hint(Remedy::PatchedVersionGone),
                    false => error.or_hint(Remedy::MendPatch(id.to_string())),
                }
            });
        };
        let edits = patch::rebase(&edits, &old_base, base, &read)
            .map_err(|error| error.or_hint(Remedy::ResolvePatch(id.to_string())))?;
        if edits.is_empty() {
            return Ok(None);
        }
        let merged = [patch::preamble(&bytes), &patch::write(&edits, folder, base, &read)?].concat();
        if merged != bytes {
            self.files.insert(file.clone(), Some(merged.clone()));
        }
        self.fetcher
            .observer
            .note(Level::Status, &format!("{}: merged the patch to {id} with upstream's changes", self.name));
        Ok(Some((merged, edits)))
    }

    /// The base that `old` had and what the patch does to it, if it fits.
    fn against(&self, old: &LockedUnit, bytes: &[u8]) -> Option<(Tree, Edits)> {
        let store = &self.fetcher.project.store;
        let attempt = || {
            let base = store.tree(old.base()).ok()?;
            let edits = patch::apply(bytes, &old.path, &base, &|entry| read_stored(store, entry.digest)).ok()?;
            Some((base, edits))
        };
        attempt().or_else(|| self.fetcher.restore(self.name, self.merges_from?).ok().and_then(|_| attempt()))
    }

    fn is_inherited(&self) -> bool {
        self.fetcher.project.manifest.packs.get(self.name).is_some_and(|spec| spec.inherited.is_some())
    }

    fn read(&self, id: &SkillId, file: &RelPath) -> Result<Vec<u8>> {
        let project = self.fetcher.project;
        let own = self.files.get(file).cloned().map_or_else(|| crate::fetch::read_patch(project, file), Ok)?;
        let exported = || project.store.file(self.exported?.pin.units.get(id)?.patch?).ok();
        // The patch of an inherited pack is its baseline's file, whatever the project has at that path.
        let own = own.filter(|_| !self.is_inherited());
        own.or_else(exported)
            .ok_or_else(|| Error::mismatch("there is no such file").hint(Remedy::RestorePatch(id.to_string())))
    }
}

//! Holds the project's patch files against the lock.

use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::fetch::{Fetcher, read_patch, read_stored};
use crate::model::{Digest, PackName};
use crate::project::{LockedPack, PatchFiles, Project};
use crate::resolve::Request;

/// Refuses a pack whose patch files are missing, or are not those that it was pinned with.
pub fn check_patch_files(project: &Project, name: &PackName, pack: &LockedPack) -> Result<()> {
    for (id, file, digest) in pack.patches().filter(|_| pack.baseline.is_none()) {
        let missing =
            || Error::mismatch(format!("{name}: {file} is missing")).hint(Remedy::RestorePatch(id.to_string()));
        if Digest::of_file(&read_patch(project, file)?.ok_or_else(missing)?) != digest {
            return Err(Error::mismatch(format!("{name}: {file} differs from the patch that packs.lock records"))
                .hint(Remedy::SyncUnlocked));
        }
    }
    Ok(())
}

/// Has each pack pinned again whose patch file was edited. A missing one may yet come from the `--from` place.
pub(super) fn follow_edits(fetcher: &Fetcher<'_>, request: &mut Request, is_locked: bool) -> Result<()> {
    for (name, pack) in &request.earlier.packs {
        let is_missing = |(_, file, _)| read_patch(fetcher.project, file).is_ok_and(|found| found.is_none());
        let may_arrive = fetcher.has_place() && pack.patches().any(is_missing);
        if request.covers(name) && request.manifest.packs.contains_key(name) && !may_arrive {
            match check_patch_files(fetcher.project, name, pack) {
                Err(error) if is_locked => return Err(error),
                Err(_) => drop(request.targets.entry(name.clone()).or_default()),
                Ok(()) => {}
            }
        }
    }
    Ok(())
}

/// Adds to `files` the patches of `packs` that came from a place, and that the project does not have.
pub(super) fn add_received<'n>(
    project: &Project,
    packs: impl Iterator<Item = &'n PackName>,
    files: &mut PatchFiles,
) -> Result<()> {
    let own = packs.filter_map(|name| project.lock.packs.get(name)).filter(|pack| pack.baseline.is_none());
    for (_, file, digest) in own.flat_map(LockedPack::patches) {
        if !files.contains_key(file) && read_patch(project, file)?.is_none() {
            files.insert(file.clone(), Some(read_stored(&project.store, digest)?));
        }
    }
    Ok(())
}

//! Gets a project's patches, and what they make, into the store.

use crate::base::error::Result;
use crate::model::{RelPath, Tree};
use crate::patch::{self, Edits};
use crate::project::{LockedPack, Project};
use crate::store::Writer;

/// A patch file of the project as it is hashed, if it is there.
pub fn read_patch(project: &Project, file: &RelPath) -> Result<Option<Vec<u8>>> {
    let checkout = project.checkout();
    checkout.resolve(file.as_str())?;
    Ok(checkout.read_bytes(file.as_str())?.map(|bytes| patch::normalised(&bytes)))
}

/// Stores the tree that `edits` make of `base`, with its new files.
pub fn store_patched(writer: &Writer, base: &Tree, edits: &Edits) -> Result<Tree> {
    let tree = patch::result(base, edits)?;
    edits.values().flatten().try_for_each(|file| writer.put_file(&file.bytes).map(drop))?;
    writer.put_tree(&tree).map(|_| tree)
}

/// Stores the project's file for each patch of `pack` that the store lacks. Only its hash says whether it is that patch.
pub(super) fn store_missing(project: &Project, writer: &Writer, pack: &LockedPack) -> Result<()> {
    for (_, file, _) in pack.patches().filter(|(.., digest)| project.store.file(*digest).is_err()) {
        read_patch(project, file)?.map(|bytes| writer.put_file(&bytes)).transpose()?;
    }
    Ok(())
}

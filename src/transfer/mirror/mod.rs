//! Mirrors: bundles named by their hash, and small indexes that say which bundles hold a commit.
//!
//! A folder, a web server and a registry hold the same bytes, each under its own paths.

mod folder;
mod index;
mod prune;
mod publish;
#[cfg(feature = "oci")]
mod registry;
mod web;

use std::fs::File;

pub(super) use folder::open_archive;
pub(super) use index::{Bundle, LATEST, MirrorIndex, commit_index, selection};
pub use prune::{Pruned, prune};
pub use publish::publish;
pub(super) use web::Web;

use super::Place;
use super::archive::ArchiveStream;
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::git::Access;
use crate::net::Failure;

/// The reading side of a mirror.
pub(super) trait MirrorReader: Send + Sync {
    /// The index with this name, if there is one.
    fn index(&self, name: &str) -> Result<Option<MirrorIndex>, Failure>;

    fn open(&self, bundle: &Bundle) -> Result<ArchiveStream<'_>, Failure>;
}

/// The writing side.
trait MirrorWriter: MirrorReader {
    fn has(&self, bundle: &Bundle) -> Result<bool, Failure>;

    fn put(&self, bundle: &Bundle, content: &File) -> Result<(), Failure>;

    fn put_index(&self, name: &str, index: &MirrorIndex) -> Result<(), Failure>;
}

/// Opens a mirror for reading, and gives `None` for an archive. Nothing is contacted yet.
pub(super) fn open(place: &Place, access: Access<'_>) -> Result<Option<Box<dyn MirrorReader>>> {
    check_reachable(place, access)?;
    Ok(match place {
        Place::File(_) | Place::Download(_) => None,
        Place::Folder(root) => Some(Box::new(folder::FolderMirror::open(root)?)),
        Place::Web(url) => Some(Box::new(Web::new(url, access)?)),
        #[cfg(feature = "oci")]
        Place::Registry(image) => Some(Box::new(registry::Registry::new(image)?)),
    })
}

fn check_reachable(place: &Place, access: Access<'_>) -> Result<()> {
    if access.offline && place.path().is_none() {
        return Err(Error::input("it needs the network, but offline mode is on").hint(Remedy::GoOnlineOrUseFile));
    }
    Ok(())
}

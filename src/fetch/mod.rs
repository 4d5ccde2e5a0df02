//! Gets revisions into the store, from the store itself, the `--from` place, the mirrors, then the source.
//!
//! This is the only code that opens a connection to get a pack. What it gives is the same for every
//! kind of source: a commit, its listing, and files that were proved to be the commit's.

mod archive;
mod baseline;
mod fetcher;
mod folder;
mod ingest;
mod local;
mod made_up;
#[cfg(test)]
pub mod memory;
mod patches;
mod plugin;
pub mod proved;
mod restore;
mod route;
mod tags;
mod typed;
mod unversioned;
mod upstream;

pub use fetcher::{Fetcher, access};
pub use ingest::{Facts, Ingest, ListedFiles, read_stored};
pub use made_up::Artifact;
pub use patches::{read_patch, store_patched};
pub use restore::prove;

//! The archive: a tar in zstd, as `store-format.md` defines it.

mod check;
mod entries;
mod name;
mod unpack;
mod write;

pub(super) use entries::ArchiveStream;
pub(super) use unpack::{read_inventory, read_project_files, unpack, unpack_shared};
pub(super) use write::write;
pub use write::{Contents, Inventory, Written, write_file};

/// The content of the entry that gives the format.
const MARK: &str = "skillhold archive 1\n";

/// Any archive may expand to this, which holds the largest file.
const FREE_BYTES: u64 = 128 << 20;
/// Beyond that, it may expand to this many times its own size.
const MOST_RATIO: u64 = 100;
/// The size of an archive, compressed or not.
pub(super) const MOST_BYTES: u64 = 16 << 30;
const MOST_ENTRIES: usize = 1_000_000;

//! Receipts: a private record of what an agent was given. `docs/agents.md` defines the format.

mod check;
mod format;

pub use check::{Checked, Finding, Status, check};
pub use format::{Delivery, Fingerprint, Origin, Piece, Receipt, Resource, Task};

/// The folder under `.skillhold/` that holds receipts.
const FOLDER: &str = "context";

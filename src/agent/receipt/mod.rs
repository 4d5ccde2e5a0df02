//! Receipts: a private record of what an agent was given. `store-format.md` defines the format.

mod check;
mod format;

pub use check::{Checked, Status, check};
pub use format::{ContextOrigin, DeliveredFile, Delivery, Fingerprint, Receipt, Task};

/// The folder under `.skillhold/` that holds receipts.
const FOLDER: &str = "context";

//! Tells a reviewer where to look in a skill. It makes no claim that a skill is safe.

mod concealed;
mod finding;
mod hidden;
mod kind;
mod markdown;
mod patterns;
mod reach;
mod rules;
mod scan;
mod sweep;
#[cfg(test)]
mod tests;

pub use finding::Finding;
pub use hidden::{hidden_characters, is_binary};
pub use rules::{Level, Rule};
pub use scan::{Scan, Setting, scan_files, scan_skill};

//! Tells a reviewer where to look in a skill. It makes no claim that a skill is safe.

mod concealed;
mod download;
mod finding;
mod folder;
mod kind;
mod markdown;
mod outcome;
mod patterns;
mod pinned;
mod placement;
mod reach;
mod rules;
mod scan;
mod sweep;
mod target;
#[cfg(test)]
mod tests;

pub use finding::Finding;
pub use outcome::{FindingGroup, LocatedFinding, PackAudit, PackOrigin, UnitAudit, UnitCount, findings, fold, risk};
pub use placement::FindingPlace;
pub use rules::{Rule, Severity};
pub use scan::{PackContext, SkillFacts, scan_files, scan_skill};
pub use target::{audit, inventory, selected};

//! What an agent is given: skills from every source in their order, behind the policy gate.

mod document;
mod info;
mod library;
mod locator;
mod loose;
mod part;
mod project_file;
mod skill;

pub use document::{Document, Encoded, encode};
pub use info::{PackInfo, SkillInfo, SkillSource};
pub use library::Library;
pub use locator::Locator;
pub use loose::Loose;
pub use part::FilePart;
pub use skill::{Opened, Skill};

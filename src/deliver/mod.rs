//! What an agent is given: skills from every source in their order, behind the policy gate.

mod document;
mod info;
mod library;
mod locator;
mod loose;

pub use document::Document;
pub use info::{PackInfo, SkillInfo, Source};
pub use library::{Library, Opened, Skill};
pub use locator::Locator;
pub use loose::Loose;

//! What the files of one skill say: frontmatter, grants and links. Nothing here reads a disk.

pub mod budget;
pub mod frontmatter;
pub mod grants;
pub mod hidden;
pub mod inline;
pub mod keys;
pub mod licence;
pub mod links;
pub mod markdown;
pub mod plugin;
pub mod sections;
mod yaml;

pub use frontmatter::{Frontmatter, SpecViolation};
pub use yaml::{Field, Value, parse_yaml};

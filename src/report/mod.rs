//! An audit as documents for others to read: an HTML page, SARIF and a bill of materials.

mod changes;
mod html;
mod page;
mod sarif;
mod sbom;
mod skills;
mod uri;

pub use changes::Changes;
pub use page::page;
pub use sarif::sarif;
pub use sbom::sbom;

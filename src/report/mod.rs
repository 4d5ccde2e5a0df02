//! An audit as documents for others to read: an HTML page, SARIF and a bill of materials.

mod lazy;
mod page;
mod sarif;
mod sbom;
mod uri;

pub use page::{Changes, PageInput, page};
pub use sarif::{Remark, sarif, sarif_of_remarks};
pub use sbom::sbom;

//! The HTML report and the SBOM.

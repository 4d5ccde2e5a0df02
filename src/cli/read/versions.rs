//! `skillhold versions`.

use clap::Args;
use serde_json::json;

use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::cli::{Context, Table};

#[derive(Args)]
pub struct Versions {
    /// The skill
    id: String,
}

impl Versions {
    pub fn run(self, context: &Context) -> Result<()> {
        let project = context.project()?;
        let versions = Catalog::new(&project).versions(&self.id)?;
        if context.wants_json()? {
            return context.print_json(&json!({ "versions": versions }));
        }
        let mut table = Table::new(["VERSION", "REV", "COMMIT", "DIGEST", "PIN"]);
        for found in &versions {
            let (version, rev) = (found.version.as_deref().unwrap_or("-"), found.rev.unwrap_or("-"));
            let digest = format!("{:.19}", found.digest.to_string());
            table.row([version, rev, &found.commit.short(), &digest, if found.current { "current" } else { "kept" }]);
        }
        context.print(table.render())
    }
}

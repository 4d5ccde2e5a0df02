//! `skillhold report`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::findings::Counts;
use crate::base::error::{Error, Result};
use crate::base::{sys, text};
use crate::catalog::Catalog;
use crate::cli::Context;
use crate::diff::Depth;
use crate::{audit, ops, report};

#[derive(Args)]
pub struct ReportArgs {
    /// The page to write, or - for standard output
    #[arg(value_name = "FILE.html")]
    file: PathBuf,
    /// Only these packs or skills [default: everything pinned]
    #[arg(value_name = "PACK|ID")]
    names: Vec<String>,
    /// Also show what changed since a lock file, or since a git revision of this project
    #[arg(long, value_name = "LOCK|GIT-REV")]
    since: Option<String>,
}

impl ReportArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let (wants_json, is_stdout) = (context.wants_json()?, self.file.as_os_str() == "-");
        // A slip such as `report packs.lock` must not cost the user a file.
        let is_page = self
            .file
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("html") || own.eq_ignore_ascii_case("htm"));
        if !is_page && (!is_stdout || wants_json) {
            return Err(Error::input(format!(
                "the report is an HTML page, but `{}` does not end in .html",
                text::path(&self.file)
            ))
            .hint("name a file that ends in .html"));
        }
        let project = context.project()?;
        project.require()?;
        let packs = match self.names.as_slice() {
            [] => audit::audit(&project, None, &context.ui)?,
            names => audit::selected(&project, &ops::review::named_units(&project, names)?)?,
        };
        super::check_current(&project, &packs, context)?;
        let pending = ops::review::pending(&project, &self.names, Depth::Names, &context.ui)?.units;
        let since_approval =
            pending.iter().filter_map(|unit| Some((unit.digest, (unit.since?, unit.files.as_slice())))).collect();
        let compare = |since| ops::diff::since(&project, since, &[], Depth::Lines, &context.ui);
        let diff = self.since.as_deref().map(compare).transpose()?;
        let changes = self.since.as_deref().zip(diff.as_ref()).map(|(since, diff)| report::Changes { since, diff });
        let input = report::PageInput { packs: &packs, since_approval, changes, is_narrowed: !self.names.is_empty() };
        let page = report::page(&Catalog::new(&project), &input)?;
        if is_stdout {
            return context.print(page);
        }
        // A link in place of the page is replaced, but one on the way there is followed.
        self.file.parent().map(|folder| project.checkout().resolve_typed(folder)).transpose()?;
        sys::replace_file(&self.file, page.as_bytes())?;
        if wants_json {
            let counts = Counts::of(&audit::findings(&packs));
            return context
                .print_json(&json!({"path": self.file.to_string_lossy(), "bytes": page.len(), "counts": counts}));
        }
        context.ui.status(&format!("Wrote {} ({})", text::path(&self.file), text::size(page.len() as u64)));
        Ok(())
    }
}

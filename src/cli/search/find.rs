//! `skillhold search`.

use std::ffi::OsString;

use clap::Args;

use super::{Context, FilterFlags, sentence};
use crate::base::error::Result;
use crate::cli::read::list::print_skills;
use crate::deliver::Library;
use crate::search;

#[derive(Args)]
pub struct Search {
    /// Any text: a name, some keywords or a task
    #[arg(allow_hyphen_values = true)]
    query: OsString,
    #[arg(hide = true)]
    more: Vec<OsString>,
    /// Show at most N skills
    #[arg(short = 'n', long, value_name = "N", default_value_t = search::DEFAULT_LIMIT)]
    limit: usize,
    #[command(flatten)]
    scope: FilterFlags,
}

impl Search {
    pub fn run(self, context: &Context) -> Result<()> {
        let project = context.project()?;
        let query = sentence(self.query, self.more);
        let skills = search::search(&Library::new(&project), &query, &self.scope.into(), self.limit, &context.ui)?;
        if skills.is_empty() {
            context.ui.status("No skill matches");
            context.ui.hint(match project.exists {
                true => "try other words, or see them all with `skillhold list`",
                false => {
                    "there is no packs.toml here or in a parent directory; add a pack with `skillhold add OWNER/REPO`"
                }
            });
        }
        print_skills(&skills, context)
    }
}

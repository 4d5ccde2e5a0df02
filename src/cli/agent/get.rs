//! `skillhold get`. It is a tool for programs, so it always answers in JSON.

use clap::Args;

use crate::agent::get::{OnFault, Query, get};
use crate::base::error::Result;
use crate::cli::Context;
use crate::deliver::Library;

#[derive(Args)]
pub struct Get {
    /// List the skills of this category
    #[arg(long)]
    category: Option<String>,
    /// Print this skill
    #[arg(long, value_name = "ID", alias = "skill_name")]
    skill_name: Option<String>,
    /// A version of that skill [default: the current pin]
    #[arg(long, requires = "skill_name")]
    version: Option<String>,
}

impl Get {
    pub fn run(self, context: &Context) -> Result<()> {
        context.format(&[])?;
        let Self { category, skill_name, version } = self;
        let project = context.project()?;
        let answer = get(&Library::new(&project), &Query { category, skill_name, version }, OnFault::Fail)?;
        context.print_json(&answer.value)
    }
}

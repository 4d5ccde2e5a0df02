//! `skillhold path`.

use clap::Args;
use serde_json::json;

use crate::base::error::Result;
use crate::cli::Context;
use crate::deliver::{Library, Skill};

#[derive(Args)]
pub struct Path {
    /// The skill
    #[arg(value_name = "ID[@VERSION]")]
    id: String,
}

impl Path {
    pub fn run(self, context: &Context) -> Result<()> {
        let project = context.project()?;
        let library = Library::new(&project);
        let skill = library.find(&self.id)?;
        let folder = library.folder(skill, &context.ui)?;
        if context.wants_json()? {
            let pinned = matches!(skill, Skill::Pinned(_));
            return context
                .print_json(&json!({ "id": skill.id(), "path": folder.to_string_lossy(), "pinned": pinned }));
        }
        context.print([folder.as_os_str().as_encoded_bytes(), b"\n"].concat())
    }
}

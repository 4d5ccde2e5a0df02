//! `skillhold path`.

use clap::Args;
use serde_json::{Value, json};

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
            return context.print_json(&path_json(skill, &folder));
        }
        context.print([folder.as_os_str().as_encoded_bytes(), b"\n"].concat())
    }
}

pub fn path_json(skill: Skill<'_>, folder: &std::path::Path) -> Value {
    json!({ "id": skill.id(), "path": folder.to_string_lossy(), "pinned": matches!(skill, Skill::Pinned(_)) })
}

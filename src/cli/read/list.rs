//! `skillhold list` and `skillhold packs`.

use clap::Args;
use serde::Serialize;
use serde_json::json;

use crate::base::error::Result;
use crate::cli::recursive::{self, Order, ProjectResult};
use crate::cli::{Context, Table};
use crate::deliver::{Library, SkillInfo};
use crate::install::Disabled;
use crate::project::Project;

const NOTHING_YET: &str = "there are no skills here yet; add a pack with `skillhold add OWNER/REPO`";
const ALL_DISABLED: &str = "disabled skills are not listed; run `skillhold enable PACK` to turn them back on";

#[derive(Args)]
pub struct List {
    /// Only the skills of these packs
    #[arg(value_name = "PACK")]
    packs: Vec<String>,
    /// Run in every project in this directory and below it
    #[arg(short, long, conflicts_with = "packs")]
    recursive: bool,
}

impl List {
    pub fn run(self, context: &Context) -> Result<()> {
        if self.recursive {
            return list_all(context);
        }
        let project = context.project()?;
        let skills = Library::new(&project).list(&self.packs)?;
        if skills.is_empty() {
            let are_off = !Disabled::load(&project)?.0.is_empty() && !project.lock.packs.is_empty();
            context.ui.hint(if are_off { ALL_DISABLED } else { NOTHING_YET });
        }
        print_skills(&skills, context)
    }
}

fn list_all(context: &Context) -> Result<()> {
    let heading = ["PROJECT", "ID", "PACK", "CATEGORY", "DESCRIPTION"];
    recursive::run(context, &context.settings()?, Order::Local, heading, |settings, observer| {
        let project = Project::open(settings, observer)?;
        let skills = Library::new(&project).list(&[] as &[String])?;
        let rows =
            skills.iter().map(|own| ["", &own.id, &own.pack, &own.category, &own.description].map(str::to_owned));
        ProjectResult::new(rows.collect(), &json!({ "skills": skills }), None)
    })
}

/// Prints skills as a table or as `{"skills": […]}`.
pub fn print_skills(skills: &[SkillInfo], context: &Context) -> Result<()> {
    #[derive(Serialize)]
    struct Skills<'a> {
        skills: &'a [SkillInfo],
    }
    if context.wants_json()? {
        return context.print_json(&Skills { skills });
    }
    let mut table = Table::new(["ID", "PACK", "CATEGORY", "DESCRIPTION"]);
    for skill in skills {
        let pack = if skill.pinned { skill.pack.clone() } else { format!("{} (unpinned)", skill.pack) };
        let description = format!("{}{}", if skill.plugin { "(plugin) " } else { "" }, skill.description);
        table.row([&skill.id, &pack, &skill.category, &description]);
    }
    context.print(table.render())
}

pub fn packs(context: &Context) -> Result<()> {
    let project = context.project()?;
    let packs = Library::new(&project).packs()?;
    if packs.is_empty() {
        context.ui.hint(NOTHING_YET);
    }
    if context.wants_json()? {
        return context.print_json(&json!({ "packs": packs }));
    }
    let mut table = Table::new(["PACK", "SKILLS", "REV", "COMMIT", "CATEGORY", "LABEL", "FROM"]);
    for pack in &packs {
        let commit = pack.commit.map_or_else(|| "unpinned".to_owned(), |commit| commit.short());
        let rev = pack.rev.as_deref().unwrap_or("-");
        table.row([&pack.name, &pack.skills.to_string(), rev, &commit, &pack.category, &pack.label, &pack.url]);
    }
    context.print(table.render())
}

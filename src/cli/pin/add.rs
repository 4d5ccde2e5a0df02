//! `skillhold add`.

use clap::Args;
use serde_json::json;

use super::{InstallFlags, questions, summary};
use crate::base::error::Result;
use crate::cli::{Context, Table};
use crate::model::{Consent, Digest, PackName};
use crate::ops::add;

#[derive(Args)]
pub struct AddArgs {
    /// owner/repo, a git URL, a forge's page, a folder, an archive, a SKILL.md, or a site with an index
    #[arg(value_name = "SOURCE[@REV]", required_unless_present = "from")]
    source: Option<String>,
    /// Take the pack from an archive or a mirror; SOURCE may then be its name there
    #[arg(long, value_name = "PLACE", conflicts_with = "list")]
    from: Option<String>,
    /// Refuse unless the lock there has this digest, which `export` printed
    #[arg(long, value_name = "DIGEST", value_parser = super::sync::digest, requires = "from")]
    expect: Option<Digest>,
    /// A tag, branch or commit [default: the default branch]
    #[arg(long)]
    rev: Option<String>,
    /// The pack's name in this project [default: the repository's]
    #[arg(long)]
    name: Option<PackName>,
    /// Search only this folder of the repository
    #[arg(long, value_name = "FOLDER")]
    path: Option<String>,
    /// Take only these skills, by id, path or glob
    #[arg(short, long = "skill", value_name = "SKILL")]
    skills: Vec<String>,
    /// Leave out these skills, by id, path or glob
    #[arg(long, value_name = "SKILL")]
    exclude: Vec<String>,
    /// Give a skill another id
    #[arg(long, value_name = "OLD=NEW", value_parser = old_and_new)]
    rename: Vec<(String, String)>,
    /// Also pin these files outside any skill, by path or glob
    #[arg(long, value_name = "FILES")]
    include: Vec<String>,
    /// A name for people
    #[arg(long)]
    label: Option<String>,
    /// The group that the pack's skills are listed under
    #[arg(long)]
    category: Option<String>,
    /// Who gets copies: an agent's name, a folder, or none
    #[arg(short, long = "agent", value_name = "AGENT", value_delimiter = ',')]
    agents: Vec<String>,
    /// Consent to tools, hooks, shell, plugins or all; KIND:SKILL for one skill
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<Consent>,
    /// List what the source offers, and add nothing
    #[arg(long, conflicts_with_all = ["skills", "exclude"])]
    list: bool,
    #[command(flatten)]
    install: InstallFlags,
}

fn old_and_new(typed: &str) -> Result<(String, String), &'static str> {
    typed.rsplit_once('=').map(|(old, new)| (old.trim().to_owned(), new.trim().to_owned())).ok_or("write it as OLD=NEW")
}

/// `a,b` is two patterns, but `{a,b}` is one.
fn split(patterns: Vec<String>) -> Vec<String> {
    patterns.iter().flat_map(|typed| typed.split(|c| c == ',' && !typed.contains('{'))).map(str::to_owned).collect()
}

impl AddArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = add::Add {
            source: self.source.unwrap_or_default(),
            from: self.from,
            expect: self.expect,
            rev: self.rev,
            name: self.name,
            path: self.path,
            skills: split(self.skills),
            exclude: split(self.exclude),
            rename: self.rename,
            include: self.include,
            label: self.label,
            category: self.category,
            agents: self.agents,
            allow: self.allow,
            install: self.install.into(),
        };
        if !self.list {
            let plan = add::add(context.settings()?, options, &context.ui)?;
            return summary::report(&questions::apply(plan, context)?, context);
        }
        let offers = add::list(context.settings()?, &options, &context.ui)?;
        if context.wants_json()? {
            return context.print_json(&json!({ "skills": offers }));
        }
        let mut table = Table::new(["ID", "PATH", "DESCRIPTION"]);
        for offer in &offers {
            let remark = offer.passed_over.as_ref().map(|why| format!("(skipped: {why}) ")).unwrap_or_default();
            table.row([&offer.id, &offer.path, &(remark + &offer.description)]);
        }
        context.print(table.render())
    }
}

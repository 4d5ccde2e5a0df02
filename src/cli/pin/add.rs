//! `skillhold add`.

use clap::Args;
use serde_json::json;

use self::late_source::LateSource;
use super::{InstallFlags, listing, questions};
use crate::base::error::{Error, Result};
use crate::cli::{Context, Table};
use crate::model::{Consent, Digest, PackName};
use crate::ops::add;

mod late_source;

#[derive(Args)]
pub struct AddArgs {
    // First, because the fields below take their values out of the matches.
    #[command(flatten)]
    late_source: LateSource,
    /// owner/repo, a git URL, a forge's page, a folder, an archive, a SKILL.md, a site with an index, or a pinned pack
    #[arg(value_name = "SOURCE[@REV]", required_unless_present_any = ["from", "skills", "exclude", "agents", "ignore_copies"])]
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
    /// The pack's name in this project [default: the repository's, after its owner's if it is a common one]
    #[arg(long)]
    name: Option<PackName>,
    /// Search only this folder of the repository
    #[arg(long, value_name = "FOLDER")]
    path: Option<String>,
    /// Take only these skills, by id, path or glob
    #[arg(short, long = "skill", value_name = "SKILL", num_args = 1..)]
    skills: Vec<String>,
    /// Take these plugins whole, with their hooks, commands, subagents and servers; or all
    #[arg(long = "plugin", value_name = "NAME", value_delimiter = ',')]
    plugins: Vec<String>,
    /// Leave out these skills, by id, path or glob
    #[arg(long, value_name = "SKILL", num_args = 1..)]
    exclude: Vec<String>,
    /// Give a skill another id
    #[arg(long, value_name = "OLD=NEW", value_parser = old_and_new)]
    rename: Vec<(String, String)>,
    /// Also pin these files outside any skill, by path or glob
    #[arg(long, value_name = "FILES")]
    include: Vec<String>,
    /// Copy only these skills, and leave the rest to be found on demand; '*' copies all again
    #[arg(long, value_name = "SKILL", num_args = 1..)]
    copy: Vec<String>,
    /// Copy no skill but those of --copy: agents search for them instead
    #[arg(long)]
    on_demand: bool,
    /// A name for people
    #[arg(long)]
    label: Option<String>,
    /// The group that the pack's skills are listed under
    #[arg(long)]
    category: Option<String>,
    /// Who gets copies: an agent's name, a folder, or none. Adds to a pinned pack's, or with no SOURCE to every pack's
    #[arg(short, long = "agent", value_name = "AGENT", num_args = 1..)]
    agents: Vec<String>,
    /// Have git ignore the copies
    #[arg(long)]
    ignore_copies: bool,
    /// Consent to tools, hooks, shell, plugins or all; KIND:SKILL for one skill
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<Consent>,
    /// List what the source offers, and add nothing
    #[arg(short, long, conflicts_with_all = ["skills", "plugins", "exclude"])]
    list: bool,
    /// Take the defaults and ask nothing. This gives no consent
    #[arg(short, long)]
    yes: bool,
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
    pub fn run(mut self, context: &Context) -> Result<()> {
        if let Some((list, place)) = self.late_source.0 {
            let lists = [&mut self.skills, &mut self.exclude, &mut self.agents];
            self.source = lists.into_iter().nth(list).map(|words| words.remove(place));
        }
        if self.source.is_none()
            && self.from.is_none()
            && (self.list || (self.agents.is_empty() && !self.ignore_copies))
        {
            return Err(Error::input("no source was given").hint("name one: `skillhold add OWNER/REPO`"));
        }
        let mut options = add::Add {
            source: self.source.unwrap_or_default(),
            from: self.from,
            expect: self.expect,
            rev: self.rev,
            name: self.name,
            path: self.path,
            skills: split(self.skills),
            plugins: self.plugins,
            exclude: split(self.exclude),
            rename: self.rename,
            include: self.include,
            copy: split(self.copy),
            on_demand: self.on_demand,
            label: self.label,
            category: self.category,
            agents: split(self.agents),
            ignore_copies: self.ignore_copies,
            allow: self.allow,
            yes: self.yes,
            install: self.install.into(),
        };
        if !self.list {
            let plan = loop {
                let plan = add::add(context.settings()?, options.clone(), &context.ui)?;
                match questions::with_siblings(&plan, context).filter(|skills| *skills != options.skills) {
                    Some(skills) => options.skills = skills,
                    None if super::plugins::take_whole(&plan, &mut options, context) => {}
                    None => break plan,
                }
            };
            let outcome = if self.yes { plan.apply(&context.ui) } else { questions::apply(plan, context) };
            return listing::report_after(&outcome?, context);
        }
        let (offers, plugins) = add::list(context.settings()?, &options, &context.ui)?;
        if context.wants_json()? {
            return context.print_json(&json!({ "skills": offers, "plugins": plugins }));
        }
        let mut table = Table::new(["ID", "PATH", "DESCRIPTION"]);
        for offer in &offers {
            let remark = offer.passed_over.as_ref().map(|why| format!("(skipped: {why}) ")).unwrap_or_default();
            table.row([&offer.id, &offer.path, &(remark + &offer.description)]);
        }
        let tables = [(!offers.is_empty()).then(|| table.render()), super::plugins::table(&plugins)];
        context.print(tables.into_iter().flatten().collect::<Vec<_>>().join("\n"))
    }
}

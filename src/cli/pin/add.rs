//! `skillhold add`.

use clap::Args;
use serde_json::json;

use self::late_source::LateSource;
use super::{ConsentFlag, InstallFlags, listing, questions};
use crate::base::error::{Error, Result};
use crate::cli::{Context, Table};
use crate::model::{Digest, PackName};
use crate::ops::add;

mod late_source;

#[derive(Args)]
pub struct AddArgs {
    // First, because the fields below take their values out of the matches.
    #[command(flatten)]
    late_source: LateSource,
    /// owner/repo, a git URL, a repository's web page, a directory, an archive, a SKILL.md, a site with an index of
    /// skills, or the name of a pinned pack
    #[arg(value_name = "SOURCE[@REV]", required_unless_present_any = ["from", "skills", "exclude", "agents", "ignore_copies"])]
    source: Option<String>,
    /// Get the pack from an exported archive or mirror; SOURCE can be the pack's name
    #[arg(long, value_name = "PLACE", conflicts_with = "list")]
    from: Option<String>,
    /// Fail unless the exported lock has this digest, which `export` printed
    #[arg(long, value_name = "DIGEST", value_parser = super::sync::digest, requires = "from")]
    expect: Option<Digest>,
    /// A tag, branch or commit [default: the default branch]
    #[arg(long)]
    rev: Option<String>,
    /// The pack's name in this project [default: the repository's name, or OWNER-REPO if that name is generic]
    #[arg(long)]
    name: Option<PackName>,
    /// Look for skills only in this directory of the repository
    #[arg(long, value_name = "DIR")]
    path: Option<String>,
    /// Add only these skills, by id, path or glob
    #[arg(short, long = "skill", value_name = "SKILL", num_args = 1..)]
    skills: Vec<String>,
    /// Add these plugins (or `all`) with their hooks, commands, subagents and servers
    #[arg(long = "plugin", value_name = "NAME", value_delimiter = ',')]
    plugins: Vec<String>,
    /// Leave out these skills, by id, path or glob
    #[arg(long, value_name = "SKILL", num_args = 1..)]
    exclude: Vec<String>,
    /// Give a skill another id
    #[arg(long, value_name = "OLD=NEW", value_parser = old_and_new)]
    rename: Vec<(String, String)>,
    /// Also pin these files from outside the skills, by path or glob
    #[arg(long, value_name = "FILES")]
    include: Vec<String>,
    /// Install only these skills, and let agents search for the rest; '*' installs all again
    #[arg(long, value_name = "SKILL", num_args = 1..)]
    copy: Vec<String>,
    /// Keep the skills out of the prompt: agents search for them when needed
    #[arg(long)]
    on_demand: bool,
    /// A display name for the pack
    #[arg(long)]
    label: Option<String>,
    /// The group that the pack's skills are listed under
    #[arg(long)]
    category: Option<String>,
    /// Install for these agents: names, directories or `none`. Adds to a pinned pack's agents, or without SOURCE to
    /// every pack's
    #[arg(short, long = "agent", value_name = "AGENT", num_args = 1..)]
    agents: Vec<String>,
    /// Have git ignore the installed skills
    #[arg(long)]
    ignore_copies: bool,
    #[command(flatten)]
    consent: ConsentFlag,
    /// List the source's skills and plugins, and add nothing
    #[arg(short, long, conflicts_with_all = ["skills", "plugins", "exclude"])]
    list: bool,
    /// Use the defaults instead of asking. This does not allow any grant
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
            return Err(Error::input("no source was given").hint("name one, for example `skillhold add OWNER/REPO`"));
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
            allow: self.consent.allow,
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

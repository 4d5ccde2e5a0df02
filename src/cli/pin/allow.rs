//! `skillhold allow`.

use clap::Args;
use serde_json::json;

use super::{InstallFlags, questions, summary};
use crate::base::error::{Error, Result};
use crate::cli::{Context, Table};
use crate::model::Consent;
use crate::ops::allow;
use crate::ops::writable::{Writable, writable};

#[derive(Args)]
pub struct AllowArgs {
    /// A pack, then the grants to allow: tools, hooks, shell, plugins or all; KIND:SKILL for one skill
    #[arg(value_name = "PACK|KIND")]
    words: Vec<String>,
    /// Let a skill write this file or directory inside its copy; ID and PATH can be globs
    #[arg(long, value_name = "ID/PATH", num_args = 1.., conflicts_with = "words")]
    writable: Vec<String>,
    /// Revoke the grants, and uninstall the skills that need them
    #[arg(long)]
    revoke: bool,
    #[command(flatten)]
    install: InstallFlags,
}

impl AllowArgs {
    pub fn run(mut self, context: &Context) -> Result<()> {
        if !self.writable.is_empty() {
            let options = Writable { paths: self.writable, revoke: self.revoke, install: self.install.into() };
            let plan = writable(context.settings()?, options, &context.ui)?;
            return summary::report(&questions::apply(plan, context)?, context);
        }
        let project = context.project()?;
        let is_kinds = |word: &str| word.contains(':') || word.split(',').all(|kind| kind.parse::<Consent>().is_ok());
        // A pack may be called `tools`; it is a pack when a kind follows.
        let names_pack = |word: &String| !is_kinds(word) || (self.words.len() > 1 && project.pack_name(word).is_ok());
        let pack = self.words.first().is_some_and(names_pack).then(|| self.words.remove(0));
        let is_skill = |id: &&String| project.lock.packs.values().any(|pack| pack.pin.units.contains_key(*id));
        if let Some(id) = pack.as_ref().filter(is_skill).filter(|id| project.pack_name(id).is_err()) {
            return Err(Error::input(format!("{id} is a skill, and not a pack")).hint(format!(
                "run `skillhold allow` to see its grants, and `skillhold allow KIND:{id}` to allow one"
            )));
        }
        let consents =
            self.words.iter().flat_map(|word| word.split(',')).map(str::parse).collect::<Result<Vec<Consent>>>()?;
        if !consents.is_empty() {
            let options = allow::Allow { pack, consents, revoke: self.revoke, install: self.install.into() };
            let plan = allow::allow(context.settings()?, options, &context.ui)?;
            return summary::report(&questions::apply(plan, context)?, context);
        }
        if self.revoke {
            return Err(Error::input("--revoke needs a grant to revoke")
                .hint("for example `skillhold allow --revoke PACK all`"));
        }
        let granted = allow::list(&project, pack.as_slice())?;
        if context.wants_json()? {
            return context.print_json(&json!({ "grants": granted }));
        }
        if granted.is_empty() {
            context.ui.status("No pinned skill asks for a grant (a permission)");
        }
        let mut table = Table::uncut(["PACK", "SKILL", "GRANT", "CONSENT", "ASKS FOR"]);
        for allow::Granted { asked: found, allowed } in &granted {
            let consent = if *allowed { "allowed" } else { "not allowed" };
            table.row([found.pack.as_str(), found.id.as_str(), found.grant.name(), consent, &found.details.join(", ")]);
        }
        context.print(table.render())
    }
}

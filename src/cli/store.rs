//! Commands about the store as a whole.

use clap::{Args, Subcommand};
use serde_json::json;
use skillhold::base::error::{Error, Result};
use skillhold::base::text;

use super::{Context, Table};

#[derive(Args)]
pub struct Store {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the store's folder
    #[command(after_help = "Example:\n  du -sh \"$(skillhold store path)\"")]
    Path,
    /// Count what the store holds
    #[command(after_help = "Example:\n  skillhold store stats --format json")]
    Stats,
    /// Hash every stored file, and name those that are damaged
    #[command(after_help = "Example:\n  skillhold store check")]
    Check,
}

impl Store {
    pub fn run(self, context: &Context) -> Result<()> {
        let store = skillhold::store::Store::open(&context.settings()?.store)?;
        let path = store.root().to_string_lossy();
        match (self.command, context.wants_json()?) {
            (Command::Path, true) => context.print_json(&json!({ "path": path })),
            (Command::Path, false) => context.print(format!("{path}\n")),
            (Command::Stats, true) => context.print_json(&store.stats()?),
            (Command::Stats, false) => {
                let stats = store.stats()?;
                let mut table = Table::new(["STORE", ""]);
                table.row(["path", &path]);
                for (what, count) in [
                    ("objects", stats.objects),
                    ("trees", stats.trees),
                    ("commits", stats.commits),
                    ("skills", stats.skills),
                ] {
                    table.row([what, &count.to_string()]);
                }
                table.row(["size", &text::size(stats.bytes)]);
                context.print(table.render())
            }
            (Command::Check, is_json) => check(&store, is_json, context),
        }
    }
}

fn check(store: &skillhold::store::Store, is_json: bool, context: &Context) -> Result<()> {
    let (checked, damaged) = store.check()?;
    if is_json {
        context.print_json(&json!({ "ok": damaged.is_empty(), "checked": checked, "damaged": damaged }))?;
    }
    if damaged.is_empty() {
        return if is_json {
            Ok(())
        } else {
            context.print(format!("Checked {}: all sound\n", text::count(checked, "stored file")))
        };
    }
    let lines = damaged.iter().map(|damage| {
        let owners = if damage.skills.is_empty() {
            String::new()
        } else {
            format!(" (of {})", text::some_of(&damage.skills, 3))
        };
        format!("{}{owners} holds {}", text::path(&damage.path), damage.found)
    });
    Err(Error::mismatch(format!(
        "the store has {}:{}",
        text::count(damaged.len(), "damaged file"),
        text::indented(lines, 40)
    ))
    .hint("run `skillhold sync` in each project that pins them"))
}

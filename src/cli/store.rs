//! Commands about the store as a whole.

use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;

use super::{Context, Table};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::ops::gc;

#[derive(Args)]
pub struct StoreArgs {
    #[command(subcommand)]
    command: StoreCommand,
}

#[derive(Subcommand)]
enum StoreCommand {
    /// Print the store's directory
    #[command(after_help = "Example:\n  du -sh \"$(skillhold store path)\"")]
    Path,
    /// Show the store's size and contents
    #[command(after_help = "Example:\n  skillhold store stats --format json")]
    Stats,
    /// Hash every stored file, and list those that are damaged
    #[command(after_help = "Example:\n  skillhold store check")]
    Check,
    /// Delete stored files that no project uses, except recent ones and those from --from
    #[command(after_help = "Examples:\n  skillhold store gc --dry-run\n  skillhold store gc --keep-recent 0")]
    Gc(GcArgs),
}

#[derive(Args)]
struct GcArgs {
    /// Show what would be removed, without removing anything
    #[arg(long)]
    dry_run: bool,
    /// Keep files that were pinned within this time
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = crate::base::duration::parse)]
    keep_recent: Duration,
    /// Also delete files that came from --from, unless a project pins them
    #[arg(long)]
    forget_imports: bool,
    /// Also delete the files of projects whose packs.lock no longer exists
    #[arg(long)]
    forget_missing: bool,
}

impl GcArgs {
    fn run(self, is_json: bool, context: &Context) -> Result<()> {
        let Self { dry_run, keep_recent, forget_imports, forget_missing } = self;
        let options = gc::Gc { keep_recent, forget_imports, forget_missing, dry_run };
        let collected = gc::gc(context.settings()?, &options, &context.ui)?;
        if !collected.unreachable.is_empty() && !forget_missing {
            context.ui.hint("add --forget-missing to stop keeping files for projects that were deleted or moved");
        }
        if is_json {
            return context.print_json(&collected);
        }
        context.print(format!(
            "{} {} ({}); {} kept\n",
            if dry_run { "Would remove" } else { "Removed" },
            text::count(collected.removed, "file"),
            text::size(collected.bytes),
            collected.kept
        ))
    }
}

impl StoreArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let store = crate::store::Store::open(&context.settings()?.store)?;
        let path = store.root().to_string_lossy();
        match (self.command, context.wants_json()?) {
            (StoreCommand::Path, true) => context.print_json(&json!({ "path": path })),
            (StoreCommand::Path, false) => context.print(format!("{path}\n")),
            (StoreCommand::Stats, true) => context.print_json(&store.stats()?),
            (StoreCommand::Stats, false) => {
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
            (StoreCommand::Check, is_json) => check(&store, is_json, context),
            (StoreCommand::Gc(gc), is_json) => gc.run(is_json, context),
        }
    }
}

fn check(store: &crate::store::Store, is_json: bool, context: &Context) -> Result<()> {
    let (checked, damaged) = store.check()?;
    if is_json {
        context.print_json(&json!({ "ok": damaged.is_empty(), "checked": checked, "damaged": damaged }))?;
    }
    if damaged.is_empty() {
        return if is_json {
            Ok(())
        } else {
            context.print(format!("Checked {}: none is damaged\n", text::count(checked, "stored file")))
        };
    }
    let lines = damaged.iter().map(|damage| {
        let owners = if damage.skills.is_empty() {
            String::new()
        } else {
            format!(" (of {})", text::some_of(&damage.skills, 3))
        };
        format!("{}{owners}: found {}", text::path(&damage.path), damage.found)
    });
    Err(Error::mismatch(format!(
        "the store has {}:{}",
        text::count(damaged.len(), "damaged file"),
        text::indented(lines, 40)
    ))
    .hint("run `skillhold sync` in each project that pins them"))
}

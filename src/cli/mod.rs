//! The command line. Each area has its own commands; this puts them together.

use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::base::error::{ErrorKind, Result};

mod agent;
mod audit;
mod completions;
mod context;
mod help;
mod hints;
mod output;
mod pin;
mod read;
mod recursive;
mod review;
mod scope;
mod search;
mod store;
mod table;
mod transfer;
mod ui;
mod update;
mod usage;

pub use context::{Context, Format};
pub use table::Table;

/// Install skills for AI agents, pinned by commit and checked by hash
#[derive(Parser)]
#[command(name = "skillhold", version, arg_required_else_help = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: context::Global,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(flatten)]
    Read(read::ReadCommand),
    #[command(flatten)]
    Pin(pin::PinCommand),
    #[command(flatten)]
    Update(update::UpdateCommand),
    #[command(flatten)]
    Search(search::SearchCommand),
    #[command(flatten)]
    Agent(agent::AgentCommand),
    #[command(flatten)]
    Audit(audit::AuditCommand),
    #[command(flatten)]
    Review(review::ReviewCommand),
    #[command(flatten)]
    Transfer(transfer::TransferCommand),
    /// Inspect or clean up the store, where skillhold keeps downloaded files
    #[command(after_help = "Example:\n  skillhold store check")]
    Store(store::StoreArgs),
    /// Print a shell's completion script, or the manual page
    #[command(after_help = "Examples:\n  source <(skillhold completions bash)\n  skillhold completions man | man -l -")]
    Completions(completions::Completions),
}

/// The whole command, with its help grouped by job.
fn command() -> clap::Command {
    help::grouped(Cli::command())
}

/// The command that the first argument names, without the others. Clap would prepare each of them on every run.
fn first_command_alone() -> Option<clap::Command> {
    let first = std::env::args_os().nth(1)?;
    let named = Command::augment_subcommands(clap::Command::default()).find_subcommand(first)?.clone();
    Some(context::Global::augment_args(clap::Command::new("skillhold")).subcommand(named))
}

/// Runs the command line, and gives the exit code.
pub fn main() -> ExitCode {
    completions::answer_shell();
    reuse_freed_memory();
    crate::base::parallel::on_thread_start(reuse_freed_memory);
    let parse = |command: clap::Command| Cli::from_arg_matches_mut(&mut command.try_get_matches()?);
    let quickly = first_command_alone().and_then(|command| parse(command).ok());
    let Cli { command, global } = match quickly.map_or_else(|| parse(command()), Ok) {
        Ok(cli) => cli,
        Err(error) => return usage::report(&error),
    };
    let context = Context::new(global);
    match run(command, &context) {
        Ok(()) => context.exit_code(),
        Err(error) => {
            context.ui.error(&error);
            ExitCode::from(match error.kind() {
                ErrorKind::Io => 1,
                ErrorKind::Input => 2,
                ErrorKind::Mismatch => 3,
                ErrorKind::Policy => 4,
            })
        }
    }
}

fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Read(command) => command.run(context),
        Command::Pin(command) => command.run(context),
        Command::Update(command) => command.run(context),
        Command::Search(command) => command.run(context),
        Command::Agent(command) => command.run(context),
        Command::Audit(command) => command.run(context),
        Command::Review(command) => command.run(context),
        Command::Transfer(command) => command.run(context),
        Command::Store(command) => command.run(context),
        Command::Completions(command) => command.run(context),
    }
}

/// Makes the allocator keep freed buffers, instead of asking the kernel for zeroed pages for each file.
///
/// glibc raises its thresholds to the size of the largest block that was ever freed. On a later
/// thread, the same call grows that thread's heap in one step instead of page by page.
fn reuse_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
}

//! `skillhold completions`: shell completion, with the project's ids, and the manual page.

use std::io::{self, Write};

use clap::{Arg, Args, ValueEnum};
use clap_complete::env::{CompleteEnv, Shells};
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use super::Context;
use crate::base::error::{Error, Result};
use crate::base::events::Silent;
use crate::install::AGENTS;
use crate::project::{Project, Settings};

/// The shell sets this when it calls back for candidates.
const CALLBACK: &str = "SKILLHOLD_COMPLETE";

#[derive(Args)]
pub struct Completions {
    /// A shell, or `man` for the manual page
    target: CompletionTarget,
}

#[derive(Clone, Copy, ValueEnum)]
enum CompletionTarget {
    Bash,
    Elvish,
    Fish,
    Powershell,
    Zsh,
    Man,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result<()> {
        let (shells, mut text) = (Shells::builtins(), Vec::new());
        let written = match self.target.to_possible_value().and_then(|name| shells.completer(name.get_name())) {
            Some(shell) => shell.write_registration(CALLBACK, "skillhold", "skillhold", "skillhold", &mut text),
            None => manual(&mut text),
        };
        written.map_err(|error| Error::io(error.to_string()))?;
        context.print(text)
    }
}

/// One page for everything, so that it can travel with the binary.
fn manual(out: &mut Vec<u8>) -> io::Result<()> {
    let mut command = super::command().disable_help_subcommand(true);
    command.build();
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    page.render_extra_section(out)?;
    let mut pending: Vec<_> = command.get_subcommands().filter(|sub| !sub.is_hide_set()).cloned().collect();
    pending.sort_by(|a, b| b.get_name().cmp(a.get_name()));
    while let Some(sub) = pending.pop() {
        pending.extend(sub.get_subcommands().cloned().collect::<Vec<_>>().into_iter().rev());
        let title = sub.get_bin_name().unwrap_or(sub.get_name()).to_uppercase();
        let help = sub
            .mut_args(|arg| if arg.is_global_set() { arg.hide(true) } else { arg })
            .term_width(72)
            .render_help()
            .to_string();
        let mut roff = clap_mangen::roff::Roff::new();
        roff.control("SH", [title.as_str()]).control("nf", []).text([clap_mangen::roff::roman(help)]).control("fi", []);
        out.write_all(roff.to_roff().as_bytes())?;
    }
    Ok(())
}

/// If a shell is asking for candidates, answers it and exits.
pub fn answer_shell() {
    let command = || {
        let mut command = super::command();
        command.build();
        with_candidates(command)
    };
    if std::env::var_os(CALLBACK).is_some() {
        CompleteEnv::with_factory(command).var(CALLBACK).complete();
    }
}

/// An argument's placeholder says what it takes, so no command has to wire this up.
fn with_candidates(command: clap::Command) -> clap::Command {
    let complete = |arg: Arg| {
        let placeholder =
            arg.get_value_names().and_then(|names| names.first()).map(ToString::to_string).unwrap_or_default();
        let takes =
            |word: &str| placeholder.split(|c: char| !c.is_ascii_uppercase() && c != '_').any(|own| own == word);
        let (ids, packs, agents) = (takes("ID"), takes("PACK"), takes("AGENT"));
        if ids || packs || agents {
            arg.add(ArgValueCandidates::new(move || candidates(ids, packs, agents)))
        } else {
            arg
        }
    };
    command.mut_args(complete).mut_subcommands(with_candidates)
}

fn candidates(ids: bool, packs: bool, agents: bool) -> Vec<CompletionCandidate> {
    let project = Settings::from_env(".".as_ref()).and_then(|settings| Project::open(settings, &Silent)).ok();
    let mut names: Vec<&str> = AGENTS.iter().filter(|_| agents).map(|agent| agent.name()).collect();
    for (name, pack) in project.iter().flat_map(|project| &project.lock.packs) {
        names.extend(packs.then_some(name.as_str()));
        names.extend(pack.pin.units.keys().filter(|_| ids).map(|id| id.as_str()));
    }
    // A shell puts a candidate on the command line unquoted, and a pack chooses its folders' names.
    let is_plain = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    names.into_iter().filter(is_plain).map(CompletionCandidate::new).collect()
}

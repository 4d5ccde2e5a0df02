//! The top-level help: one screen, with the everyday commands first and the others grouped by job.

use std::fmt::Write;

use anstyle::Style;

/// The commands that get a line of their own.
const EVERYDAY: [&str; 10] =
    ["add", "sync", "list", "search", "show", "outdated", "update", "remove", "allow", "verify"];

/// Every other command, under the job it serves.
const GROUPS: [(&str, &[&str]); 6] = [
    ("Set up a project", &["import", "extend", "disable", "enable"]),
    ("Read what is pinned", &["packs", "versions", "resource", "path", "get"]),
    ("Connect an agent", &["run", "mcp", "hook", "context", "worker", "receipts"]),
    ("Edit and write skills", &["patch", "link", "lint"]),
    ("Review for safety", &["diff", "audit", "review", "report", "sbom"]),
    ("Mirror and maintain", &["export", "prune", "store", "completions"]),
];

const EXAMPLE: &str = "Example:
  skillhold add obra/superpowers --skill brainstorming
  skillhold show brainstorming

Exit codes: 0 success, 1 network or disk failure, 2 bad input,
            3 differs from the lock, 4 refused by policy or not allowed
";

pub fn grouped(command: clap::Command) -> clap::Command {
    let (heading, name) = (Style::new().bold().underline(), Style::new().bold());
    let mut template = "{about}\nA pack is a git repository, directory or archive that contains skills.\n".to_owned();
    let _ = writeln!(template, "\n{{usage-heading}} {{usage}}\n\n{heading}Everyday commands:{heading:#}");
    for command in EVERYDAY.iter().filter_map(|name| command.find_subcommand(name)) {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        let _ = writeln!(template, "  {name}{:<9}{name:#} {about}", command.get_name());
    }
    let _ = writeln!(template, "\n{heading}More commands{heading:#} (`skillhold help COMMAND` explains each):");
    for (job, commands) in GROUPS {
        let _ = writeln!(template, "  {job:<22} {name}{}{name:#}", commands.join(", "));
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template).after_help(EXAMPLE)
}

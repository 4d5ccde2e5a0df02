//! The top-level help, with the commands grouped by job.

use std::fmt::Write;

use anstyle::Style;

/// Every command, under the job it serves.
pub const GROUPS: [(&str, &[&str]); 5] = [
    (
        "Pin",
        &[
            "add", "extend", "remove", "sync", "verify", "outdated", "update", "allow", "patch", "link", "lint",
            "import",
        ],
    ),
    ("Read", &["packs", "list", "search", "show", "resource", "versions", "path", "get"]),
    ("Deliver", &["run", "disable", "enable", "context", "receipts", "worker", "mcp", "hook"]),
    ("Review", &["diff", "audit", "review", "report", "sbom"]),
    ("Move and keep", &["export", "prune", "store", "completions"]),
];

const EXAMPLE: &str = "Example:
  skillhold add K-Dense-AI/scientific-agent-skills@v2.64.0
  skillhold search \"single cell\"
  skillhold show scanpy

Exit: 0 done, 1 network or disk failure, 2 bad input, 3 differs from the lock, 4 refused by policy
";

pub fn grouped(command: clap::Command) -> clap::Command {
    let (heading, name) = (Style::new().bold().underline(), Style::new().bold());
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (job, commands) in GROUPS {
        let _ = writeln!(template, "\n{heading}{job}:{heading:#}");
        for command in commands.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {name}{:<12}{name:#} {about}", command.get_name());
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template).after_help(EXAMPLE)
}

//! Help, the command reference, completions and the manual page.

mod errors;
mod terminal;
mod wrong_types;

use std::fs;
use std::path::Path;

use crate::support::{Run, Sandbox};

/// The names listed, indented, under each heading of a help text that `is_wanted` takes.
fn listed(help: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let sections =
        help.split("\n\n").filter_map(|section| section.split_once(":\n")).filter(|(heading, _)| is_wanted(heading));
    let names =
        sections.flat_map(|(_, lines)| lines.lines()).filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(str::to_owned).collect()
}

/// Each command with its help, less the options that every command has.
fn helps(sandbox: &Sandbox) -> Vec<(String, String)> {
    let top = sandbox.ok("--help").text();
    let mut pending = listed(&top, |heading| heading == "Everyday commands");
    let by_job = top.split("\n\n").find(|section| section.starts_with("More commands")).unwrap().lines().skip(1);
    pending.extend(by_job.flat_map(|line| line.rsplit("  ").next().unwrap().split(", ")).map(str::to_owned));
    pending.reverse();
    let mut helps = Vec::new();
    while let Some(command) = pending.pop() {
        let help = sandbox.ok(&format!("{command} -h")).text();
        pending
            .extend(listed(&help, |heading| heading == "Commands").iter().rev().map(|sub| format!("{command} {sub}")));
        let own: Vec<_> =
            help.split("\n\n").filter(|section| !section.starts_with("Options of every command:")).collect();
        helps.push((command, own.join("\n\n").trim_end().to_owned()));
    }
    helps
}

#[test]
fn the_command_reference_is_the_help_text() {
    let sandbox = Sandbox::new();
    let mut page = format!(
        "# Commands\n\nThis page is the help text. After changing that, rewrite it with\n`UPDATE_DOCS=1 cargo test command_reference`.\n\n```text\n{}\n```\n",
        sandbox.ok("--help").text().trim_end()
    );
    for (command, help) in helps(&sandbox) {
        assert!(help.contains("Example") || help.contains("Commands:"), "`{command}` has no example");
        page += &format!("\n## {command}\n\n```text\n{help}\n```\n");
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/commands.md has drifted: run `UPDATE_DOCS=1 cargo test command_reference`"
    );
}

#[test]
fn the_help_fits_one_screen() {
    let help = Sandbox::new().ok("--help").text();
    assert!(help.lines().count() <= 45 && help.lines().all(|line| line.chars().count() <= 80), "{help}");
}

#[test]
fn the_manual_page_and_the_help_have_the_same_commands() {
    let sandbox = Sandbox::new();
    let manual = sandbox.ok("completions man").text();
    let mut in_manual: Vec<_> = manual
        .lines()
        .filter_map(|line| line.strip_prefix(".SH \"SKILLHOLD ")?.strip_suffix('"'))
        .map(str::to_lowercase)
        .collect();
    let mut in_help: Vec<_> = helps(&sandbox).into_iter().map(|(command, _)| command).collect();
    in_manual.sort();
    in_help.sort();
    assert!(in_help.contains(&"store check".to_owned()));
    assert_eq!(in_manual, in_help);
}

#[test]
fn bash_completes_ids_and_packs_but_nothing_it_would_run() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("tools");
    repo.skill("scan").skill("scale").skill("zip").file("s$(touch x)/SKILL.md", "x").commit();
    sandbox.ok(&format!("add {}", repo.url()));
    let binaries = Path::new(env!("CARGO_BIN_EXE_skillhold")).parent().unwrap();
    for (words, expected) in [("show s", "scale scan"), ("list t", "tools"), ("ver", "verify versions")] {
        let script = format!(
            "PATH={}:$PATH; source <(skillhold completions bash); COMP_WORDS=(skillhold {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _clap_complete_skillhold skillhold \"${{COMP_WORDS[-1]}}\"; printf '%s\\n' \"${{COMPREPLY[@]}}\" | sort | paste -sd ' '",
            binaries.display()
        );
        assert_eq!(Run::of(sandbox.program("bash").args(["-c", &script])).text().trim(), expected);
    }
}

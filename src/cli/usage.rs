//! A command line that does not parse.

use std::process::ExitCode;

use super::ui::Ui;
use crate::base::error::Error;

/// Shows the error, or the help or version that was asked for.
pub fn report(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || !asks_for_json() {
        error.exit();
    }
    let rendered = error.render().to_string();
    let (message, rest) = match rendered.strip_prefix("error: ") {
        Some(told) => told.split_once("\n\n").unwrap_or((told, "")),
        // Clap answers a missing command with the help alone.
        None => ("a command is missing", ""),
    };
    let tip = rest.lines().find_map(|line| line.trim().strip_prefix("tip: "));
    Ui::new(false, false, true)
        .error(&Error::input(message.trim_end()).hint(tip.unwrap_or("run with --help to see the usage")));
    ExitCode::from(2)
}

/// Clap stops at the first mistake, which may come before `--format`.
fn asks_for_json() -> bool {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut words = words.take_while(|word| word != "--");
    let mut format = std::env::var("SKILLHOLD_FORMAT").ok();
    while let Some(word) = words.next() {
        match word.strip_prefix("--format=") {
            Some(value) => format = Some(value.to_owned()),
            None if word == "--format" => format = words.next(),
            None => {}
        }
    }
    format.is_some_and(|format| format.eq_ignore_ascii_case("json"))
}

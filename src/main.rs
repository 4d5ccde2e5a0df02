//! The `skillhold` command: parse, call the library, render.

use std::process::ExitCode;

mod cli;

fn main() -> ExitCode {
    cli::main()
}

//! The `skillhold` command.

fn main() -> std::process::ExitCode {
    skillhold::run_command_line()
}

//! Starting the program that the user named.

use std::io;
use std::path::Path;
use std::process::Command;

/// The command for `program`, found as a shell finds it. On Windows, npm installs `claude` as `claude.cmd`.
pub fn user_command(program: &Path) -> Command {
    #[cfg(windows)]
    if let Ok(found) = which::which(program) {
        return Command::new(found);
    }
    Command::new(program)
}

/// Lets `command` take the place of this process, so that signals and the exit status are its own.
///
/// Where that cannot be done, it shares the console, and its exit code is given.
pub fn hand_over(command: &mut Command) -> io::Result<u8> {
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(command));
    #[cfg(windows)]
    return {
        // Ctrl-C reaches both programs, and an agent may carry on after it.
        ctrlc::set_handler(|| {}).map_err(io::Error::other)?;
        Ok(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
    };
}

//! Running git, ssh and credential helpers.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Keeps a program that we start away from the repository that our own caller is working in.
pub fn isolate(command: &mut Command) -> &mut Command {
    const LOCATING: [&str; 15] = [
        "GIT_DIR",
        "GIT_CONFIG",
        "GIT_WORK_TREE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_COMMON_DIR",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_QUARANTINE_PATH",
        "GIT_GRAFT_FILE",
        "GIT_SHALLOW_FILE",
        "GIT_NAMESPACE",
        "GIT_PREFIX",
        "GIT_REPLACE_REF_BASE",
        "GIT_NO_REPLACE_OBJECTS",
    ];
    LOCATING.iter().fold(command, Command::env_remove)
}

/// Runs a program with `input`, and gives its output if it succeeds.
///
/// One that takes longer than `limit` is killed, and the error is [`io::ErrorKind::TimedOut`].
pub fn output_within(command: &mut Command, input: Vec<u8>, limit: Duration) -> io::Result<Option<Vec<u8>>> {
    let started = Instant::now();
    let mut child = isolate(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (stdin, stdout, (sender, receiver)) = (child.stdin.take(), child.stdout.take(), mpsc::channel());
    thread::Builder::new().spawn(move || {
        // A program need not read its input.
        let _ = stdin.map(|mut stdin| stdin.write_all(&input));
        let mut output = Vec::new();
        let _ = stdout.map(|stdout| stdout.take(64 << 20).read_to_end(&mut output));
        sender.send(output)
    })?;
    if let Ok(output) = receiver.recv_timeout(limit) {
        while started.elapsed() < limit {
            match child.try_wait()? {
                Some(status) => return Ok(status.success().then_some(output)),
                None => thread::sleep(Duration::from_micros(200).max(started.elapsed() / 100)),
            }
        }
    }
    let _ = child.kill();
    child.wait().and(Err(io::ErrorKind::TimedOut.into()))
}

//! A conversation held through another program's input and output.
//!
//! Pipes have no timeouts, so threads do the reading and writing, and the caller waits on a channel.

use std::io::{self, Cursor, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use super::GitTransport;
use crate::base::error::{Error, Result};
use crate::net::{Failure, isolate, server_text};

type Launch = dyn Fn(bool) -> Result<Command> + Send;

pub(super) struct Program {
    name: &'static str,
    stall: Duration,
    may_prompt: bool,
    launch: Box<Launch>,
    running: Option<Running>,
    /// Whether the server has answered on any connection, which shows that the address and the login are right.
    has_answered: bool,
}

struct Running {
    child: Child,
    input: Sender<Vec<u8>>,
    output: Receiver<Vec<u8>>,
    stderr: Receiver<Vec<u8>>,
    unread: Cursor<Vec<u8>>,
    has_spoken: bool,
}

impl Program {
    /// `launch` makes the command, given whether to ask for protocol v2.
    pub fn new(
        name: &'static str,
        stall: Duration,
        may_prompt: bool,
        launch: impl Fn(bool) -> Result<Command> + Send + 'static,
    ) -> Self {
        Self { name, stall, may_prompt, launch: Box::new(launch), running: None, has_answered: false }
    }
}

impl GitTransport for Program {
    fn connect(&mut self, ask_for_v2: bool) -> Result<(), Failure> {
        self.close(false);
        let mut command = (self.launch)(ask_for_v2)?;
        isolate(&mut command).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| {
            Error::io(format!("cannot run {}: {error}", self.name)).hint("install it, or use an https address")
        })?;
        let (input, to_write) = mpsc::channel::<Vec<u8>>();
        if let Some(mut stdin) = child.stdin.take() {
            thread::spawn(move || to_write.iter().try_for_each(|request| stdin.write_all(&request)));
        }
        let (sender, output) = mpsc::sync_channel(16);
        pump(child.stdout.take(), move |piece| sender.send(piece).is_ok());
        let (sender, stderr) = mpsc::sync_channel(64);
        // Past what a message can show it is dropped, but still read, so that the program never blocks.
        pump(child.stderr.take(), move |piece| {
            !matches!(sender.try_send(piece), Err(mpsc::TrySendError::Disconnected(_)))
        });
        self.running = Some(Running { child, input, output, stderr, unread: Cursor::default(), has_spoken: false });
        Ok(())
    }

    fn send(&mut self, request: Vec<u8>) -> Result<(), Failure> {
        // If the program has ended, the next read says why.
        let _ = self.running.as_ref().map(|running| running.input.send(request));
        Ok(())
    }

    fn close(&mut self, gracefully: bool) {
        let Some(Running { mut child, .. }) = self.running.take() else { return };
        // An ssh that shares its connection with others must be left to end by itself.
        if !gracefully {
            let _ = child.kill();
        }
        thread::spawn(move || child.wait());
    }
}

impl Read for Program {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(running) = &mut self.running else { return Ok(0) };
        if running.unread.position() == running.unread.get_ref().len() as u64 {
            // Someone may be typing a passphrase.
            let limit = if self.may_prompt && !running.has_spoken { Duration::MAX } else { self.stall };
            running.unread = match running.output.recv_timeout(limit) {
                Ok(piece) => Cursor::new(piece),
                Err(RecvTimeoutError::Timeout) => return Err(io::ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(running.exit_failure(self.name, self.has_answered).into());
                }
            };
            (running.has_spoken, self.has_answered) = (true, true);
        }
        running.unread.read(buffer)
    }
}

impl Running {
    /// ssh exits with 255 whether the network or the login failed, and repeating a failed login can get the user
    /// locked out. So only a server that has answered before is tried again.
    fn exit_failure(&self, name: &str, has_answered: bool) -> Failure {
        let pieces = std::iter::from_fn(|| self.stderr.recv_timeout(Duration::from_millis(200)).ok());
        let said: Vec<u8> = pieces.take(64).flatten().collect();
        let message = match server_text(&said).as_str() {
            "" => format!("{name} closed the connection"),
            words => format!("{name} says: {words}"),
        };
        if has_answered {
            return Failure::closed(message);
        }
        Failure::Final(Error::io(message).hint("check that `git ls-remote` works with this address, without a prompt"))
    }
}

/// Hands what `pipe` gives to `take`, on a thread, until either has had enough.
fn pump(pipe: Option<impl Read + Send + 'static>, take: impl Fn(Vec<u8>) -> bool + Send + 'static) {
    let Some(mut pipe) = pipe else { return };
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(amount @ 1..) = pipe.read(&mut buffer)
            && take(buffer.get(..amount).unwrap_or_default().to_vec())
        {}
    });
}

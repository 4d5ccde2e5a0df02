//! The git:// transport.

use std::io::{self, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::process::Command;
use std::time::Duration;

use super::GitTransport;
use super::program::Program;
use crate::base::error::Result;
use crate::base::sys;
use crate::net::GitConfig;
use crate::net::{Failure, stall_timeout};

const DEFAULT_PORT: u16 = 9418;

pub(super) fn transport(location: &gix::Url, config: &GitConfig) -> Result<Box<dyn GitTransport>> {
    let (host, port) =
        (location.host_unbracketed().unwrap_or_default().to_owned(), location.port.unwrap_or(DEFAULT_PORT));
    let stall = stall_timeout()?;
    Ok(match proxy_command(&host, config) {
        None => Box::new(Tcp { host, port, stall, stream: None }),
        Some(proxy) => Box::new(Program::new("the git proxy", stall, false, move |_| {
            let mut command = Command::new(&proxy);
            command.arg(&host).arg(port.to_string());
            Ok(command)
        })),
    })
}

/// `GIT_PROXY_COMMAND`, or the first `core.gitProxy` that covers `host`.
fn proxy_command(host: &str, config: &GitConfig) -> Option<String> {
    let configured = || {
        config.values("core.gitProxy").find_map(|rule| {
            let (command, domain) = rule.split_once(" for ").unwrap_or((rule, host));
            (host == domain || host.ends_with(&format!(".{domain}"))).then(|| command.to_owned())
        })
    };
    std::env::var("GIT_PROXY_COMMAND").ok().or_else(configured).filter(|command| !matches!(&**command, "" | "none"))
}

struct Tcp {
    host: String,
    port: u16,
    stall: Duration,
    stream: Option<BufReader<TcpStream>>,
}

impl GitTransport for Tcp {
    fn connect(&mut self, _: bool) -> Result<(), Failure> {
        let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
        for address in (self.host.as_str(), self.port).to_socket_addrs()? {
            outcome = outcome.or_else(|_: io::Error| TcpStream::connect_timeout(&address, self.stall));
        }
        let stream = outcome?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(self.stall))?;
        stream.set_write_timeout(Some(self.stall))?;
        self.stream = Some(BufReader::with_capacity(32 << 10, stream));
        Ok(())
    }

    fn send(&mut self, request: Vec<u8>) -> Result<(), Failure> {
        match self.stream.as_mut().map_or(Ok(()), |stream| stream.get_mut().write_all(&request)) {
            // A server that hung up halfway may have said why, which the next read brings.
            Err(error) if matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset) => Ok(()),
            outcome => Ok(outcome?),
        }
    }

    fn close(&mut self, _: bool) {
        self.stream = None;
    }
}

impl Read for Tcp {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(stream) = &mut self.stream else { return Ok(0) };
        // The system forgets this setting, so it is renewed before each wait.
        if stream.buffer().is_empty() {
            sys::acknowledge_promptly(stream.get_ref());
        }
        loop {
            match stream.read(buffer) {
                // A read with a timeout is interrupted when the process is stopped and continued.
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                outcome => return outcome,
            }
        }
    }
}

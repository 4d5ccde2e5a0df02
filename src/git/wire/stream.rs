//! A transport as the reader and writer that gix talks through.

use std::cell::{Cell, RefCell};
use std::io::{self, Read, Write};

use gix::protocol::transport::packetline::{PacketLineRef, blocking_io::StreamingPeekableIter};
use gix::protocol::transport::{client, packetline};

use super::GitTransport;
use crate::base::error::Error;
use crate::base::text::causes;
use crate::net::{Failure, cause, server_text};

/// One request and its answer.
pub(super) struct Stream<'a> {
    transport: RefCell<&'a mut dyn GitTransport>,
    request: RefCell<Vec<u8>>,
    /// Bytes that may still be read. gix keeps every ref in memory, and sets no limit itself.
    pub allowance: Cell<u64>,
}

impl<'a> Stream<'a> {
    pub fn new(transport: &'a mut dyn GitTransport) -> Self {
        Self { transport: RefCell::new(transport), request: RefCell::default(), allowance: Cell::new(64 << 20) }
    }

    /// The packets of the answer. An `ERR` packet is an error.
    pub fn packets(&self) -> StreamingPeekableIter<&Self> {
        let mut packets = StreamingPeekableIter::new(self, &[PacketLineRef::Flush, PacketLineRef::Delimiter], false);
        packets.fail_on_err_lines(true);
        packets
    }
}

impl Read for &Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.transport.borrow_mut().read(buffer).map_err(Failure::from)?;
        let left = self.allowance.get().checked_sub(amount as u64);
        self.allowance.set(left.ok_or_else(|| not_git("it sent more than 64 MiB of refs"))?);
        Ok(amount)
    }
}

impl Write for &Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.borrow_mut().write(bytes)
    }

    /// gix flushes once, at the end of a request.
    fn flush(&mut self) -> io::Result<()> {
        Ok(self.transport.borrow_mut().send(self.request.take())?)
    }
}

/// Finds in an error of gix's what the transport or the server reported.
pub(super) fn failure(error: impl std::error::Error + Send + Sync + 'static) -> Failure {
    let error = gix::Error::from_error(error);
    let known = error.iter_errors().find_map(|error| {
        let said = cause::<packetline::read::Error>(error).map(|line| declined(&line.message));
        let ended = || cause::<io::Error>(error).map(io::Error::kind).filter(|k| *k == io::ErrorKind::UnexpectedEof);
        said.or_else(|| cause::<Failure>(error).cloned()).or_else(|| Some(io::Error::from(ended()?).into()))
    });
    known.unwrap_or_else(|| not_git(&causes(&error)))
}

/// gix over `stream`. For git://, `daemon` is the repository to ask for in the first packet.
pub(super) fn gix_client<'s, 'a>(
    stream: &'s Stream<'a>,
    version: gix::protocol::transport::Protocol,
    daemon: Option<&gix::Url>,
) -> client::git::blocking_io::Connection<&'s Stream<'a>, &'s Stream<'a>> {
    let mode = if daemon.is_some() { client::git::ConnectMode::Daemon } else { client::git::ConnectMode::Process };
    let path = daemon.map(|url| url.path.clone()).unwrap_or_default();
    let host = daemon.and_then(|url| Some((url.host()?, url.port)));
    client::git::blocking_io::Connection::new(stream, stream, version, path, host, mode, false)
}

/// The failure for an error message from the server.
pub(super) fn declined(reason: &[u8]) -> Failure {
    let error = Error::io(format!("the server says: {}", server_text(reason)));
    Failure::Declined(error.hint("check the address, and that you have access to the repository"))
}

/// The failure for an answer that is not git's protocol.
pub(super) fn not_git(why: &str) -> Failure {
    let error = Error::io(format!("the server does not speak git's protocol: {why}"));
    Failure::Final(error.hint("check that `git ls-remote` works with this address"))
}

//! Packet lines, the framing of git's protocols.

use std::io::{self, Read};

use gix::protocol::transport::packetline::PacketLineRef;
use gix::protocol::transport::packetline::decode::{PacketLineOrWantedSize, hex_prefix};

use super::relayed;
use crate::base::error::Error;
use crate::net::Failure;

pub(super) const FLUSH: &[u8] = b"0000";
pub(super) const DELIMITER: &[u8] = b"0001";
const MOST_DATA: usize = 65516;

/// Appends one packet.
pub(super) fn push(request: &mut Vec<u8>, data: &str) -> Result<(), Failure> {
    if data.len() > MOST_DATA {
        return Err(Error::input("the address or revision is too long for git's protocol").into());
    }
    request.extend_from_slice(format!("{:04x}{data}", data.len() + 4).as_bytes());
    Ok(())
}

/// Reads the packets of one answer.
pub(super) struct Packets<'a> {
    source: &'a mut dyn Read,
    /// Lines are kept, so there is a bound on how much of them a server may send.
    allowance: usize,
}

impl<'a> Packets<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        Self { source, allowance: 64 << 20 }
    }

    /// The next line, or `None` at the end of a section. An `ERR` line is the server declining.
    pub fn line(&mut self) -> Result<Option<String>, Failure> {
        let Some(len) = self.length()? else { return Ok(None) };
        self.allowance = self.allowance.checked_sub(len + 4).ok_or_else(|| unexpected("more than 64 MiB of refs"))?;
        let data = self.data(len)?;
        match data.strip_prefix(b"ERR ") {
            Some(reason) => Err(declined(reason)),
            None => Ok(Some(String::from_utf8_lossy(data.strip_suffix(b"\n").unwrap_or(&data)).into_owned())),
        }
    }

    /// The pack that follows, which may share the connection with progress and error messages.
    pub fn into_pack(self, multiplexed: bool, progress: &'a mut dyn FnMut(usize)) -> PackBytes<'a> {
        PackBytes { packets: self, left: if multiplexed { 0 } else { usize::MAX }, multiplexed, progress }
    }

    fn length(&mut self) -> Result<Option<usize>, Failure> {
        let mut digits = [0; 4];
        self.source.read_exact(&mut digits)?;
        match hex_prefix(&digits) {
            Ok(PacketLineOrWantedSize::Wanted(len)) => Ok(Some(len.into())),
            Ok(PacketLineOrWantedSize::Line(PacketLineRef::Flush | PacketLineRef::Delimiter)) => Ok(None),
            // An empty packet should not be sent, but is valid.
            _ if &digits == b"0004" => Ok(Some(0)),
            _ => Err(unexpected(&format!("`{}`", digits.escape_ascii()))),
        }
    }

    fn data(&mut self, len: usize) -> io::Result<Vec<u8>> {
        let mut data = vec![0; len];
        self.source.read_exact(&mut data).map(|()| data)
    }
}

/// The bytes of a pack.
pub(super) struct PackBytes<'a> {
    packets: Packets<'a>,
    /// What remains of the current packet.
    left: usize,
    multiplexed: bool,
    progress: &'a mut dyn FnMut(usize),
}

impl PackBytes<'_> {
    /// Reads the end of the answer, so that the connection can serve another request.
    pub fn finish(mut self) -> Result<(), Failure> {
        if self.multiplexed && self.read(&mut [0])? > 0 { Err(unexpected("data after the pack")) } else { Ok(()) }
    }
}

impl Read for PackBytes<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            let Some(len) = self.packets.length()? else { return Ok(0) };
            let Some(len) = len.checked_sub(1) else { continue };
            match self.packets.data(1)?.as_slice() {
                [1] => self.left = len,
                [2] => drop(self.packets.data(len)?),
                [3] => return Err(declined(&self.packets.data(len)?).into()),
                b"E" => return Err(declined(self.packets.data(len)?.get(3..).unwrap_or_default()).into()),
                _ => return Err(unexpected("an unknown side band").into()),
            }
        }
        let room = buffer.len().min(self.left);
        let amount = self.packets.source.read(buffer.get_mut(..room).unwrap_or_default())?;
        self.left -= amount;
        (self.progress)(amount);
        Ok(amount)
    }
}

fn declined(reason: &[u8]) -> Failure {
    let error = Error::io(format!("the server says: {}", relayed(reason)));
    Failure::Declined(error.hint("check the address, and that you may read the repository"))
}

/// The failure for an answer that is not git's protocol.
pub(super) fn unexpected(what: &str) -> Failure {
    let error = Error::io(format!("the server does not speak git's protocol: it sent {what}"));
    Failure::Final(error.hint("check that `git ls-remote` works with this address"))
}

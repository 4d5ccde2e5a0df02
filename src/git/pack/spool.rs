//! Bytes kept in memory while they are few, and after that in a file that has no name.

use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use crate::base::error::Error;
use crate::base::text;
use crate::net::Failure;

const IN_MEMORY: usize = 4 << 20;

/// Scratch space. Its errors are marked as the disk's, so that they are not retried as the network's.
pub(super) struct Spool(SpooledTempFile);

impl Spool {
    pub fn new() -> Self {
        Self(SpooledTempFile::new(IN_MEMORY))
    }
}

fn on_disk<T>(result: io::Result<T>) -> io::Result<T> {
    result.map_err(|error| {
        let error = Error::io(format!("cannot use a temporary file in {}: {error}", text::path(&std::env::temp_dir())));
        Failure::Final(error.hint("free some space there, or name another directory in TMPDIR")).into()
    })
}

impl Read for Spool {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        on_disk(self.0.read(buffer))
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        on_disk(self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Spool {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        on_disk(self.0.seek(to))
    }
}

/// Reads a pack from the network, a buffer at a time.
pub(super) struct Incoming<'a> {
    source: &'a mut dyn Read,
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    /// How much of the pack has been consumed.
    pub position: u64,
}

impl<'a> Incoming<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        Self { source, buffer: vec![0; 64 << 10], unread: 0..0, position: 0 }
    }

    /// A reader that appends whatever arrives to `copy`.
    pub fn copying<'b>(&'b mut self, copy: &'b mut Spool) -> Copying<'a, 'b> {
        Copying { incoming: self, copy }
    }
}

pub(super) struct Copying<'a, 'b> {
    incoming: &'b mut Incoming<'a>,
    copy: &'b mut Spool,
}

impl BufRead for Copying<'_, '_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let Incoming { source, buffer, unread, position } = &mut *self.incoming;
        if unread.start == unread.end {
            *unread = 0..source.read(buffer).map_err(Failure::from)?;
            if unread.end == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            super::check_received(*position)?;
            self.copy.seek(SeekFrom::End(0))?;
            self.copy.write_all(buffer.get(unread.clone()).unwrap_or_default())?;
        }
        Ok(buffer.get(unread.clone()).unwrap_or_default())
    }

    fn consume(&mut self, amount: usize) {
        self.incoming.unread.start += amount;
        self.incoming.position += amount as u64;
    }
}

impl Read for Copying<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
}

//! Decompressing one entry of a pack, to exactly its declared size.

use std::io::{self, BufRead, Write};

use gix::zlib::{Decompress, FlushDecompress, Status};

use super::corrupt;

const CHUNK: usize = 64 << 10;

/// A decompressor that is reused from entry to entry.
#[derive(Default)]
pub(super) struct Inflater(Decompress);

impl Inflater {
    /// The entry's content. `size` must have been checked against a limit.
    pub fn read(&mut self, input: &mut impl BufRead, size: u64) -> io::Result<Vec<u8>> {
        // The byte to spare shows an entry that is longer than it declares.
        let mut bytes = vec![0; usize::try_from(size).map_err(io::Error::other)? + 1];
        self.0.reset();
        let (filled, _) = self.fill(input, &mut bytes)?;
        bytes.pop();
        if filled == bytes.len() { Ok(bytes) } else { Err(wrong_size()) }
    }

    /// Writes the entry's content to `out`, a piece at a time.
    pub fn copy(&mut self, input: &mut impl BufRead, mut size: u64, out: &mut impl Write) -> io::Result<()> {
        let mut chunk = vec![0; usize::try_from(size).map_or(CHUNK, |size| size.min(CHUNK)) + 1];
        self.0.reset();
        loop {
            let (filled, ended) = self.fill(input, &mut chunk)?;
            size = size.checked_sub(filled as u64).ok_or_else(wrong_size)?;
            out.write_all(chunk.get(..filled).unwrap_or_default())?;
            if ended {
                return if size == 0 { Ok(()) } else { Err(wrong_size()) };
            }
        }
    }

    /// Goes on until `out` is full or the stream ends. Says how much was written, and whether it ended.
    fn fill(&mut self, input: &mut impl BufRead, out: &mut [u8]) -> io::Result<(usize, bool)> {
        let mut filled = 0;
        while let Some(room) = out.get_mut(filled..).filter(|room| !room.is_empty()) {
            let before = (self.0.total_in(), self.0.total_out());
            let status = self.0.decompress(input.fill_buf()?, room, FlushDecompress::None);
            let (read, written) = (self.0.total_in() - before.0, self.0.total_out() - before.1);
            input.consume(read as usize);
            filled += written as usize;
            match status {
                Ok(Status::StreamEnd) => return Ok((filled, true)),
                Ok(_) if read + written > 0 => {}
                _ => return Err(corrupt("an object cannot be decompressed")),
            }
        }
        Ok((filled, false))
    }
}

fn wrong_size() -> io::Error {
    corrupt("an object does not have the size that it declares")
}

//! Git's delta encoding, applied as a stream so that neither side has to fit in memory.

use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};

use super::corrupt;

/// Reads the start of a delta, and gives the size of the object that it makes.
pub(super) fn result_size(delta: &mut impl BufRead) -> io::Result<u64> {
    varint(delta)?;
    varint(delta)
}

/// Runs the instructions that follow [`result_size`], which must make exactly `size` bytes.
pub(super) fn apply(
    mut base: impl Read + Seek,
    delta: &mut impl BufRead,
    mut size: u64,
    out: &mut impl Write,
) -> io::Result<()> {
    while !delta.fill_buf()?.is_empty() {
        let command = byte(delta)?;
        let (source, len): (&mut dyn Read, u64) = match command {
            0 => return Err(corrupt("a delta has a reserved instruction")),
            1..0x80 => (delta, command.into()),
            _ => {
                base.seek(SeekFrom::Start(sparse_number(delta, command & 0x0f)?))?;
                let len = sparse_number(delta, (command >> 4) & 0x07)?;
                (&mut base, if len == 0 { 0x10000 } else { len })
            }
        };
        size = size.checked_sub(len).ok_or_else(|| corrupt("a delta makes more than it declares"))?;
        if io::copy(&mut source.take(len), out)? != len {
            return Err(corrupt("a delta reaches past its data"));
        }
    }
    if size == 0 { Ok(()) } else { Err(corrupt("a delta makes less than it declares")) }
}

/// A little-endian number of which only the bytes flagged in `present` are stored.
fn sparse_number(delta: &mut impl BufRead, present: u8) -> io::Result<u64> {
    let mut places = (0..4).filter(|place| present & (1 << place) != 0);
    places.try_fold(0, |number, place| Ok(number | u64::from(byte(delta)?) << (8 * place)))
}

fn varint(delta: &mut impl BufRead) -> io::Result<u64> {
    let mut number = 0;
    for shift in (0..63).step_by(7) {
        let byte = byte(delta)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(number);
        }
    }
    Err(corrupt("a delta declares an impossible size"))
}

fn byte(delta: &mut impl BufRead) -> io::Result<u8> {
    delta.bytes().next().unwrap_or_else(|| Err(corrupt("a delta is cut short")))
}

//! Standard output. A reader that has gone away is no error.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::base::error::{Error, Result};
use crate::base::text;

pub fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    finish(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    finish(write_json(io::stdout().lock(), value))
}

/// Writes `value` as one line.
pub fn write_json(to: impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut to = BufWriter::with_capacity(1 << 16, to);
    value.serialize(&mut Serializer::with_formatter(&mut to, Visible))?;
    to.write_all(b"\n")?;
    to.flush()
}

fn finish(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io(format!("cannot write the result: {error}")).hint("check where standard output goes"))
        }
        _ => Ok(()),
    }
}

/// JSON that escapes hidden characters too: it parses to the same text, and is safe on a terminal.
struct Visible;

impl Formatter for Visible {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| byte < 0x7f) {
            return writer.write_all(fragment.as_bytes());
        }
        for piece in fragment.split_inclusive(text::is_hidden) {
            let visible = piece.strip_suffix(text::is_hidden).unwrap_or(piece);
            writer.write_all(visible.as_bytes())?;
            piece[visible.len()..].encode_utf16().try_for_each(|unit| write!(writer, "\\u{unit:04x}"))?;
        }
        Ok(())
    }
}

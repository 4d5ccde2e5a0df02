//! Walks the entries of an untrusted archive, within the limits.

use std::cell::RefCell;
use std::io::{self, BufReader, Read};
use std::ops::ControlFlow;

use tar::EntryType;

use super::name::Name;
use super::{FREE_BYTES, MARK, MOST_BYTES, MOST_ENTRIES, MOST_RATIO};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{limits, text};
use crate::net::Failure;

/// 32 MiB: four times what `zstd -19` needs.
const WINDOW_LOG: u32 = 25;
/// The size of a long name or an extended header. 64 levels of 255 bytes fit.
const HEADER_BYTES: u64 = 32 << 10;

/// The compressed bytes of an archive, and how many there are.
pub struct ArchiveStream<'a> {
    pub reader: Box<dyn Read + 'a>,
    pub size: u64,
}

/// The content of an entry, which is read only if it is asked for.
pub struct EntryBody<'a> {
    reader: &'a mut dyn Read,
    pub size: u64,
}

impl EntryBody<'_> {
    pub fn read(self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(self.size).map_err(damaged)?];
        self.reader.read_exact(&mut bytes).map(|()| bytes).map_err(damaged)
    }
}

/// Keeps the failure of a reader, which the layers above it would pass off as damage.
struct FailureKeeper<'a, R> {
    reader: R,
    failure: &'a RefCell<Option<Failure>>,
}

impl<R: Read> Read for FailureKeeper<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).map_err(|error| {
            let kind = error.kind();
            self.failure.replace((kind != io::ErrorKind::Interrupted).then(|| error.into()));
            kind.into()
        })
    }
}

pub fn damaged(why: impl std::fmt::Display) -> Error {
    Error::mismatch(format!("the archive is truncated or was altered: {}", text::line(&why.to_string())))
        .hint(Remedy::ExportAgain)
}

pub fn oversized(what: impl std::fmt::Display, limit: &str) -> Error {
    Error::input(format!("{what} exceeds the limit of {limit}")).hint(Remedy::ExportAgain)
}

/// Shows `visit` each file. Unless that breaks off, the archive is read to its checksum.
pub fn walk(
    stream: ArchiveStream<'_>,
    visit: impl FnMut(Name<'_>, EntryBody<'_>) -> Result<ControlFlow<()>>,
) -> Result<(), Failure> {
    if stream.size > MOST_BYTES {
        return Err(oversized("the archive", "16 GiB").into());
    }
    let failure = RefCell::new(None);
    let reader = FailureKeeper { reader: stream.reader.take(stream.size), failure: &failure };
    let walked = walk_tar(reader, (FREE_BYTES + stream.size * MOST_RATIO).min(MOST_BYTES), visit);
    walked.map_err(|error| failure.take().unwrap_or(error.into()))
}

fn walk_tar(
    reader: impl Read,
    most: u64,
    mut visit: impl FnMut(Name<'_>, EntryBody<'_>) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let expands_too_far = || oversized("the archive's content", "16 GiB, or of 128 MiB and 100 times its own size");
    let mut decoder = zstd::Decoder::new(reader).map_err(damaged)?;
    decoder.window_log_max(WINDOW_LOG).map_err(damaged)?;
    let mut archive = tar::Archive::new(BufReader::with_capacity(1 << 16, decoder).take(most + 1));
    let (mut long_name, mut is_marked) = (None, false);
    // Raw, because the library would read a long name of any length into memory.
    for (count, entry) in archive.entries().map_err(damaged)?.raw(true).enumerate() {
        let mut entry = entry.map_err(damaged)?;
        let (kind, size, own_name) = (entry.header().entry_type(), entry.size(), entry.path_bytes().into_owned());
        // A file with a long name takes two.
        if count >= 2 * MOST_ENTRIES {
            return Err(oversized("the archive", "1,000,000 files"));
        }
        let is_header = matches!(kind, EntryType::GNULongName | EntryType::XHeader);
        let path = long_name.take().unwrap_or(own_name);
        let path = String::from_utf8_lossy(&path);
        let shown = || format!("`{}`", text::summary(&path, 200));
        let name = Name::parse(&path).filter(|_| kind.is_file());
        if size > limits::FILE_BYTES.max {
            return Err(oversized(shown(), "100 MiB per file"));
        } else if (is_header || name == Some(Name::Mark)) && size > HEADER_BYTES {
            return Err(oversized(shown(), "32 KiB per header"));
        } else if entry.raw_file_position().saturating_add(size) > most {
            return Err(expands_too_far());
        }
        let body = EntryBody { reader: &mut entry, size };
        match name {
            None if is_header => long_name = name_in(kind, &body.read()?),
            None if kind.is_dir() && size == 0 => {}
            None => {
                return Err(Error::mismatch(format!("{} does not belong in a skillhold archive", shown()))
                    .hint(Remedy::ExportAgain));
            }
            Some(Name::Mark) => is_marked = check_mark(&body.read()?).map(|()| true)?,
            Some(name) => {
                if visit(name, body)?.is_break() && is_marked {
                    return Ok(());
                }
            }
        }
    }
    let mut rest = archive.into_inner();
    io::copy(&mut rest, &mut io::sink()).map_err(damaged)?;
    match (rest.limit(), is_marked) {
        (0, _) => Err(expands_too_far()),
        (_, false) => Err(damaged("it has no `skillhold-archive` entry")),
        _ => Ok(()),
    }
}

fn name_in(kind: EntryType, header: &[u8]) -> Option<Vec<u8>> {
    if kind == EntryType::GNULongName {
        return header.split(|byte| *byte == 0).next().map(Vec::from);
    }
    let mut fields = tar::PaxExtensions::new(header).flatten();
    fields.find(|field| field.key_bytes() == b"path").map(|field| field.value_bytes().to_vec())
}

fn check_mark(bytes: &[u8]) -> Result<()> {
    let mark = text::decode(bytes);
    match mark.lines().next().and_then(|line| line.strip_prefix("skillhold archive ")?.parse::<u64>().ok()) {
        _ if mark == MARK => Ok(()),
        Some(version @ 2..) => Err(Error::other_format("the archive", version, 1)),
        _ => Err(damaged("its `skillhold-archive` entry is malformed")),
    }
}

//! Reads files up to a limit, and without following links.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::path::Path;

/// Opens a regular file. A link is not followed, and a pipe or device cannot make it wait.
pub fn open_regular(path: &Path) -> io::Result<(File, Metadata)> {
    let irregular = || io::Error::new(io::ErrorKind::InvalidInput, "it is a link or not a regular file");
    let mut options = OpenOptions::new();
    options.read(true);
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        use std::os::unix::fs::OpenOptionsExt;
        options.custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed());
    }
    #[cfg(not(unix))]
    if path.is_symlink() {
        return Err(irregular());
    }
    let file = options.open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => error,
        _ if path.is_symlink() => irregular(),
        _ => error,
    })?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata)) } else { Err(irregular()) }
}

/// Reads a regular file of at most `max` bytes, without following a link.
pub fn read_regular(path: &Path, max: u64) -> io::Result<Vec<u8>> {
    let (file, metadata) = open_regular(path)?;
    read_opened(file, &metadata, max)
}

/// Reads what [`open_regular`] opened, if it is at most `max` bytes.
pub fn read_opened(file: File, metadata: &Metadata, max: u64) -> io::Result<Vec<u8>> {
    let len = metadata.len();
    if len > max {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {max} bytes")));
    }
    let len = usize::try_from(len).map_err(io::Error::other)?;
    let mut bytes = Vec::with_capacity(len);
    // The standard library would first fill the buffer with zeros, or read in several steps.
    #[cfg(unix)]
    if len > 0 {
        rustix::io::retry_on_intr(|| rustix::io::read(&file, rustix::buffer::spare_capacity(&mut bytes)))?;
    }
    file.take(len.saturating_sub(bytes.len()) as u64).read_to_end(&mut bytes)?;
    if bytes.len() == len { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// Whether a regular file holds exactly `bytes`. It is compared in pieces, so that it is not in memory twice.
pub fn has_content(path: &Path, bytes: &[u8]) -> bool {
    const PIECE: usize = 1 << 16;
    let Ok((mut file, found)) = open_regular(path) else { return false };
    let mut buffer = vec![0; bytes.len().min(PIECE)];
    found.len() == bytes.len() as u64
        && bytes.chunks(PIECE).all(|expected| {
            let piece = &mut buffer[..expected.len()];
            file.read_exact(piece).is_ok() && piece == expected
        })
}

/// Reads whatever the user named, even a pipe. It stops one byte past `max`, which shows the excess.
pub fn read_capped(path: &Path, max: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(max.saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

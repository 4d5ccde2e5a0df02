//! How systems spell paths.

use std::path::{Component, Path, PathBuf};

/// A path of this system as packs write it, with `/` between its names.
pub fn with_slashes(path: &str) -> String {
    if cfg!(windows) { path.replace('\\', "/") } else { path.to_owned() }
}

/// A path without links, with its names as the disk has them. What does not exist yet stays as it is.
///
/// Windows and macOS take any case, and Windows also takes short names such as `PROGRA~1` and mapped drives.
pub fn as_on_disk(path: PathBuf) -> PathBuf {
    /// Near 260 characters, Windows starts to answer with `\\?\`, which would not compare with shorter paths.
    const SHORT: usize = 200;
    if cfg!(target_os = "linux") {
        return path;
    }
    let is_verbatim = matches!(path.components().next(), Some(Component::Prefix(start)) if start.kind().is_verbatim());
    let respelt = |start: &Path| {
        let mut real = dunce::canonicalize(start).ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    };
    let found = path.ancestors().filter(|start| is_verbatim || start.as_os_str().len() < SHORT).find_map(respelt);
    found.unwrap_or(path)
}

/// The form of a path that Windows takes at any length, for calls that do not go through the standard library.
#[cfg(windows)]
pub(super) fn verbatim(path: &Path) -> std::io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let drive = path.ancestors().last().unwrap_or(&path);
    Ok(drive.canonicalize()?.join(path.strip_prefix(drive).unwrap_or(&path)))
}

/// A path as text that [`path_from_text`] reads back. A byte that is not UTF-8 is U+FFFD and two hexadecimal digits.
pub fn path_to_text(path: &Path) -> String {
    let escaped = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("\u{fffd}{byte:02X}")));
    let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
    chunks
        .map(|chunk| chunk.valid().replace('\u{fffd}', &escaped("\u{fffd}".as_bytes())) + &escaped(chunk.invalid()))
        .collect()
}

/// The path that [`path_to_text`] wrote.
pub fn path_from_text(text: &str) -> Option<PathBuf> {
    let mut pieces = text.split('\u{fffd}');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    gix::path::from_bstring(bytes).ok()
}

//! Applies a unified diff exactly: each hunk at the line that it names, with every line that it quotes.

use std::iter::Peekable;

use super::{Edits, PatchedFile, Read};
use crate::base::error::{Error, Result};
use crate::base::{limits, text};
use crate::model::{RelPath, Tree};

/// A patch file as it is hashed: without a byte order mark, and with LF if its headers were saved with CRLF.
pub fn normalised(bytes: &[u8]) -> Vec<u8> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if !lines(bytes).find(|line| starts_file(line)).is_some_and(|header| header.ends_with(b"\r\n")) {
        return bytes.to_vec();
    }
    lines(bytes)
        .flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |line| [line, b"\n"]))
        .flatten()
        .copied()
        .collect()
}

/// What people have written above the first file, such as the reason for the patch.
pub fn preamble(patch: &[u8]) -> &[u8] {
    &patch[..lines(patch).take_while(|line| !starts_file(line)).map(<[u8]>::len).sum()]
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

fn starts_file(line: &[u8]) -> bool {
    line.starts_with(b"diff --git ") || line.starts_with(b"--- a/") || line.starts_with(b"--- /dev/null")
}

/// What `patch` does to `base`, which is the unit at `folder` in its repository.
pub fn apply(patch: &[u8], folder: &RelPath, base: &Tree, read: Read<'_>) -> Result<Edits> {
    let (mut parser, mut edits) = (Parser { lines: lines(patch).peekable(), number: 0 }, Edits::new());
    loop {
        while let Some(line) = parser.next_if(|line| !starts_file(line)) {
            // Anything else between files is a comment, but a stray piece of a hunk would be a change that is lost.
            if !edits.is_empty() && matches!(line.first(), Some(b'+' | b'-' | b'@')) && line.trim_ascii_end() != b"--" {
                return Err(Error::mismatch(format!("line {}: this is outside any hunk", parser.number)));
            }
        }
        if parser.lines.peek().is_none() {
            break;
        }
        let (path, file) =
            parser.file(folder, base, read).map_err(|error| error.about(format_args!("line {}", parser.number)))?;
        if edits.insert(path.clone(), file).is_some() {
            return Err(Error::mismatch(format!("it changes `{path}` twice")));
        }
    }
    if edits.is_empty() { Err(Error::mismatch("it changes no file")) } else { Ok(edits) }
}

struct Parser<I: Iterator> {
    lines: Peekable<I>,
    /// The number of the last line that was taken.
    number: usize,
}

impl<'a, I: Iterator<Item = &'a [u8]>> Parser<I> {
    fn next_if(&mut self, test: impl FnOnce(&[u8]) -> bool) -> Option<&'a [u8]> {
        self.lines.next_if(|line| test(line)).inspect(|_| self.number += 1)
    }

    /// The rest of the next line, if it starts with `start`.
    fn header(&mut self, start: &str) -> Option<String> {
        let line = self.next_if(|line| line.starts_with(start.as_bytes()))?;
        Some(String::from_utf8_lossy(&line[start.len()..]).split(['\t', '\n']).next().unwrap_or_default().to_owned())
    }

    fn file(&mut self, folder: &RelPath, base: &Tree, read: Read<'_>) -> Result<(RelPath, Option<PatchedFile>)> {
        let both = self.header("diff --git ");
        self.header("old mode ");
        let (mode, new_mode) = (self.header("new mode "), self.header("new file mode "));
        let is_deleted = self.header("deleted file mode ").is_some();
        self.header("index ");
        if ["similarity ", "rename ", "copy ", "Binary ", "GIT binary"].iter().any(|start| self.header(start).is_some())
        {
            return Err(Error::mismatch("renames and binary changes are not supported")
                .hint("make it with `git diff --no-renames --text`"));
        }
        let [from, to] = ["--- ", "+++ "].map(|start| self.header(start));
        let is_absent = |side: &Option<String>| side.as_deref() == Some("/dev/null");
        let (is_new, is_deleted) = (new_mode.is_some() || is_absent(&from), is_deleted || is_absent(&to));
        // Both halves of git's header are one path, which may have blanks.
        let in_header = both.as_ref().and_then(|both| both.get(..both.len() / 2)?.strip_prefix("a/"));
        let named = [
            to.as_ref().and_then(|to| to.strip_prefix("b/")),
            from.as_ref().and_then(|from| from.strip_prefix("a/")),
            in_header,
        ];
        let named = named.into_iter().flatten().next().unwrap_or_default();
        let path = named.parse::<RelPath>().ok().and_then(|path| path.below(folder)).filter(|path| !path.is_root());
        let path =
            path.ok_or_else(|| Error::mismatch(format!("`{}` is not a path below `{folder}`", text::line(named))))?;
        let old = PatchedFile::at(base, &path, read)?;
        if old.is_some() == is_new {
            return Err(Error::mismatch(format!(
                "`{path}` {}",
                if is_new { "already exists" } else { "does not exist" }
            )));
        }
        let executable = match mode.or(new_mode).as_deref() {
            None => old.as_ref().is_some_and(|old| old.executable),
            Some("100644") => false,
            Some("100755") => true,
            Some(_) => return Err(Error::mismatch(format!("`{path}` would not be a regular file"))),
        };
        let bytes = self.hunks(&old.map(|old| old.bytes).unwrap_or_default());
        let bytes = bytes.filter(|bytes| !is_deleted || bytes.is_empty());
        let bytes =
            bytes.ok_or_else(|| Error::mismatch(format!("`{path}` does not have the lines that the patch expects")))?;
        limits::FILE_BYTES.check(bytes.len(), &path)?;
        Ok((path, (!is_deleted).then_some(PatchedFile { executable, bytes })))
    }

    /// `old` after the next hunks. `None` if one does not fit.
    fn hunks(&mut self, old: &[u8]) -> Option<Vec<u8>> {
        let (mut old, mut taken, mut new) = (lines(old), 0, Vec::new());
        while let Some(header) = self.header("@@ -") {
            let (from, to) = header.split(" @@").next()?.split_once(" +")?;
            let ((start, mut to_take), (_, mut to_give)) = (span(from)?, span(to)?);
            // A hunk that takes no line names the line before it.
            let before = if to_take == 0 { start } else { start.checked_sub(1)? };
            for _ in 0..before.checked_sub(taken)? {
                new.extend(old.next()?);
            }
            taken = before.checked_add(to_take)?;
            while to_take > 0 || to_give > 0 {
                let line = self.next_if(|_| true)?;
                // Editors strip the blank that stands for an empty line.
                let (sign, mut text) = if line == b"\n" { (&b' ', line) } else { line.split_first()? };
                if self.next_if(|line| line.starts_with(b"\\")).is_some() {
                    text = text.strip_suffix(b"\n")?;
                }
                if matches!(sign, b' ' | b'-') {
                    to_take = to_take.checked_sub(1).filter(|_| old.next() == Some(text))?;
                }
                if *sign != b'-' {
                    to_give = to_give.checked_sub(1).filter(|_| matches!(sign, b' ' | b'+'))?;
                    new.extend(text);
                }
            }
        }
        new.extend(old.flatten());
        Some(new)
    }
}

/// `START,COUNT`, or `START` for one line.
fn span(text: &str) -> Option<(usize, usize)> {
    let (start, count) = text.split_once(',').unwrap_or((text, "1"));
    start.parse().ok().zip(count.parse().ok())
}

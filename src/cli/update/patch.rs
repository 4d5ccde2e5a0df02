//! Files that differ, as a unified diff or as counts, with hidden characters made visible.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use crate::base::text;
use crate::diff::{FileDiff, FileState, NoPatch};

/// Colours text, or leaves it plain.
#[derive(Clone, Copy)]
pub struct Paint(bool);

impl Paint {
    pub const PLAIN: Self = Self(false);

    /// Colours if standard output takes colour.
    pub fn for_stdout() -> Self {
        Self(anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never)
    }

    /// Adds `text`, which may be any text, to `out` as one line.
    pub fn line(self, out: &mut String, style: Style, text: &str) {
        let style = if self.0 { style } else { Style::new() };
        let _ = writeln!(out, "{style}{}{style:#}", text::block(&text.replace('\n', "\\n")));
    }
}

/// The unified diff of `files`, with `folder` before each path unless it is empty.
pub fn unified(folder: &str, files: &[FileDiff], paint: Paint) -> String {
    let mut out = String::new();
    for file in files {
        for line in header(&path_in(folder, file), file) {
            paint.line(&mut out, Style::new().bold(), &line);
        }
        for line in file.patch.split_terminator('\n') {
            let colour = match line.as_bytes().first() {
                Some(b'+') => Some(AnsiColor::Green),
                Some(b'-') => Some(AnsiColor::Red),
                Some(b'@') => Some(AnsiColor::Cyan),
                _ => None,
            };
            paint.line(&mut out, Style::new().fg_color(colour.map(Into::into)), line);
        }
    }
    out
}

/// The path of `file` below `folder`.
pub fn path_in(folder: &str, file: &FileDiff) -> String {
    if folder.is_empty() { file.path.to_string() } else { format!("{folder}/{}", file.path) }
}

fn header(path: &str, file: &FileDiff) -> Vec<String> {
    let mode = |state: FileState| if state.executable { "100755" } else { "100644" };
    let mut lines = vec![format!("diff --git a/{path} b/{path}")];
    match (file.from.map(mode), file.to.map(mode)) {
        (None, Some(new)) => lines.push(format!("new file mode {new}")),
        (Some(old), None) => lines.push(format!("deleted file mode {old}")),
        (Some(old), Some(new)) if old != new => lines.extend([format!("old mode {old}"), format!("new mode {new}")]),
        _ => {}
    }
    if file.unshown.is_some() {
        lines.push(format!("Not shown: {}", amount(file)));
    } else if !file.patch.is_empty() {
        let name = |state: Option<FileState>, side| state.map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"));
        lines.extend([format!("--- {}", name(file.from, 'a')), format!("+++ {}", name(file.to, 'b'))]);
    }
    lines
}

/// How much of a file changed, in a few words.
pub fn amount(file: &FileDiff) -> String {
    let [from, to] = [file.from, file.to].map(|state| text::size(state.map_or(0, |state| state.size)));
    match file.unshown {
        Some(NoPatch::Binary) => format!("binary, {from} -> {to}"),
        Some(NoPatch::Large) => format!("over the limit of 4 MiB, {from} -> {to}"),
        None => format!("+{} -{}", file.added, file.removed),
    }
}

//! What kind of file something is. Content decides wherever a name could lie.

use super::Rule;
use crate::model::Entry;
use crate::skill::hidden::is_binary;

const MARKDOWN: [&str; 4] = ["md", "markdown", "mdx", "mdc"];
const SCRIPTS: [&str; 31] = [
    "sh",
    "bash",
    "zsh",
    "fish",
    "ps1",
    "psm1",
    "bat",
    "cmd",
    "vbs",
    "py",
    "pyw",
    "pth",
    "ipynb",
    "js",
    "mjs",
    "cjs",
    "jsx",
    "ts",
    "mts",
    "tsx",
    "rb",
    "pl",
    "php",
    "lua",
    "r",
    "jl",
    "go",
    "rs",
    "cs",
    "swift",
    "applescript",
];
const COMPILED: [&str; 10] = ["pyc", "pyo", "pyd", "so", "dll", "dylib", "exe", "node", "jar", "class"];
const MEDIA: [&str; 20] = [
    "png", "jpg", "jpeg", "gif", "webp", "avif", "ico", "bmp", "tif", "tiff", "pdf", "ttf", "otf", "woff", "woff2",
    "mp3", "mp4", "wav", "webm", "mov",
];
/// ELF, PE, Mach-O (thin and fat; the latter also Java) and WebAssembly.
const PROGRAM_MAGIC: [&[u8]; 6] =
    [b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm"];
const ARCHIVE_MAGIC: [&[u8]; 3] = [b"PK\x03\x04", b"\x1f\x8b", b"\x28\xb5\x2f\xfd"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FileKind {
    Markdown,
    Script,
    OtherText,
    /// Not searched, and reported under this rule.
    Opaque(Rule),
}

impl FileKind {
    pub fn of(entry: &Entry, bytes: &[u8]) -> Self {
        let extension = entry.path.name().rsplit_once('.').unwrap_or_default().1;
        let named = |list: &[&str]| list.iter().any(|known| known.eq_ignore_ascii_case(extension));
        let opens = |list: &[&[u8]]| list.iter().any(|magic| bytes.starts_with(magic));
        // Agents and interpreters read past junk, so junk does not excuse these from the search.
        let is_read_anyway = named(&MARKDOWN) || named(&SCRIPTS);
        match is_binary(bytes) {
            true if opens(&PROGRAM_MAGIC) || named(&COMPILED) => Self::Opaque(Rule::CompiledCode),
            true if !is_read_anyway && named(&MEDIA) && !opens(&ARCHIVE_MAGIC) => Self::Opaque(Rule::Media),
            true if !is_read_anyway => Self::Opaque(Rule::Binary),
            _ if named(&MARKDOWN) => Self::Markdown,
            _ if named(&SCRIPTS) || entry.executable || bytes.starts_with(b"#!") => Self::Script,
            _ => Self::OtherText,
        }
    }
}

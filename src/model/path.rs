//! Paths inside a pack or a skill, limited to what every system can hold.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use gix::validate::path::component;
use unicode_normalization::UnicodeNormalization;

use crate::base::error::{Error, Result};
use crate::base::{limits, text};

/// A relative path with `/` between safe components. The root is written `.`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath(String);

impl RelPath {
    /// The folder that everything else is in.
    pub fn root() -> Self {
        Self(".".to_owned())
    }

    /// Whether this is the root.
    pub fn is_root(&self) -> bool {
        self.0 == "."
    }

    /// The path as written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The components, outermost first. The root has none.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|component| *component != ".")
    }

    /// The last component; empty for the root.
    pub fn name(&self) -> &str {
        self.components().next_back().unwrap_or_default()
    }

    /// `below`, taken from this folder.
    #[must_use]
    pub fn join(&self, below: &Self) -> Self {
        match (self.is_root(), below.is_root()) {
            (true, _) => below.clone(),
            (_, true) => self.clone(),
            _ => Self(format!("{self}/{below}")),
        }
    }

    /// The file or folder called `name` in this folder.
    pub fn child(&self, name: &str) -> Result<Self> {
        let path = if self.is_root() { name.to_owned() } else { [&self.0, "/", name].concat() };
        check(&path, [name])?;
        Ok(Self(path))
    }

    /// This path as seen from `folder`, if it lies below it.
    pub fn below(&self, folder: &Self) -> Option<Self> {
        if folder.is_root() {
            return Some(self.clone());
        }
        Some(Self(self.0.strip_prefix(&folder.0)?.strip_prefix('/')?.to_owned()))
    }

    /// Where this lies on disk, under `base`.
    pub fn under(&self, base: &Path) -> PathBuf {
        let mut path = PathBuf::with_capacity(base.as_os_str().len() + 1 + self.0.len());
        path.push(base);
        path.extend(self.components());
        path
    }
}

impl FromStr for RelPath {
    type Err = Error;

    fn from_str(s: &str) -> Result<Self> {
        if s != "." {
            check(s, s.split('/'))?;
        }
        Ok(Self(s.to_owned()))
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl std::borrow::Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

super::serde_as_text!(RelPath);

fn check<'a>(path: &str, unchecked: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let subject = fmt::from_fn(|f| write!(f, "the path `{}`", text::line(path)));
    limits::DEPTH.check(path.bytes().filter(|byte| *byte == b'/').count(), &subject)?;
    unchecked
        .into_iter()
        .try_for_each(check_component)
        .map_err(|why| Error::input(format!("{subject} is not allowed: {why}")))
}

const EVERY_SYSTEM: component::Options =
    component::Options { protect_windows: true, protect_hfs: true, protect_ntfs: true };

/// Whether `name` is surely fine. Most are, and every command checks thousands.
fn is_plain(name: &str) -> bool {
    const DEVICES: [&[u8; 3]; 6] = [b"aux", b"com", b"con", b"lpt", b"nul", b"prn"];
    let name = name.as_bytes();
    let stem = name.iter().position(|byte| *byte == b'.').unwrap_or(name.len());
    let is_device = |start: &[u8; 3]| stem <= 4 && DEVICES.contains(&&start.map(|byte| byte.to_ascii_lowercase()));
    name.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.'))
        && (stem > 0 && name.len() <= 255 && !name.ends_with(b"."))
        && !name.first_chunk().is_some_and(is_device)
}

/// Says why `name` cannot be a file name on every system, if it cannot.
pub(super) fn check_component(name: &str) -> Result<(), &'static str> {
    if is_plain(name) {
        return Ok(());
    }
    match name {
        "" => Err("it is empty, absolute, or has an empty part"),
        "." | ".." => Err("it contains `.` or `..`"),
        _ if name.len() > 255 => Err("a name is longer than 255 bytes"),
        _ if name.chars().any(char::is_control) => Err("it contains a control character"),
        _ => component(name.into(), None, EVERY_SYSTEM).map(drop).map_err(|_| {
            "it is not a valid file name on every system (.git, a Windows device name, any of /\\:*?\"<>|, or a \
             trailing dot or space)"
        }),
    }
}

/// A name with case and Unicode composition taken out.
pub fn fold(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return Cow::Borrowed(name);
    }
    if name.is_ascii() {
        return Cow::Owned(name.to_ascii_lowercase());
    }
    Cow::Owned(name.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unsafe_paths_are_refused() {
        for path in [
            "",
            "/a",
            "a/",
            "a//b",
            "../a",
            "a/./b",
            ".git/x",
            "a/.GIT",
            "git~1",
            "aux.txt",
            "a/CON",
            "x:y",
            "a\\b",
            "a.",
            "a ",
            "a\nb",
            "a\u{9b}b",
            ".g\u{200c}it",
        ] {
            assert!(path.parse::<RelPath>().is_err(), "{path:?}");
        }
        for path in ["a", ".gitignore", "my skill/日本語.md", "console.md", "a..b"] {
            assert_eq!(path.parse::<RelPath>().unwrap().as_str(), path);
        }
    }

    #[test]
    fn no_name_that_git_refuses_counts_as_plain() {
        let pieces = ["aux", "COM", "con", "Lpt", "nul", "prn", "git", "in", "1", "0", ".", "-", "~", "$", " ", "a"];
        let (mut random, mut plain) = (fastrand::Rng::with_seed(19), 0);
        for _ in 0..20_000 {
            let name: String = (0..random.usize(..5)).map(|_| random.choice(pieces).unwrap()).collect();
            if is_plain(&name) {
                assert!(component(name.as_str().into(), None, EVERY_SYSTEM).is_ok(), "{name}");
                plain += 1;
            }
        }
        assert!(plain > 2000);
    }

    #[test]
    fn folding_joins_case_and_composition() {
        assert_eq!(fold("Caf\u{e9}"), fold("CAFE\u{301}"));
        assert_eq!(fold("ΟΔΟΣ"), fold("οδος"));
        assert_ne!(fold("cafe"), fold("café"));
    }
}

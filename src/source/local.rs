//! A folder or a file on this machine, as the manifest and the lock keep it.

use std::fmt;
use std::path::{Component, Path};
use std::str::FromStr;

use crate::base::error::{Error, Result};
use crate::base::{sys, text};

/// A path from the project's root, or an absolute one, with `/` between its names.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalPath(String);

impl LocalPath {
    /// The way from `root` to `path`. Both are absolute.
    pub fn between(root: &Path, path: &Path) -> Result<Self> {
        let shared = path.components().zip(root.components()).take_while(|(a, b)| a == b).count();
        let up = root.components().skip(shared).map(|_| Component::ParentDir);
        let way: std::path::PathBuf = up.chain(path.components().skip(shared)).collect();
        Self::of(if shared == 0 { path } else { &way })
    }

    /// `path` as it is.
    pub fn of(path: &Path) -> Result<Self> {
        let refusal = || Error::input(format!("the path {} is not UTF-8", text::path(path))).hint("rename it");
        match path.to_str().ok_or_else(refusal)? {
            "" => ".".parse(),
            share if cfg!(windows) && sys::with_slashes(share).starts_with("//") => {
                Err(Error::input(format!("{} is on a network share, or its path is too long", text::path(path)))
                    .hint("copy it to a local drive, or into the project"))
            }
            written => sys::with_slashes(written).parse(),
        }
    }

    /// The path, without `./`, repeated slashes or a final slash.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The spelling that policies match: it starts with `./`, `../` or a root.
    pub fn canonical(&self) -> String {
        let is_plain = !Path::new(&self.0).has_root() && !matches!(self.0.split('/').next(), Some("." | ".."));
        if is_plain { format!("./{}", self.0) } else { self.0.clone() }
    }

    /// Its last name.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

impl FromStr for LocalPath {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let refusal = |why: &str| {
            Error::input(format!("`{}` is not a usable path: {why}", text::summary(written, 200)))
                .hint("write it relative to the directory of packs.toml, with `/` as the separator")
        };
        let path = written.trim().replace('\\', "/");
        if path.is_empty() || path.contains("://") || path.chars().any(|c| c.is_control() || text::is_hidden(c)) {
            return Err(refusal("it is empty, is a URL or contains a control character"));
        }
        let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        // Where `a/..` leads depends on whether `a` is a link, so no policy could judge it.
        if names.iter().skip_while(|name| **name == "..").any(|name| *name == "..") {
            return Err(refusal("`..` is allowed only at the start"));
        }
        Ok(Self(match (path.starts_with('/'), names.join("/")) {
            (true, below) => format!("/{below}"),
            (false, path) if path.is_empty() => ".".to_owned(),
            (false, path) => path,
        }))
    }
}

impl fmt::Display for LocalPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.canonical())
    }
}

crate::model::serde_as_text!(LocalPath);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_path_reads_the_same() {
        for written in ["team/skills", " ./team//skills/ ", r".\team\skills"] {
            let path: LocalPath = written.parse().unwrap();
            assert_eq!((path.as_str(), path.canonical().as_str()), ("team/skills", "./team/skills"));
        }
        assert_eq!(LocalPath::between("/a/b".as_ref(), "/a/c/d".as_ref()).unwrap().canonical(), "../c/d");
        assert_eq!(".agents".parse::<LocalPath>().unwrap().canonical(), "./.agents");
        for written in ["", "skills/../../x", "https://example.com/a", "a\nb"] {
            assert!(written.parse::<LocalPath>().is_err(), "{written}");
        }
    }
}

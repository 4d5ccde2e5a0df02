//! The key that a review is signed with.

use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::base::error::{Error, IoContext, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::net::GitConfig;

/// A key file, as `ssh-keygen` takes it.
#[derive(Debug)]
pub enum SigningKey {
    /// One that the user has.
    File(PathBuf),
    /// A public key that git's configuration spells out. The private half is in the user's agent.
    Inline(NamedTempFile),
}

impl SigningKey {
    /// The key that git would sign a commit with in `project_root`.
    pub fn from_git(project_root: &Path) -> Result<Self> {
        let missing = |why: &str| Error::input(format!("no key was given, and {why}")).hint(Remedy::ChooseSigningKey);
        let config = GitConfig::load(project_root)?;
        let value = config.value("user.signingkey").filter(|value| !value.is_empty());
        let value = value.ok_or_else(|| missing("git has no user.signingkey"))?;
        if let Some(public) = value.strip_prefix("key::").or(Some(value).filter(|value| value.starts_with("ssh-"))) {
            let mut file = NamedTempFile::new().at("create a file in", &std::env::temp_dir())?;
            writeln!(file, "{public}").at("write", file.path())?;
            return Ok(Self::Inline(file));
        }
        let path = match value.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => project_root.join(value),
        };
        if !path.is_file() {
            return Err(missing(&format!("git's user.signingkey, `{}`, is not an SSH key file", text::line(value))));
        }
        Ok(Self::File(path))
    }

    /// The file.
    pub fn path(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Inline(file) => file.path(),
        }
    }
}

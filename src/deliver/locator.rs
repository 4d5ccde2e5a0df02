//! How a file is asked for: `skill:ID/PATH`, `repo:PATH` or `project:PATH`.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, Result};
use crate::base::{sys, text};
use crate::model::{RelPath, SKILL_FILE};

/// A file of a skill, of a pack or of the project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Locator {
    /// A skill, as `ID` or `ID@VERSION`, and a file in it.
    Skill(String, RelPath),
    /// A pinned file, by its path in its repository.
    Repo(RelPath),
    /// A file of the project, from its root.
    Project(RelPath),
}

impl Locator {
    /// The file, within its skill, repository or project.
    pub fn path(&self) -> &RelPath {
        let (Self::Skill(_, path) | Self::Repo(path) | Self::Project(path)) = self;
        path
    }

    /// What its file is called in a receipt or a worker's context: a skill's id for its `SKILL.md`.
    pub fn id(&self) -> String {
        match self {
            Self::Skill(id, path) if path.as_str() == SKILL_FILE => id.clone(),
            _ => self.to_string(),
        }
    }
}

impl FromStr for Locator {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let forms = "write skill:ID/PATH, repo:PATH or project:PATH, with a relative path and no `..`; for a file \
                     outside the skill, write repo: and its path from the pack's root";
        let file = |path: &str| match path.strip_prefix("./").unwrap_or(path).parse::<RelPath>() {
            Ok(path) if path.is_root() => Err(Error::input("the path must name a file, not a directory").hint(forms)),
            parsed => parsed.map_err(|error| error.hint(forms)),
        };
        match sys::with_slashes(typed.trim()).split_once(':') {
            Some((_, rest)) if rest.starts_with("//") => Err(Error::input("URLs are not supported here").hint(forms)),
            Some(("skill", rest)) => {
                let (id, path) = rest.split_once('/').unwrap_or((rest, SKILL_FILE));
                id.splitn(2, ':').try_for_each(|name| file(name).map(drop))?;
                Ok(Self::Skill(id.to_owned(), file(path)?))
            }
            Some(("repo", path)) => file(path).map(Self::Repo),
            Some(("project", path)) => file(path).map(Self::Project),
            _ => Err(Error::input(format!("`{}` does not start with skill:, repo: or project:", text::line(typed)))
                .hint(forms)),
        }
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skill(id, path) => write!(f, "skill:{id}/{path}"),
            Self::Repo(path) => write!(f, "repo:{path}"),
            Self::Project(path) => write!(f, "project:{path}"),
        }
    }
}

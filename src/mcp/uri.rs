//! `skill://PACK/ID/PATH`. It holds no commit, so that a host's approval lasts as long as the bytes do.

use std::fmt;
use std::str::FromStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::deliver::{Library, Opened, Skill};
use crate::model::{RelPath, SKILL_FILE, fold};

pub(super) const SCHEME: &str = "skill://";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A skill's file or folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Uri {
    pack: String,
    id: String,
    pub path: RelPath,
}

impl Uri {
    pub fn of(skill: &Skill<'_>, path: RelPath) -> Self {
        Self { pack: skill.pack().to_owned(), id: skill.id().to_owned(), path }
    }

    /// The URI of a skill's `SKILL.md`.
    pub fn of_head(skill: &Skill<'_>) -> String {
        format!("{}/{SKILL_FILE}", Self::of(skill, RelPath::root()))
    }

    /// Opens the skill as it is installed, since a host insists that its name agrees with its URI.
    pub fn open<'a>(&self, library: &'a Library<'_>) -> Result<Opened<'a>> {
        let skill = library.find(&self.id)?;
        if fold(skill.pack()) != fold(&self.pack) {
            return Err(Error::input(format!("there is no {self}")).hint(format!("try {}", Self::of_head(&skill))));
        }
        library.open_as_installed(skill)
    }
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}", utf8_percent_encode(&self.pack, ESCAPED))?;
        let names = self.path.components();
        [self.id.as_str()]
            .into_iter()
            .chain(names)
            .try_for_each(|name| write!(f, "/{}", utf8_percent_encode(name, ESCAPED)))
    }
}

impl FromStr for Uri {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let parse = || {
            let rest = typed.strip_prefix(SCHEME).filter(|rest| !rest.contains(['?', '#']))?;
            let decode = |name| percent_decode_str(name).decode_utf8().ok();
            let mut names = rest.strip_suffix('/').unwrap_or(rest).split('/').map(decode);
            let (pack, id) = (names.next()??.into_owned(), names.next()??.into_owned());
            let path = names.try_fold(RelPath::root(), |folder, name| folder.child(&name?).ok())?;
            Some(Self { pack, id, path })
        };
        parse().ok_or_else(|| {
            Error::input(format!("`{}` is not the URI of a skill's file", text::summary(typed, 200)))
                .hint("write skill://PACK/ID/PATH")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_comes_back_from_its_uri() {
        let mut random = fastrand::Rng::with_seed(4);
        let pieces = ["a", "%", "%2F", "#", " ", "é", "/", ".", "+", "[", "@"];
        let mut tried = 0;
        for _ in 0..1000 {
            let path: String = (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let Ok(path) = path.parse() else { continue };
            let uri = Uri { pack: "My pack".to_owned(), id: "a@b".to_owned(), path };
            assert_eq!(uri.to_string().parse::<Uri>().unwrap(), uri);
            tried += 1;
        }
        assert!(tried > 300);
    }

    #[test]
    fn a_uri_cannot_leave_its_skill() {
        for path in ["../x", "%2e%2e/x", "..%2Fx", "a%2Fb", "a%5Cb", "/x", "x?y", "%ff"] {
            assert!(format!("skill://p/a/{path}").parse::<Uri>().is_err(), "{path}");
        }
    }
}

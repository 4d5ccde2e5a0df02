//! What a user has to agree to before a plan is applied.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use crate::base::error::Error;
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::install::{Folder, SkillGrant};
use crate::model::{Consent, GitId, Grant, PackName};
use crate::project::Manifest;
use crate::resolve::{Gap, GapKind};

/// Something that only the user can decide. Its text says what, with the pack's own words escaped.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Question {
    /// `allow` would install these grants, but they are new or changed since the user saw them.
    Grants {
        /// The grants.
        grants: Vec<SkillGrant>,
        /// The consent that would accept them, and nothing besides.
        consent: Vec<Consent>,
    },
    /// `allow` covers these grants, but no lock or copy shows what the user has seen. Without an answer they are
    /// listed, and then installed.
    FirstGrants(Vec<SkillGrant>),
    /// A new pack has skills with one kind of grant. Without an answer they do without it.
    Offer {
        /// The pack.
        pack: PackName,
        /// The kind.
        grant: Grant,
        /// What each skill asks for.
        grants: Vec<SkillGrant>,
    },
    /// Chosen skills refer to skills that are not chosen. To take those too, drop the plan and add `skills`.
    Siblings {
        /// The pack.
        pack: PackName,
        /// The folders of the skills that are not chosen.
        missing: Vec<String>,
        /// The choice that has them, and all that is chosen now.
        skills: Vec<String>,
    },
    /// An agent seems to be in use, though the project shows no sign of it. It gets copies unless this is declined.
    Agent {
        /// Its name in `agents`.
        name: String,
        /// What was found, in words.
        found: String,
    },
    /// A new project is in git, which could ignore its copies. Without an answer it does not.
    IgnoreCopies,
    /// A version tag names another commit than it did when it was pinned.
    MovedTag(MovedTag),
    /// Copies would be written outside the project.
    Folder(Folder),
}

/// A tag that names another commit than it did when it was pinned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct MovedTag {
    /// The pack.
    pub pack: PackName,
    /// The tag.
    pub tag: String,
    /// Where it was.
    pub from: GitId,
    /// Where it is.
    pub to: GitId,
    /// The pack's `rev`, which is the tag or a range that chose it.
    #[serde(skip)]
    pub rev: Option<String>,
}

impl MovedTag {
    /// What a user should be told.
    pub fn warning(&self) -> String {
        let (tag, from, to) = (text::line(&self.tag), self.from.short(), self.to.short());
        format!(
            "{}: TAG MOVED: `{tag}` was pinned at {from}, and now points to {to}\n  A release tag should never \
             move, so the repository may have been tampered with.",
            self.pack
        )
    }
}

impl Question {
    /// The question about the skills that the first of `gaps` to need one is missing.
    pub(super) fn siblings(gaps: &[Gap], manifest: &Manifest) -> Option<Self> {
        let unchosen = || gaps.iter().filter(|gap| gap.site.kind == GapKind::Unchosen);
        let pack = unchosen().next()?.pack.clone();
        let missing: BTreeSet<_> =
            unchosen().filter(|gap| gap.pack == pack).map(|gap| gap.site.target.clone()).collect();
        let chosen = manifest.packs.get(&pack)?.choice.skills.clone().unwrap_or_else(|| ["*".to_owned()].into());
        Some(Self::Siblings { pack, skills: Vec::from_iter(&chosen | &missing), missing: Vec::from_iter(missing) })
    }

    /// Why the plan cannot be applied while this is open, unless it can.
    pub fn refusal(&self) -> Option<Error> {
        let error = Error::policy(self.to_string());
        Some(match self {
            Self::Grants { consent, .. } => {
                error.hint(Remedy::Consent(consent.iter().map(ToString::to_string).collect()))
            }
            Self::MovedTag(MovedTag { pack, tag, rev, .. }) => {
                error.hint(Remedy::TakeMovedTag { pack: pack.to_string(), rev: rev.as_ref().unwrap_or(tag).clone() })
            }
            Self::Folder(_) => error.hint(Remedy::RetryAllowingOutside),
            Self::FirstGrants(_)
            | Self::Offer { .. }
            | Self::Siblings { .. }
            | Self::Agent { .. }
            | Self::IgnoreCopies => return None,
        })
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grants { grants, .. } => {
                write!(f, "this would install new or changed grants:{}", SkillGrant::list(grants))
            }
            Self::FirstGrants(grants) => {
                write!(
                    f,
                    "this will install grants that `allow` in packs.toml permits, but no lock records yet:{}",
                    SkillGrant::list(grants)
                )
            }
            Self::Offer { pack, grant, grants } => {
                let (count, effect) = (text::count(grants.len(), "skill"), grant.effect());
                write!(f, "{pack} has {count} with the grant `{grant}` ({effect}):{}", SkillGrant::list(grants))
            }
            Self::Siblings { pack, missing, .. } => {
                let folders = text::some_of(missing.iter().map(|folder| text::line(folder)), 8);
                write!(f, "{pack}: the skills that you chose refer to {folders}")
            }
            Self::Agent { found, .. } => f.write_str(found),
            Self::IgnoreCopies => f.write_str(
                "You can commit the installed skills, so that every clone has them, or ignore them, so that each \
                 clone runs `skillhold sync`",
            ),
            Self::MovedTag(moved) => write!(f, "{}: the tag `{}` has moved", moved.pack, text::line(&moved.tag)),
            Self::Folder(Folder { name, left_through: Some(link), .. }) => {
                write!(f, "{} points outside the project, to {}", text::line(link), text::line(name))
            }
            Self::Folder(folder) => {
                write!(f, "`agents` in packs.toml lists {}, which is outside the project", text::line(&folder.name))
            }
        }
    }
}

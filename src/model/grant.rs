//! The ways a skill can act as soon as an agent loads it, and consent to them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::SkillId;
use crate::base::error::{Error, Result};
use crate::base::text;

/// A kind of power that a skill takes just by being loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Grant {
    /// `allowed-tools` of any kind.
    Tools,
    /// Hooks in the frontmatter.
    Hooks,
    /// Inline shell commands.
    Shell,
    /// Plugin or MCP configuration.
    Plugins,
}

impl Grant {
    /// Every kind, in the order they are written.
    pub const ALL: [Self; 4] = [Self::Tools, Self::Hooks, Self::Shell, Self::Plugins];

    /// The name used in manifests, locks and flags.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Hooks => "hooks",
            Self::Shell => "shell",
            Self::Plugins => "plugins",
        }
    }

    /// What a skill with this grant does.
    pub fn effect(self) -> &'static str {
        match self {
            Self::Tools => "lets the agent use tools without asking",
            Self::Hooks => "registers hooks that run commands",
            Self::Shell => "runs shell commands as it loads",
            Self::Plugins => "starts plugins or MCP servers",
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Grant {
    type Err = Error;

    fn from_str(s: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|grant| grant.name().eq_ignore_ascii_case(s.trim())).ok_or_else(|| {
            Error::input(format!("`{}` is not a grant: the grants are tools, hooks, shell and plugins", text::line(s)))
        })
    }
}

super::serde_as_text!(Grant);

/// One entry of `allow`: `KIND` for a whole pack, or `KIND:SKILL`. The kind `all` means every kind.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Consent {
    /// The kind, or every kind.
    pub grant: Option<Grant>,
    /// The skill, or the whole pack.
    pub skill: Option<SkillId>,
}

impl Consent {
    /// Whether this lets `skill` be installed with `grant`.
    pub fn covers(&self, grant: Grant, skill: &SkillId) -> bool {
        self.grant.is_none_or(|own| own == grant) && self.skill.as_ref().is_none_or(|own| own.key() == skill.key())
    }
}

impl fmt::Display for Consent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.grant.map_or("all", Grant::name))?;
        self.skill.iter().try_for_each(|skill| write!(f, ":{skill}"))
    }
}

impl FromStr for Consent {
    type Err = Error;

    fn from_str(s: &str) -> Result<Self> {
        let (kind, skill) = s.split_once(':').map_or((s, None), |(kind, skill)| (kind, Some(skill)));
        Ok(Self {
            grant: if kind.trim().eq_ignore_ascii_case("all") { None } else { Some(kind.parse()?) },
            skill: skill.map(|skill| skill.trim().parse()).transpose()?,
        })
    }
}

super::serde_as_text!(Consent);

/// A list of consents, which answers without going through it.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(from = "Vec<Consent>")]
pub struct Consents(BTreeMap<(Option<Grant>, Option<String>), Consent>);

impl Consents {
    /// No consent at all.
    pub const NONE: &Self = &Self(BTreeMap::new());

    /// Whether some entry lets `skill` be installed with `grant`.
    pub fn covers(&self, grant: Grant, skill: &SkillId) -> bool {
        self.has(Some(grant), Some(skill))
    }

    /// Whether some entry allows all that `consent` does.
    pub fn includes(&self, consent: &Consent) -> bool {
        self.has(consent.grant, consent.skill.as_ref())
    }

    fn has(&self, grant: Option<Grant>, skill: Option<&SkillId>) -> bool {
        let skills = [None, skill.map(|skill| skill.key().into_owned())];
        skills.iter().any(|skill| [None, grant].iter().any(|grant| self.0.contains_key(&(*grant, skill.clone()))))
    }

    /// The entries.
    pub fn iter(&self) -> impl Iterator<Item = &Consent> {
        self.0.values()
    }

    /// Whether it allows nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Extend<Consent> for Consents {
    fn extend<I: IntoIterator<Item = Consent>>(&mut self, consents: I) {
        for consent in consents {
            let key = (consent.grant, consent.skill.as_ref().map(|skill| skill.key().into_owned()));
            self.0.entry(key).or_insert(consent);
        }
    }
}

impl From<Vec<Consent>> for Consents {
    fn from(list: Vec<Consent>) -> Self {
        let mut consents = Self::default();
        consents.extend(list);
        consents
    }
}

//! `packs.toml`: what the user asks for.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::{MANIFEST_FILE, PolicyTable, parse_toml};
use crate::base::error::Result;
use crate::base::text;
use crate::git::GitUrl;
use crate::model::{Consent, Grant, PackName, RelPath, SkillId, obeys_specification};

/// A parsed `packs.toml`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Manifest {
    /// Whose skill folders get copies: names or paths.
    pub agents: Option<Vec<String>>,
    /// Whether `sync` keeps a block in `AGENTS.md` that points to the built-in skill.
    #[serde(default)]
    pub agents_md: bool,
    /// Places tried before git.
    #[serde(default)]
    pub mirrors: Vec<String>,
    /// The packs, by name.
    #[serde(default)]
    pub packs: BTreeMap<PackName, PackSpec>,
    /// What a skill must satisfy to be delivered.
    pub policy: Option<PolicyTable>,
}

/// One `[packs.NAME]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackSpec {
    /// The repository.
    pub git: GitUrl,
    /// A tag, branch or commit. Absent means the default branch.
    #[serde(default, deserialize_with = "trimmed")]
    pub rev: Option<String>,
    #[serde(default, deserialize_with = "folder")]
    path: Option<RelPath>,
    /// A name for people.
    pub label: Option<String>,
    /// The group that the pack's skills are listed under.
    pub category: Option<String>,
    skills: Option<Vec<String>>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default, deserialize_with = "renames")]
    rename: BTreeMap<String, SkillId>,
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    keep: Vec<String>,
    /// Consent to grants.
    #[serde(default)]
    pub allow: Vec<Consent>,
    /// Replaces the project's `agents` for this pack.
    pub agents: Option<Vec<String>>,
    #[serde(default)]
    overrides: BTreeSet<SkillId>,
}

/// The keys that choose a pack's content, with order, repeats and stray blanks taken out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Choice {
    /// The only folder that is searched.
    pub path: Option<RelPath>,
    /// Ids, paths or globs. Absent means every skill found.
    pub skills: Option<BTreeSet<String>>,
    /// Ids, paths or globs to leave out.
    pub exclude: BTreeSet<String>,
    /// New ids, from an id or a path.
    #[serde(deserialize_with = "renames")]
    pub rename: BTreeMap<String, SkillId>,
    /// Paths or globs of files outside any skill.
    pub include: BTreeSet<String>,
    /// Older revisions that stay pinned.
    pub keep: BTreeSet<String>,
    /// Ids for which the project's own folder wins.
    pub overrides: BTreeSet<SkillId>,
}

impl Manifest {
    /// Parses the text of a `packs.toml`.
    pub fn parse(source: &str) -> Result<Self> {
        parse_toml(source, MANIFEST_FILE)
    }

    /// The agents that get copies of a pack.
    pub fn agents_of<'a>(&'a self, pack: &'a PackSpec) -> Vec<&'a str> {
        match pack.agents.as_ref().or(self.agents.as_ref()) {
            Some(agents) => agents.iter().map(|agent| agent.trim()).collect(),
            None => vec!["agents"],
        }
    }
}

impl PackSpec {
    /// The keys that choose this pack's content.
    pub fn choice(&self) -> Choice {
        let tidy = |patterns: &Vec<String>| patterns.iter().map(|pattern| tidy_path(pattern).to_owned()).collect();
        Choice {
            path: self.path.clone(),
            skills: self.skills.as_ref().map(tidy),
            exclude: tidy(&self.exclude),
            rename: self.rename.clone(),
            include: tidy(&self.include),
            keep: self.keep.iter().map(|rev| rev.trim().to_owned()).collect(),
            overrides: self.overrides.clone(),
        }
    }

    /// Those of `grants` that `allow` does not cover for a skill.
    pub fn lacks_consent(&self, id: &SkillId, grants: &[Grant]) -> Vec<Grant> {
        grants.iter().copied().filter(|&grant| !self.allow.iter().any(|consent| consent.covers(grant, id))).collect()
    }
}

/// An id, path or glob without the blanks, `./`, `/` and `/SKILL.md` that people type around it.
pub fn tidy_path(typed: &str) -> &str {
    let path = typed.trim();
    let path = path.strip_suffix("/SKILL.md").unwrap_or(path);
    let path = path.strip_suffix('/').filter(|path| !path.is_empty()).unwrap_or(path);
    path.strip_prefix("./").unwrap_or(path)
}

fn trimmed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Some(String::deserialize(deserializer)?.trim().to_owned()))
}

fn folder<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<RelPath>, D::Error> {
    tidy_path(&String::deserialize(deserializer)?).parse().map(Some).map_err(D::Error::custom)
}

fn renames<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, SkillId>, D::Error> {
    let checked = |(from, to): (String, String)| {
        if !obeys_specification(to.trim()) {
            let to = text::line(&to);
            return Err(D::Error::custom(format!(
                "`{to}` cannot be a new id: use up to 64 of a-z, 0-9 and single hyphens"
            )));
        }
        Ok((tidy_path(&from).to_owned(), to.trim().parse().map_err(D::Error::custom)?))
    };
    BTreeMap::deserialize(deserializer)?.into_iter().map(checked).collect()
}

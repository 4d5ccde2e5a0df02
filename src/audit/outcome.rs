//! The outcome of an audit, as plain data for the terminal, SARIF, the report and the SBOM.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Serialize;

use super::{Finding, Rule, Severity, SkillFacts};
use crate::base::text;
use crate::model::{Digest, GitId, Grant, PackName, RelPath, SKILL_FILE, Tree, build_label};
use crate::skill::grants;
use crate::skill::licence::Licence;
use crate::source::Source;
use crate::trust::{ReviewState, ReviewStatus};

/// One revision of a pack, or one folder.
#[derive(Debug, Clone)]
pub struct PackAudit {
    /// The pack's name, with `@rev` for a kept revision, or the folder as it was given.
    pub name: String,
    /// What the lock pins. A folder has none.
    pub pin: Option<PackOrigin>,
    /// The licence of its own licence files.
    pub licence: Option<Licence>,
    /// Its skills, and then its files outside any skill, if it has some.
    pub units: Vec<UnitAudit>,
}

/// Where a pinned pack is from.
#[derive(Debug, Clone)]
pub struct PackOrigin {
    /// Its name in the lock.
    pub pack: PackName,
    /// Its name for people.
    pub label: String,
    /// Its category.
    pub category: String,
    /// The repository.
    pub url: Source,
    /// The tag or branch that was asked for.
    pub rev: Option<String>,
    /// The commit.
    pub commit: GitId,
    /// The bytes that were downloaded, if it is an archive.
    pub artifact: Option<Digest>,
}

/// What one review can cover: a skill, or a pack's shared files.
#[derive(Debug, Clone)]
pub struct UnitAudit {
    /// The skill's id and what it says about itself. Shared files have none.
    pub skill: Option<(String, SkillFacts)>,
    /// The agent that gets these files in place of the skill's own, if they are a build.
    pub build: Option<String>,
    /// Its folder in the pack.
    pub root: RelPath,
    /// Its files.
    pub tree: Tree,
    /// The digest of `tree`.
    pub digest: Digest,
    /// The tree as committed, if `tree` is what the project's patch made of it.
    pub base: Option<Digest>,
    /// By rule, path and line.
    pub findings: Vec<Finding>,
    /// Where it stands with the reviewers, if that was asked.
    pub review: Option<ReviewState>,
}

impl UnitAudit {
    /// The skill's id.
    pub fn id(&self) -> Option<&str> {
        self.skill.as_ref().map(|(id, _)| id.as_str())
    }

    /// The skill's id, with the agent if this is a build.
    pub fn label(&self) -> Option<String> {
        self.id().map(|id| build_label(id, self.build.as_deref()))
    }

    /// What the skill says about itself.
    pub fn facts(&self) -> Option<&SkillFacts> {
        self.skill.as_ref().map(|(_, facts)| facts)
    }

    /// The kinds of grant it takes.
    pub fn grants(&self) -> Vec<Grant> {
        self.facts().map(|facts| grants::kinds(&facts.grants)).unwrap_or_default()
    }

    /// The outcome of its reviews.
    pub fn status(&self) -> ReviewStatus {
        self.review.as_ref().map_or(ReviewStatus::Unreviewed, |review| review.status)
    }

    /// Whether a trusted review covers these bytes, and so their findings.
    pub fn is_accepted(&self) -> bool {
        self.status() == ReviewStatus::Approved
    }

    /// Whether it is a plugin and not also a skill.
    pub fn is_plugin(&self) -> bool {
        self.skill.is_some() && self.tree.get(SKILL_FILE).is_none()
    }

    /// What it is for.
    pub fn description(&self) -> String {
        self.facts().map_or_else(
            || "Files of the pack that are outside every skill.".to_owned(),
            |facts| facts.description.clone(),
        )
    }

    /// Its files that are not text.
    pub fn binary_files(&self) -> HashSet<&RelPath> {
        self.findings.iter().filter(|found| found.rule.is_about_binary()).map(|found| &found.path).collect()
    }
}

/// How many of some units are skills, and how many are plugins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct UnitCount {
    /// Those that are no plugin's.
    pub skills: usize,
    /// Each counts once, whatever it holds.
    pub plugins: usize,
}

impl UnitCount {
    /// Counts `units`. Shared files, and the builds of a skill for single agents, are left out.
    pub fn of<'a>(units: impl IntoIterator<Item = &'a UnitAudit>) -> Self {
        let mut count = Self::default();
        for unit in units.into_iter().filter(|unit| unit.skill.is_some() && unit.build.is_none()) {
            *(if unit.is_plugin() { &mut count.plugins } else { &mut count.skills }) += 1;
        }
        count
    }
}

impl fmt::Display for UnitCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::units(self.skills, self.plugins))
    }
}

/// A finding, with what it was found in.
#[derive(Debug, Clone, Copy)]
pub struct LocatedFinding<'a> {
    /// The pack or folder.
    pub pack: &'a PackAudit,
    /// The skill or shared files.
    pub unit: &'a UnitAudit,
    /// The finding.
    pub finding: &'a Finding,
}

impl LocatedFinding<'_> {
    /// The file: from the root of its repository, or from where the folder was named.
    pub fn path(&self) -> String {
        let inside = self.unit.root.join(&self.finding.path);
        match (&self.pack.pin, self.pack.name.trim_end_matches('/')) {
            (Some(_), _) | (None, ".") => inside.to_string(),
            (None, folder) => format!("{}/{inside}", folder.strip_prefix("./").unwrap_or(folder)),
        }
    }
}

/// One finding with its repeats: the places where one rule found the same thing.
#[derive(Debug, Clone)]
pub struct FindingGroup<'a> {
    /// The rule.
    pub rule: Rule,
    /// Whether the text seems only to mention it, in every place.
    pub is_mention: bool,
    /// Whether a trusted review covers it, in every place.
    pub is_accepted: bool,
    /// The places, most pressing first.
    pub places: Vec<LocatedFinding<'a>>,
}

/// The findings in `packs`, with repeats folded, most pressing first.
pub fn findings(packs: &[PackAudit]) -> Vec<FindingGroup<'_>> {
    fold(packs.iter().flat_map(|pack| pack.units.iter().map(move |unit| (pack, unit))))
}

/// A key by which the unit with these findings sorts: the greater, the sooner it should be read.
pub fn risk(findings: &[FindingGroup<'_>]) -> [usize; 5] {
    use Severity::{High, Low, Medium};
    [(High, false), (Medium, false), (High, true), (Medium, true), (Low, false)].map(|kind| {
        findings.iter().filter(|group| !group.is_accepted && (group.rule.level(), group.is_mention) == kind).count()
    })
}

/// The findings of some units, with repeats folded, most pressing first.
pub fn fold<'a>(units: impl IntoIterator<Item = (&'a PackAudit, &'a UnitAudit)>) -> Vec<FindingGroup<'a>> {
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for (pack, unit) in units {
        for finding in &unit.findings {
            let (rule, is_mention, is_accepted) = (finding.rule, finding.placement.is_mention(), unit.is_accepted());
            let position = *positions.entry((rule, is_mention, is_accepted, finding.repeat_key)).or_insert_with(|| {
                groups.push(FindingGroup { rule, is_mention, is_accepted, places: Vec::new() });
                groups.len() - 1
            });
            groups[position].places.push(LocatedFinding { pack, unit, finding });
        }
    }
    for group in &mut groups {
        group.places.sort_by_key(|place| place.finding.placement);
    }
    // Mentions come after the other high and medium findings, and before the low ones.
    groups.sort_by_key(|group| {
        let placement = group.places.first().map(|place| place.finding.placement);
        (group.rule.level() < Severity::Medium, group.is_mention, group.rule, placement)
    });
    groups
}

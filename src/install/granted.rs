//! What skills ask for as they load, in the form in which a user is shown it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::adapt::Disarm;
use crate::base::text;
use crate::catalog::PinnedSkill;
use crate::model::{Grant, PackName, SkillId};
use crate::skill::grants::{self, GrantUse};

/// One kind of grant that one skill takes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct SkillGrant {
    /// The pack.
    pub pack: PackName,
    /// The skill.
    pub id: SkillId,
    /// The kind.
    pub grant: Grant,
    /// The tools, commands or files, as the skill wrote them.
    pub details: Vec<String>,
    /// Whether these are as before, and only the files that they may run have changed.
    #[serde(skip)]
    pub only_files_changed: bool,
}

/// Several skills of one plugin often ask for the same tool.
fn distinct<'a>(details: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    details.filter(|detail| seen.insert(*detail)).cloned().collect()
}

impl SkillGrant {
    /// The `uses` of `skill`, kind by kind.
    pub(crate) fn of(skill: &PinnedSkill<'_>, uses: &[GrantUse]) -> Vec<Self> {
        let of_kind = |grant| Self {
            pack: skill.pin.name.clone(),
            id: skill.id.clone(),
            grant,
            details: distinct(uses.iter().filter(|found| found.grant == grant).map(|found| &found.detail)),
            only_files_changed: false,
        };
        grants::kinds(uses).into_iter().map(of_kind).collect()
    }

    /// Those of the `uses` of `skill` that someone has not seen who saw `before`.
    ///
    /// Hooks, commands and plugins can run any file of the skill, so consent to them covers every file.
    pub(crate) fn since(
        skill: &PinnedSkill<'_>,
        uses: &[GrantUse],
        before: &[GrantUse],
        files_changed: bool,
    ) -> Vec<Self> {
        let seen: std::collections::HashSet<_> = before.iter().map(|found| (found.grant, &found.detail)).collect();
        let unseen = |grant: Self| {
            let is_wider = grant.details.iter().any(|detail| !seen.contains(&(grant.grant, detail)));
            let may_run_more = files_changed && grant.grant != Grant::Tools;
            (is_wider || may_run_more).then_some(Self { only_files_changed: !is_wider, ..grant })
        };
        Self::of(skill, uses).into_iter().filter_map(unseen).collect()
    }

    /// Every one of `grants` in full, each on an indented line. Skills that ask for the same share a line.
    pub fn list(grants: &[Self]) -> String {
        let mut ids: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for Self { id, grant, details, only_files_changed, .. } in grants {
            ids.entry((grant, details, *only_files_changed)).or_default().push(id.as_str());
        }
        let line = |((grant, details, only_files), ids): ((_, &Vec<String>, _), Vec<_>)| {
            let why = if only_files { " (files that it can run have changed)" } else { "" };
            format!("{}: {grant} {}{why}", ids.join(", "), details.join(", "))
        };
        let mut lines: Vec<_> = ids.into_iter().map(line).collect();
        lines.sort_unstable();
        text::indented(lines, usize::MAX)
    }
}

/// The grants of one skill that have no consent.
#[derive(Debug, Clone, Serialize)]
pub struct Withheld {
    /// The pack.
    pub pack: PackName,
    /// The skill.
    pub id: SkillId,
    /// Whether it is a plugin.
    #[serde(skip)]
    pub plugin: bool,
    /// The grants.
    pub grants: Vec<Grant>,
    /// The fewest of them that have to be allowed: for a skill that is held back, those that no copy can do without.
    pub needed: Vec<Grant>,
    /// Whether `allow` covers them all, and only the lock's mark that nobody has seen them is in the way.
    pub unseen: bool,
}

impl Withheld {
    pub(super) fn disarmed(skill: &PinnedSkill<'_>, disarm: Disarm) -> Self {
        Self::of(skill, disarm.grants(), disarm.grants().to_vec())
    }

    pub(super) fn held_back(skill: &PinnedSkill<'_>, grants: &[Grant]) -> Self {
        let fits =
            |disarm: &&Disarm| disarm.grants().iter().all(|grant| grants.contains(grant)) && disarm.grants() != grants;
        let spared = skill.locked.disarmed.keys().rfind(fits).map_or(&[][..], |disarm| disarm.grants());
        Self::of(skill, grants, grants.iter().copied().filter(|grant| !spared.contains(grant)).collect())
    }

    fn of(skill: &PinnedSkill<'_>, grants: &[Grant], needed: Vec<Grant>) -> Self {
        let unseen = grants.iter().all(|grant| skill.is_allowed(*grant));
        Self {
            pack: skill.pin.name.clone(),
            id: skill.unit().id.clone(),
            plugin: skill.unit().locked.is_plugin(),
            grants: grants.to_vec(),
            needed,
            unseen,
        }
    }
}

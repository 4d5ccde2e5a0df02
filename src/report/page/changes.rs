//! What `--since` found: the packs and skills that were added, changed or removed.

use std::collections::{HashMap, HashSet};

use maud::{Markup, html};

use super::{PageUnit, address, chip, unit_key};
use crate::audit::{PackAudit, UnitAudit};
use crate::base::text;
use crate::diff::{Diff, DiffStatus, FileDiff, PackDiff, PackState, SkillDiff};

/// A diff, and the lock or revision that it starts from.
#[derive(Debug, Clone, Copy)]
pub struct Changes<'a> {
    /// What the user called the old side.
    pub since: &'a str,
    /// What differs from it.
    pub diff: &'a Diff,
}

/// The changed files of each unit that differs, by its key. A unit that was added has `None`.
pub(super) struct ByUnit<'a>(HashMap<String, Option<&'a [FileDiff]>>);

impl<'a> ByUnit<'a> {
    pub fn new(changes: Option<Changes<'a>>) -> Self {
        let mut units = HashMap::new();
        for pack in changes.iter().flat_map(|changes| &changes.diff.packs) {
            let skills = pack.skills.iter().map(|skill| (Some(skill.label()), skill.status, &skill.files));
            for (id, status, files) in
                skills.chain((!pack.shared.is_empty()).then_some((None, pack.status, &pack.shared)))
            {
                units.insert(
                    unit_key(pack.name.as_str(), id.as_deref()),
                    (status == DiffStatus::Changed).then_some(files.as_slice()),
                );
            }
        }
        Self(units)
    }

    pub fn of(&self, pack: &PackAudit, unit: &UnitAudit) -> Option<Option<&'a [FileDiff]>> {
        self.0.get(&unit_key(&pack.name, unit.label().as_deref())).copied()
    }
}

pub(super) fn section(changes: Changes<'_>, units: &[PageUnit<'_>], is_narrowed: bool) -> Markup {
    let on_page: HashSet<_> = units.iter().map(PageUnit::key).collect();
    let key_on_page = |pack: &PackDiff, id: Option<&str>| on_page.get(&unit_key(pack.name.as_str(), id)).cloned();
    let is_shown = |pack: &&PackDiff| !is_narrowed || units.iter().any(|unit| unit.pack.name == pack.name.as_str());
    let mut packs: Vec<_> = changes.diff.packs.iter().filter(is_shown).collect();
    // Edits to what was already trusted come first, so that a large new pack cannot crowd them out.
    packs.sort_by_key(|pack| pack.status != DiffStatus::Changed);
    html! {
        h2 id="at=changes" { "Changes " small { "since " (changes.since) } }
        div #changes .card {
            @for pack in &packs {
                (pack_facts(pack))
                @for skill in sorted(&pack.skills) {
                    @let key = key_on_page(pack, Some(&skill.label()));
                    @if key.is_some() || !is_narrowed {
                        div .change {
                            (heading(&skill.label(), key, skill.status, &skill.files)) (skill_facts(skill))
                        }
                    }
                }
                @if !pack.shared.is_empty() {
                    @let key = key_on_page(pack, None);
                    div .change { (heading("Shared files", key, pack.status, &pack.shared)) }
                }
            }
            @if packs.is_empty() { p .remark { "Nothing that is pinned has changed." } }
        }
    }
}

fn sorted(skills: &[SkillDiff]) -> Vec<&SkillDiff> {
    let mut skills: Vec<_> = skills.iter().collect();
    skills.sort_by_key(|skill| (skill.status != DiffStatus::Changed, skill.status));
    skills
}

fn heading(name: &str, key: Option<String>, status: DiffStatus, files: &[FileDiff]) -> Markup {
    let (added, removed) = files.iter().fold((0, 0), |sum, file| (sum.0 + file.added, sum.1 + file.removed));
    html! {
        h3 {
            @if let Some(key) = key { a .go href=(address(&[("unit", &key)])) { (name) } } @else { (name) }
            " " (chip(status.name(), status.name()))
            small { (text::count(files.len(), "file")) ", +" (added) " −" (removed) }
        }
    }
}

fn pack_facts(pack: &PackDiff) -> Markup {
    let sides = [pack.from.as_ref(), pack.to.as_ref()];
    let revision = |side: &PackState| match &side.rev {
        Some(rev) => format!("{rev} ({})", side.commit.short()),
        None => side.commit.short(),
    };
    let all = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
    html! {
        div .change .pack {
            h3 { (pack.name) " " (chip(pack.status.name(), pack.status.name())) }
            dl {
                @if let Some(caveat) = pack.caveat() { dt { "Earlier files" } dd { (caveat) } }
                (fact("Source", sides, |side| Some(side.url.to_string())))
                (fact("Revision", sides, |side| Some(revision(side))))
                (fact("Licence", sides, |side| side.licence.clone()))
                (fact("Kept", sides, |side| all(side.kept.iter().map(|commit| commit.short()).collect())))
                (fact("Overrides", sides, |side| all(side.overrides.iter().map(ToString::to_string).collect())))
            }
        }
    }
}

fn skill_facts(skill: &SkillDiff) -> Markup {
    let sides = [skill.from.as_ref(), skill.to.as_ref()];
    html! {
        dl {
            @if skill.status == DiffStatus::Changed {
                (fact("Id", sides, |side| Some(side.id.to_string())))
                (fact("Directory", sides, |side| Some(side.path.to_string())))
                (fact("Version", sides, |side| side.version.clone()))
                (fact("Licence", sides, |side| side.licence.clone()))
            }
            @for change in &skill.grants {
                @for detail in &change.added {
                    dt { (chip("high", format_args!("gains {}", change.grant))) } dd { code { (detail) } }
                }
                @for detail in &change.removed { dt { "Loses " (change.grant) } dd { code { (detail) } } }
            }
        }
    }
}

/// A fact that differs between the sides, or that the only side has.
fn fact<T>(name: &str, sides: [Option<&T>; 2], of: impl Fn(&T) -> Option<String>) -> Markup {
    let value = match sides.map(|side| side.map(&of)) {
        [Some(old), Some(new)] if old != new => {
            Some([old, new].map(|value| value.unwrap_or("none".into())).join(" → "))
        }
        [None, Some(only)] | [Some(only), None] => only,
        _ => None,
    };
    html! { @if let Some(value) = value { dt { (name) } dd { (value) } } }
}

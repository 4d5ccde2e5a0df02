//! The changes that a reviewer should see before any line: sources, grants, modes and licences.
//!
//! The text here is not yet escaped.

use crate::base::text;
use crate::diff::{DiffStatus, FileDiff, PackDiff, PackState, SkillDiff};

/// One such change.
pub struct Notice {
    /// What happened, in skillhold's words.
    pub what: String,
    /// To what, in the pack's words.
    pub detail: String,
    /// Whether it could bring a power or a duty that was not there.
    is_gain: bool,
}

fn notice(what: impl Into<String>, detail: String, is_gain: bool) -> Notice {
    Notice { what: what.into(), detail, is_gain }
}

/// `old -> new`, if both sides are there and differ in `part`.
fn shift<T>(from: Option<&T>, to: Option<&T>, part: impl Fn(&T) -> Option<String>) -> Option<String> {
    let [old, new] = [from?, to?].map(|side| part(side).unwrap_or_else(|| "none".to_owned()));
    (old != new).then(|| format!("{old} -> {new}"))
}

fn listed(items: impl IntoIterator<Item = String>) -> Option<String> {
    Some(Vec::from_iter(items).join(", ")).filter(|list| !list.is_empty())
}

/// The notices of a pack, apart from those of its skills.
pub fn of_pack(pack: &PackDiff) -> Vec<Notice> {
    let shifted = |part: fn(&PackState) -> Option<String>| shift(pack.from.as_ref(), pack.to.as_ref(), part);
    let new = pack.to.as_ref().filter(|_| pack.from.is_none());
    let kept = |side: &PackState| listed(side.kept.iter().map(|commit| commit.short()));
    let overrides = |side: &PackState| listed(side.overrides.iter().map(ToString::to_string));
    let found = [
        ("earlier files", pack.caveat().map(str::to_owned), false),
        ("source", shifted(|side| Some(side.url.to_string())).or(new.map(|new| new.url.to_string())), true),
        ("licence", shifted(|side| side.licence.clone()).or(new.and_then(|new| new.licence.clone())), true),
        ("kept revisions", shifted(kept).or(new.and_then(kept)), false),
        ("overrides", shifted(overrides).or(new.and_then(overrides)), false),
    ];
    let found = found.into_iter().filter_map(|(what, detail, is_gain)| Some(notice(what, detail?, is_gain)));
    found.chain(modes(&pack.shared)).collect()
}

/// The notices of one skill of `pack`.
pub fn of_skill(pack: &PackDiff, skill: &SkillDiff) -> Vec<Notice> {
    let mut notices = Vec::new();
    if skill.status == DiffStatus::Removed {
        return notices;
    }
    let (from, to) = (skill.from.as_ref(), skill.to.as_ref());
    for change in &skill.grants {
        notices.extend(listed(change.added.clone()).map(|uses| notice(format!("gains {}", change.grant), uses, true)));
        notices
            .extend(listed(change.removed.clone()).map(|uses| notice(format!("loses {}", change.grant), uses, false)));
    }
    let usual = pack.to.as_ref().map(|side| &side.licence);
    let own = to.filter(|to| from.is_none() && Some(&to.licence) != usual).and_then(|to| to.licence.clone());
    notices.extend(shift(from, to, |side| side.licence.clone()).or(own).map(|detail| notice("licence", detail, true)));
    notices.extend(modes(&skill.files));
    notices.extend(shift(from, to, |side| Some(side.id.to_string())).map(|detail| notice("renamed", detail, false)));
    notices.extend(shift(from, to, |side| Some(side.path.to_string())).map(|detail| notice("moved", detail, false)));
    let strays = skill.copy.iter().flat_map(|copy| copy.strays.clone());
    notices.extend(listed(strays).map(|paths| notice("links or special files", paths, true)));
    notices
}

fn modes(files: &[FileDiff]) -> impl Iterator<Item = Notice> {
    [("now executable", true), ("no longer executable", false)].into_iter().filter_map(|(what, executable)| {
        let paths = files.iter().filter(|file| file.new_mode() == Some(executable)).map(|file| file.path.to_string());
        Some(notice(what, listed(paths)?, executable))
    })
}

/// A line for each notice that brings something new.
pub fn gains(pack: &PackDiff) -> impl Iterator<Item = String> {
    let own = of_pack(pack).into_iter().map(|notice| (String::new(), notice));
    let skills = pack
        .skills
        .iter()
        .flat_map(|skill| of_skill(pack, skill).into_iter().map(|notice| (format!("{} ", skill.label()), notice)));
    own.chain(skills)
        .filter(|(_, notice)| notice.is_gain)
        .map(|(id, Notice { what, detail, .. })| format!("{id}{what}: {detail}"))
}

/// The revisions that a pack goes between.
pub fn span(pack: &PackDiff) -> String {
    let at = |side: &PackState| match side.rev.as_ref().filter(|rev| !side.commit.to_string().starts_with(*rev)) {
        Some(rev) => format!("{rev} ({})", side.commit.short()),
        None => side.commit.short(),
    };
    match (&pack.from, &pack.to) {
        (Some(from), _) if pack.skills.iter().any(|skill| skill.copy.is_some()) => format!("{} -> installed", at(from)),
        (Some(from), _) if pack.skills.iter().any(|skill| !skill.steps.is_empty()) => format!("{} -> copies", at(from)),
        (Some(from), Some(to)) => format!("{} -> {}", at(from), at(to)),
        (from, to) => {
            format!("{} at {}", pack.status.name(), to.as_ref().or(from.as_ref()).map(at).unwrap_or_default())
        }
    }
}

/// The declared version of a skill, or how it changed.
pub fn version(skill: &SkillDiff) -> Option<String> {
    let (from, to) = (skill.from.as_ref(), skill.to.as_ref());
    shift(from, to, |side| side.version.clone()).or_else(|| to.or(from)?.version.clone())
}

/// What a skill is called in a diff, which is also the folder that its files are shown in.
pub fn label(skill: &SkillDiff) -> String {
    skill.copy.as_ref().map_or_else(|| skill.label(), |copy| copy.path.clone())
}

/// How many skills, files and lines changed.
pub fn totals(pack: &PackDiff) -> String {
    let count = |status| pack.skills.iter().filter(|skill| skill.status == status).count();
    let [added, removed, changed] = [DiffStatus::Added, DiffStatus::Removed, DiffStatus::Changed].map(count);
    format!("{} added, {removed} removed, {changed} changed; {}", text::count(added, "skill"), amount(pack.files()))
}

/// How many files and lines changed.
pub fn amount<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> String {
    let sum = |(count, added, removed), file: &FileDiff| (count + 1, added + file.added, removed + file.removed);
    let (count, added, removed) = files.into_iter().fold((0, 0, 0), sum);
    format!("{}, +{added} -{removed}", text::count(count, "file"))
}

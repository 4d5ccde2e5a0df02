//! The report's account of what changed: each pack, its skills, and the lines of their files.

use std::fmt::Display;

use super::html::Html;
use crate::base::text;
use crate::diff::{Diff, DiffStatus, FileDiff, NoPatch, PackDiff, PackState, SkillDiff, SkillState};

/// How much of the patches the page holds, in all and of one file. More would make it slow to open.
const PAGE_BYTES: usize = 3 << 20;
const FILE_BYTES: usize = 128 << 10;

/// A diff, and the lock or revision that it starts from.
#[derive(Debug, Clone, Copy)]
pub struct Changes<'a> {
    /// What the user called the old side.
    pub since: &'a str,
    /// What differs from it.
    pub diff: &'a Diff,
}

struct Section<'a> {
    html: &'a mut Html,
    /// How many more bytes of patches fit.
    room: usize,
}

pub(super) fn section(html: &mut Html, changes: Changes<'_>) {
    html.put(r#"<section id="changes"><h2>Changes <small>since {}</small></h2><div class="card">"#, &[&changes.since]);
    let mut packs: Vec<_> = changes.diff.packs.iter().collect();
    // Edits to what was already trusted come first, so that a large new pack cannot crowd them out.
    packs.sort_by_key(|pack| pack.status != DiffStatus::Changed);
    let mut section = Section { html, room: PAGE_BYTES };
    packs.iter().for_each(|pack| section.pack(pack));
    if packs.is_empty() {
        html.raw(r#"<p class="note">Nothing that is pinned has changed.</p>"#);
    }
    html.raw("</div></section>");
}

impl Section<'_> {
    fn pack(&mut self, pack: &PackDiff) {
        self.html.put(r#"<div class="pack"><h3>{} "#, &[&pack.name]);
        self.html.chip(pack.status.name(), pack.status.name());
        self.html.raw("</h3><dl>");
        let sides = [pack.from.as_ref(), pack.to.as_ref()];
        let revision = |side: &PackState| match &side.rev {
            Some(rev) => format!("{rev} ({})", side.commit.short()),
            None => side.commit.short(),
        };
        let all = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
        self.fact("Source", sides, |side| Some(side.url.to_string()));
        self.fact("Revision", sides, |side| Some(revision(side)));
        self.fact("Licence", sides, |side| side.licence.clone());
        self.fact("Kept", sides, |side| all(side.kept.iter().map(|commit| commit.short()).collect()));
        self.fact("Overrides", sides, |side| all(side.overrides.iter().map(ToString::to_string).collect()));
        self.html.raw("</dl></div>");
        let mut skills: Vec<_> = pack.skills.iter().collect();
        skills.sort_by_key(|skill| (skill.status != DiffStatus::Changed, skill.status));
        skills.into_iter().for_each(|skill| self.skill(skill));
        if !pack.shared.is_empty() {
            self.open_row(&"Shared files", pack.status, &pack.shared, None);
            self.close_row(&pack.shared);
        }
    }

    fn skill(&mut self, skill: &SkillDiff) {
        self.open_row(&skill.id, skill.status, &skill.files, Some(skill));
        self.html.raw("<dl>");
        let sides = [skill.from.as_ref(), skill.to.as_ref()];
        if skill.status == DiffStatus::Changed {
            self.fact("Id", sides, |side: &SkillState| Some(side.id.to_string()));
        }
        self.fact("Folder", sides, |side| Some(side.path.to_string()));
        self.fact("Version", sides, |side| side.version.clone());
        self.fact("Licence", sides, |side| side.licence.clone());
        for change in &skill.grants {
            for (verb, details) in [("Gains", &change.added), ("Loses", &change.removed)] {
                for detail in details {
                    self.html.put("<dt>{} {}</dt><dd><code>{}</code></dd>", &[&verb, &change.grant, detail]);
                }
            }
        }
        self.html.raw("</dl>");
        self.close_row(&skill.files);
    }

    /// Names a fact that differs between the sides, or that the only side has.
    fn fact<T>(&mut self, name: &str, sides: [Option<&T>; 2], of: impl Fn(&T) -> Option<String>) {
        match sides.map(|side| side.map(&of)) {
            [Some(old), Some(new)] if old != new => {
                let [old, new] = [old, new].map(|value| value.unwrap_or_else(|| "none".to_owned()));
                self.html.put("<dt>{}</dt><dd>{} → {}</dd>", &[&name, &old, &new]);
            }
            [None, Some(Some(only))] | [Some(Some(only)), None] => {
                self.html.put("<dt>{}</dt><dd>{}</dd>", &[&name, &only])
            }
            _ => {}
        }
    }

    fn open_row(&mut self, name: &dyn Display, status: DiffStatus, files: &[FileDiff], skill: Option<&SkillDiff>) {
        let (added, removed) = files.iter().fold((0, 0), |sum, file| (sum.0 + file.added, sum.1 + file.removed));
        self.html.put(
            r#"<details><summary class="line"><span><b>{}</b> <small>{}, +{} −{}</small></span><span class="chips">"#,
            &[name, &text::count(files.len(), "file"), &added, &removed],
        );
        for change in skill.iter().flat_map(|skill| &skill.grants).filter(|change| !change.added.is_empty()) {
            self.html.chip("high", format_args!("gains {}", change.grant));
        }
        let sides = skill.and_then(|skill| skill.from.as_ref().zip(skill.to.as_ref()));
        if sides.is_some_and(|(old, new)| old.licence != new.licence) {
            self.html.chip("medium", "new licence");
        }
        self.html.raw(r#"</span><span class="chips">"#);
        self.html.chip(status.name(), status.name());
        self.html.raw(r#"</span></summary><div class="body">"#);
    }

    fn close_row(&mut self, files: &[FileDiff]) {
        files.iter().for_each(|file| self.file(file));
        self.html.raw("</div></details>\n");
    }

    fn file(&mut self, file: &FileDiff) {
        let remarks = [
            Some(file.status.name()),
            file.new_mode().map(|executable| if executable { "now executable" } else { "no longer executable" }),
            file.unshown.map(|why| if why == NoPatch::Binary { "binary" } else { "too large to compare" }),
        ];
        let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join(", ");
        self.html.put(r#"<div class="file"><h3><code>{}</code> <small>{}</small></h3><pre>"#, &[&file.path, &remarks]);
        let patch = if file.status == DiffStatus::Removed { "" } else { &file.patch };
        let head = &patch[..patch.floor_char_boundary(self.room.min(FILE_BYTES))];
        let (shown, rest) = patch.split_at(head.rfind('\n').map_or(0, |newline| newline + 1));
        self.room -= shown.len();
        let lines: Vec<_> = shown.split_terminator('\n').collect();
        for run in lines.chunk_by(|a, b| a.chars().next() == b.chars().next()) {
            let run = run.join("\n");
            let markup = match run.chars().next() {
                Some('+') => "<ins>{}</ins>",
                Some('-') => "<del>{}</del>",
                Some('@') => r#"<span class="hunk">{}</span>"#,
                _ => "<span>{}</span>",
            };
            self.html.put(markup, &[&run]);
        }
        if !rest.is_empty() {
            let left = text::count(rest.lines().count(), "more line");
            self.html.put(r#"<span class="cut">{} not shown here: see skillhold diff</span>"#, &[&left]);
        }
        self.html.raw("</pre></div>");
    }
}

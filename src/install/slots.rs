//! Every place where a copy should be, or once was.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::narrow::Narrowing;
use super::{Change, ChangeKind, Folder, Placement, Room, Scan, State};
use crate::base::error::Result;
use crate::base::remedy::Remedy;
use crate::catalog::{Pin, PinnedSkill};
use crate::git::work_tree::{self, Ignored};
use crate::model::{Digest, GitId, RelPath, SKILL_FILE, SkillId};
use crate::project::{PackSpec, Project};
use crate::skill::plugin::{CLAUDE_MANIFEST, STANDARD_MANIFEST};
use crate::source::Source;

/// Why a slot exists.
#[derive(Debug, Clone, Copy)]
pub(super) enum Purpose<'a> {
    /// The folder gets this skill, if consent and policy agree.
    Skill(PinnedSkill<'a>, &'a PackSpec),
    /// The project's own folder of this name wins.
    Overridden,
    /// A copy was written here, and is wanted no more.
    Leftover,
}

/// One id in one folder.
#[derive(Debug)]
pub(super) struct Slot<'a> {
    pub folder: Folder,
    pub id: SkillId,
    pub purpose: Purpose<'a>,
    /// The digests of what skillhold wrote here.
    pub ours: BTreeSet<Digest>,
    /// What the folder here is held against.
    pub room: Room<'a>,
    /// Whether the folder here is where the skill is written, in a checkout of its own pack.
    pub is_source: bool,
}

/// Tells a pack's own source folders from copies that look the same. It asks each repository once.
#[derive(Default)]
pub(super) struct Sources(HashMap<(PathBuf, GitId), bool>);

impl Sources {
    /// Whether `folder` lies at `path` in a checkout of the repository that has `commit`.
    pub fn has(&mut self, folder: &Path, path: &RelPath, commit: GitId) -> bool {
        let top = folder.ancestors().nth(path.components().count());
        let Some(top) = top.filter(|top| path.under(top) == folder) else { return false };
        *self.0.entry((top.to_owned(), commit)).or_insert_with(|| work_tree::has_commit(top, commit)) && folder.exists()
    }
}

/// The slots of `pins`, and of recorded copies that no other locked pack owns.
pub(super) fn slots<'a>(project: &'a Project, pins: &[Pin<'a>], state: &State) -> Result<Vec<Slot<'a>>> {
    let (mut purposes, placement) = (BTreeMap::new(), Placement::of(project));
    for pin in pins {
        let spec = project.entry(pin.name)?.0;
        for folder in state.folders_of(project, spec)? {
            let units = placement.units(project, &folder, *pin)?;
            let copies = &mut purposes.entry(folder.name.clone()).or_insert_with(|| (folder, BTreeMap::new())).1;
            copies.extend(units.into_iter().map(|skill| {
                let is_overridden = pin.pack.choice.overrides.contains(skill.id);
                (skill.id.clone(), if is_overridden { Purpose::Overridden } else { Purpose::Skill(skill, spec) })
            }));
        }
    }
    let others = project.lock.packs.iter().filter(|(name, _)| !pins.iter().any(|pin| pin.name == *name));
    let others: HashSet<_> =
        others.flat_map(|(name, pack)| pack.pin.units.keys().chain(placement.skill_names(name))).collect();
    for (folder, ids) in state.folders(project) {
        let copies = &mut purposes.entry(folder.name.clone()).or_insert_with(|| (folder, BTreeMap::new())).1;
        for id in ids.into_iter().filter(|id| !others.contains(id)) {
            let is_overridden = pins.iter().any(|pin| pin.pack.choice.overrides.contains(&id));
            copies.entry(id).or_insert(if is_overridden { Purpose::Overridden } else { Purpose::Leftover });
        }
    }
    let (mut slots, mut sources) = (Vec::new(), Sources::default());
    let narrowing = Narrowing::new(project)?;
    for (folder, copies) in purposes.into_values() {
        for (id, purpose) in copies.into_iter().filter(|(id, _)| !state.links.has(id)) {
            let is_source = matches!(purpose, Purpose::Skill(skill, _)
                if sources.has(&folder.copy(&id), &skill.locked.path, skill.pin.revision.commit));
            let ours: BTreeSet<_> = state.digests(&folder, &id).filter(|_| !is_source).cloned().unwrap_or_default();
            let room = match purpose {
                Purpose::Skill(skill, _) => Room::of(project, &skill),
                _ => Room::unpinned(project, &id, state.writable.iter()),
            };
            let room = room.after(ours.iter().copied());
            slots.push(narrowing.apply(Slot { folder: folder.clone(), id, purpose, ours, room, is_source }));
        }
    }
    Ok(slots)
}

impl<'a> Slot<'a> {
    /// What is here, if anything is.
    pub fn scan(&self) -> Result<Option<Scan>> {
        Scan::of(&self.folder.copy(&self.id), &self.room)
    }

    /// Whether the real folder of a skill or a plugin is here. skillhold writes nothing else, whatever a record says.
    pub fn holds_skill(&self) -> bool {
        let path = self.folder.copy(&self.id);
        // After a passing fault, a copy that counted as gone would be forgotten and stay for good.
        let is_lasting = |error: io::Error| matches!(error.kind(), NotFound | NotADirectory | PermissionDenied);
        let has = |file: &&str| !path.join(file).symlink_metadata().is_err_and(is_lasting);
        !path.is_symlink() && [SKILL_FILE, CLAUDE_MANIFEST, STANDARD_MANIFEST].iter().any(has)
    }

    /// Whether git has deleted a committed copy here with its `.gitignore`, and would now commit the user's files.
    pub fn holds_remains(&self) -> bool {
        let path = self.folder.copy(&self.id);
        let was_copy = !self.ours.is_empty() && self.folder.path.ends_with("skills") && !path.is_symlink();
        if !was_copy || !self.room.project.is_in_git() || !path.is_dir() || work_tree::is_top(&path) {
            return false;
        }
        let Ok(mut git) = Ignored::new(&self.folder.path) else { return false };
        let mut files = WalkDir::new(&path).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
        !git.tracks(&path, true) && files.any(|file| git.has(file.path()).is_ok_and(|is_ignored| !is_ignored))
    }

    /// Whether the folder here is a copy that skillhold wrote and nobody changed.
    pub fn is_unchanged(&self, scan: &Scan) -> bool {
        // Only skillhold makes a disarmed copy, so one that came by a clone is known with no record.
        let disarmed = self.skill().into_iter().flat_map(|skill| skill.locked.disarmed.values());
        self.ours.iter().chain(disarmed).any(|digest| scan.matches(*digest))
    }

    /// Whether the folder here is the skill with all its grants, where its copy has to do without some.
    pub fn is_armed(&self, scan: &Scan) -> bool {
        let skill = self.skill().filter(|skill| skill.disarm().is_some());
        skill.is_some_and(|skill| scan.matches(skill.locked.copy_digest(None)))
    }

    /// What tells its skill from other builds of it.
    pub fn build(&self) -> Option<(&'a SkillId, &'a RelPath)> {
        self.skill().map(|skill| (skill.id, &skill.locked.path))
    }

    fn skill(&self) -> Option<PinnedSkill<'a>> {
        match self.purpose {
            Purpose::Skill(skill, _) => Some(skill),
            _ => None,
        }
    }

    /// Whether this is the user's link to the same skill's copy in another of the pack's folders.
    pub fn links_to_twin(&self, scan: &Scan, project: &Project) -> bool {
        let (Purpose::Skill(_, spec), [(path, true)]) = (self.purpose, &scan.strays[..]) else { return false };
        let Some(target) = gix::path::realpath(&scan.root).ok().filter(|_| path.is_empty()) else { return false };
        Folder::of_pack(project, spec).is_ok_and(|folders| folders.iter().any(|folder| folder.copy(&self.id) == target))
    }

    /// Whether this is a link to one of `copies`. Once that is removed, the link would break, and keep a new copy out.
    pub fn links_to(&self, copies: &HashSet<PathBuf>) -> bool {
        let path = self.folder.copy(&self.id);
        path.is_symlink() && gix::path::realpath(&path).is_ok_and(|target| copies.contains(&target))
    }

    /// How the folder here differs from what was written, or else from what is pinned.
    pub fn changes(&self, scan: &Scan, project: &Project) -> Vec<Change> {
        match (
            self.skill().filter(|skill| self.ours.is_empty() || self.ours.contains(&skill.installed())),
            self.ours.first(),
        ) {
            (Some(skill), _) => {
                scan.changes(skill.installed(), skill.installed_files().ok().as_ref().map(|files| files.tree()))
            }
            (None, Some(written)) => scan.changes(*written, project.store.tree(*written).ok().as_ref()),
            (None, None) => Vec::new(),
        }
    }

    /// The next step for a folder here that has these changes.
    pub fn mending(&self, changes: &[Change]) -> Remedy {
        match self.purpose {
            _ if self.is_source => Remedy::UpdateFromSource,
            Purpose::Leftover => Remedy::MoveLeftover,
            _ => match mending(self.room.project, &self.id, changes) {
                Remedy::ReplaceEdited
                | Remedy::ReplaceUnpatchable
                | Remedy::EditSource(_)
                | Remedy::OverrideInherited(_)
                    if self.ours.is_empty() =>
                {
                    Remedy::ReplaceUnrecorded
                }
                // A patch made from the copy of an earlier pin would undo what upstream has changed since.
                Remedy::ReplaceEdited if self.skill().is_some_and(|skill| !self.ours.contains(&skill.installed())) => {
                    Remedy::ReplaceUnpatchable
                }
                remedy => remedy,
            },
        }
    }
}

/// The next step for a copy that another project has too.
pub(super) const SHARED: &str = "another of your projects, or your global (-g) packs, installed that copy: pin the same commit in both, or \
     rename the skill in one";

/// The next step for a copy of `id` with these changes.
pub(super) fn mending(project: &Project, id: &SkillId, changes: &[Change]) -> Remedy {
    if changes.iter().any(|change| change.kind == ChangeKind::LineEndings) {
        return Remedy::KeepLineEndings;
    }
    if !changes.is_empty() && changes.iter().all(|change| change.danger.is_some()) {
        return Remedy::RemoveAdded;
    }
    let entries = changes.iter().map(|change| Some(escaped(&format!("{id}/{}", change.to_declare.as_ref()?))));
    match entries.collect::<Option<BTreeSet<_>>>().filter(|entries| !entries.is_empty()) {
        Some(entries) => {
            Remedy::DeclareWritable { paths: Vec::from_iter(entries), is_global: project.settings.global.is_some() }
        }
        None => keeping_edits(project, id),
    }
}

/// Where the edits to a copy of `id` belong.
fn keeping_edits(project: &Project, id: &SkillId) -> Remedy {
    let found = project.lock.packs.iter().find_map(|(name, pack)| Some((name, pack, pack.pin.units.get(id)?)));
    // Any other copy is of one skill out of a plugin.
    let Some((name, pack, unit)) = found else { return Remedy::ReplaceUnpatchable };
    let is_in_project = |path: &str| project.checkout().resolve(path).is_ok_and(|real| real.starts_with(&project.root));
    match &pack.source {
        Source::Folder(path) if pack.baseline.is_none() && is_in_project(path.as_str()) => {
            let names = [path.as_str(), unit.path.as_str()].into_iter().filter(|path| *path != ".");
            Remedy::EditSource(format!("./{}", Vec::from_iter(names).join("/")))
        }
        _ if pack.baseline.is_some() => Remedy::OverrideInherited(name.to_string()),
        _ if pack.pin.builds.values().any(|builds| builds.contains_key(id)) => Remedy::ReplaceUnpatchable,
        _ => Remedy::ReplaceEdited,
    }
}

/// The glob that matches only `path`.
pub(super) fn escaped(path: &str) -> String {
    path.chars().flat_map(|c| "*?[\\".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

//! Brings the agents' folders in line with the lock. Only unchanged copies are replaced or removed.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Serialize;

use super::record::copies_of_others;
use super::slots::{Purpose, SHARED, Slot, slots};
use super::stage::Stage;
use super::{Change, Disabled, Folder, Scan, SkillGrant, State, Withheld, check_copy, executables, git_files};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::remedy::Remedy;
use crate::base::{parallel, text};
use crate::catalog::{Pin, PinnedSkill};
use crate::model::{Grant, RelPath, SkillId};
use crate::project::Project;
use crate::trust::Gate;

/// How to treat what is in the way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Options {
    /// Move an edited or foreign folder to a backup instead of skipping it.
    pub force: bool,
    /// Write to folders outside the project, without asking.
    pub allow_outside: bool,
}

/// A folder that was left alone because it is not an unchanged copy.
#[derive(Debug, Clone, Serialize)]
pub struct Conflict {
    /// The folder.
    pub path: String,
    /// How it differs.
    pub changes: Vec<Change>,
    /// The next step.
    #[serde(skip)]
    hint: Remedy,
}

/// What an installation did, and what it could not do.
#[derive(Debug, Default, Serialize)]
pub struct Installed {
    /// The folders that hold copies.
    pub folders: BTreeSet<String>,
    /// Copies written or replaced.
    pub written: usize,
    /// The directories that those went to.
    #[serde(skip)]
    pub(crate) written_to: BTreeSet<String>,
    /// The skills that those are copies of.
    #[serde(skip)]
    pub(crate) fresh: HashSet<SkillId>,
    /// Copies that were already right.
    pub unchanged: usize,
    /// Copies removed.
    pub removed: usize,
    /// The grants of the copies that were written, unless the copy before had them too.
    pub granted: Vec<SkillGrant>,
    /// The skills whose grants were listed before anything was written.
    #[serde(skip)]
    pub(crate) shown: HashSet<SkillId>,
    /// The user's files in the copies that usually hold keys.
    #[serde(skip)]
    pub(crate) key_files: Vec<PathBuf>,
    /// Skills whose copies do without a grant that has no consent.
    pub disarmed: Vec<Withheld>,
    /// Skills that get no copy, because a grant has no consent.
    pub held_back: Vec<Withheld>,
    /// Folders that match a held-back skill, and were left because skillhold did not write them.
    pub unconsented: Vec<String>,
    /// Folders that were skipped.
    pub conflicts: Vec<Conflict>,
    /// Where each folder has gone that `force` moved, or that was edited just as it was replaced.
    #[serde(serialize_with = "lossy")]
    pub backups: BTreeMap<String, PathBuf>,
    /// Why policy refuses each skill that it refuses.
    #[serde(skip)]
    pub refused: Vec<(SkillId, Error)>,
    /// Whatever else went wrong.
    #[serde(skip)]
    pub failures: Vec<Error>,
}

fn lossy<S: serde::Serializer>(backups: &BTreeMap<String, PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(backups.iter().map(|(folder, backup)| (folder, backup.to_string_lossy())))
}

/// Whether a skill may be copied.
pub(super) enum Standing {
    Allowed,
    HeldBack(Vec<Grant>),
    Refused(Error),
}

impl Standing {
    /// The standing of a skill whose verified bytes have these `unconsented` grants.
    pub fn of(skill: &PinnedSkill<'_>, unconsented: Vec<Grant>, gate: &Gate) -> Result<Self> {
        match skill.admit(gate) {
            Err(error) if error.kind() == ErrorKind::Policy => Ok(Self::Refused(error)),
            Err(error) => Err(error),
            Ok(()) if unconsented.is_empty() => Ok(Self::Allowed),
            Ok(()) => Ok(Self::HeldBack(unconsented)),
        }
    }
}

/// A copy that was found to be just what the lock says, so that it need not be derived from the store.
struct RightCopy {
    unconsented: Vec<Grant>,
    key_files: Vec<PathBuf>,
}

impl RightCopy {
    fn at(slot: &Slot<'_>) -> Option<Self> {
        let Purpose::Skill(skill, _) = slot.purpose else { return None };
        // One that was written for another pin is about to be replaced.
        let may_be_right = slot.ours.is_empty() || slot.ours.contains(&skill.installed());
        let scan = may_be_right.then(|| slot.scan().ok())???;
        let is_right = scan.litter.is_empty() && scan.matches(skill.installed());
        let unconsented = is_right.then(|| scan.unconsented(&skill).ok())??;
        executables::remember(slot.room.project, &scan.tree);
        Some(Self { unconsented, key_files: scan.key_files() })
    }
}

enum Done {
    Written(Vec<SkillGrant>),
    Unchanged,
    Removed,
    Nothing,
    Unconsented,
    /// With the next step.
    Skipped(Vec<Change>, Remedy),
}

/// Installs the skills of `pins`, and removes the copies that nothing wants any more.
///
/// The caller holds the project. It finishes all it can: see [`Installed::failure`].
pub fn install(project: &Project, pins: &[Pin<'_>], gate: &Gate, options: Options) -> Result<Installed> {
    let mut saved = State::load(project)?;
    let mut state = saved.clone();
    let mut report = Installed::default();
    super::links::follow(project, &mut state, &mut saved, options.force, &mut report)?;
    let slots = slots(project, pins, &state)?;
    let mut right = parallel::map(&slots, RightCopy::at);
    let standings = standings(&slots, &right, gate, &mut report);
    let (mut wanted, mut unwanted, mut stages) = (Vec::new(), Vec::new(), HashMap::new());
    for (place, slot) in slots.iter().enumerate() {
        if !stages.contains_key(&slot.folder.name) {
            stages.insert(&slot.folder.name, Stage::new(project, &slot.folder.path)?);
        }
        match (slot.purpose, standings.get(&slot.build())) {
            (Purpose::Skill(skill, _), Some(Standing::Allowed)) => wanted.push((place, slot, Some(skill), false)),
            (Purpose::Skill(..), None) => {}
            (_, standing) => unwanted.push((place, slot, None, matches!(standing, Some(Standing::Refused(_))))),
        }
    }
    // Recorded first, so that a copy written just before a kill is still known as ours.
    for (slot, skill) in wanted.iter().filter_map(|(_, slot, skill, _)| Some((slot, (*skill)?))) {
        if !slot.is_source {
            state.claim(&slot.folder, &slot.id, skill.installed());
        }
    }
    state.note_writable(project);
    state.save(project, &mut saved)?;
    let others = OnceLock::new();
    // Removals go first: where case is ignored, an old id and a new one can be one folder.
    for jobs in [unwanted, wanted] {
        let outcomes = parallel::map(&jobs, |&(place, slot, skill, is_refused)| {
            let stage = stages
                .get(&slot.folder.name)
                .ok_or_else(|| Error::io("no temporary directory was prepared for this copy"))?;
            if let Some(Some(copy)) = right.get(place).filter(|_| skill.is_some() && !stage.was_interrupted()) {
                return Ok((Done::Unchanged, None, copy.key_files.clone()));
            }
            let mut work = Work {
                project,
                slot,
                stage,
                others: &others,
                force: options.force && !slot.is_source,
                backup: None,
                key_files: Vec::new(),
            };
            let earlier_backup = stage.resume(&slot.room, &slot.folder.copy(&slot.id))?;
            let done = match (skill, standings.get(&slot.build())) {
                (Some(skill), Some(Standing::Allowed)) => work.put(skill),
                _ => work.withdraw(is_refused),
            };
            match (done, work.backup.or(earlier_backup)) {
                (Err(error), Some(backup)) => {
                    Err(error.also(format_args!("what was there is now at {}", text::path(&backup))))
                }
                (done, backup) => Ok((done?, backup, work.key_files)),
            }
        });
        let mut removed = HashSet::new();
        for ((_, slot, skill, _), outcome) in jobs.into_iter().zip(outcomes) {
            match outcome {
                Ok((done, backup, key_files)) => {
                    removed.extend(matches!(done, Done::Removed).then(|| slot.folder.copy(&slot.id)));
                    report.key_files.extend(key_files);
                    let ours = if slot.is_source || matches!(done, Done::Skipped(..)) {
                        slot.ours.clone()
                    } else {
                        skill.iter().map(|skill| skill.installed()).collect()
                    };
                    state.set(&slot.folder, &slot.id, ours);
                    report.count(slot, done, backup);
                }
                Err(error) => report.failures.push(error),
            }
        }
        // A disabled skill's copy may come back, and the link may be committed.
        let disabled = LazyCell::new(|| Disabled::load(project).unwrap_or_default());
        let is_off = |slot: &Slot<'_>| disabled.0.contains(&slot.id);
        for slot in slots.iter().filter(|slot| !removed.is_empty() && slot.links_to(&removed) && !is_off(slot)) {
            let Some(stage) = stages.get(&slot.folder.name) else { continue };
            let backup = stage.back_up(project, &slot.folder.copy(&slot.id))?;
            report.backups.insert(slot.folder.shown(&slot.id), backup);
        }
        if report.removed > 0 || !report.failures.is_empty() {
            right.clear();
        }
    }
    report.granted.sort_by(|a, b| (&a.id, a.grant).cmp(&(&b.id, b.grant)));
    report.granted.dedup_by(|a, b| (&a.id, a.grant, &a.details) == (&b.id, b.grant, &b.details));
    state.note_profiles(project);
    let folders: BTreeSet<_> = slots.iter().map(|slot| &slot.folder).collect();
    for folder in folders.into_iter().filter(|folder| project.settings.global.is_none() && !folder.is_outside(project))
    {
        let marked = git_files::mark_copies(project, folder, state.ids(folder), report.written > 0);
        report.failures.extend(marked.err());
    }
    // A folder that the record forgets is never visited again, so its stage goes first.
    if let Err(error) = stages.values().try_for_each(Stage::clear) {
        report.failures.push(error);
        return Ok(report);
    }
    if report.failures.is_empty() {
        state.removing.clear();
        if report.conflicts.is_empty() {
            state.writable.clear();
            state.note_writable(project);
        }
    }
    state.save(project, &mut saved)?;
    Ok(report)
}

/// Judges each build of a skill once, however many folders it goes to. One that cannot be read has no standing.
fn standings<'a>(
    slots: &[Slot<'a>],
    right: &[Option<RightCopy>],
    gate: &Gate,
    report: &mut Installed,
) -> HashMap<Option<(&'a SkillId, &'a RelPath)>, Standing> {
    let skills = slots.iter().zip(right).filter_map(|(slot, copy)| match slot.purpose {
        Purpose::Skill(skill, _) => Some((slot.build(), (skill, copy))),
        _ => None,
    });
    let skills: Vec<_> = skills.collect::<BTreeMap<_, _>>().into_values().collect();
    let judged = parallel::map(&skills, |(skill, copy)| match copy {
        Some(copy) => Standing::of(skill, copy.unconsented.clone(), gate),
        None => Standing::of(skill, skill.unconsented()?, gate),
    });
    let mut standings = HashMap::new();
    for ((skill, _), standing) in skills.into_iter().zip(judged) {
        match &standing {
            Ok(Standing::Allowed) => {
                report.disarmed.extend(skill.disarm().map(|disarm| Withheld::disarmed(&skill, disarm)))
            }
            Ok(Standing::HeldBack(grants)) => report.held_back.push(Withheld::held_back(&skill, grants)),
            Ok(Standing::Refused(error)) => report.refused.push((skill.id.clone(), error.clone())),
            Err(error) => report.failures.push(error.clone()),
        }
        standings.extend(standing.ok().map(|standing| (Some((skill.id, &skill.locked.path)), standing)));
    }
    // The builds of a skill, and the skills of a plugin, are reported under one id.
    for withheld in [&mut report.disarmed, &mut report.held_back] {
        withheld.sort_by(|a, b| (&a.id, b.grants.len()).cmp(&(&b.id, a.grants.len())));
        withheld.dedup_by(|a, b| a.id == b.id && a.grants.iter().all(|grant| b.grants.contains(grant)));
    }
    report.refused.dedup_by(|a, b| a.0 == b.0);
    standings
}

/// The work on one slot.
struct Work<'a> {
    project: &'a Project,
    slot: &'a Slot<'a>,
    stage: &'a Stage,
    /// The copies of the user's other projects, read only before something is removed or replaced.
    others: &'a OnceLock<HashSet<PathBuf>>,
    force: bool,
    backup: Option<PathBuf>,
    key_files: Vec<PathBuf>,
}

impl Work<'_> {
    fn is_shared(&self, target: &Path) -> bool {
        self.others.get_or_init(|| copies_of_others(self.project)).contains(target)
    }

    fn skip(&self, scan: &Scan) -> Done {
        let changes = self.slot.changes(scan, self.project);
        let hint = self.slot.mending(&changes);
        Done::Skipped(changes, hint)
    }

    fn put(&mut self, skill: PinnedSkill<'_>) -> Result<Done> {
        let Self { project, slot, stage, .. } = *self;
        let target = slot.folder.copy(&slot.id);
        let build = |old: Option<&Scan>| {
            let files = skill.installed_files()?;
            executables::remember(project, files.tree());
            let uses = skill.consented_in(&files)?;
            let before = old.filter(|_| !uses.is_empty()).and_then(|old| old.grants().ok()).unwrap_or_default();
            Ok::<_, Error>((stage.build(&files)?, Done::Written(SkillGrant::since(&skill, &uses, &before, true))))
        };
        let Some(scan) = slot.scan()? else {
            let (built, written) = build(None)?;
            let placed = stage.place(&built, &target).map(|()| written);
            // Another project that shares this folder may have just written the same copy.
            return placed
                .or_else(|error| check_copy(project, &skill, &target).map(|()| Done::Unchanged).or(Err(error)));
        };
        self.key_files = scan.key_files();
        if scan.matches(skill.installed()) {
            executables::remember(project, &scan.tree);
            return scan.clear_litter().map(|()| Done::Unchanged);
        }
        if slot.links_to_twin(&scan, project) {
            return Ok(Done::Unchanged);
        }
        if !self.force && !scan.is_empty() && self.is_shared(&target) {
            let changes = scan.changes(skill.installed(), Some(skill.installed_files()?.tree()));
            return Ok(Done::Skipped(changes, SHARED.into()));
        }
        if slot.is_unchanged(&scan) || scan.is_empty() {
            let (built, written) = build(Some(&scan))?;
            self.backup = stage.replace(&slot.room, &built, &scan)?;
            return Ok(written);
        }
        if !self.force {
            return Ok(if slot.is_armed(&scan) { Done::Unconsented } else { self.skip(&scan) });
        }
        let (built, written) = build(None)?;
        self.stage.force(&self.slot.room, &built, &scan, &mut self.backup).map(|()| written)
    }

    fn withdraw(&mut self, is_refused: bool) -> Result<Done> {
        let (Self { project, slot, stage, .. }, target) = (&*self, self.slot.folder.copy(&self.slot.id));
        let is_known = matches!(slot.purpose, Purpose::Skill(..)) || (!slot.ours.is_empty() && slot.holds_skill());
        if !is_known {
            if slot.holds_remains() && !self.is_shared(&target) {
                self.backup = Some(stage.back_up(project, &target)?);
            }
            return Ok(Done::Nothing);
        }
        let Some(scan) = slot.scan()? else { return Ok(Done::Nothing) };
        let is_pinned = matches!(slot.purpose, Purpose::Skill(skill, _) if scan.matches(skill.installed()));
        if slot.is_source || self.is_shared(&target) {
            return Ok(if is_pinned { Done::Unconsented } else { Done::Nothing });
        }
        if slot.is_unchanged(&scan) || (is_pinned && is_refused) {
            self.backup = stage.remove(&slot.room, &scan)?;
            return Ok(Done::Removed);
        }
        match slot.purpose {
            Purpose::Overridden => Ok(Done::Nothing),
            _ if slot.links_to_twin(&scan, project) => Ok(Done::Nothing),
            _ if self.force => {
                self.backup = Some(self.stage.back_up(self.project, &target)?);
                Ok(Done::Removed)
            }
            _ if is_pinned => Ok(Done::Unconsented),
            _ => Ok(self.skip(&scan)),
        }
    }
}

impl Installed {
    fn count(&mut self, slot: &Slot<'_>, done: Done, backup: Option<PathBuf>) {
        let path = || slot.folder.shown(&slot.id);
        self.backups.extend(backup.map(|backup| (path(), backup)));
        if matches!(done, Done::Written(_) | Done::Unchanged) && !self.folders.contains(&slot.folder.name) {
            self.folders.insert(slot.folder.name.clone());
        }
        match done {
            Done::Written(grants) => {
                self.written += 1;
                self.written_to.insert(slot.folder.name.clone());
                self.fresh.insert(slot.id.clone());
                self.granted.extend(grants);
            }
            Done::Unchanged => self.unchanged += 1,
            Done::Removed => self.removed += 1,
            Done::Nothing => {}
            Done::Unconsented => self.unconsented.push(path()),
            Done::Skipped(changes, hint) => self.conflicts.push(Conflict { path: path(), changes, hint }),
        }
    }

    /// Counts an unchanged copy in `folder` as written, because it was changed just before.
    pub(crate) fn count_as_written(&mut self, folder: &Folder) {
        (self.written, self.unchanged) = (self.written + 1, self.unchanged.saturating_sub(1));
        self.written_to.insert(folder.name.clone());
    }

    /// The first failure, or else the error that names the skipped folders.
    pub fn failure(&self) -> Option<Error> {
        let skipped = || {
            let lines = self
                .conflicts
                .iter()
                .flat_map(|conflict| conflict.changes.iter().map(|change| format!("{}: {change}", conflict.path)));
            let message = format!(
                "skipped {} with local changes:{}",
                text::count(self.conflicts.len(), "directory"),
                text::indented(lines, 40)
            );
            let hints: BTreeSet<_> = self.conflicts.iter().map(|conflict| conflict.hint.clone()).collect();
            Error::mismatch(message).hint(Remedy::All(Vec::from_iter(hints)))
        };
        self.failures.first().cloned().or_else(|| (!self.conflicts.is_empty()).then(skipped))
    }

    /// The error that sums up what policy refuses.
    pub fn refusal(&self) -> Option<Error> {
        let ((_, first), more) = self.refused.split_first()?;
        let ids = text::some_of(more.iter().map(|(id, _)| id), 40);
        Some(if more.is_empty() { first.clone() } else { first.clone().also(format_args!("also refused: {ids}")) })
    }
}

//! Checks each skill where it is delivered from, and writes nothing.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::apply::Standing;
use super::listing::{Listing, listings_of};
use super::slots::{Purpose, Slot, mending, slots};
use super::{AGENTS, Change, Disabled, Links, Room, Scan, State};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::remedy::Remedy;
use crate::base::{parallel, text};
use crate::catalog::{Pin, PinnedSkill};
use crate::model::{PackName, SKILL_FILE, SkillId};
use crate::project::Project;
use crate::skill::budget::Listed;
use crate::trust::Gate;

/// Something that is not as the lock says.
#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    /// The skill or pack.
    pub id: String,
    /// The copy, or `store`.
    pub path: String,
    /// What is wrong.
    pub message: String,
    /// The files that differ.
    pub changes: Vec<Change>,
    /// Whether policy is what it offends.
    pub refused: bool,
    /// The next step.
    #[serde(skip)]
    pub hint: Option<Remedy>,
}

impl Problem {
    /// The problem that `error` describes.
    pub fn new(id: impl ToString, path: impl ToString, error: &Error) -> Self {
        Self {
            id: id.to_string(),
            path: path.to_string(),
            message: error.to_string(),
            changes: Vec::new(),
            refused: error.kind() == ErrorKind::Policy,
            hint: error.next_step().cloned(),
        }
    }
}

/// What a check found.
#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    /// Skills checked.
    pub skills: usize,
    /// Plugins checked.
    #[serde(skip_serializing_if = "is_zero")]
    pub plugins: usize,
    /// Copies that match the lock.
    pub copies: usize,
    /// What is wrong.
    pub problems: Vec<Problem>,
    /// What policy refuses among the skills that have no copy.
    pub refused: Vec<Problem>,
    /// Skills in the agents' folders that no pack pins: the project's own, or copies that no record knows.
    pub unpinned: Vec<String>,
    /// The packs for which agents read a working folder, which is not checked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub linked: Vec<PackName>,
    /// The user's own files and folders in the copies.
    pub kept: Vec<String>,
    /// Those of them that usually hold keys.
    #[serde(skip)]
    pub(crate) key_files: Vec<PathBuf>,
    /// How much of each agent's prompt the skills take.
    pub listings: Vec<Listing>,
    /// Bytecode caches and Finder files that are not pinned.
    pub litter: Vec<String>,
    /// User-level folders that some agents load instead of the pinned skill.
    #[serde(serialize_with = "lossy")]
    pub masked: Vec<PathBuf>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

fn lossy<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

/// The user-level folders, under a project, whose skills win over the project's.
pub fn masking_folders(project: &Project) -> Vec<PathBuf> {
    let Project { settings, root, .. } = project;
    let is_users_own = settings.global.is_some() || settings.home.as_ref() == Some(root);
    let winners = AGENTS.iter().filter(|agent| agent.user_wins && !is_users_own);
    winners.filter_map(|agent| Some(agent.user_folder(settings)?.join("skills"))).collect()
}

/// Checks that the folder at `path` is a copy of `skill`.
pub fn check_copy(project: &Project, skill: &PinnedSkill<'_>, path: &Path) -> Result<()> {
    let missing = || Error::mismatch(format!("{} is missing", text::path(path))).hint(Remedy::Sync);
    check_scan(project, skill, &Scan::of(path, &Room::of(project, skill))?.ok_or_else(missing)?)
}

/// The same, for a folder that has been hashed.
pub fn check_scan(project: &Project, skill: &PinnedSkill<'_>, scan: &Scan) -> Result<()> {
    let (expected, shown) = (skill.installed(), text::path(&scan.root));
    if scan.matches(expected) {
        return Ok(());
    }
    let changes = scan.changes(expected, skill.installed_files().ok().as_ref().map(|files| files.tree()));
    let error = Error::mismatch(format!("{shown} differs from the lock:{}", text::indented(&changes, 10)));
    Err(error.hint(mending(project, skill.id, &changes)))
}

enum SeenCopy {
    Copy { kept: Vec<String>, key_files: Vec<PathBuf>, litter: Vec<String>, listed: Option<Listed> },
    Nothing,
    Wrong(Problem),
}

/// Checks the copies of `pins`, and the store for each skill that has none or if `also_store`.
pub fn verify_copies(
    project: &Project,
    pins: &[Pin<'_>],
    state: &State,
    gate: &Gate,
    also_store: bool,
) -> Result<Verdict> {
    let slots = slots(project, pins, state)?;
    let mut verdict = Verdict::default();
    let (mut delivered, mut measured) = (HashSet::new(), HashMap::new());
    for (slot, seen) in slots.iter().zip(parallel::map(&slots, |slot| look(project, slot, gate))) {
        match seen? {
            SeenCopy::Copy { kept, key_files, litter, listed } => {
                verdict.key_files.extend(key_files);
                measured.extend(listed.map(|listed| (&slot.id, listed)));
                verdict.copies += 1;
                let shown = |file: &String| format!("{}/{file}", slot.folder.shown(&slot.id));
                verdict.kept.extend(kept.iter().map(shown));
                verdict.litter.extend(litter.iter().map(shown));
                delivered.insert(&slot.id);
            }
            SeenCopy::Wrong(problem) => {
                delivered.insert(&slot.id);
                verdict.problems.push(problem);
            }
            SeenCopy::Nothing => {}
        }
    }
    let skills: Vec<_> = pins.iter().flat_map(|pin| pin.skills()).collect();
    let kept = pins.iter().flat_map(|pin| pin.revisions().skip(1)).flat_map(|pin| pin.skills()).filter(|_| also_store);
    let builds = skills.iter().flat_map(|skill| skill.with_builds().skip(1)).filter(|_| also_store);
    let in_store: Vec<_> = skills
        .iter()
        .copied()
        .filter(|skill| also_store || !delivered.contains(skill.id))
        .chain(kept)
        .chain(builds)
        .collect();
    let damage = parallel::map(&in_store, |skill| {
        Some(Problem::new(skill.id, "store", &skill.files().and_then(|files| files.check()).err()?))
    });
    verdict.problems.extend(damage.into_iter().flatten());
    let has_copies = |pin: &&Pin<'_>| pin.skills().any(|skill| delivered.contains(skill.id));
    for pin in pins
        .iter()
        .filter(|pin| also_store || !has_copies(pin))
        .flat_map(|pin| pin.revisions().filter(|pin| also_store || pin.is_current()))
    {
        verdict.problems.extend(
            pin.shared().and_then(|files| files.check()).err().map(|error| Problem::new(pin.name, "store", &error)),
        );
    }
    if gate.is_active() {
        let uncopied: Vec<_> = skills.iter().filter(|skill| !delivered.contains(skill.id)).collect();
        let of_skills =
            parallel::map(&uncopied, |skill| Some(Problem::new(skill.id, "store", &skill.admit(gate).err()?)));
        verdict.refused = of_skills.into_iter().flatten().filter(|problem| problem.refused).collect();
    }
    verdict.unpinned = unpinned(&slots);
    verdict.linked = state.links.packs.keys().cloned().collect();
    let folders = slots.chunk_by(|a, b| a.folder == b.folder).filter_map(|slots| Some(&slots.first()?.folder));
    verdict.listings = listings_of(project, &folders.collect(), &measured);
    verdict.plugins = pins.iter().map(|pin| pin.revision.plugins()).sum();
    verdict.skills = skills.len() - verdict.plugins;
    verdict.masked = masked(project, &skills);
    Ok(verdict)
}

fn look(project: &Project, slot: &Slot<'_>, gate: &Gate) -> Result<SeenCopy> {
    let path = slot.folder.shown(&slot.id);
    let wrong =
        |what: &str, hint: Remedy| Problem::new(&slot.id, &path, &Error::mismatch(format!("{path} {what}")).hint(hint));
    let skill = match slot.purpose {
        Purpose::Skill(skill, _) => skill,
        Purpose::Leftover if slot.holds_skill() => {
            let is_unchanged = slot.scan()?.is_some_and(|scan| slot.is_unchanged(&scan));
            let hint = if is_unchanged { Remedy::Sync } else { Remedy::BackUpLeftover };
            return Ok(SeenCopy::Wrong(wrong(
                "is a leftover copy: the skill is no longer pinned, or no longer installed in that directory",
                hint,
            )));
        }
        _ => return Ok(SeenCopy::Nothing),
    };
    let Some(scan) = slot.scan()? else {
        let is_due = is_due(&skill, gate);
        return Ok(if is_due { SeenCopy::Wrong(wrong("is missing", Remedy::Sync)) } else { SeenCopy::Nothing });
    };
    if !scan.matches(skill.installed()) {
        if slot.links_to_twin(&scan, project) {
            return Ok(SeenCopy::Nothing);
        }
        if slot.is_armed(&scan) {
            let grants = text::some_of(skill.lacks_consent(&skill.locked.grants), 4);
            return Ok(SeenCopy::Wrong(wrong(
                &format!("is installed, but you have not allowed its grants: {grants}"),
                Remedy::ConsentOrRemove,
            )));
        }
        if slot.is_unchanged(&scan) {
            return Ok(SeenCopy::Wrong(wrong(
                "is out of date: the pin or the allowed grants have changed",
                Remedy::Sync,
            )));
        }
        let changes = slot.changes(&scan, project);
        let problem = wrong(&format!("differs from the lock:{}", text::indented(&changes, 20)), slot.mending(&changes));
        return Ok(SeenCopy::Wrong(Problem { changes, ..problem }));
    }
    let mut litter: Vec<_> = scan.litter.iter().map(|leaf| leaf.name.clone()).collect();
    litter.sort_unstable();
    Ok(match Standing::of(&skill, scan.unconsented(&skill)?, gate) {
        Ok(Standing::Allowed) => SeenCopy::Copy {
            kept: scan.kept_names(),
            key_files: scan.key_files(),
            litter,
            listed: scan.head().map(Listed::of),
        },
        Ok(Standing::HeldBack(grants)) => SeenCopy::Wrong(wrong(
            &format!("is installed, but you have not allowed its grants: {}", text::some_of(grants, 4)),
            Remedy::ConsentOrRemove,
        )),
        Ok(Standing::Refused(error)) | Err(error) => SeenCopy::Wrong(Problem::new(&slot.id, &path, &error)),
    })
}

/// Whether `sync` would write a copy. Where the store cannot tell, the lock only chooses which error is given.
fn is_due(skill: &PinnedSkill<'_>, gate: &Gate) -> bool {
    match skill.unconsented().and_then(|grants| Standing::of(skill, grants, gate)) {
        Ok(standing) => matches!(standing, Standing::Allowed),
        Err(_) => skill.has_allowed_copy(),
    }
}

fn unpinned(slots: &[Slot<'_>]) -> Vec<String> {
    let mut found = Vec::new();
    for slots in slots.chunk_by(|a, b| a.folder == b.folder) {
        let (Some(folder), known) = (slots.first().map(|slot| &slot.folder), slots.iter().map(|slot| &slot.id)) else {
            continue;
        };
        let known: HashSet<_> = known.collect();
        let ids = skill_folders(&folder.path).filter(|id| !known.contains(id) && id.as_str() != SkillId::RESERVED);
        found.extend(ids.filter(|id| folder.copy(id).join(SKILL_FILE).exists()).map(|id| folder.shown(&id)));
    }
    found.sort_unstable();
    found
}

fn skill_folders(folder: &Path) -> impl Iterator<Item = SkillId> + use<> {
    folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The user-level folders that differ from the skill of their name among `skills`, and may be loaded in its place.
pub fn masked(project: &Project, skills: &[PinnedSkill<'_>]) -> Vec<PathBuf> {
    let (mut masked, disabled) = (BTreeSet::new(), LazyCell::new(|| Disabled::yielding(project)));
    let links = LazyCell::new(|| Links::in_force(project));
    for folder in masking_folders(project) {
        let names: HashSet<_> = skill_folders(&folder).collect();
        for skill in skills.iter().filter(|skill| names.contains(skill.id) && !disabled.contains(skill.id)) {
            let path = folder.join(skill.id.as_str());
            let real = dunce::canonicalize(&path).unwrap_or_else(|_| path.clone());
            // Even a true copy hides the edits in a linked directory.
            if links.has(skill.id) || skill.with_builds().all(|build| check_copy(project, &build, &real).is_err()) {
                masked.insert(path);
            }
        }
    }
    masked.into_iter().collect()
}

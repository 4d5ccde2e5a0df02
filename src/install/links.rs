//! Links from the agents' folders to a user's working folder, in place of a pack's copies.
//!
//! Only the user's own record makes a link count. A checkout cannot ship one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::record::{Record, copies_of_others};
use super::stage::Stage;
use super::{Folder, Installed, Room, Scan, State};
use crate::base::error::{Error, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{sys, text};
use crate::git::work_tree::Ignored;
use crate::model::{PackName, RelPath, SkillId};
use crate::project::Project;

/// A working folder that stands in for a pack.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    folder: String,
    /// The skills that it had when it was linked, each with its path in it.
    pub skills: BTreeMap<SkillId, RelPath>,
}

/// The links of one user in one project.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Links {
    /// By the pack that each stands in for.
    pub packs: BTreeMap<PackName, Link>,
    /// The symbolic links that were made, as path and target. No other is ever removed.
    made: BTreeSet<(String, String)>,
    /// By the path of a link, the backup of the copy that it displaced with the user's files.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    displaced: BTreeMap<String, String>,
}

impl Link {
    /// The link to `folder`, which is absolute.
    pub fn new(folder: &Path, skills: BTreeMap<SkillId, RelPath>) -> Self {
        Self { folder: sys::path_to_text(folder), skills }
    }

    /// The working folder.
    pub fn folder(&self) -> PathBuf {
        sys::path_from_text(&self.folder).unwrap_or_default()
    }
}

impl Links {
    /// The links that readers follow: none under `locked` or a policy.
    pub fn in_force(project: &Project) -> Self {
        if project.settings.locked || project.has_policy() {
            return Self::default();
        }
        let mut links = Record::with_user(project.settings.state.as_deref(), &project.root).unwrap_or_default().links;
        links.fit(project);
        links
    }

    /// Drops the packs that `project` no longer has, and the ids that another pack or its own folder has taken.
    pub fn fit(&mut self, project: &Project) {
        self.packs.retain(|name, link| {
            for (other, pack) in &project.lock.packs {
                let is_taken = |id: &SkillId| other != name && pack.pin.units.contains_key(id);
                link.skills.retain(|id, _| !is_taken(id) && !pack.choice.overrides.contains(id));
            }
            project.manifest.packs.contains_key(name)
        });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.packs.is_empty() && self.made.is_empty()
    }

    /// Whether a link stands in for the skill `id`.
    pub fn has(&self, id: &SkillId) -> bool {
        self.packs.values().any(|link| link.skills.contains_key(id))
    }

    /// Refuses any link, for a command that must see only what is pinned.
    pub fn check_none(&self) -> Result<()> {
        let refusal = |(name, link): (&PackName, &Link)| {
            Error::mismatch(format!(
                "{name} is linked to {}, so agents do not get the pinned version",
                text::path(&link.folder())
            ))
            .hint(Remedy::UndoLink(name.to_string()))
        };
        self.packs.iter().next().map(refusal).map_or(Ok(()), Err)
    }

    /// Reminds the user of each link.
    pub fn warn(&self, observer: &dyn Observer) {
        for (name, link) in &self.packs {
            let folder = text::path(&link.folder());
            if link.folder().is_dir() {
                let warning = format!(
                    "{name} is linked, so on this machine agents read it from {folder}, not from the pinned version"
                );
                observer.note(Level::Warning, &warning);
            } else {
                let warning =
                    format!("{name} is linked to {folder}, which is missing, so agents get none of its skills");
                observer.note(Level::Warning, &warning);
                observer.suggest(&Remedy::UndoLink(name.to_string()));
            }
        }
    }
}

/// One symbolic link that should be there.
struct WantedLink {
    folder: Folder,
    id: SkillId,
    target: PathBuf,
}

impl WantedLink {
    fn all(project: &Project, state: &State) -> Result<Vec<Self>> {
        let mut places = Vec::new();
        for (name, link) in &state.links.packs {
            let Some(spec) = project.manifest.packs.get(name) else { continue };
            for folder in state.folders_of(project, spec)? {
                let place = |(id, path): (&SkillId, &RelPath)| Self {
                    folder: folder.clone(),
                    id: id.clone(),
                    target: path.under(&link.folder()),
                };
                places.extend(link.skills.iter().map(place));
            }
        }
        Ok(places)
    }

    fn key(&self) -> (String, String) {
        (sys::path_to_text(&self.folder.copy(&self.id)), sys::path_to_text(&self.target))
    }

    fn room<'a>(&self, project: &'a Project, state: &State) -> Room<'a> {
        let written = state.digests(&self.folder, &self.id).into_iter().flatten().copied();
        Room::unpinned(project, &self.id, state.writable.iter()).after(written)
    }

    /// What is here, unless that is nothing or a link of ours, with whether it is an unchanged copy.
    fn occupant(&self, project: &Project, state: &State) -> Result<Option<(Scan, bool)>> {
        let (path, key) = (self.folder.copy(&self.id), self.key());
        let is_ours = |target: PathBuf| {
            target == self.target || state.links.made.contains(&(key.0.clone(), sys::path_to_text(&target)))
        };
        let room = self.room(project, state);
        let Some(scan) = Scan::of(&path, &room)?.filter(|_| !fs::read_link(&path).is_ok_and(is_ours)) else {
            return Ok(None);
        };
        let is_copy = scan.is_empty() || room.earlier.iter().any(|digest| scan.matches(*digest));
        Ok(Some((scan, is_copy)))
    }

    fn in_the_way(&self) -> Error {
        Error::mismatch(format!(
            "cannot replace {} with a link, because it is not an unchanged copy",
            self.folder.shown(&self.id)
        ))
        .hint(Remedy::RetryWithForce)
    }
}

/// Refuses links that would change a committed file, take another project's copy or, unless `force`, displace an edit.
pub fn check_room(project: &Project, state: &State, force: bool) -> Result<()> {
    let (git, others) = (Ignored::new(&project.root)?, copies_of_others(project));
    for place in WantedLink::all(project, state)? {
        let (path, shown) = (place.folder.copy(&place.id), place.folder.shown(&place.id));
        if git.tracks(&path, true) || git.tracks(&path, false) {
            return Err(Error::input(format!("cannot replace {shown} with a link, because git tracks it")).hint(
                "have git ignore the copies; or try your edits in another project, with the working directory added \
                 as a pack",
            ));
        }
        if others.contains(&path) {
            return Err(Error::input(format!(
                "another of your projects, or your global (-g) packs, also installed {shown}"
            ))
            .hint("link the pack in a project that does not share its agents' directories"));
        }
        if !force && matches!(place.occupant(project, state)?, Some((_, false))) {
            return Err(place.in_the_way());
        }
    }
    Ok(())
}

/// Puts each displaced copy back whose link is not `wanted` any more. If it cannot, the backup stays where it is.
fn bring_back(project: &Project, state: &mut State, wanted: &BTreeSet<(String, String)>) {
    let linked: BTreeSet<_> = wanted.iter().map(|(path, _)| path).collect();
    let due: BTreeMap<_, _> = state.links.displaced.extract_if(.., |path, _| !linked.contains(path)).collect();
    for (folder, ids) in state.folders(project).into_iter().filter(|_| !due.is_empty()) {
        for id in ids {
            let path = folder.copy(&id);
            let Some(backup) = due.get(&sys::path_to_text(&path)).and_then(|text| sys::path_from_text(text)) else {
                continue;
            };
            let written = state.digests(&folder, &id).cloned().unwrap_or_default();
            let room = Room::unpinned(project, &id, state.writable.iter()).after(written.iter().copied());
            let scan = Scan::of(&backup, &room).ok().flatten();
            let is_copy = scan.is_some_and(|scan| written.iter().any(|digest| scan.matches(*digest)));
            if is_copy && path.symlink_metadata().is_err() && fs::rename(&backup, &path).is_ok() {
                let _ = backup.parent().map(fs::remove_dir);
            }
        }
    }
}

/// Makes the links that `state` calls for, and removes those that it no longer does.
pub(super) fn follow(
    project: &Project,
    state: &mut State,
    saved: &mut State,
    force: bool,
    report: &mut Installed,
) -> Result<()> {
    if state.links.is_empty() {
        return Ok(());
    }
    let places = WantedLink::all(project, state)?;
    let wanted: BTreeSet<_> = places.iter().map(WantedLink::key).collect();
    for (path, target) in state.links.made.difference(&wanted) {
        let path = sys::path_from_text(path).unwrap_or_default();
        if fs::read_link(&path).is_ok_and(|own| sys::path_to_text(&own) == *target) {
            sys::remove_any(&path).at("remove", &path)?;
        }
    }
    bring_back(project, state, &wanted);
    // Recorded first, so that a link made just before a kill is still known as ours.
    state.links.made = wanted;
    state.save(project, saved)?;
    for places in places.chunk_by(|a, b| a.folder == b.folder) {
        let Some(first) = places.first() else { continue };
        let stage = Stage::new(project, &first.folder.path)?;
        for place in places {
            let path = place.folder.copy(&place.id);
            let backup = match place.occupant(project, state)? {
                None if path.is_symlink() => continue,
                None => None,
                Some((scan, true)) => {
                    let backup = stage.remove(&place.room(project, state), &scan)?;
                    if let Some(backup) = &backup {
                        state.links.displaced.insert(place.key().0, sys::path_to_text(backup));
                        state.save(project, saved)?;
                    }
                    backup
                }
                Some(_) if force => Some(stage.back_up(project, &path)?),
                Some(_) => {
                    report.failures.push(place.in_the_way());
                    continue;
                }
            };
            report.backups.extend(backup.map(|backup| (place.folder.shown(&place.id), backup)));
            let linked =
                fs::create_dir_all(&place.folder.path).and_then(|()| sys::symlink_folder(&place.target, &path));
            linked.at("make a link at", &path)?;
        }
    }
    Ok(())
}

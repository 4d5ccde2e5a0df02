//! Warns when copies that were just written will not reach an agent, or a clone, and when a user's keys would.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{AGENTS, Agent, Folder, Installed};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{sys, text};
use crate::catalog::Pin;
use crate::git::work_tree::Ignored;
use crate::model::SKILL_FILE;
use crate::project::Project;

/// A pack, and the folders that get its copies.
type Placed<'a> = (Pin<'a>, Vec<Folder>);

/// Says what stands between the new copies of `pins` and those who are to use them.
pub fn warn_of_unreached(project: &Project, pins: &[Pin<'_>], installed: &Installed, observer: &dyn Observer) {
    if installed.fresh.is_empty() {
        return;
    }
    let placed: Vec<Placed<'_>> = pins
        .iter()
        .filter(|pin| pin.skills().any(|skill| installed.fresh.contains(skill.id)))
        .filter_map(|pin| Some((*pin, Folder::of_pack(project, project.manifest.packs.get(pin.name)?).ok()?)))
        .collect();
    for agent in AGENTS.iter().filter(|agent| agent.apart.is_some()) {
        let Ok(own) = Folder::of_agent(project, agent.name()) else { continue };
        let (seen, unseen): (Vec<_>, Vec<_>) =
            placed.iter().partition(|(_, folders)| folders.iter().any(|folder| folder.path == own.path));
        warn_of_unseen(project, agent, &own, &unseen, observer);
        for skill in seen.iter().flat_map(|(pin, _)| pin.skills()) {
            if agent.reserved.contains(&&*skill.id.key()) && installed.fresh.contains(skill.id) {
                let (pack, id) = (skill.pin.name.to_string(), skill.id.to_string());
                let warning = format!("{pack}: {} reserves the id `{id}`, and will not load that copy", agent.title());
                observer.note(Level::Warning, &warning);
                observer.suggest(&Remedy::RenameReserved { pack, path: skill.locked.path.to_string(), id });
            }
        }
    }
    if project.is_in_git() && !project.manifest.ignore_copies {
        warn_of_ignored(project, &placed, installed, observer);
    }
}

fn warn_of_unseen(project: &Project, agent: &Agent, own: &Folder, unseen: &[&Placed<'_>], observer: &dyn Observer) {
    // An empty directory is what `remove --agent` leaves.
    let was_removed = || own.path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    let is_in_use = || agent.sign(project).is_some() && !was_removed();
    let Some(((first, _), more)) = unseen.split_first().filter(|_| is_in_use()) else { return };
    let packs = text::some_of(unseen.iter().map(|(pin, _)| pin.name), 3);
    let warning = format!("{} will not see {packs}: it reads only {}", agent.title(), text::line(&own.name));
    observer.note(Level::Warning, &warning);
    observer.suggest(&Remedy::AddAgent {
        agent: agent.name().to_owned(),
        pack: more.is_empty().then(|| first.name.to_string()),
        is_global: project.settings.global.is_some(),
    });
}

/// A copy that git takes only part of is broken in every clone.
fn warn_of_ignored(project: &Project, placed: &[Placed<'_>], installed: &Installed, observer: &dyn Observer) {
    let Ok(mut ignored) = Ignored::new(&project.root) else { return };
    let (mut hidden, mut programs) = (BTreeSet::new(), BTreeSet::new());
    for (pin, folders) in placed {
        for skill in pin.skills().filter(|skill| installed.fresh.contains(skill.id)) {
            for folder in folders.iter().filter(|folder| !folder.is_outside(project)) {
                let copy = folder.copy(skill.id);
                if ignored.has(&copy.join(SKILL_FILE)).unwrap_or(true) {
                    continue;
                }
                let Ok(files) = super::build_at(project, skill, &copy).installed_files() else { continue };
                let paths = files.tree().entries().iter().map(|entry| &entry.path);
                hidden.extend(ignored.left_out(&copy, paths).unwrap_or_default().iter().map(|path| path.under(&copy)));
                let bitless =
                    files.tree().entries().iter().filter(|entry| entry.executable && !sys::HAS_EXECUTABLE_BIT);
                programs.extend(
                    bitless.map(|entry| entry.path.under(&copy)).filter(|file| !ignored.has_as_executable(file)),
                );
            }
        }
    }
    if !hidden.is_empty() {
        let paths = from_here(&hidden);
        let warning = "git ignores these pinned files, so they would be missing from the committed copy";
        observer.note(Level::Warning, &format!("{warning}:{}", text::indented(&paths, 10)));
        observer.suggest(&Remedy::CommitIgnored(paths));
    }
    if !programs.is_empty() {
        let warning =
            "Windows keeps no executable bit, so these committed scripts would fail `verify` on other systems";
        let paths = from_here(&programs);
        observer.note(Level::Warning, &format!("{warning}:{}", text::indented(&paths, 10)));
        observer.suggest(&Remedy::CommitExecutable(paths));
    }
}

/// Paths for a command, which has to work from the directory that the user is in.
fn from_here(paths: &BTreeSet<PathBuf>) -> Vec<String> {
    let here = dunce::canonicalize(".").unwrap_or_default();
    paths.iter().map(|path| sys::with_slashes(&text::path(path.strip_prefix(&here).unwrap_or(path)))).collect()
}

/// Warns of those `key_files` that the next commit could take.
pub fn warn_of_exposed_keys(project: &Project, key_files: &[PathBuf], observer: &dyn Observer) {
    if key_files.is_empty() || !project.is_in_git() {
        return;
    }
    let Ok(mut ignored) = Ignored::new(&project.root) else { return };
    let is_exposed =
        |file: &&PathBuf| file.starts_with(ignored.top()) && file.exists() && !ignored.has(file).unwrap_or(true);
    let exposed: BTreeSet<_> = key_files.iter().filter(is_exposed).collect();
    if exposed.is_empty() {
        return;
    }
    let paths =
        exposed.iter().map(|file| sys::with_slashes(&text::path(file.strip_prefix(&project.root).unwrap_or(file))));
    let warning = "git does not ignore these files, so secrets in them could be committed";
    observer.note(Level::Warning, &format!("{warning}:{}", text::indented(paths, 10)));
    let lines: BTreeSet<_> =
        exposed.iter().filter_map(|file| Some(format!("`{}`", file.file_name()?.to_str()?))).collect();
    let is_tracked = exposed.iter().any(|file| ignored.tracks(file, false));
    let untrack = if is_tracked { ", and untrack them with `git rm --cached FILE`" } else { "" };
    observer.note(Level::Hint, &format!("add {} to .gitignore{untrack}", Vec::from_iter(lines).join(" and ")));
}

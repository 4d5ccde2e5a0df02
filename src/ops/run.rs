//! `run`: what must hold, after a sync, before an agent is started.
//!
//! A sync has just hashed every copy against the lock, so none is read again.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, PinnedSkill};
use crate::deliver::{Document, Library, Skill};
use crate::install::{self, Agent, Disabled, Folder, State};
use crate::model::SKILL_FILE;
use crate::plan::Outcome;
use crate::project::Project;
use crate::skill::plugin::{CLAUDE_MANIFEST, STANDARD_MANIFEST};

/// Fails on what a sync only warns of, and `verify` would not pass. `program` is what is about to start.
pub fn check(synced: &Outcome, program: &Path, observer: &dyn Observer) -> Result<()> {
    let (project, unconsented) = (&synced.project, &synced.installed.unconsented);
    State::load(project)?.links.check_none()?;
    if !unconsented.is_empty() {
        let folders = text::indented(unconsented, 20);
        return Err(Error::mismatch(format!("these copies have grants that you have not allowed:{folders}"))
            .hint(Remedy::ConsentOrRemove));
    }
    let agent = program.file_stem().and_then(|name| Agent::named(name.to_str()?)).filter(|agent| agent.user_wins);
    let own = agent.and_then(|agent| agent.user_folder(&project.settings));
    for path in install::masked(project, &skills(project)?) {
        let masks = format!("{} shadows the pinned skill of the same name", text::path(&path));
        if own.as_ref().is_some_and(|own| path.starts_with(own)) {
            let id = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            return Err(Error::mismatch(masks).hint(Remedy::Unshadow(id)));
        }
        observer.note(Level::Warning, &format!("{masks}: some agents load it instead"));
    }
    Ok(())
}

/// The whole plugins in Claude Code's folder. After a sync that passed, the record has only copies that it verified.
pub fn plugins(project: &Project) -> Result<Vec<PathBuf>> {
    if project.lock.packs.values().all(|pack| pack.choice.plugins.is_empty()) {
        return Ok(Vec::new());
    }
    let (state, disabled) = (State::load(project)?, Disabled::load(project)?);
    let Ok(claude) = Folder::of_agent(project, "claude") else { return Ok(Vec::new()) };
    let units = project.lock.packs.values().flat_map(|pack| pack.pin.units.iter());
    let ids = units.filter(|(_, unit)| unit.is_plugin() && !unit.standard).map(|(id, _)| id);
    let copies = ids.filter(|id| state.digests(&claude, id).is_some() && !disabled.0.contains(*id));
    Ok(copies.map(|id| claude.copy(id)).collect())
}

/// The `SKILL.md` of each skill that has a copy, and the manifest and skills of each such plugin, for a receipt.
pub fn copied(project: &Project) -> Result<Vec<Document>> {
    let (library, mut documents) = (Library::new(project), Vec::new());
    for pin in Catalog::new(project).pins()? {
        let folders = Folder::of_pack(project, project.entry(pin.name)?.0)?;
        for skill in pin.skills().filter(|skill| !pin.pack.choice.overrides.contains(skill.id)) {
            let has_copy = |file: &str| folders.iter().any(|folder| folder.copy(skill.id).join(file).is_file());
            let manifest = if skill.locked.standard { STANDARD_MANIFEST } else { CLAUDE_MANIFEST };
            match (library.is_disabled(skill.id), skill.locked.is_plugin()) {
                (false, false) if has_copy(SKILL_FILE) => {
                    documents.push(library.open_as_installed(Skill::Pinned(skill))?.head()?);
                }
                (false, true) if has_copy(manifest) => {
                    documents.push(library.open(Skill::Pinned(skill))?.read(&manifest.parse()?)?);
                    for inner in skill.inner_skills()? {
                        documents.push(library.open(Skill::Pinned(inner))?.head()?);
                    }
                }
                _ => {}
            }
        }
    }
    Ok(documents)
}

fn skills(project: &Project) -> Result<Vec<PinnedSkill<'_>>> {
    Ok(Catalog::new(project).pins()?.into_iter().flat_map(|pin| pin.skills()).collect())
}

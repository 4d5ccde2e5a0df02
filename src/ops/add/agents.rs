//! Which agents get the copies of a pack.

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{sys, text};
use crate::git::work_tree::Ignored;
use crate::install::{AGENTS, Agent, Folder, Sign};
use crate::model::PackName;
use crate::plan::{Intent, Question};
use crate::project::{Manifest, Project};

/// The agents as the manifest writes them, or `None` if the user named none.
pub fn checked(project: &Project, typed: &[String]) -> Result<Option<Vec<String>>> {
    let mut agents = Vec::new();
    for agent in typed.iter().map(|agent| sys::with_slashes(agent.trim())).filter(|agent| agent != "none") {
        Folder::of_agent(project, &agent)?;
        agents.push(Agent::named(&agent).map_or(agent, |known| known.name().to_owned()));
    }
    if !agents.is_empty() && agents.len() < typed.len() {
        return Err(
            Error::input("the agent `none` cannot be combined with another agent").hint("give one or the other")
        );
    }
    Ok(Some(agents).filter(|_| !typed.is_empty()))
}

/// The first pack settles the project's `agents`. A later one that differs gets a list of its own, and one that is
/// pinned already keeps the agents that it has.
pub fn set(
    project: &Project,
    intent: &mut Intent,
    name: &PackName,
    agents: Option<Vec<String>>,
    observer: &dyn Observer,
) {
    let Intent { request, questions, .. } = intent;
    let manifest = &mut request.manifest;
    if project.manifest.agents.is_none() && project.manifest.packs.is_empty() {
        manifest.agents.get_or_insert_with(|| agents.unwrap_or_else(|| detect(project, questions, observer)));
        return;
    }
    let Some(mut agents) = agents else {
        if !project.manifest.packs.contains_key(name)
            && project.manifest.default_agents().iter().all(|own| *own == "none")
        {
            let note = format!("{name} gets no copies, because `agents` in packs.toml lists none");
            observer.note(Level::Status, &note);
        }
        return;
    };
    if let Some(pinned) = project.manifest.packs.get(name).filter(|_| !agents.is_empty()) {
        agents = joined(project.manifest.agents_of(pinned), &agents);
    }
    if let Some(spec) = manifest.packs.get_mut(name) {
        spec.agents = Some(agents).filter(|agents| manifest.agents.as_ref() != Some(agents));
    }
}

/// `agents`, and each agent in use that needs a folder of its own. A sign outside the project is only a guess.
fn detect(project: &Project, questions: &mut Vec<Question>, observer: &dyn Observer) -> Vec<String> {
    let mut agents = vec!["agents".to_owned()];
    for (agent, sign) in AGENTS.iter().filter_map(|agent| Some((agent, agent.sign(project)?))) {
        let (name, found) = (agent.name().to_owned(), format!("Found {}: {sign}", agent.title()));
        match sign {
            Sign::InProject(_) => observer.note(Level::Detail, &found),
            _ if observer.interactive() => questions.push(Question::Agent { name: name.clone(), found }),
            _ => observer.note(Level::Status, &found),
        }
        agents.push(name);
    }
    agents
}

/// Gives `agents` the copies of every pack that has copies, and of packs to come.
pub fn add_everywhere(
    project: &Project,
    manifest: &mut Manifest,
    agents: &[String],
    observer: &dyn Observer,
) -> Result<()> {
    if agents.is_empty() {
        return Err(
            Error::input("the agent `none` applies to one pack, and no pack was named").hint(Remedy::RemoveAgent)
        );
    }
    manifest.agents = Some(joined(project.manifest.default_agents(), agents));
    let mut skipped = Vec::new();
    for (name, own) in manifest.packs.iter_mut().filter_map(|(name, spec)| Some((name, spec.agents.as_mut()?))) {
        match own.iter().any(|agent| agent.trim() != "none") {
            true => *own = joined(own.iter().map(|agent| agent.trim()).collect(), agents),
            false => skipped.push(name),
        }
    }
    if !skipped.is_empty() {
        let packs = text::some_of(skipped, 5);
        let note = format!("Skipped the packs that are installed for no agent: {packs}. To install one, name it");
        observer.note(Level::Status, &note);
    }
    Ok(())
}

/// Takes `agents` away from `packs`. With no packs, from the project and every pack.
pub fn take_away(manifest: &mut Manifest, packs: &[&PackName], agents: &[String]) -> Result<()> {
    let without = |had: &[&str]| -> Vec<String> {
        had.iter().filter(|own| !agents.iter().any(|agent| is_same(own, agent))).map(|own| (*own).to_owned()).collect()
    };
    let before = manifest.clone();
    let mut had = Vec::new();
    if packs.is_empty() {
        had = before.default_agents();
        manifest.agents = Some(without(&had));
    }
    for (name, spec) in &before.packs {
        let is_meant = if packs.is_empty() { spec.agents.is_some() } else { packs.contains(&name) };
        if let Some(edited) = manifest.packs.get_mut(name).filter(|_| is_meant) {
            // A list that is the project's again goes, so that the pack follows later changes to that.
            let left = without(&before.agents_of(spec));
            let follows = spec.inherited.is_none() && !left.is_empty() && manifest.agents.as_ref() == Some(&left);
            edited.agents = Some(left).filter(|_| !follows);
            had.extend(before.agents_of(spec));
        }
    }
    let Some(absent) = agents.iter().find(|agent| !had.iter().any(|own| is_same(own, agent))) else { return Ok(()) };
    let hint = match joined(Vec::new(), &had) {
        had if had.is_empty() => "no skills are installed for any agent".to_owned(),
        had => format!("skills are installed for: {}", text::some_of(had, AGENTS.len())),
    };
    Err(Error::input(format!("no skills are installed for the agent `{}`", text::line(absent))).hint(hint))
}

/// Offers to keep a new project's copies out of git, unless there are none or git already ignores them.
pub fn offer_to_ignore(project: &Project, intent: &mut Intent, observer: &dyn Observer) {
    let manifest = &intent.request.manifest;
    if project.exists || manifest.ignore_copies || !observer.interactive() || !project.is_in_git() {
        return;
    }
    let folders = manifest.default_agents().into_iter().filter_map(|agent| Folder::of_agent(project, agent).ok());
    let is_tracked = |folder: Folder| {
        let is_ignored = Ignored::new(&project.root).and_then(|mut ignored| ignored.has(&folder.path.join("x/x")));
        !folder.is_outside(project) && is_ignored.is_ok_and(|is_ignored| !is_ignored)
    };
    if folders.into_iter().any(is_tracked) {
        intent.questions.push(Question::IgnoreCopies);
    }
}

/// `had`, and those of `more` that it lacks.
fn joined(had: Vec<&str>, more: &[impl AsRef<str>]) -> Vec<String> {
    let mut agents: Vec<String> = Vec::new();
    for agent in had.into_iter().chain(more.iter().map(AsRef::as_ref)).filter(|agent| *agent != "none") {
        if !agents.iter().any(|own| is_same(own, agent)) {
            agents.push(agent.to_owned());
        }
    }
    agents
}

/// Whether two entries of `agents` are one, in any spelling.
fn is_same(a: &str, b: &str) -> bool {
    let plain = |agent: &str| match Agent::named(agent.trim()) {
        Some(known) => (true, known.name().to_owned()),
        None => (false, sys::with_slashes(agent.trim()).trim_start_matches("./").trim_end_matches('/').to_owned()),
    };
    plain(a) == plain(b)
}

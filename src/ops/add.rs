//! `add`: writes a pack into the manifest, then pins and installs it.

use std::collections::BTreeMap;

use super::change::{Change, Reading, Request, access};
use super::outcome::Outcome;
use super::pinning::Target;
use super::restore;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::text;
use crate::catalog::Catalog;
use crate::git::{GitUrl, Remote, Source};
use crate::install::{self, Agent, Folder};
use crate::model::{Consent, Digest, GitId, PackName, RelPath, obeys_specification};
use crate::pin::{self, Ingest, Offer};
use crate::project::{Editor, PackSpec, Project, Settings, tidy_path};
use crate::store::Writer;

mod from;

/// On a terminal, a pack with more skills than this gets a picker.
const LARGE_PACK: usize = 24;

/// What to add, and how.
#[derive(Debug, Clone, Default)]
pub struct Add {
    /// `SOURCE` or `SOURCE@REV`. With `from`, a pack's name there will do, or nothing if it has only one.
    pub source: String,
    /// An archive or a mirror to take the pack from, instead of git.
    pub from: Option<String>,
    /// The digest that the lock there must have.
    pub expect: Option<Digest>,
    /// A tag, branch or commit.
    pub rev: Option<String>,
    /// The pack's name in this project.
    pub name: Option<PackName>,
    /// The only folder to search.
    pub path: Option<String>,
    /// Ids, paths or globs to take. Empty means all.
    pub skills: Vec<String>,
    /// Ids, paths or globs to leave out.
    pub exclude: Vec<String>,
    /// Ids or paths, each with a new id.
    pub rename: Vec<(String, String)>,
    /// Files outside any skill.
    pub include: Vec<String>,
    /// A name for people.
    pub label: Option<String>,
    /// The group that its skills are listed under.
    pub category: Option<String>,
    /// Who gets copies: names, paths, or `none`. Empty leaves that to the project.
    pub agents: Vec<String>,
    /// Consent to grants.
    pub allow: Vec<Consent>,
    /// How copies are installed.
    pub install: install::Options,
}

/// A source, with the revision and folder that its address may have held.
struct Located<'a> {
    url: GitUrl,
    remote: Remote<'a>,
    rev: Option<String>,
    path: Option<RelPath>,
}

impl<'a> Located<'a> {
    fn new(project: &'a Project, add: &Add, observer: &'a dyn Observer) -> Result<Self> {
        let here = std::env::current_dir().unwrap_or_else(|_| project.root.clone());
        let source = Source::parse(&add.source, &here, &project.root)?;
        if source.had_credential() {
            observer.note(
                Level::Warning,
                "the credential in that URL is not saved; give it to a git credential helper for later runs",
            );
        }
        Catalog::new(project).gate()?.admit_source(&source.url)?;
        let mut remote = Remote::for_source(&source, access(project, observer));
        let (rev, path) = match &source.rev_and_path {
            Some(tail) => remote.refs()?.split(tail).map(|(rev, path)| (Some(rev), path))?,
            None => (source.rev.clone(), source.path.clone()),
        };
        if let Some((first, second)) = rev.as_ref().zip(add.rev.as_ref()).filter(|(first, second)| first != second) {
            let (first, second) = (text::line(first), text::line(second));
            return Err(Error::input(format!("the source says revision `{first}`, and --rev says `{second}`"))
                .hint("give one of them"));
        }
        let path = add.path.as_ref().or(path.as_ref()).map(|path| tidy_path(path).parse()).transpose();
        let path = path.map_err(|error: Error| error.hint("give a folder's path from the repository's root"))?;
        Ok(Self { url: source.url, remote, rev: rev.or_else(|| add.rev.clone()), path })
    }

    fn offers(&mut self, writer: &Writer, name: &PackName) -> Result<(GitId, Vec<Offer>)> {
        let commit = self.remote.resolve(self.rev.as_deref())?.commit;
        Ok((commit, pin::offers(&mut Ingest::open(writer, &mut self.remote, commit)?, name, self.path.as_ref())?))
    }

    /// The pack of the manifest that this already is, or else a name that is free.
    fn name(&self, project: &Project, asked: Option<&PackName>) -> Result<PackName> {
        let packs = &project.manifest.packs;
        let url = self.url.canonical();
        let is_same = |spec: &PackSpec| spec.git.canonical() == url;
        if let Some(name) = asked {
            return match packs.iter().find(|(own, _)| own.key() == name.key()) {
                Some((own, spec)) if !is_same(spec) => {
                    Err(Error::input(format!("pack {own} already comes from {}", spec.git))
                        .hint("choose another --name, or remove that pack"))
                }
                found => Ok(found.map_or(name, |(own, _)| own).clone()),
            };
        }
        let same: Vec<_> = packs.iter().filter(|(_, spec)| is_same(spec)).collect();
        let at_path = same.iter().find(|(_, spec)| spec.choice().path == self.path);
        if let Some((name, _)) = at_path.or(same.first().filter(|_| same.len() == 1 && self.path.is_none())) {
            return Ok((*name).clone());
        }
        let (repo, owner) = (self.url.repo_name(), url.rsplit(['/', ':']).nth(1).unwrap_or_default());
        let by_folder = self.path.as_ref().filter(|_| !same.is_empty()).map(|path| format!("{repo}-{}", path.name()));
        let names = [Some(repo.to_owned()), by_folder, Some(format!("{owner}-{repo}"))].into_iter().flatten();
        names
            .filter_map(|name| name.parse::<PackName>().ok())
            .find(|name| packs.keys().all(|own| own.key() != name.key()))
            .ok_or_else(|| {
                Error::input(format!("the pack name `{}` is taken or unusable", text::line(repo)))
                    .hint("choose one with --name")
            })
    }
}

/// The skills that a source offers. Nothing in the project changes.
pub fn list(settings: Settings, add: &Add, observer: &dyn Observer) -> Result<Vec<Offer>> {
    if add.from.is_some() {
        return Err(Error::input("--list asks a repository").hint("list an archive with `tar -tf`"));
    }
    let project = Project::open(settings, observer)?;
    let mut located = Located::new(&project, add, observer)?;
    let name = located.name(&project, add.name.as_ref())?;
    Ok(located.offers(&project.store.writer(observer), &name)?.1)
}

/// Adds a pack, or changes one that the project has.
pub fn add(settings: Settings, mut add: Add, observer: &dyn Observer) -> Result<Outcome> {
    let mut change = Change::begin(settings, Reading::AsWritten, observer)?;
    change.require_unlocked("add")?;
    let project = change.before.clone();
    let agents = checked_agents(&project, &add.agents)?;
    let (mut located, taken) = match add.from.clone() {
        Some(place) => {
            from::take(&mut change, &project, &place, &mut add).map(|(found, taken)| (found, Some(taken)))?
        }
        None => (Located::new(&project, &add, observer)?, None),
    };
    let name = located.name(&project, add.name.as_ref())?;
    let existing = project.manifest.packs.get(&name);
    let mut commit = taken.as_ref().map(from::Taken::commit);
    let is_open = taken.is_none() && existing.is_none() && add.skills.is_empty() && add.exclude.is_empty();
    if observer.interactive() && is_open {
        let (resolved, offers) = located.offers(&change.writer, &name)?;
        commit = Some(resolved);
        add.skills = pick(&name, offers, observer)?;
    }
    let mut table = change.editor.pack(&name)?;
    if existing.is_none() {
        table.set("git", located.url.as_str());
    }
    let path = located.path.as_ref().map(RelPath::to_string);
    for (key, value) in [("rev", &located.rev), ("path", &path), ("label", &add.label), ("category", &add.category)] {
        value.iter().for_each(|value| table.set(key, value));
    }
    let tidy = |patterns: &[String]| patterns.iter().map(|pattern| tidy_path(pattern).to_owned()).collect::<Vec<_>>();
    let skills = tidy(&add.skills);
    match existing.map(|spec| spec.choice().skills) {
        // The pack had every default skill, and keeps them.
        Some(None) if !skills.is_empty() => {
            let locked = project.lock.packs.get(&name).map(|pack| &pack.pin.skills);
            let path_of =
                |pattern: &str| locked.and_then(|skills| skills.get(pattern)).map(|skill| skill.path.as_str());
            let excluded = existing.map(|spec| spec.choice().exclude).unwrap_or_default();
            let is_back = |pattern: &&String| excluded.iter().any(|entry| names_skill(pattern, entry));
            let new: Vec<_> =
                skills.iter().filter(|pattern| path_of(pattern).is_none() && !is_back(pattern)).cloned().collect();
            if !new.is_empty() {
                table.extend("skills", ["*".to_owned()].into_iter().chain(new));
            }
        }
        _ => table.extend("skills", &skills),
    }
    if !skills.is_empty() {
        table.retain("exclude", |entry| !skills.iter().any(|pattern| names_skill(pattern, tidy_path(entry))));
    }
    table.extend("exclude", tidy(&add.exclude));
    table.extend("include", tidy(&add.include));
    for (from, to) in &add.rename {
        if !obeys_specification(to) {
            return Err(Error::input(format!("`{}` cannot be a new id", text::line(to)))
                .hint("use up to 64 of a-z, 0-9 and single hyphens"));
        }
        table.rename(tidy_path(from), to);
    }
    write_agents(&mut change.editor, &project, &name, agents, observer)?;
    if let Some(spec) = existing.filter(|spec| taken.is_none() && (located.rev.is_none() || located.rev == spec.rev)) {
        let some = if spec.choice().skills.is_some() && skills.is_empty() {
            ", and --skill '*' takes all its skills"
        } else {
            ""
        };
        observer.note(
            Level::Hint,
            &format!("{name} was already here and stays at its commit; `skillhold update {name}` moves it{some}"),
        );
    }
    let fills_include = taken.is_none() && (existing.is_none() || !skills.is_empty());
    let nominated = match (taken, project.lock.packs.get(&name), change.editor.manifest()?.packs.get(&name)) {
        (Some(taken), ..) => taken.settle_choice(&mut change, &name)?,
        (None, Some(old), Some(spec)) if old.has_source_of(spec) => {
            restore::prepare_choice(&change, &name, old, &spec.choice())
        }
        _ => Default::default(),
    };
    let target = Target { commit, remote: Some(located.remote), fills_include, nominated, ..Target::default() };
    change.settle(Request {
        only: Some([name.clone()].into()),
        targets: BTreeMap::from([(name, target)]),
        allow: add.allow,
        notes_overrides: true,
        typed_agents: add.agents,
        install: add.install,
        ..Request::default()
    })
}

/// Whether `pattern` is the id or path that an entry of `exclude` stands for.
fn names_skill(pattern: &str, entry: &str) -> bool {
    entry == pattern || entry.rsplit('/').next() == Some(pattern)
}

/// The agents as the manifest writes them, or `None` if the user named none.
fn checked_agents(project: &Project, typed: &[String]) -> Result<Option<Vec<String>>> {
    let mut agents = Vec::new();
    for agent in typed.iter().map(|agent| agent.trim()).filter(|agent| *agent != "none") {
        Folder::of_agent(project, agent)?;
        agents.push(Agent::named(agent).map_or(agent, |known| known.name()).to_owned());
    }
    if !agents.is_empty() && agents.len() < typed.len() {
        return Err(Error::input("`--agent none` cannot go with another agent").hint("give one or the other"));
    }
    Ok(Some(agents).filter(|_| !typed.is_empty()))
}

/// The first pack settles the project's `agents`. A later one that differs gets a list of its own.
pub(super) fn write_agents(
    editor: &mut Editor,
    project: &Project,
    name: &PackName,
    agents: Option<Vec<String>>,
    observer: &dyn Observer,
) -> Result<()> {
    let manifest = &project.manifest;
    if manifest.agents.is_none() && manifest.packs.is_empty() {
        let home = project.settings.home.as_ref().filter(|_| project.settings.global.is_some());
        let present = || {
            let present = install::agents_present(home.unwrap_or(&project.root), home.is_some());
            observer.note(Level::Detail, &format!("copies go to: {}", present.join(", ")));
            present
        };
        editor.set_agents(&agents.unwrap_or_else(present));
    } else if let Some(agents) = agents {
        let mut table = editor.pack(name)?;
        if manifest.agents.as_ref() == Some(&agents) {
            table.unset("agents")
        } else {
            table.set_list("agents", &agents)
        }
    }
    Ok(())
}

/// The entries for `skills` that the user picks from a large pack. None means all.
fn pick(name: &PackName, mut offers: Vec<Offer>, observer: &dyn Observer) -> Result<Vec<String>> {
    offers.retain(|offer| offer.passed_over.is_none());
    if offers.len() <= LARGE_PACK {
        return Ok(Vec::new());
    }
    let width = offers.iter().map(|offer| offer.id.chars().count()).max().unwrap_or_default().min(32);
    let lines: Vec<_> = offers
        .iter()
        .map(|offer| format!("{:width$}  {}", text::line(&offer.id), text::summary(&offer.description, 200)))
        .collect();
    let question = format!("{name} has {} skills. Pick some, or just press enter for all", offers.len());
    let picked = observer
        .pick(&question, &lines)
        .ok_or_else(|| Error::input("nothing was picked").hint("choose skills with --skill"))?;
    let entry = |offer: &Offer| {
        if offers.iter().filter(|other| other.id == offer.id).count() == 1 {
            offer.id.clone()
        } else {
            offer.path.clone()
        }
    };
    Ok(picked
        .iter()
        .filter(|_| picked.len() < offers.len())
        .filter_map(|place| offers.get(*place))
        .map(entry)
        .collect())
}

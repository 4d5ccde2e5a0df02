//! `add`: writes a pack into the manifest, then pins and installs it.

use self::address::{Parts, check_same_download, only_one, warn_of_uncommitted};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::fetch::Fetcher;
use crate::git::Address;
use crate::install::{self, Folder};
use crate::model::{Consent, Digest, GitId, PackName, RelPath};
use crate::plan::{Intent, LockReading, Plan, Transaction};
use crate::project::{Manifest, PackSpec, Project, Settings, tidy_path, tidy_paths};
use crate::resolve::{self, Offer, PluginOffer, Target};
use crate::source::Source;

pub(super) mod address;
pub(super) mod agents;
mod copy;
mod from;
mod plugins;
mod skills;

/// On a terminal, a pack with more skills than this gets a picker.
const LARGE_PACK: usize = 24;

/// What to add, and how.
#[derive(Debug, Clone, Default, PartialEq)]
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
    /// The names of plugins to take whole, or `all`. With any, no skills are taken unless they are named.
    pub plugins: Vec<String>,
    /// Ids, paths or globs to leave out.
    pub exclude: Vec<String>,
    /// Ids or paths, each with a new id.
    pub rename: Vec<(String, String)>,
    /// Files outside any skill.
    pub include: Vec<String>,
    /// Ids, paths or globs that get copies. The pack's other skills are then found on demand.
    pub copy: Vec<String>,
    /// Whether only the skills in `copy` get copies.
    pub on_demand: bool,
    /// A name for people.
    pub label: Option<String>,
    /// The group that its skills are listed under.
    pub category: Option<String>,
    /// Who gets copies: names, paths, or `none`. Empty leaves that to the project.
    pub agents: Vec<String>,
    /// Whether git is to ignore the project's copies.
    pub ignore_copies: bool,
    /// Consent to grants.
    pub allow: Vec<Consent>,
    /// Whether to take the defaults instead of asking. That gives no consent.
    pub yes: bool,
    /// How copies are installed.
    pub install: install::Options,
}

/// The pack that `add` means, as its source and the command line give it.
struct RequestedPack {
    name: PackName,
    source: Source,
    rev: Option<String>,
    path: Option<RelPath>,
    /// The skill that the address names.
    skill: Option<String>,
    /// What `rev` names now, if that is known already.
    commit: Option<GitId>,
}

/// Plans to add a pack, or to change one that the project has.
pub fn add(settings: Settings, mut add: Add, observer: &dyn Observer) -> Result<Plan> {
    let transaction = Transaction::edit(settings, LockReading::AsWritten, observer)?;
    let (copied, mut pack) = (add.copy.clone(), None);
    let plan = transaction.plan(observer, |fetcher, intent| {
        intent.offers_siblings = observer.interactive() && !add.yes && add.from.is_none();
        let agents = agents::checked(fetcher.project, &add.agents)?;
        // Whoever types a path in the project may not know that it is a link.
        let typed = add.agents.iter().filter_map(|agent| Folder::of_agent(fetcher.project, agent.trim()).ok());
        intent.typed_folders = typed.filter(|folder| folder.left_through.is_none()).collect();
        intent.request.manifest.ignore_copies |= add.ignore_copies;
        if add.source.is_empty() && add.from.is_none() {
            return change_project(fetcher.project, intent, add, agents, observer);
        }
        let (name, target) = match add.from.take() {
            Some(place) => from::choose(fetcher, intent, &place, &add)?,
            None => choose(fetcher, intent, &mut add)?,
        };
        agents::set(fetcher.project, intent, &name, agents, observer);
        agents::offer_to_ignore(fetcher.project, intent, observer);
        intent.request.only = Some([name.clone()].into()).filter(|_| !add.ignore_copies);
        intent.request.manifest.packs.get_mut(&name).into_iter().for_each(|spec| copy::set(spec, &add));
        intent.request.targets.insert(pack.insert(name).clone(), target);
        (intent.allow, intent.chores.install, intent.keeps_own_folders) = (add.allow, add.install, true);
        Ok(())
    })?;
    copy::check(plan, pack, &copied)
}

/// `add` with no source changes where the copies of every pack go.
fn change_project(
    project: &Project,
    intent: &mut Intent,
    add: Add,
    agents: Option<Vec<String>>,
    observer: &dyn Observer,
) -> Result<()> {
    let Add { ignore_copies, yes, install, .. } = add;
    let plain = Add { agents: add.agents.clone(), ignore_copies, yes, install, ..Add::default() };
    if add != plain || (agents.is_none() && !add.ignore_copies) {
        return Err(Error::input("no pack was named").hint("give a source, or the name of a pinned pack"));
    }
    project.require()?;
    intent.chores.install = add.install;
    agents.map_or(Ok(()), |agents| agents::add_everywhere(project, &mut intent.request.manifest, &agents, observer))
}

/// The skills and the plugins that a source offers. Nothing in the project changes.
pub fn list(settings: Settings, add: &Add, observer: &dyn Observer) -> Result<(Vec<Offer>, Vec<PluginOffer>)> {
    if add.from.is_some() {
        return Err(Error::input("cannot list the skills of an exported archive or mirror")
            .hint("to see what an archive contains, use `tar -tf`"));
    }
    let project = Project::open(settings, observer)?;
    let fetcher = Fetcher::new(&project, observer)?;
    let wanted = RequestedPack::of(&fetcher, add)?;
    warn_of_uncommitted(&fetcher, &wanted.name, &wanted.source, wanted.rev.as_deref());
    let plugins = if wanted.skill.is_none() { wanted.plugins(&fetcher, wanted.commit)?.1 } else { Vec::new() };
    let mut offers = match wanted.offers(&fetcher) {
        Err(error) if error.kind() == ErrorKind::Input && !plugins.is_empty() => Vec::new(),
        skills => skills?.1,
    };
    let is_it = |offer: &Offer, name: &str| offer.id.eq_ignore_ascii_case(name) || offer.path.ends_with(name);
    offers.retain(|offer| wanted.skill.as_deref().is_none_or(|name| is_it(offer, name)));
    Ok((offers, plugins))
}

/// Writes the pack into the manifest, as its own source has it.
fn choose(fetcher: &Fetcher<'_>, intent: &mut Intent, add: &mut Add) -> Result<(PackName, Target)> {
    let (wanted, observer) = (RequestedPack::of(fetcher, add)?, fetcher.observer);
    let (name, mut commit) = (&wanted.name, wanted.commit);
    let existing = fetcher.project.manifest.packs.get(name);
    if !wanted.source.is_git() {
        check_same_download(fetcher, name, &wanted.source, &add.source)?;
    }
    add.skills.extend(wanted.skill.clone());
    warn_of_uncommitted(
        fetcher,
        name,
        &wanted.source,
        wanted.rev.as_deref().or(existing.and_then(|spec| spec.rev.as_deref())),
    );
    if add.plugins.iter().any(|name| plugins::is_all(name)) {
        let stays = existing.is_some_and(|spec| wanted.rev.is_none() || wanted.rev == spec.rev);
        let pinned = fetcher.project.lock.packs.get(name).filter(|_| stays).map(|pack| pack.pin.commit);
        let (resolved, offers) = wanted.plugins(fetcher, commit.or(pinned))?;
        (commit, add.plugins) = (Some(resolved), plugins::all(offers, &add.plugins, observer)?);
    }
    let has_chosen = !(add.skills.is_empty() && add.plugins.is_empty() && add.exclude.is_empty());
    if observer.interactive() && !add.yes && existing.is_none() && !has_chosen {
        let (resolved, offers) = wanted.offers(fetcher)?;
        (commit, add.skills) = (Some(resolved), pick(name, offers, observer)?);
    }
    skills::name_excluded_by_path(fetcher, name, &mut add.skills)?;
    wanted.write(intent, add)?;
    if let Some(own) =
        intent.request.manifest.packs.get(name).map(|spec| fetcher.own_folder_commit(spec)).transpose()?.flatten()
    {
        commit = Some(own);
    } else if let Some(spec) =
        existing.filter(|spec| add.agents.is_empty() && (wanted.rev.is_none() || wanted.rev == spec.rev))
    {
        let has_some = spec.choice.skills.is_some() && add.skills.is_empty() && add.plugins.is_empty();
        if add.copy.is_empty() && !add.on_demand && spec.inherited.is_none() {
            observer.suggest(&Remedy::UpdateExisting { pack: name.to_string(), is_partial: has_some });
        }
    }
    Ok((wanted.name, Target { commit, ..Target::default() }))
}

impl RequestedPack {
    fn of(fetcher: &Fetcher<'_>, add: &Add) -> Result<Self> {
        let project = fetcher.project;
        if let Some((name, spec)) =
            project.manifest.packs.get_key_value(add.source.trim()).filter(|_| add.name.is_none())
        {
            let (rev, path) = (add.rev.as_ref().map(|rev| rev.trim().to_owned()), folder(add.path.as_ref())?);
            return Ok(Self { name: name.clone(), source: spec.source.clone(), rev, path, skill: None, commit: None });
        }
        if let Some(source) = fetcher.typed_source(&add.source)? {
            let path = folder(add.path.as_ref())?;
            let name = name(&project.manifest, &source, path.as_ref(), add.name.as_ref())?;
            return Ok(Self { name, source, rev: add.rev.clone(), path, skill: None, commit: None });
        }
        let address = Address::parse(&add.source, &project.settings.base, &project.root)?;
        let source = fetcher.source_at(&address)?;
        let Parts { rev, path, skill, commit } = Parts::of(fetcher, &source, address)?;
        let rev = only_one("revisions", rev.as_deref(), add.rev.as_deref().map(str::trim))?;
        let path = only_one("directories", path.as_deref().map(tidy_path), add.path.as_deref().map(tidy_path))?;
        let path = folder(path.as_ref())?;
        let name = name(&project.manifest, &source, path.as_ref(), add.name.as_ref())?;
        Ok(Self { name, source, rev, path, skill, commit })
    }

    fn offers(&self, fetcher: &Fetcher<'_>) -> Result<(GitId, Vec<Offer>)> {
        let commit = fetcher.resolve(&self.source, self.rev.as_deref())?.commit;
        Ok((commit, resolve::offers(&mut fetcher.open(&self.source, commit, None)?, &self.name, self.path.as_ref())?))
    }

    fn plugins(&self, fetcher: &Fetcher<'_>, pinned: Option<GitId>) -> Result<(GitId, Vec<PluginOffer>)> {
        let commit =
            pinned.map_or_else(|| fetcher.resolve(&self.source, self.rev.as_deref()).map(|found| found.commit), Ok)?;
        Ok((commit, resolve::plugin_offers(&mut fetcher.open(&self.source, commit, None)?, self.path.as_ref())?))
    }

    /// Sets the keys that `add` gives, in a table that is made if the pack is new.
    fn write(&self, intent: &mut Intent, add: &Add) -> Result<()> {
        let packs = &mut intent.request.manifest.packs;
        let is_new = !packs.contains_key(&self.name);
        let spec = packs.entry(self.name.clone()).or_insert_with(|| PackSpec::new(self.source.clone()));
        spec.rev = self.rev.clone().or(spec.rev.take());
        spec.label = add.label.clone().or(spec.label.take());
        spec.category = add.category.clone().or(spec.category.take());
        let (is_inherited, choice) = (spec.inherited.is_some(), &mut spec.choice);
        let entry = intent.request.earlier.packs.get(&self.name);
        choice.path = self.path.clone().or(choice.path.take());
        plugins::take(choice, &add.plugins, !add.skills.is_empty(), is_new);
        skills::take(choice, tidy_paths(&add.skills), is_new, is_inherited, entry);
        choice.exclude.extend(tidy_paths(&add.exclude));
        choice.include.extend(tidy_paths(&add.include));
        skills::rename(choice, &add.rename, entry)
    }
}

fn folder(typed: Option<&String>) -> Result<Option<RelPath>> {
    let path = typed.map(|path| tidy_path(path).parse()).transpose();
    path.map_err(|error: Error| error.hint("give a directory's path from the repository's root"))
}

/// The pack of the manifest that this source already is, or else a name that is free.
fn name(manifest: &Manifest, source: &Source, path: Option<&RelPath>, asked: Option<&PackName>) -> Result<PackName> {
    if let Some(name) = asked {
        return match manifest.packs.iter().find(|(own, _)| own.key() == name.key()) {
            Some((own, spec)) if !spec.source.is_same(source) => {
                Err(Error::input(format!("pack {own} already comes from {}", spec.source))
                    .hint(Remedy::ChooseOtherName))
            }
            found => Ok(found.map_or(name, |(own, _)| own).clone()),
        };
    }
    let same: Vec<_> = manifest
        .packs
        .iter()
        .filter(|(_, spec)| spec.source.is_same(source) && spec.choice.marketplace.is_none())
        .collect();
    let at_path = same.iter().find(|(_, spec)| spec.choice.path.as_ref() == path);
    match at_path.or(same.first().filter(|_| same.len() == 1 && path.is_none())) {
        Some((name, _)) => Ok((*name).clone()),
        None => manifest.free_name(source, path.filter(|_| !same.is_empty())),
    }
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
    let question = format!("{name} has {} skills. Pick some, or press Enter for all", offers.len());
    let picked =
        observer.pick(&question, &lines).ok_or_else(|| Error::input("nothing was picked").hint(Remedy::NameSkills))?;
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

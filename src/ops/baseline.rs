//! `extend`, what `update` and `diff` do with a baseline, and a policy that is read from a repository.

use std::path::Path;

use super::update::{Goal, destination};
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::diff::{Depth, PackDiff};
use crate::fetch::Fetcher;
use crate::git::Address;
use crate::install;
use crate::model::Consent;
use crate::plan::baseline::{self, BaselineIntent};
use crate::plan::{LockReading, Plan, Question, Transaction};
use crate::project::{Chain, Extends, Lock, MANIFEST_FILE, PackSpec, Project, Settings};
use crate::resolve::baselines::pin_chain;
use crate::resolve::{self, Request};
use crate::source::{LocalPath, Source, versions};

/// Which baseline to extend, and how.
#[derive(Debug, Clone, Default)]
pub struct Extend {
    /// `SOURCE`, `SOURCE@REV`, or the relative path of a project in the same work tree.
    pub source: String,
    /// Who gets copies: names, paths, or `none`. Empty leaves that as it is.
    pub agents: Vec<String>,
    /// Consent to grants.
    pub allow: Vec<Consent>,
    /// How copies are installed.
    pub install: install::Options,
}

/// Plans to make the project extend a baseline, in place of any that it has.
pub fn extend(settings: Settings, extend: Extend, observer: &dyn Observer) -> Result<Plan> {
    let mut transaction = Transaction::edit(settings, LockReading::AsWritten, observer)?;
    let found = transaction.project.clone();
    transaction.settle_baseline(observer, |fetcher, intent| {
        (intent.extends, intent.takes_over) = (Some(typed(fetcher, &extend.source)?), true);
        Ok(())
    })?;
    transaction.plan(observer, |fetcher, intent| {
        let agents = super::add::agents::checked(fetcher.project, &extend.agents)?;
        match (agents, fetcher.project.baseline_name()) {
            (Some(agents), _) => intent.request.manifest.agents = Some(agents),
            (None, Some(name)) if !found.exists => super::add::agents::set(&found, intent, name, None, observer),
            _ => {}
        }
        fetcher.allow_outside(extend.install.allow_outside);
        (intent.allow, intent.chores.install, intent.keeps_own_folders) = (extend.allow, extend.install, true);
        Ok(())
    })
}

fn typed(fetcher: &Fetcher<'_>, typed: &str) -> Result<Extends> {
    let Project { root, settings, .. } = fetcher.project;
    let folder = dunce::canonicalize(settings.base.join(typed.trim())).ok().filter(|_| typed.trim().starts_with('.'));
    if let Some(folder) = folder.filter(|folder| folder.join(MANIFEST_FILE).exists()) {
        let source = Source::Folder(LocalPath::between(root, &folder)?);
        if fetcher.baseline_folder(&source).is_some() || folder == *root || !folder.join(".git").exists() {
            return Ok(Extends { source, rev: None });
        }
    }
    repository(fetcher, &Address::parse(typed, &settings.base, root)?)
}

fn repository(fetcher: &Fetcher<'_>, address: &Address) -> Result<Extends> {
    if address.path.is_some() || address.rev_and_path.is_some() {
        return Err(Error::input("a baseline must be a whole repository, but that address names a part of one")
            .hint("write SOURCE or SOURCE@REV"));
    }
    Ok(Extends { source: fetcher.source_at(address)?, rev: address.rev.clone() })
}

/// Takes the baseline's name out of `names`, and says whether a command with those names and `goal` moves it.
pub(super) fn is_named(project: &Project, names: &mut Vec<String>, goal: &Goal) -> bool {
    let count = names.len();
    names.retain(|typed| !project.baseline_name().is_some_and(|name| name.as_str().eq_ignore_ascii_case(typed.trim())));
    project.manifest.extends.is_some() && (names.len() < count || (count == 0 && !matches!(goal, Goal::Rev(_))))
}

/// Points the baseline at where `goal` leads.
pub(super) fn aim(fetcher: &Fetcher<'_>, intent: &mut BaselineIntent, goal: &Goal) -> Result<()> {
    let (Some(extends), Some((name, old))) = (&mut intent.extends, fetcher.project.lock.baseline_of(None)) else {
        return Ok(());
    };
    if !extends.source.is_git() && !matches!(goal, Goal::Rev(_)) {
        return Ok(());
    }
    let spec = PackSpec { rev: extends.rev.clone(), ..PackSpec::new(extends.source.clone()) };
    let to = destination(fetcher, name, &spec, Some(old), goal).map_err(|error| error.about(name))?;
    let moved = to.moved_tag.filter(|moved| versions::is_version(&moved.tag) && !matches!(goal, Goal::Rev(_)));
    intent.questions.extend(moved.map(Question::MovedTag));
    (extends.rev, intent.commit) = (to.rev, Some(to.commit));
    Ok(())
}

/// What moving the baseline to `goal` would change in it, and in the packs that it brings.
pub(super) fn preview(project: &Project, goal: &Goal, depth: Depth, observer: &dyn Observer) -> Result<Vec<PackDiff>> {
    let mut unlocked = project.clone();
    unlocked.settings.locked = false;
    let Some(settled) = baseline::settle(&unlocked, observer, |fetcher, intent| aim(fetcher, intent, goal))? else {
        return Ok(Vec::new());
    };
    let (moved, fetcher) = (&settled.project, Fetcher::new(&settled.project, observer)?);
    let mut request = Request::new(moved.manifest.clone(), moved.lock.clone());
    baseline::follow(&fetcher, &mut request, &project.lock, false)?;
    let left = moved.lock.packs.keys().filter(|name| !moved.manifest.packs.contains_key(*name));
    request.only = Some(request.targets.keys().chain(left).cloned().collect());
    let lock = moved.lock.with_packs(resolve::resolve(&fetcher, &mut request)?.packs);
    Ok(super::diff::locks(&fetcher, [&project.lock, &lock], &[], depth)?.packs)
}

/// `settings`, with what its policy has in repositories fetched: all of `SOURCE@REV`, or the baseline of a manifest.
pub fn with_fetched_policy(settings: Settings, observer: &dyn Observer) -> Result<Settings> {
    let Some(policy) = &settings.policy else { return Ok(settings) };
    if let Some(typed) = policy_source(policy) {
        return Ok(Settings { fetched_policy: fetch_policy(&settings, typed, observer)?, policy: None, ..settings });
    }
    let Some(folder) = policy.parent().filter(|_| policy.ends_with(MANIFEST_FILE)) else { return Ok(settings) };
    let own = Settings {
        start: Path::new(".").join(folder),
        stays_in_start: true,
        policy: None,
        global: None,
        ..settings.clone()
    };
    // The gate says what is wrong with a file that cannot be read.
    let has_baseline = |project: &Project| project.manifest.extends.is_some();
    let Some(project) = Project::open(own, observer).ok().filter(has_baseline) else { return Ok(settings) };
    let project = baseline::with_baseline(&project, observer).map_err(|error| error.about("the policy"))?;
    Ok(Settings { fetched_policy: project.baselines()?.to_vec(), ..settings })
}

/// The text of `policy`, if it is `SOURCE@REV` and not a file.
///
/// Its spelling decides, or a pull request could supply its own policy by adding a file of that name.
fn policy_source(policy: &Path) -> Option<&str> {
    let typed =
        policy.to_str().filter(|typed| typed.contains('@') && !typed.to_ascii_lowercase().ends_with(".toml"))?;
    (!(is_path(typed) && policy.is_file())).then_some(typed)
}

fn is_path(typed: &str) -> bool {
    typed.starts_with('.') || Path::new(typed).has_root()
}

/// Fetches the policy that `SOURCE@REV` has now, with its signers, its reviews and its own baselines.
fn fetch_policy(settings: &Settings, typed: &str, observer: &dyn Observer) -> Result<Chain> {
    let project = Project::bare(&Settings { policy: None, ..settings.clone() })?;
    let fetch = || {
        let fetcher = Fetcher::for_baselines(&project, observer)?;
        // No folder of a checkout may stand in for `owner/repo`.
        let base = if is_path(typed) { &settings.base } else { project.store.root() };
        let extends = repository(&fetcher, &Address::parse(typed, base, &project.root)?)?;
        let chain = pin_chain(&fetcher, &extends, None, &Lock::default())?.chain;
        if chain.iter().all(|baseline| baseline.manifest.policy.is_none()) {
            return Err(Error::policy(format!("the {MANIFEST_FILE} of {} has no [policy] table", extends.source))
                .hint("put its rules under a line that says [policy]"));
        }
        Ok(chain)
    };
    fetch().map_err(|error: Error| error.about("the policy"))
}

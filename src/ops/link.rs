//! `link`: has the agents read a pack from a working folder, for this user alone.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, Pin};
use crate::fetch::Fetcher;
use crate::install::{self, Folder, Link, State};
use crate::model::PackName;
use crate::plan::{LockReading, Plan, Transaction};
use crate::project::Settings;
use crate::resolve;
use crate::source::Source;

/// What to link, and how.
#[derive(Debug, Clone, Default)]
pub struct Linking {
    /// The pack.
    pub pack: String,
    /// The working folder. Without one, the link is undone.
    pub folder: Option<PathBuf>,
    /// How copies are installed.
    pub install: install::Options,
}

/// Plans to link a pack, or to undo its link. Neither the manifest nor the lock changes.
pub fn link(settings: Settings, linking: Linking, observer: &dyn Observer) -> Result<Plan> {
    Transaction::begin(settings, LockReading::AsWritten, observer)?.plan(observer, |fetcher, intent| {
        fetcher.allow_outside(linking.install.allow_outside);
        let project = fetcher.project;
        project.require()?;
        let name = project.pack_name(&linking.pack)?;
        let link = match &linking.folder {
            Some(folder) => Some(found_in(fetcher, name, folder)?),
            None if State::load(project)?.links.packs.contains_key(name) => None,
            None => return Err(Error::input(format!("{name} is not linked")).hint(Remedy::ListPacks)),
        };
        // A stale entry is an error, and is not pinned again.
        (intent.is_locked, intent.request.earlier) = (true, project.lock.clone());
        intent.request.only = Some([name.clone()].into());
        (intent.chores.link, intent.chores.install) = (Some((name.clone(), link)), linking.install);
        Ok(())
    })
}

/// The skills that the pack would have, were it pinned from `typed`.
fn found_in(fetcher: &Fetcher<'_>, name: &PackName, typed: &Path) -> Result<Link> {
    let project = fetcher.project;
    if project.settings.locked {
        return Err(
            Error::input("cannot link a pack in locked mode, because a linked pack is not pinned").hint(Remedy::Unlock)
        );
    }
    if project.has_policy() {
        return Err(Error::policy("cannot link a pack, because a policy allows only pinned skills")
            .hint("try the edit in a project that has no policy"));
    }
    let source = fetcher.local_source(&project.settings.base, typed)?;
    let Source::Folder(path) = &source else {
        return Err(
            Error::input(format!("{} is not a directory", text::path(typed))).hint("name the pack's working directory")
        );
    };
    let (pin, real) = (Catalog::new(project).pin(name)?, project.checkout().resolve(path.as_str())?);
    let mut folders =
        project.manifest.packs.values().flat_map(|spec| Folder::of_pack(project, spec).unwrap_or_default());
    if let Some(folder) = folders.find(|folder| folder.overlaps(project, &source)) {
        return Err(Error::input(format!(
            "skills are installed in {}, so {path} cannot be linked",
            text::line(&folder.name)
        ))
        .hint("name a working directory outside the agents' skill directories"));
    }
    fetcher.agree_to(real.clone());
    let (commit, working) =
        (fetcher.resolve(&source, None)?.commit, pin.pack.clone().edited(name, |pack| pack.source = source.clone()));
    let found = resolve::preview(fetcher, Pin::current(&project.store, name, &working)?, None, commit)?.pin.units;
    if found.is_empty() {
        return Err(Error::input(format!("{path} has none of the skills of {name}"))
            .hint("name the directory that matches the root of the pack's repository"));
    }
    let absent = text::some_of(pin.pack.pin.units.keys().filter(|id| !found.contains_key(*id)), 8);
    if !absent.is_empty() {
        fetcher.observer.note(
            Level::Warning,
            &format!("{name}: these skills are not in that directory, so they stay pinned: {absent}"),
        );
    }
    Ok(Link::new(&real, found.iter().map(|(id, unit)| (id.clone(), unit.path.clone())).collect()))
}

//! The handle that a program keeps.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::base::error::{IoContext, Result};
use crate::base::events::{Observer, Silent};
use crate::deliver::{Document, Library, PackInfo, SkillInfo};
use crate::model::RelPath;
use crate::ops::add::{self, Add};
use crate::ops::baseline::{self, Extend};
use crate::ops::receive::{self, Receive};
use crate::ops::remove::{self, Remove};
use crate::ops::sync::{self, Sync};
use crate::ops::update::{self, Update};
use crate::plan::{Outcome, Plan};
use crate::project::{Project, Settings};
use crate::search::{self, Filter, PromptBlock};

/// A project's skills, as they are at each call. Keep one for as long as you like, and share it among threads.
///
/// Every call compares `packs.toml` and `packs.lock` with what it last read, by content, and
/// parses them again only if they differ. On Linux it hashes a large lock again only once the
/// kernel has reported a write to it, or its status has changed. Policies, reviews and skills are read anew each time.
pub struct Skillhold {
    settings: Settings,
    observer: Arc<dyn Observer>,
    last_read: Mutex<Option<Arc<Project>>>,
}

impl Skillhold {
    /// A handle that has read nothing yet: a project that is missing or broken now may be whole later.
    ///
    /// Relative paths in `settings` are made absolute here, so that a later change of the process's
    /// current folder changes nothing.
    pub fn new(mut settings: Settings) -> Result<Self> {
        let Settings { start, base, store, global, home, cache, state, policy, pack_roots, agent_roots, .. } =
            &mut settings;
        let optional = [global, home, cache, state, policy].into_iter().flatten();
        let roots = pack_roots.iter_mut().chain(agent_roots.iter_mut().flatten());
        for path in [start, base, store].into_iter().chain(optional).chain(roots) {
            *path = absolute(path)?;
        }
        Ok(Self { settings, observer: Arc::new(Silent), last_read: Mutex::default() })
    }

    /// Sends notes, progress and questions to `observer`. Without one, they are dropped and every answer is no.
    #[must_use]
    pub fn with_observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer, ..self }
    }

    /// The settings, with absolute paths.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Where notes go.
    pub fn observer(&self) -> &dyn Observer {
        &*self.observer
    }

    /// The manifest and lock as they are now. Give it to a [`Library`] for several reads from one lock.
    pub fn project(&self) -> Result<Arc<Project>> {
        let last_read = || self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        let known = last_read().clone();
        if let Some(project) = known.filter(|project| project.is_current()) {
            return Ok(project);
        }
        let project = Arc::new(Project::open(self.settings.clone(), self.observer())?);
        *last_read() = Some(Arc::clone(&project));
        Ok(project)
    }

    pub(crate) fn read<T>(&self, read: impl FnOnce(&Library<'_>) -> Result<T>) -> Result<T> {
        read(&Library::new(&*self.project()?))
    }

    /// Describes the skills that pass `filter`, in the order of their ids.
    pub fn list(&self, filter: &Filter) -> Result<Vec<SkillInfo>> {
        self.read(|library| library.describe_all(&filter.skills(library)?))
    }

    /// Describes the packs.
    pub fn packs(&self) -> Result<Vec<PackInfo>> {
        self.read(|library| library.packs())
    }

    /// The `SKILL.md` of `ID` or `ID@VERSION`, with its description.
    pub fn show(&self, id: &str) -> Result<(SkillInfo, Document)> {
        self.read(|library| library.show(id))
    }

    /// The paths of the files of `ID` or `ID@VERSION`, in order.
    pub fn files(&self, id: &str) -> Result<Vec<RelPath>> {
        self.read(|library| Ok(library.open(library.find(id)?)?.paths()))
    }

    /// The file at `skill:ID/PATH`, `repo:PATH` or `project:PATH`. `pack` says whose `repo:` path is meant.
    pub fn resource(&self, locator: &str, pack: Option<&str>) -> Result<Document> {
        self.read(|library| library.resource(&locator.parse()?, pack))
    }

    /// Describes the `limit` skills that best match `query`, which may be any text.
    pub fn search(&self, query: &str, filter: &Filter, limit: usize) -> Result<Vec<SkillInfo>> {
        self.read(|library| search::search(library, query, filter, limit, self.observer()))
    }

    /// A block for a prompt: the skills that suit `task`, or with no task a catalog of all.
    ///
    /// `budget` is in characters. By default a task gets 5,200, and the catalog has no limit.
    pub fn context(&self, task: Option<&str>, filter: &Filter, budget: Option<usize>) -> Result<PromptBlock> {
        self.read(|library| search::prompt_block(library, task, filter, budget, self.observer()))
    }

    /// A folder that holds `ID` or `ID@VERSION`, so that its scripts can be run. If it is pinned, it was just verified.
    pub fn path(&self, id: &str) -> Result<PathBuf> {
        self.read(|library| library.folder(library.find(id)?, self.observer()))
    }

    /// Plans to add a pack, or to change one that the project has. It fetches into the store.
    pub fn plan_add(&self, add: Add) -> Result<Plan> {
        add::add(self.settings.clone(), add, self.observer())
    }

    /// Plans to make the project extend a baseline, in place of any that it has.
    pub fn plan_extend(&self, extend: Extend) -> Result<Plan> {
        baseline::extend(self.settings.clone(), extend, self.observer())
    }

    /// Plans to remove packs or skills.
    pub fn plan_remove(&self, remove: Remove) -> Result<Plan> {
        remove::remove(self.settings.clone(), remove, self.observer())
    }

    /// Plans to make the lock follow the manifest, and the copies follow the lock.
    pub fn plan_sync(&self, sync: Sync) -> Result<Plan> {
        sync::sync(self.settings.clone(), sync, self.observer())
    }

    /// Plans to move pins.
    pub fn plan_update(&self, update: Update) -> Result<Plan> {
        update::update(self.settings.clone(), update, self.observer()).map(|(plan, _)| plan)
    }

    /// Plans to move every pack to the lock in an archive or a mirror, as `update --from` does.
    pub fn plan_update_from(&self, from: Receive) -> Result<Plan> {
        receive::update(self.settings.clone(), from, self.observer())
    }

    /// Makes the change, unless one of the plan's questions still needs an answer. See [`Outcome::failure`].
    pub fn apply(&self, plan: Plan) -> Result<Outcome> {
        plan.apply(self.observer())
    }
}

impl fmt::Debug for Skillhold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Skillhold").field("settings", &self.settings).finish_non_exhaustive()
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    // An empty path is one that was never set, and is refused where it is needed.
    if path.as_os_str().is_empty() { Ok(PathBuf::new()) } else { std::path::absolute(path).at("find", path) }
}

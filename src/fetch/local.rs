//! Which folders and files of this machine a pack may come from.
//!
//! A cloned manifest could name any, so one outside the project is read only once the user has named it too.

use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use super::Fetcher;
use super::folder::committed;
use super::unversioned::Unversioned;
use crate::base::error::{Error, Result};
use crate::base::events::Level;
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::install::State;
use crate::model::{GitId, PackName, RelPath, fold};
use crate::project::{LockedPack, PackSpec, Project};
use crate::source::{LocalPath, Source};

impl Fetcher<'_> {
    /// Lets this run read whatever the manifest names outside the project.
    pub fn allow_outside(&mut self, is_allowed: bool) {
        self.allows_outside = is_allowed;
    }

    /// What the user has let this run read outside the project.
    pub fn agreed_paths(&self) -> Vec<PathBuf> {
        self.agreed.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// Notes that the user has typed the path that leads to `real`.
    pub fn agree_to(&self, real: PathBuf) {
        if is_outside(self.project, &real) {
            self.agreed.lock().unwrap_or_else(PoisonError::into_inner).insert(real);
        }
    }

    /// Refuses a source on this machine that may not be read.
    pub(super) fn admit_path(&self, source: &Source) -> Result<()> {
        // A repository beside the project may be named, but a link in the project must not lead to one.
        if matches!(source, Source::Git(_)) && source.as_str().starts_with("./") {
            self.project.checkout().resolve(source.as_str())?;
        }
        let Some(path) = source.local_path() else { return Ok(()) };
        let real = self.project.checkout().resolve(path.as_str())?;
        if self.project.root.starts_with(&real) {
            return Err(Error::input(format!("{path} contains the whole project, including its lock and copies"))
                .hint("put the skills in a directory of their own, such as ./skills, and add that"));
        }
        if self.allows_outside {
            self.agree_to(real);
        } else if is_outside(self.project, &real)
            && !self.agreed_paths().contains(&real)
            && !State::load(self.project)?.may_read(&real)
        {
            return Err(Error::policy(format!(
                "{path} is outside the project, and you have not allowed skillhold to read it"
            ))
            .hint(Remedy::AllowReading));
        }
        Ok(())
    }

    /// The commit that a pack's folder gives now, if the lock is to follow it: it is in the project, and is there.
    pub fn own_folder_commit(&self, spec: &PackSpec) -> Result<Option<GitId>> {
        let (Source::Folder(path), None) = (&spec.source, &spec.rev) else { return Ok(None) };
        let real = self.project.checkout().resolve(path.as_str())?;
        if !real.starts_with(&self.project.root) || self.is_confined() {
            return Ok(None);
        }
        if !real.exists() {
            let warning = format!("the directory {path} is missing, so its pack stays at the pinned version");
            self.observer.note(Level::Warning, &warning);
            return Ok(None);
        }
        Ok(Some(self.resolve(&spec.source, None)?.commit))
    }

    /// If `pack` is a folder of the project, restores it from the revision `rev` of the project's repository.
    pub fn restore_committed(&self, name: &PackName, pack: &LockedPack, rev: &str) -> Result<()> {
        let Source::Folder(path) = &pack.source else { return Ok(()) };
        let (root, path, rev) = (self.project.root.clone(), path.as_str().parse::<RelPath>()?, rev.to_owned());
        // This fetcher's own connection is to the folder as it is now.
        let then = Fetcher::new(self.project, self.observer)?;
        then.connect(&pack.source, Unversioned::new(&pack.source, move || committed::load(&root, path.as_str(), &rev)));
        then.restore(name, pack).map(drop)
    }
}

/// The user's own set is no stranger's.
fn is_outside(project: &Project, real: &Path) -> bool {
    project.settings.global.is_none() && !real.starts_with(&project.root)
}

/// How the manifest writes `path`, which starts at `base`.
pub(super) fn recorded(project: &Project, base: &Path, path: &Path) -> Result<LocalPath> {
    let unfound = |error| Error::input(format!("cannot find {}: {error}", text::path(path))).hint("check its path");
    let base = dunce::canonicalize(Path::new(".").join(base)).map_err(unfound)?;
    let (written, root) = (base.join(path), &project.root);
    let real = project.checkout().resolve(&written)?;
    // A link in the project, such as a package manager's, may outlast what it leads to.
    let plain = gix::path::normalize(written.into(), root).filter(|plain| plain.starts_with(root));
    match plain.filter(|plain| dunce::canonicalize(plain).is_ok_and(|own| own == real)) {
        Some(plain) => LocalPath::between(root, &as_listed(root, &plain)),
        None if real.starts_with(root) || (path.is_relative() && project.settings.global.is_none()) => {
            LocalPath::between(root, &as_listed(root, &real))
        }
        None => LocalPath::of(&real),
    }
}

/// `path` with the case that its names have below `root`. As typed on Windows, it may not exist for a colleague on Linux.
fn as_listed(root: &Path, path: &Path) -> PathBuf {
    let Ok(below) = path.strip_prefix(root) else { return path.to_owned() };
    below.iter().fold(root.to_owned(), |parent, typed| {
        let names = parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let alike = names.filter(|name| fold(&name.to_string_lossy()) == fold(&typed.to_string_lossy()));
        let listed = alike.max_by_key(|name| name == typed).filter(|_| parent.join(typed).exists());
        parent.join(listed.as_deref().unwrap_or(typed))
    })
}

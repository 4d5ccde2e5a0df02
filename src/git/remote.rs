//! The repository that a pack comes from, wherever it is.

use std::path::Path;

use gix::url::Scheme;

use super::address::Login;
use super::backend::Backend;
use super::local::Local;
use super::refs::abbreviation;
use super::wire::{Connection, Server};
use super::{Address, BlobSink, GitUrl, Origin, Refs, Resolved, RevKind, Snapshot, Wanted};
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::model::GitId;
use crate::net::GitConfig;

/// The circumstances in which repositories are reached.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    /// Where relative paths start, and whose git configuration applies.
    pub project_root: &'a Path,
    /// Whether the network is out of bounds.
    pub offline: bool,
    /// Who hears of progress.
    pub observer: &'a dyn Observer,
}

/// A repository that is opened on first use, and then kept open.
pub struct Remote<'a> {
    url: GitUrl,
    login: Option<Login>,
    access: Access<'a>,
    backend: Option<Box<dyn Backend + 'a>>,
    refs: Option<Refs>,
}

impl<'a> Remote<'a> {
    /// The repository at `url`. Nothing is read yet.
    pub fn new(url: &GitUrl, access: Access<'a>) -> Self {
        Self { url: url.clone(), login: None, access, backend: None, refs: None }
    }

    /// The repository of `source`, with the credential that was typed, if any.
    pub fn for_source(source: &Address, access: Access<'a>) -> Self {
        Self { login: source.login.clone(), ..Self::new(&source.url, access) }
    }

    /// The commit that `rev` names now. `None` is the default branch; a full id is taken on trust.
    pub fn resolve(&mut self, rev: Option<&str>) -> Result<Resolved> {
        if let Some(Ok(commit)) = rev.map(str::parse) {
            return Ok(Resolved { commit, kind: RevKind::Commit });
        }
        let name = rev.unwrap_or("HEAD");
        let found = match &self.refs {
            Some(refs) if !name.starts_with("refs/") => refs.find(rev),
            _ if name == "HEAD" || name.starts_with("refs/") => self.with(|b| b.refs(&[name.to_owned()]))?.find(rev),
            _ => self.with(|b| b.refs(&[format!("refs/tags/{name}"), format!("refs/heads/{name}")]))?.find(rev),
        };
        if let Some(found) = found.map_err(|error| error.about(&self.url))? {
            return Ok(found);
        }
        let commits = abbreviation(name).map(|prefix| self.with(|backend| backend.commits_starting(prefix)));
        let error = match commits.transpose()?.unwrap_or_default().as_slice() {
            [commit] => return Ok(Resolved { commit: *commit, kind: RevKind::Commit }),
            [] => self.refs()?.unknown(rev),
            _ => Error::input(format!("several commits start with {name}")).hint("give more digits"),
        };
        Err(error.about(&self.url))
    }

    /// The default branch, and all branches and tags.
    pub fn refs(&mut self) -> Result<Refs> {
        let refs = match self.refs.take() {
            Some(refs) => refs,
            None => self.with(|backend| backend.refs(&super::backend::usual_refs()))?,
        };
        Ok(self.refs.insert(refs).clone())
    }

    /// `tip` and its first parents, newest first, and at most `most` of them.
    pub fn history(&mut self, tip: GitId, most: usize) -> Result<Vec<GitId>> {
        self.with(|backend| backend.history(tip, most))
    }

    fn with<T>(&mut self, action: impl FnOnce(&mut dyn Backend) -> Result<T>) -> Result<T> {
        let backend = self.backend.take().map_or_else(|| self.open(), Ok);
        backend.and_then(|backend| action(self.backend.insert(backend).as_mut())).map_err(|e| e.about(&self.url))
    }

    fn open(&self) -> Result<Box<dyn Backend + 'a>> {
        let config = GitConfig::load(self.access.project_root)?;
        let location = super::url::parse(&config.rewrite(&self.url.expanded()))?;
        config.check_allowed(location.scheme.as_str())?;
        if location.scheme == Scheme::File {
            return Ok(Box::new(Local::open(&self.access.project_root.join(location.path.to_string()))?));
        }
        if self.access.offline {
            return Err(Error::mismatch("it must be fetched, but offline mode is on").hint(Remedy::GoOnlineOrRestore));
        }
        // A typed credential is for the host that was typed, not for one that `insteadOf` swaps in.
        let typed_for = super::url::parse(&self.url.expanded())?;
        let login = self.login.clone().filter(|_| typed_for.host() == location.host());
        Ok(Box::new(Server::new(Connection::new(&location, login, config, self.url.short(), self.access.observer)?)))
    }
}

impl Origin for Remote<'_> {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        self.with(|backend| backend.snapshot(commit))
    }

    fn blobs(&mut self, commit: GitId, wanted: &[Wanted<'_>], sink: &BlobSink<'_>) -> Result<()> {
        if wanted.is_empty() { Ok(()) } else { self.with(|backend| backend.blobs(commit, wanted, sink)) }
    }
}

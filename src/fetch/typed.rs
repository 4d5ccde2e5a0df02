//! Tells folders, archives and sites from git repositories, in what a user typed.

use std::path::{Path, PathBuf};

use url::Url;

use super::archive::{self, Downloader, find_index};
use super::unversioned::Unversioned;
use super::{Fetcher, access, local};
use crate::base::error::{Error, Result};
use crate::base::events::Level;
use crate::git::Address;
use crate::model::SKILL_FILE;
use crate::net::GitConfig;
use crate::source::archive::{public_part, without_ending};
use crate::source::{ArchiveUrl, Source};

/// Hosts on which `/OWNER/NAME` is a repository, whatever its name ends in, and which have no index.
const FORGES: [&str; 5] = ["github.com", "www.github.com", "gitlab.com", "codeberg.org", "bitbucket.org"];

impl Fetcher<'_> {
    /// The folder or archive that the user means, or `None` for what can only be a git repository.
    pub fn typed_source(&self, typed: &str) -> Result<Option<Source>> {
        let typed = typed.trim();
        match Url::parse(typed).ok().filter(|_| typed.contains("://")) {
            Some(url) if matches!(url.scheme(), "http" | "https") => self.typed_url(&url),
            Some(url) if url.scheme() == "file" => url.to_file_path().map_or(Ok(None), |path| self.typed_path(path)),
            Some(_) => Ok(None),
            None => self.typed_path(typed.into()),
        }
    }

    fn typed_path(&self, mut path: PathBuf) -> Result<Option<Source>> {
        let base = &self.project.settings.base;
        let is_spelt_as_path = path.has_root() || path.as_os_str().as_encoded_bytes().starts_with(b".");
        let is_file = base.join(&path).is_file();
        if is_file && path.ends_with(SKILL_FILE) {
            path.pop();
        } else if !is_file {
            let is_repository = [".git", "HEAD"].iter().any(|name| base.join(&path).join(name).exists());
            // A bare `a/b` is GitHub's shorthand.
            let is_meant = is_spelt_as_path || path.components().count() == 1;
            if is_repository || !is_meant || !base.join(&path).is_dir() {
                return Ok(None);
            }
        }
        let source = self.local_source(base, &path)?;
        if let Some(path) = source.local_path() {
            self.agree_to(self.project.checkout().resolve(path.as_str())?);
        }
        Ok(Some(source))
    }

    /// The folder or archive at `path`, which starts at `base`.
    pub fn local_source(&self, base: &Path, path: &Path) -> Result<Source> {
        let recorded = local::recorded(self.project, base, path)?;
        Ok(if base.join(path).is_file() {
            Source::Archive(ArchiveUrl::File(recorded))
        } else {
            Source::Folder(recorded)
        })
    }

    fn typed_url(&self, url: &Url) -> Result<Option<Source>> {
        let (path, host) = (url.path().trim_end_matches('/'), url.host_str().unwrap_or_default());
        let is_forge = FORGES.contains(&host);
        let is_page = Address::parse(url.as_str(), Path::new(""), Path::new("")).is_ok_and(|page| page.names_a_part());
        let name = path.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
        let is_archive = without_ending(&name).is_some() && !(is_forge && path.matches('/').count() <= 2);
        if is_archive || (!is_page && ["skill.md", "index.json"].contains(&&*name)) {
            return self.web_source(url).map(Some);
        }
        if is_forge
            || is_page
            || path.ends_with(".git")
            || path.contains(".git/")
            || path.contains("/_git/")
            || name.contains('@')
        {
            return Ok(None);
        }
        // No repository is at the top of a site, so there it matters why no index was found.
        if path.is_empty() {
            return self.site_source(url).map(Some);
        }
        let (public, project) = (public_part(url), self.project);
        let known = public.as_str().parse().map(Source::Git);
        let is_known = known.is_ok_and(|known| project.manifest.packs.values().any(|spec| spec.source.is_same(&known)));
        if is_known || GitConfig::load(&project.root)?.rewrite(public.as_str()) != public.as_str() {
            return Ok(None);
        }
        Ok(self.site_source(url).ok())
    }

    /// The well-known index below the address `site`.
    pub fn site_source(&self, site: &Url) -> Result<Source> {
        let shown = public_part(site);
        shown.as_str().parse::<ArchiveUrl>()?;
        let admit = |url: &Url| self.gate.admit_source(&Source::Archive(ArchiveUrl::Web(url.clone())));
        let downloader = Downloader::new(site, access(self.project, self.observer));
        let Some(mut index) =
            find_index(&downloader, site, |url| admit(url).is_ok()).map_err(|error| error.about(&shown))?
        else {
            admit(&shown.join(".well-known/agent-skills/index.json").unwrap_or_else(|_| shown.clone()))?;
            return Err(Error::input(format!("{shown} has no index of skills under .well-known"))
                .hint("give the address of a git repository, an archive or a SKILL.md"));
        };
        let _ = (index.set_username(site.username()), index.set_password(site.password()));
        self.web_source(&index)
    }

    /// The archive, `SKILL.md` or index at `typed`. A credential in it serves this run only.
    pub fn web_source(&self, typed: &Url) -> Result<Source> {
        let (url, mut typed) = (public_part(typed), typed.clone());
        let source = Source::Archive(url.as_str().parse()?);
        self.gate.admit_source(&source)?;
        if typed.fragment().is_some_and(|fragment| !fragment.is_empty()) {
            self.observer.note(Level::Status, "Ignored what follows `#` in the address: a download has no revisions");
        }
        typed.set_fragment(None);
        if typed != url {
            let warning = "skillhold does not save the password or query in that URL; if the server needs it, pass \
                 the whole URL to `skillhold update`, and share the pack with `skillhold export`";
            self.observer.note(Level::Warning, warning);
            let access = access(self.project, self.observer);
            let load = move || archive::from_web(&Downloader::new(&typed, access), &url);
            self.connect(&source, Unversioned::new(&source, load));
        }
        Ok(source)
    }
}

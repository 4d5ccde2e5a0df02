//! The user's git configuration, as far as it concerns reaching a repository.

use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;
use gix::config::File;

use super::url::{self, GitUrl};
use crate::base::error::{Error, Result};
use crate::base::text;

/// System, user, project and environment configuration, in rising order of rank.
pub(super) struct Config {
    pub file: File,
}

impl Config {
    /// Reads the configuration that `git fetch` would see in `project_root`. `GIT_DIR` has no say.
    pub fn load(project_root: &Path) -> Result<Self> {
        let git_dir = own_git_dir(project_root);
        let mut permissions = gix::open::Permissions::all();
        permissions.config.env = false;
        permissions.config.git_binary = false;
        let load = || -> gix::Result<File> {
            let mut file = gix::config(git_dir.as_deref(), &gix::open::Options::default().permissions(permissions))?;
            // A CI checkout leaves its token in the project's own configuration.
            if let Some(git_dir) = &git_dir {
                file.append(local_file(git_dir)?)?;
            }
            file.append(File::from_environment_overrides()?)?;
            Ok(file)
        };
        let file = load().map_err(|error| {
            Error::input(format!("cannot read git's configuration: {}", text::line(&error.to_string())))
                .hint("`git config --list --show-origin` shows where the fault is")
        })?;
        Ok(Self { file })
    }

    /// Where `url` leads once the longest matching `url.<base>.insteadOf` is applied.
    pub fn locate(&self, url: &GitUrl) -> Result<gix::Url> {
        let address = url.expanded();
        let mut best: Option<(&str, String)> = None;
        for section in self.file.sections_by_name("url").into_iter().flatten() {
            let Some(base) = section.header().subsection_name() else { continue };
            for prefix in section.values("insteadOf") {
                let rest = address.strip_prefix(prefix.to_str_lossy().as_ref());
                if let Some(rest) = rest.filter(|rest| best.as_ref().is_none_or(|(best, _)| rest.len() < best.len())) {
                    best = Some((rest, format!("{base}{rest}")));
                }
            }
        }
        url::parse(best.as_ref().map_or(&address, |(_, rewritten)| rewritten))
    }
}

/// The git folder of the checkout that holds `project_root`, if it belongs to this user.
fn own_git_dir(project_root: &Path) -> Option<PathBuf> {
    let dot_git = project_root.ancestors().map(|folder| folder.join(".git")).find(|path| path.exists())?;
    let is_own = |path: &Path| gix::sec::Trust::from_path_ownership(path).is_ok_and(|t| t == gix::sec::Trust::Full);
    if !is_own(&dot_git) {
        return None;
    }
    let git_dir = if dot_git.is_dir() { dot_git } else { gix::discover::path::from_gitdir_file(&dot_git).ok()? };
    is_own(&git_dir).then_some(git_dir)
}

fn local_file(git_dir: &Path) -> gix::Result<File> {
    use gix::config::file::{Metadata, includes, init};
    let common = gix::discover::path::from_plain_file(&git_dir.join("commondir")).and_then(|found| found.ok());
    let path = git_dir.join(common.unwrap_or_default()).join("config");
    let home = gix::path::env::home_dir();
    let includes = includes::Options::follow(
        gix::config::path::interpolate::Context { home_dir: home.as_deref(), ..Default::default() },
        includes::conditional::Context { git_dir: Some(git_dir), branch_name: None },
    );
    let found = path.is_file().then(|| Metadata::from(gix::config::Source::Local).at(path));
    Ok(File::from_paths_metadata(found, init::Options { includes, ..Default::default() })?.unwrap_or_default())
}

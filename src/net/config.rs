//! The user's git configuration, as far as it concerns reaching a repository.

use std::path::{Path, PathBuf};
use std::process::Command;

use gix::bstr::ByteSlice;
use gix::config::File;
use reqwest::Url;

use crate::base::error::{Error, Result};
use crate::base::text;

/// System, user, project and environment configuration, in rising order of rank.
pub(crate) struct GitConfig {
    pub file: File,
    project_root: PathBuf,
}

impl GitConfig {
    /// Reads the configuration that `git fetch` would see in `project_root`. `GIT_DIR` has no say.
    pub fn load(project_root: &Path) -> Result<Self> {
        Self::read(project_root, false)
    }

    /// The same, and also the file that came with git. Finding it means running git, which is slow,
    /// but it is where macOS and Windows name their credential helpers.
    pub fn with_installation(&self) -> Result<Self> {
        Self::read(&self.project_root, true)
    }

    fn read(project_root: &Path, with_installation: bool) -> Result<Self> {
        let git_dir = own_git_dir(project_root);
        let mut permissions = gix::open::Permissions::all();
        permissions.config.env = false;
        permissions.config.git_binary = with_installation;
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
        Ok(Self { file, project_root: project_root.to_owned() })
    }

    /// `address` with the longest matching `url.<base>.insteadOf` applied.
    pub fn rewrite(&self, address: &str) -> String {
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
        best.map_or_else(|| address.to_owned(), |(_, rewritten)| rewritten)
    }

    /// Refuses a transport that the user has turned off for git.
    pub fn check_allowed(&self, scheme: &str) -> Result<()> {
        let rule = self.value(&format!("protocol.{scheme}.allow")).or_else(|| self.value("protocol.allow"));
        let listed = std::env::var("GIT_ALLOW_PROTOCOL").map(|list| list.split(':').any(|name| name == scheme));
        if listed.unwrap_or(rule.as_deref() != Some("never")) {
            return Ok(());
        }
        Err(Error::policy(format!("git is configured not to use the {scheme} transport"))
            .hint("use another address, or see protocol.allow and GIT_ALLOW_PROTOCOL"))
    }

    /// The value of a key such as `core.sshCommand`.
    pub fn value(&self, key: &str) -> Option<String> {
        self.file.string(key).map(|value| value.to_string())
    }

    /// An environment variable, or else the key that it overrides. An empty value is none.
    pub fn setting(&self, variable: &str, key: &str) -> Option<String> {
        std::env::var(variable).ok().or_else(|| self.value(key)).filter(|value| !value.is_empty())
    }

    /// The values of `http.KEY` and `http.<url>.KEY` that apply to `url`. The last is the closest match.
    pub fn http_values(&self, url: &Url, key: &str) -> Vec<String> {
        let (mut best, mut values) = (Some((0, 0)), Vec::new());
        for section in self.file.sections_by_name("http").into_iter().flatten() {
            let pattern = section.header().subsection_name();
            let rank = pattern.map_or(Some((0, 0)), |pattern| closeness(&pattern.to_str_lossy(), url));
            for value in section.values(key).iter().filter(|_| rank.is_some()) {
                if rank >= best {
                    best = rank;
                    values.push(value.to_string());
                }
            }
        }
        values
    }

    /// The closest value of an `http` key.
    pub fn http_value(&self, url: &Url, key: &str) -> Option<String> {
        self.http_values(url, key).pop()
    }

    /// The closest value of an `http` key that names a file.
    pub fn http_path(&self, url: &Url, key: &str) -> Option<PathBuf> {
        let value = self.http_value(url, key).filter(|value| !value.is_empty())?;
        Some(match value.strip_prefix("~/") {
            Some(rest) => gix::path::env::home_dir()?.join(rest),
            None => value.into(),
        })
    }
}

/// How closely the `<url>` of `http.<url>.*` matches: the length of its host, then of its path.
fn closeness(pattern: &str, url: &Url) -> Option<(usize, usize)> {
    let pattern = Url::parse(pattern).ok()?;
    let (wanted, host) = (pattern.host_str()?, url.host_str()?);
    let same_host = wanted.split('.').count() == host.split('.').count()
        && wanted.split('.').zip(host.split('.')).all(|(wanted, label)| wanted == "*" || wanted == label);
    let path = pattern.path().trim_end_matches('/');
    let under_path = url.path().strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let same_service =
        pattern.scheme() == url.scheme() && pattern.port_or_known_default() == url.port_or_known_default();
    (same_host && under_path && same_service && pattern.username().is_empty()).then_some((wanted.len(), path.len()))
}

/// Keeps a program that we start away from the repository that our own caller is working in.
pub(crate) fn isolate(command: &mut Command) -> &mut Command {
    const LOCATING: [&str; 14] = [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_COMMON_DIR",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_QUARANTINE_PATH",
        "GIT_GRAFT_FILE",
        "GIT_SHALLOW_FILE",
        "GIT_NAMESPACE",
        "GIT_PREFIX",
        "GIT_REPLACE_REF_BASE",
        "GIT_NO_REPLACE_OBJECTS",
    ];
    LOCATING.iter().fold(command, Command::env_remove)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> GitConfig {
        GitConfig { file: text.parse().unwrap(), project_root: PathBuf::new() }
    }

    #[test]
    fn the_closest_http_section_wins() {
        let config = config(
            r#"[http "https://example.com/team"]
                proxy = team
            [http "https://*.example.com"]
                proxy = wild
            [http "https://example.com:8443"]
                proxy = port
            [http]
                proxy = any"#,
        );
        for (url, expected) in [
            ("https://example.com/team/r.git", "team"),
            ("https://example.com/teammate/r.git", "any"),
            ("http://example.com/team/r.git", "any"),
            ("https://git.example.com/r", "wild"),
            ("https://a.git.example.com/r", "any"),
            ("https://example.com:8443/team/r", "port"),
        ] {
            assert_eq!(config.http_value(&url.parse().unwrap(), "proxy").unwrap(), expected, "{url}");
        }
    }

    #[test]
    fn the_longest_instead_of_wins() {
        let config = config(
            r#"[url "git://long/"]
                insteadOf = https://github.com/o/
            [url "git://short/"]
                insteadOf = https://github.com/"#,
        );
        assert_eq!(config.rewrite("https://github.com/o/r"), "git://long/r");
        assert_eq!(config.rewrite("https://github.com/p/r"), "git://short/p/r");
    }
}

//! The user's git configuration, as far as it concerns reaching a server.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use gix::bstr::ByteSlice;
use gix::config::File;
use gix::config::path::interpolate;
use reqwest::Url;

use super::{output_within, stall_timeout};
use crate::base::error::{Error, Result};
use crate::base::text;

/// System, user, project and environment configuration. A later entry outranks an earlier one.
pub struct GitConfig {
    entries: Vec<ConfigEntry>,
}

/// `section.subsection.name = value`.
struct ConfigEntry {
    section: String,
    subsection: Option<String>,
    name: String,
    value: String,
}

impl GitConfig {
    /// Reads the configuration that `git fetch` would see in `project_root`. `GIT_DIR` is ignored.
    ///
    /// Starting git takes longer than a small fetch, so it is asked only where gix could read
    /// something else: under `git -c`, with conditional includes, or if its system file may be anywhere.
    pub fn load(project_root: &Path) -> Result<Self> {
        let read = Self::from_files(project_root);
        let is_plain = std::env::var_os("GIT_CONFIG_PARAMETERS").is_none()
            && read.as_ref().is_ok_and(|read| read.entries.iter().all(|entry| entry.section != "includeif"));
        match find_git() {
            Some(git) if !(is_plain && is_system_file_known(&git)) => {
                Self::ask(&git, own_git_dir(project_root).as_deref())
            }
            _ => read,
        }
    }

    /// What gix reads, for commands that must not start git.
    pub fn from_files(project_root: &Path) -> Result<Self> {
        let file = read_files(own_git_dir(project_root).as_deref());
        file.map(|file| Self::of(&file)).map_err(|error| unreadable(&text::causes(&error)))
    }

    fn of(file: &File) -> Self {
        let mut entries = Vec::new();
        for section in file.sections() {
            let (header, body) = (section.header(), section.body());
            entries.extend(body.into_iter().map(|(name, value)| ConfigEntry {
                section: header.name().to_string().to_ascii_lowercase(),
                subsection: header.subsection_name().map(ToString::to_string),
                // A name without `=` means true.
                value: match section.value_implicit(&name) {
                    Some(None) if value.is_empty() => "true".to_owned(),
                    _ => value.to_string(),
                },
                name: name.to_ascii_lowercase(),
            }));
        }
        Self { entries }
    }

    fn ask(git: &Path, git_dir: Option<&Path>) -> Result<Self> {
        // Left to search, git could take a cloned project for a bare repository, and obey its `config`.
        let git_dir = git_dir.map_or_else(|| git.join("no-repository"), Path::to_owned);
        let mut command = Command::new(git);
        command.arg("--git-dir").arg(git_dir).args(["config", "--list", "-z"]).stderr(Stdio::null());
        let listed = output_within(&mut command, Vec::new(), stall_timeout()?.max(Duration::from_secs(30)))
            .map_err(|error| unreadable(&format!("{}: {error}", text::path(git))))?
            .ok_or_else(|| unreadable("`git config --list` failed"))?;
        let entry = |listed: &[u8]| {
            let listed = listed.to_str_lossy();
            let (key, value) = listed.split_once('\n').unwrap_or((&listed, "true"));
            let (section, rest) = key.split_once('.')?;
            let (subsection, name) = rest.rsplit_once('.').map_or((None, rest), |(sub, name)| (Some(sub.into()), name));
            Some(ConfigEntry { section: section.into(), subsection, name: name.into(), value: value.into() })
        };
        Ok(Self { entries: listed.split(|byte| *byte == 0).filter_map(entry).collect() })
    }

    /// The subsection and value of each `section.*.name`, where `key` is `section.name`.
    fn named<'a>(&'a self, key: &str) -> impl Iterator<Item = (Option<&'a str>, &'a str)> {
        let (section, name) = key.split_once('.').unwrap_or_default();
        let is_it = move |entry: &&ConfigEntry| entry.section == section && entry.name.eq_ignore_ascii_case(name);
        self.entries.iter().filter(is_it).map(|entry| (entry.subsection.as_deref(), entry.value.as_str()))
    }

    /// `address` with the longest matching `url.<base>.insteadOf` applied.
    pub fn rewrite(&self, address: &str) -> String {
        let rules = self.named("url.insteadOf").filter_map(|(base, prefix)| base.zip(address.strip_prefix(prefix)));
        let best = rules.min_by_key(|(_, rest)| rest.len());
        best.map_or_else(|| address.to_owned(), |(base, rest)| format!("{base}{rest}"))
    }

    /// Refuses a transport that the user has turned off for git.
    pub fn check_allowed(&self, scheme: &str) -> Result<()> {
        let own = self.named("protocol.allow").filter(|(name, _)| *name == Some(scheme)).last();
        let rule = own.map(|(_, rule)| rule).or_else(|| self.value("protocol.allow"));
        let listed = std::env::var("GIT_ALLOW_PROTOCOL").map(|list| list.split(':').any(|name| name == scheme));
        if listed.unwrap_or(rule.is_none_or(|rule| !rule.eq_ignore_ascii_case("never"))) {
            return Ok(());
        }
        Err(Error::policy(format!("git is configured not to use the {scheme} transport"))
            .hint("use another address, or see protocol.allow and GIT_ALLOW_PROTOCOL"))
    }

    /// Every value of a key without a subsection, such as `core.gitProxy`.
    pub fn values<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> {
        self.named(key).filter(|(subsection, _)| subsection.is_none()).map(|(_, value)| value)
    }

    /// The last of [`GitConfig::values`].
    pub fn value(&self, key: &str) -> Option<&str> {
        self.values(key).last()
    }

    /// An environment variable, or else the key that it overrides. An empty value is none.
    pub fn setting(&self, variable: &str, key: &str) -> Option<String> {
        std::env::var(variable).ok().or_else(|| self.value(key).map(Into::into)).filter(|value| !value.is_empty())
    }

    /// The values of `credential.NAME` and of every `credential.<url>.NAME` that applies to `url`.
    pub fn credential_values(&self, url: &Url, name: &str) -> Vec<&str> {
        // Here alone, git lets the scheme or the host be left out.
        let applies = |pattern: &str| match pattern.split_once("://") {
            Some((scheme, "")) => scheme == url.scheme(),
            Some(_) => closeness(pattern, url).is_some(),
            None => closeness(&format!("{}://{pattern}", url.scheme()), url).is_some(),
        };
        let key = format!("credential.{name}");
        self.named(&key).filter(|(pattern, _)| pattern.is_none_or(applies)).map(|(_, value)| value).collect()
    }

    /// The values of `http.NAME` and `http.<url>.NAME` that apply to `url`. The last is the closest match.
    pub fn http_values(&self, url: &Url, name: &str) -> Vec<&str> {
        let (mut best, mut values) = (Some(Default::default()), Vec::new());
        for (pattern, value) in self.named(&format!("http.{name}")) {
            let rank = pattern.map_or(Some(Default::default()), |pattern| closeness(pattern, url));
            if rank >= best {
                best = rank;
                values.push(value);
            }
        }
        values
    }

    /// The closest value of an `http` key.
    pub fn http_value(&self, url: &Url, name: &str) -> Option<&str> {
        self.http_values(url, name).pop()
    }

    /// The closest value of an `http` key that names a file.
    pub fn http_path(&self, url: &Url, name: &str) -> Option<PathBuf> {
        let value = self.http_value(url, name).filter(|value| !value.is_empty())?;
        let (home, installation) = (gix::path::env::home_dir(), value.starts_with("%(prefix)/"));
        let git_install_dir = installation.then(gix::path::env::system_prefix).flatten();
        let context = interpolate::Context { home_dir: home.as_deref(), git_install_dir, ..Default::default() };
        Some(gix::config::Path::from(gix::bstr::BString::from(value)).interpolate(context).unwrap_or(value.into()))
    }

    /// Whether git reads `value` as false.
    pub fn is_off(value: &str) -> bool {
        gix::config::Boolean::try_from(value.as_bytes().as_bstr()).is_ok_and(|value| !value.0)
    }
}

fn unreadable(why: &str) -> Error {
    Error::input(format!("cannot read git's configuration: {why}"))
        .hint("run `git config --list --show-origin` to find the problem")
}

/// How closely the `<url>` in a key matches: the length of its host, then of its path, then whether it names the user.
fn closeness(pattern: &str, url: &Url) -> Option<(usize, usize, bool)> {
    // The `url` crate refuses a wildcard in an IP address.
    let (pattern, url) = (gix::url::parse(pattern).ok()?, gix::url::parse(url.as_str()).ok()?);
    let (wanted, host) = (pattern.host()?, url.host()?);
    let same_label = |(wanted, label): (&str, &str)| wanted == "*" || wanted.eq_ignore_ascii_case(label);
    let same_host =
        wanted.split('.').count() == host.split('.').count() && wanted.split('.').zip(host.split('.')).all(same_label);
    let path = pattern.path.strip_suffix(b"/").unwrap_or(&pattern.path);
    let under_path = url.path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"));
    let same_service = pattern.scheme == url.scheme && pattern.port_or_default() == url.port_or_default();
    let same_user = pattern.user().is_none_or(|user| Some(user) == url.user());
    (same_host && under_path && same_service && same_user).then_some((
        wanted.len(),
        path.len(),
        pattern.user().is_some(),
    ))
}

/// The git on `PATH`. A relative folder there could be in a cloned project, and is skipped.
fn find_git() -> Option<PathBuf> {
    let (name, path) = (format!("git{}", std::env::consts::EXE_SUFFIX), std::env::var_os("PATH")?);
    std::env::split_paths(&path).map(|folder| folder.join(&name)).find(|git| git.is_absolute() && git.is_file())
}

/// Whether gix finds this git's system file. Each git has the place built in, and gix assumes `/etc`.
fn is_system_file_known(git: &Path) -> bool {
    let is_usual = ["/usr/bin/git", "/bin/git"].iter().any(|usual| git == Path::new(usual))
        || (git == Path::new("/usr/local/bin/git") && !Path::new("/usr/local/etc/gitconfig").exists());
    (cfg!(target_os = "linux") && is_usual)
        || std::env::var("GIT_CONFIG_NOSYSTEM").is_ok_and(|v| !GitConfig::is_off(&v))
}

fn read_files(git_dir: Option<&Path>) -> gix::Result<File> {
    let mut permissions = gix::open::Permissions::all();
    (permissions.config.env, permissions.config.git_binary) = (false, false);
    let mut file = gix::config(git_dir, &gix::open::Options::default().permissions(permissions))?;
    // A CI checkout leaves its token in the project's own configuration.
    if let Some(git_dir) = git_dir {
        file.append(local_file(git_dir)?)?;
    }
    file.append(File::from_environment_overrides()?)?;
    Ok(file)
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
        interpolate::Context { home_dir: home.as_deref(), ..Default::default() },
        includes::conditional::Context { git_dir: Some(git_dir), branch_name: None },
    );
    let found = path.is_file().then(|| Metadata::from(gix::config::Source::Local).at(path));
    Ok(File::from_paths_metadata(found, init::Options { includes, ..Default::default() })?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> GitConfig {
        GitConfig::of(&text.parse().unwrap())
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

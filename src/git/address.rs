//! What a user types or pastes to name a pack.

use std::fmt;
use std::path::{Component, Path};

use gix::url::Scheme;

use self::page::Page;
use super::url::{self, GitUrl};
use crate::base::error::{Error, IoContext, Result};
use crate::base::{sys, text};

mod page;

/// A user name and password for HTTP, which is never shown.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Login {
    pub user: String,
    pub password: String,
}

impl Login {
    /// The login written in an HTTP address.
    pub fn of(url: &gix::Url) -> Option<Self> {
        let user = url.user().or(url.password().map(|_| ""))?.to_owned();
        let is_web = matches!(url.scheme, Scheme::Http | Scheme::Https);
        is_web.then(|| Self { user, password: url.password().unwrap_or_default().to_owned() })
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// A repository, and whatever else the typed text said about the pack.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// The repository.
    pub url: GitUrl,
    /// What follows `@` or `#`: a revision, or else `SKILL` or `REV@SKILL`.
    pub rev: Option<String>,
    /// The tail of a forge's page address, for [`Refs::split`](super::Refs::split).
    pub rev_and_path: Option<String>,
    /// The folder after `owner/repo`.
    pub path: Option<String>,
    /// The skill that a directory's page is about.
    pub skill: Option<String>,
    /// The parts that mean nothing for a pack, in words.
    pub unused: Vec<&'static str>,
    pub(super) login: Option<Login>,
}

impl Address {
    /// Reads `SOURCE[@REV]`. A relative path is taken from `cwd` and recorded from `project_root`.
    pub fn parse(typed: &str, cwd: &Path, project_root: &Path) -> Result<Self> {
        let typed = typed.trim();
        let local = if typed.contains("://") { None } else { Self::from_path(typed, cwd, project_root)? };
        let source = local.map_or_else(|| Self::remote(typed), Ok)?;
        if source.rev.as_deref() == Some("") {
            return Err(
                Error::input("nothing follows the `@` or `#`").hint("name a tag, branch or commit, or leave it out")
            );
        }
        Ok(source)
    }

    /// The same, for text that is known not to be a path.
    pub fn remote(typed: &str) -> Result<Self> {
        if let Some((scheme, rest)) = typed.split_once("://") {
            return Self::from_url(scheme.strip_prefix("git+").unwrap_or(scheme), rest);
        }
        match typed.split_once([':', '/']) {
            Some((host, path)) if typed.starts_with(&format!("{host}:")) => {
                let (path, rev) = split_rev(path);
                if !host.contains('@') && !path.contains('/') {
                    url::parse(typed)?;
                }
                Self::new(&format!("{host}:{path}"), rev)
            }
            Some((host, _)) if host.contains('.') => Self::from_url("https", typed),
            _ => Self::from_shorthand(typed),
        }
    }

    /// Whether it is a page that shows a part of the repository.
    pub fn names_a_part(&self) -> bool {
        self.rev_and_path.is_some() || self.path.is_some() || self.skill.is_some()
    }

    /// Whether a credential was typed. It serves this run only, and is not part of [`Address::url`].
    pub fn had_credential(&self) -> bool {
        self.login.is_some()
    }

    fn new(url: &str, rev: Option<&str>) -> Result<Self> {
        Ok(Self {
            url: url.parse()?,
            rev: rev.map(str::to_owned),
            rev_and_path: None,
            path: None,
            skill: None,
            unused: Vec::new(),
            login: None,
        })
    }

    fn from_url(scheme: &str, rest: &str) -> Result<Self> {
        let scheme = scheme.to_ascii_lowercase();
        // Checked whole first: a password with a slash in it must not be taken apart and shown.
        let login = Login::of(&url::parse(&format!("{scheme}://{rest}"))?);
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if scheme == "file" {
            let (path, rev) = split_existing(path, Path::new("/")).unwrap_or(split_rev(path));
            return Self::new(&format!("file://{authority}{path}"), rev);
        }
        if !scheme.starts_with("http") {
            let (path, rev) = split_rev(path);
            return Self::new(&format!("{scheme}://{authority}{path}"), rev);
        }
        let Page { repository, mut revs, rev_and_path, path, skill, unused } =
            Page::read(authority.rsplit('@').next().unwrap_or(authority), path);
        revs.dedup();
        if revs.len() > 1 {
            return Err(Error::input("the address names two revisions").hint("give one of them"));
        }
        Ok(Self {
            rev_and_path,
            path,
            skill,
            unused,
            login,
            ..Self::new(&format!("{scheme}://{repository}"), revs.first().map(String::as_str))?
        })
    }

    fn from_shorthand(typed: &str) -> Result<Self> {
        let (path, rev) = typed.split_once(['@', '#']).map_or((typed, None), |(path, rev)| (path, Some(rev)));
        let (repository, folder) = path.split_at(path.match_indices('/').nth(1).map_or(path.len(), |(at, _)| at));
        if !url::is_shorthand(repository) {
            return Err(Error::input(format!("`{}` is not a repository", crate::net::redact(typed)))
                .hint("write owner/repo, an https, ssh, git or file URL, or the path of a local repository"));
        }
        let path = Some(folder.trim_matches('/').to_owned()).filter(|folder| !folder.is_empty());
        Ok(Self { path, ..Self::new(&format!("https://github.com/{repository}"), rev)? })
    }

    fn from_path(typed: &str, cwd: &Path, project_root: &Path) -> Result<Option<Self>> {
        let spelled_as_path = typed.starts_with('.') || Path::new(typed).has_root();
        let Some((path, rev)) = split_existing(typed, cwd) else {
            if spelled_as_path {
                return Err(Error::input(format!("there is no directory or file {}", text::line(split_rev(typed).0)))
                    .hint("give the path of a directory, an archive or a git repository"));
            }
            return Ok(None);
        };
        let folder = cwd.join(path);
        let is_repository = folder.join(".git").exists() || folder.join("HEAD").is_file();
        if !spelled_as_path && !is_repository && path.contains('/') {
            return Ok(None);
        }
        if Path::new(path).is_absolute() {
            return Self::new(&sys::with_slashes(path), rev).map(Some);
        }
        let folder = dunce::canonicalize(&folder).at("find", &folder)?;
        let root = dunce::canonicalize(project_root).unwrap_or_else(|_| project_root.to_owned());
        Self::new(&relative(&folder, &root), rev).map(Some)
    }
}

/// Splits at the first `@` or `#` that does not start a name. A revision may hold `@` and `/` itself.
fn split_rev(path: &str) -> (&str, Option<&str>) {
    let mut splits = path.match_indices(['@', '#']).map(|(at, _)| path.split_at(at));
    splits
        .find(|(before, rev)| !before.ends_with('/') || rev.starts_with('#'))
        .map_or((path, None), |(path, rev)| (path, rev.get(1..)))
}

/// Splits after the longest start of `typed` that is a folder, since a path may hold `@` too.
fn split_existing<'a>(typed: &'a str, cwd: &Path) -> Option<(&'a str, Option<&'a str>)> {
    let ends = [typed.len()].into_iter().chain(typed.rmatch_indices(['@', '#']).map(|(at, _)| at));
    let (path, rev) =
        ends.map(|at| typed.split_at(at)).find(|(path, _)| !path.is_empty() && cwd.join(path).is_dir())?;
    Some((path, rev.get(1..)))
}

/// The way from `root` to `folder`, written with `/` on every system.
fn relative(folder: &Path, root: &Path) -> String {
    let shared = folder.components().zip(root.components()).take_while(|(a, b)| a == b).count();
    if shared == 0 {
        return sys::with_slashes(&folder.to_string_lossy());
    }
    let up = root.components().skip(shared).map(|_| Component::ParentDir);
    let start = (root.components().count() == shared).then_some(Component::CurDir);
    let parts = start.into_iter().chain(up).chain(folder.components().skip(shared));
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(typed: &str, cwd: &Path, root: &Path) -> String {
        let source = Address::parse(typed, cwd, root).unwrap_or_else(|error| panic!("{typed}: {error}"));
        let parts = [source.rev, source.rev_and_path, source.path].map(Option::unwrap_or_default);
        format!("{}|{}", source.url, parts.join("|"))
    }

    #[test]
    fn typed_and_pasted_sources_are_taken_apart() {
        let nowhere = Path::new("/nonexistent");
        for (typed, expected) in [
            ("o/r", "https://github.com/o/r|||"),
            (" o/r@fix/x\n", "https://github.com/o/r|fix/x||"),
            ("o/r#v1", "https://github.com/o/r|v1||"),
            ("o/r/skills/a/@pkg@1", "https://github.com/o/r|pkg@1||skills/a"),
            ("github.com/o/r@v1", "https://github.com/o/r|v1||"),
            ("https://www.github.com/o/r/?tab=readme#top", "https://github.com/o/r|||"),
            ("https://github.com/o/r/tree/fix/x/my%20skills", "https://github.com/o/r||fix/x/my skills|"),
            ("https://github.com/o/tree/blob/a@1/SKILL.md#L3", "https://github.com/o/tree||a@1/SKILL.md|"),
            ("https://github.com/o/r@a/tree/b", "https://github.com/o/r|a/tree/b||"),
            ("https://gitlab.com/g/sub/r/-/tree/main/s?ref_type=heads", "https://gitlab.com/g/sub/r||main/s|"),
            ("https://codeberg.org/o/r/src/branch/main/s", "https://codeberg.org/o/r||main/s|"),
            ("https://bitbucket.org/o/r/src/main/s/", "https://bitbucket.org/o/r||main/s|"),
            ("https://me:SECRET@example.com/@o/r.git@v1", "https://example.com/@o/r.git|v1||"),
            ("https://github.com/o/r.git#v1", "https://github.com/o/r.git|v1||"),
            ("https://github.com/o/r/#fix%2Fx", "https://github.com/o/r|fix/x||"),
            ("https://github.com/o/r?ref=v1#v1", "https://github.com/o/r|v1||"),
            ("https://github.com/o/r/releases/latest", "https://github.com/o/r|||"),
            ("https://github.com/o/r/pull/7/files", "https://github.com/o/r|refs/pull/7/head||"),
            ("https://raw.githubusercontent.com/o/r/v1/a/SKILL.md?token=x", "https://github.com/o/r||v1/a/SKILL.md|"),
            ("https://gitlab.com/g/r/-/raw/v1/a/SKILL.md", "https://gitlab.com/g/r||v1/a/SKILL.md|"),
            (
                "https://dev.azure.com/o/p/_git/r?path=%2Fs%2Fa&version=GBfix/x&_a=contents",
                "https://dev.azure.com/o/p/_git/r|fix/x||s/a",
            ),
            ("ssh://git@example.com/p/r#v1", "ssh://git@example.com/p/r|v1||"),
            ("git@example.com:p/r.git#v1", "git@example.com:p/r.git|v1||"),
            ("git+ssh://git@example.com:7999/p/r.git@v1", "ssh://git@example.com:7999/p/r.git|v1||"),
            ("git@example.com:p/r.git@v1", "git@example.com:p/r.git|v1||"),
            ("git@example.com:r@v1", "git@example.com:r|v1||"),
            ("git://127.0.0.1:9/r.git@latest", "git://127.0.0.1:9/r.git|latest||"),
        ] {
            assert_eq!(parsed(typed, nowhere, nowhere), expected);
        }
    }

    #[test]
    fn a_relative_path_is_recorded_from_the_project_root() {
        let dir = tempfile::tempdir().unwrap();
        for folder in ["project/sub/in/repo/.git", "me@work/pack"] {
            std::fs::create_dir_all(dir.path().join(folder)).unwrap();
        }
        let (cwd, root) = (dir.path().join("project/sub"), dir.path().join("project"));
        assert_eq!(parsed("../../me@work/pack@v1", &cwd, &root), "../me@work/pack|v1||");
        assert_eq!(parsed("in/repo", &cwd, &root), "./sub/in/repo|||");
        assert_eq!(parsed("..", &cwd, &root), ".|||");
        assert!(Address::parse("./absent", &cwd, &root).is_err());
    }

    #[test]
    fn a_typed_secret_is_never_shown() {
        for typed in [
            "https://me:SECRET@example.com/r",
            "https://SECRET@example.com/r@",
            "https://me:SECRET/x@example.com/r",
            "https://me:SECRET#x@example.com/r",
            "https://example.com/r?token=SECRET",
            "https://example.com/r?SECRET",
            "htps://me:SECRET@example.com/r",
            "me:SECRET@example.com/r",
            "SECRET@example.com/r",
        ] {
            let shown = format!("{:?}", Address::parse(typed, Path::new("/nonexistent"), Path::new("/")));
            assert!(!shown.contains("SECRET"), "{shown}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            cases: 4000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn whatever_is_accepted_can_be_recorded_and_read_back(
            typed in r"(https://|ssh://|git://|file://|git@|)(u:p@|)(h|h\.org|\[::1\]|é)(:7|:|)(/|o|r\.git|\.\.|@|/tree/|%2e|%|é|#|\?| ){0,9}"
        ) {
            if let Ok(Address { url, .. }) = Address::parse(&typed, Path::new("/nonexistent"), Path::new("/")) {
                proptest::prop_assert_eq!(&url.to_string().parse::<GitUrl>().unwrap(), &url);
                proptest::prop_assert!(!url.as_str().contains("://u:p@") && url.as_str().contains(url.repo_name()));
                proptest::prop_assert!(!url.canonical().contains("/o/../"));
            }
        }
    }
}

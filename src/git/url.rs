//! The address of a repository, as the manifest and the lock keep it.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use gix::bstr::ByteSlice;
use gix::url::Scheme;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::net::redact;

const GITHUB: &str = "https://github.com/";
const FORMS: &str = "write owner/repo, an https, ssh, git or file URL, or a path that starts with ./ or /";

/// A repository address. It never holds a credential.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GitUrl(String);

impl GitUrl {
    /// The address as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The last component, without `.git`.
    pub fn repo_name(&self) -> &str {
        let bare = without_git_suffix(&self.0);
        bare.rsplit(['/', '\\', ':']).next().unwrap_or(bare)
    }

    /// `owner/repo` for GitHub, and otherwise the address.
    pub fn short(&self) -> String {
        let canonical = self.canonical();
        let path = [GITHUB, "ssh://git@github.com/"].iter().find_map(|host| canonical.strip_prefix(host));
        path.unwrap_or(&self.0).to_owned()
    }

    /// One spelling for comparing and matching: a full URL, the host in lower case, and no default
    /// port, dot segment, `.git` or final slash.
    pub fn canonical(&self) -> String {
        let Ok(url) = parse(&self.expanded()) else { return self.0.clone() };
        let path = without_dot_segments(&url.path.to_string());
        let path = without_git_suffix(&path);
        if url.scheme == Scheme::File {
            return match (url.serialize_alternative_form, self.0.starts_with('.') && !path.starts_with("..")) {
                (false, _) => format!("file://{path}"),
                (true, true) => format!("./{path}"),
                (true, false) if path.is_empty() => "/".to_owned(),
                (true, false) => path.to_owned(),
            };
        }
        let user = url.user().map(|user| format!("{user}@")).unwrap_or_default();
        let host = url.host().unwrap_or_default().to_lowercase();
        let port = url.port.filter(|port| Some(*port) != url.scheme.default_port());
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}://{user}{host}{port}/{}", url.scheme.as_str(), path.trim_start_matches('/'))
    }

    /// The address with the `owner/repo` shorthand written out.
    pub(super) fn expanded(&self) -> Cow<'_, str> {
        if is_shorthand(&self.0) { format!("{GITHUB}{}", self.0).into() } else { self.0.as_str().into() }
    }
}

impl FromStr for GitUrl {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let address = Self(written.to_owned());
        let url = parse(&address.expanded())?;
        if url.password().is_some() || (url.user().is_some() && url.scheme != Scheme::Ssh) {
            return Err(refusal(written, "it contains a credential")
                .hint("take it out of the URL, and keep it in a git credential helper (see `git help credentials`)"));
        }
        if matches!(url.scheme, Scheme::Http | Scheme::Https) && written.contains(['?', '#', '\\', ' ']) {
            return Err(refusal(written, "it contains a query, a fragment, a backslash or a space"));
        }
        Ok(address)
    }
}

impl fmt::Display for GitUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

crate::model::serde_as_text!(GitUrl);

/// Parses an address that is safe to connect to. It may hold a credential, which no error repeats.
pub(super) fn parse(address: &str) -> Result<gix::Url> {
    if address.chars().any(text::is_hidden) || address.trim() != address {
        return Err(refusal(address, "it contains a control character or stray whitespace"));
    }
    // Git takes a space in a URL as it stands.
    let is_network_url = address.contains("://") && !address.starts_with("file:");
    let escaped = if is_network_url { address.replace(' ', "%20") } else { address.to_owned() };
    let mut url = gix::url::parse(escaped.as_str()).map_err(|_| refusal(address, "it is malformed"))?;
    if !matches!(url.scheme, Scheme::File | Scheme::Git | Scheme::Ssh | Scheme::Http | Scheme::Https) {
        return Err(refusal(address, "its transport is not supported"));
    }
    if url.scheme == Scheme::File && !url.serialize_alternative_form {
        url.path = percent_encoding::percent_decode(&url.path).collect();
    }
    let path = url.path.to_string();
    let parts = [url.user().unwrap_or_default(), url.host().unwrap_or_default(), &path];
    // Percent escapes are decoded by now, so they are checked again.
    if parts.iter().any(|part| part.contains(char::is_control)) {
        return Err(refusal(address, "it contains a control character"));
    }
    let is_web = matches!(url.scheme, Scheme::Http | Scheme::Https);
    if parts.iter().skip(is_web.into()).any(|part| part.starts_with('-')) {
        return Err(refusal(address, "part of it would be read as an option"));
    }
    if url.scheme != Scheme::File && url.host().is_none_or(str::is_empty) {
        return Err(refusal(address, "it names no host"));
    }
    // Git for Windows also takes `file://C:/path`.
    let is_here = |host: &str| host == "localhost" || (host.len() == 2 && host.ends_with(':'));
    if url.scheme == Scheme::File && !url.host().is_none_or(is_here) {
        return Err(refusal(address, "a file URL starts with file:/// and names no host"));
    }
    // Servers disagree on where `..` leads next to these, so a policy could not judge the address.
    let escaped_slash = url.original_path().to_ascii_lowercase().contains_str("%2f");
    let odd_separator = escaped_slash || path.contains("//") || path.contains('\\');
    if url.scheme != Scheme::File && path.contains("..") && odd_separator {
        return Err(refusal(address, "its path is ambiguous"));
    }
    // `user:secret@host/path` is a URL that lost its scheme, and would be kept as an scp path.
    let first = path.split('/').next().unwrap_or_default();
    if url.scheme == Scheme::Ssh && url.serialize_alternative_form && first.contains('@') {
        return Err(refusal(address, "it seems to contain a credential"));
    }
    Ok(url)
}

fn refusal(address: &str, reason: &str) -> Error {
    Error::input(format!("`{}` is not a usable repository address: {reason}", redact(address))).hint(FORMS)
}

/// Whether `text` is GitHub's `owner/repo`.
pub(super) fn is_shorthand(text: &str) -> bool {
    let is_name = |name: &str, extra: &str| {
        !name.trim_matches('.').is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
    };
    text.split_once('/').is_some_and(|(owner, repo)| is_name(owner, "-_") && is_name(repo, "-_."))
        && !text.starts_with('-')
}

fn without_git_suffix(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/')
}

fn without_dot_segments(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut kept = Vec::new();
    for segment in path.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
        if segment != ".." || (root.is_empty() && kept.last().is_none_or(|last| *last == "..")) {
            kept.push(segment);
        } else {
            kept.pop();
        }
    }
    format!("{root}{}", kept.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_keep_their_text_and_have_one_canonical_form() {
        for (written, canonical, name) in [
            ("o/r", "https://github.com/o/r", "r"),
            ("https://GitHub.com:443/o/r.git/", "https://github.com/o/r", "r"),
            ("https://example.com/good/../evil/r", "https://example.com/evil/r", "r"),
            ("https://example.com/good/%2e%2E/evil/r", "https://example.com/evil/r", "r"),
            ("ssh://git@example.com:7999/p/r.git", "ssh://git@example.com:7999/p/r", "r"),
            ("git@example.com:p/r.git", "ssh://git@example.com/p/r", "r"),
            ("git://[::1]:9/r", "git://[::1]:9/r", "r"),
            ("file:///srv/my pack.git", "file:///srv/my pack", "my pack"),
            ("./a/../b/.git", "./b", "b"),
            ("../../b", "../../b", "b"),
        ] {
            let url: GitUrl = written.parse().unwrap();
            assert_eq!((url.as_str(), url.canonical().as_str(), url.repo_name()), (written, canonical, name));
        }
        assert_eq!("git@github.com:o/r.git".parse::<GitUrl>().unwrap().short(), "o/r");
    }

    #[test]
    fn unsafe_addresses_are_refused_without_echoing_a_secret() {
        for written in [
            "https://me:SECRET@example.com/r",
            "https://SECRET@example.com/r",
            "https://me:SEC/SECRET@example.com/r",
            "https://example.com/r?token=SECRET",
            "ssh://me:SECRET@example.com/r",
            "me:SECRET@example.com/r",
            "https://example.com/evil/r//../../good/r",
            "https://example.com/evil/a%2Fb/../../../good/r",
            "ext::sh -c true",
            "ftp://example.com/r",
            "ssh://-oProxyCommand=x/r",
            "-oProxyCommand=x:r",
            "example.com:-r",
            "git://example.com/r%00host=x",
            "https://example.com/r\x1b[2J",
            "",
        ] {
            let message = written.parse::<GitUrl>().expect_err(written).to_string();
            assert!(!message.contains("SECRET") && !message.contains('\x1b'), "{message}");
        }
    }
}

//! The address of an archive, a single `SKILL.md` or a site's index.

use std::fmt;
use std::str::FromStr;

use url::{Host, Url};

use super::LocalPath;
use crate::base::error::{Error, Result};

/// How the names of archives end.
const ENDINGS: [&str; 5] = [".zip", ".skill", ".tar.gz", ".tgz", ".tar"];

/// The keys of a query that say what to download. Any other may be a credential.
const PLAIN_KEYS: [&str; 14] = [
    "dl", "download", "format", "id", "inline", "job", "name", "path", "raw", "ref", "ref_type", "sha", "slug",
    "version",
];

/// Where an archive is. It never holds a credential.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ArchiveUrl {
    /// On a web server.
    Web(Url),
    /// On this machine.
    File(LocalPath),
}

impl ArchiveUrl {
    /// The address as a manifest writes it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Web(url) => url.as_str(),
            Self::File(path) => path.as_str(),
        }
    }

    /// What its pack is called: the file without its ending and version, or else what it lies under.
    pub fn name(&self) -> &str {
        let (host, path) = match self {
            Self::Web(url) => (url.host_str().unwrap_or_default(), url.path()),
            Self::File(path) => ("", path.name()),
        };
        // A forge names an archive after its tag, below the repository.
        let place = ["/-/archive/", "/archive/", "/.well-known/"].iter().find_map(|mark| path.split_once(mark));
        let mut names = place.map_or(path, |(above, _)| above).rsplit('/');
        let name = names.find(|name| !["", "skill.md", "index.json"].iter().any(|own| name.eq_ignore_ascii_case(own)));
        name.map_or(host, |name| {
            let stem = without_ending(name).filter(|stem| !stem.is_empty()).unwrap_or(name);
            let is_version = |(_, tail): &(&str, &str)| super::versions::is_version(tail);
            stem.rsplit_once('-').filter(is_version).map_or(stem, |(name, _)| name)
        })
    }
}

/// `name` without the ending of an archive, if it has one.
pub fn without_ending(name: &str) -> Option<&str> {
    ENDINGS.iter().find_map(|ending| {
        let (stem, own) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
        own.eq_ignore_ascii_case(ending).then_some(stem)
    })
}

/// Whether `url` is plain HTTP to this machine.
pub fn is_loopback(url: &Url) -> bool {
    url.scheme() == "http"
        && match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
}

/// `url` without a fragment, and without anything that may be a credential.
pub fn public_part(url: &Url) -> Url {
    let mut public = url.clone();
    let _ = (public.set_username(""), public.set_password(None));
    public.set_fragment(None);
    if url.query() == Some("") || !url.query_pairs().all(|(key, _)| PLAIN_KEYS.contains(&&*key)) {
        public.set_query(None);
    }
    public
}

impl FromStr for ArchiveUrl {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        if !written.contains("://") {
            return written.parse().map(Self::File);
        }
        // What was written is not repeated: it may hold a password.
        let malformed = |_| Error::input("the archive's address is malformed").hint("write an https URL, or a path");
        let mut url = Url::parse(written.trim()).map_err(malformed)?;
        url.set_fragment(None);
        let public = public_part(&url);
        if url.scheme() != "https" && !is_loopback(&url) {
            return Err(Error::input(format!(
                "{public} is not an https address, so the download could be tampered with"
            ))
            .hint("use https, or download the file and add it by its path"));
        }
        if url != public {
            return Err(Error::input(format!("the address of {public} may contain a credential"))
                .hint("remove the user name, password and query from it"));
        }
        Ok(Self::Web(url))
    }
}

impl fmt::Display for ArchiveUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Web(url) => url.fmt(f),
            Self::File(path) => path.fmt(f),
        }
    }
}

crate::model::serde_as_text!(ArchiveUrl);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pack_is_named_after_what_lasts_of_its_address() {
        for (written, name) in [
            ("https://example.com/dl/pdf.ZIP", "pdf"),
            ("https://example.com/pdf-tools-1.2.0.tar.gz?dl=1", "pdf-tools"),
            ("https://example.com/o/kit/archive/refs/tags/v1.zip", "kit"),
            ("https://example.com/skills/pdf/SKILL.md", "pdf"),
            ("https://example.com/.well-known/agent-skills/index.json", "example.com"),
            ("https://example.com/docs/.well-known/skills/index.json", "docs"),
            ("vendor/pdf.skill", "pdf"),
        ] {
            assert_eq!(written.parse::<ArchiveUrl>().unwrap().name(), name);
        }
    }

    #[test]
    fn unsafe_addresses_are_refused_without_echoing_a_secret() {
        for written in [
            "http://example.com/a.zip?t=SECRET",
            "http://localhost.example.com/a.zip",
            "https://me:SECRET@example.com/a.zip",
            "https://me:SEC/SECRET@example.com/a.zip",
            "https://example.com/a.zip?ref=main&token=SECRET",
            "file:///etc/a.zip",
        ] {
            assert!(!written.parse::<ArchiveUrl>().expect_err(written).to_string().contains("SECRET"));
        }
        assert!("http://[::1]:9/a.zip".parse::<ArchiveUrl>().is_ok());
    }
}

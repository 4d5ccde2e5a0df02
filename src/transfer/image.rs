//! The address of a mirror in an OCI registry.

use std::fmt;

use regex::bytes::Regex;

use crate::base::error::{Error, Result};
use crate::base::text;

/// The distribution specification's rules for a repository's name and a tag.
const NAME: &str = r"(?x-u) ^ [a-z0-9]+ ( ( [./_] | __ | -+ ) [a-z0-9]+ )* $";
const TAG: &str = r"(?x-u) ^ \w [\w.-]{0,127} $";

const DEFAULT_TAG: &str = "latest";

const LONGEST_NAME: usize = 255;

/// `REGISTRY/REPOSITORY:TAG`. Unlike in Docker, a registry without a dot is still a host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    /// The host and port, in lower case.
    pub registry: String,
    pub repository: String,
    pub tag: String,
}

impl Image {
    /// Reads what follows `oci://`. The tag is `latest` unless one is given.
    pub fn parse(typed: &str) -> Result<Self> {
        let (registry, rest) = typed
            .trim_end_matches('/')
            .split_once('/')
            .ok_or_else(|| Error::input("the address names no repository").hint("write oci://REGISTRY/REPOSITORY"))?;
        let (repository, tag) = rest.split_once(':').unwrap_or((rest, DEFAULT_TAG));
        let obeys = |rule, part: &str| Regex::new(rule).is_ok_and(|rule| rule.is_match(part.as_bytes()));
        if repository.len() > LONGEST_NAME || !obeys(NAME, repository) {
            return Err(Error::input("the repository's name is not valid")
                .hint("use up to 255 lower-case letters and digits, with `/`, `.`, `_` or `-` between them"));
        }
        if !obeys(TAG, tag) {
            return Err(Error::input("the tag is not valid")
                .hint("use up to 128 letters, digits, `_`, `.` and `-`, and do not start with `.` or `-`"));
        }
        Ok(Self { registry: registry.to_lowercase(), repository: repository.into(), tag: tag.into() })
    }

    /// The host that serves the registry.
    pub fn host(&self) -> &str {
        if self.registry == "docker.io" { "index.docker.io" } else { &self.registry }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "oci://{}/{}", text::line(&self.registry), self.repository)?;
        if self.tag == DEFAULT_TAG { Ok(()) } else { write!(f, ":{}", self.tag) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_specification_allows_is_read() {
        let image = Image::parse("Docker.io/a.b/c__d--e_f/").unwrap();
        assert_eq!((image.host(), &*image.repository, &*image.tag), ("index.docker.io", "a.b/c__d--e_f", "latest"));
        let image = Image::parse("host:5000/a:_V1.0-x").unwrap();
        assert_eq!((image.host(), &*image.repository, &*image.tag), ("host:5000", "a", "_V1.0-x"));
        let (long_name, long_tag) = ("a".repeat(256), format!("a:{}", "b".repeat(129)));
        let names = ["", "A", "a//b", "a/../b", "a___b", "a-", "a?b", "é", &long_name];
        for (part, slips) in [("repository", &names[..]), ("tag", &["a:", "a:.b", "a:b/c", "a:b\n", &long_tag])] {
            for rest in slips {
                assert!(Image::parse(&format!("host/{rest}")).unwrap_err().to_string().contains(part), "{rest}");
            }
        }
        assert_eq!(image.to_string(), "oci://host:5000/a:_V1.0-x");
    }
}

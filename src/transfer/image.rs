//! The address of a mirror in an OCI registry.

use regex::bytes::Regex;

/// The distribution specification's rules for a repository's name and a tag.
const NAME_AND_TAG: &str = r"(?x-u) ^ [a-z0-9]+ ( ( [./_] | __ | -+ ) [a-z0-9]+ )* : \w [\w.-]{0,127} $";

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
    pub fn parse(typed: &str) -> Option<Self> {
        let (registry, rest) = typed.trim_end_matches('/').split_once('/')?;
        let (repository, tag) = rest.split_once(':').unwrap_or((rest, "latest"));
        let is_valid = Regex::new(NAME_AND_TAG).ok()?.is_match(format!("{repository}:{tag}").as_bytes());
        let image = Self { registry: registry.to_lowercase(), repository: repository.into(), tag: tag.into() };
        (is_valid && repository.len() <= LONGEST_NAME).then_some(image)
    }

    /// The host that serves the registry.
    pub fn host(&self) -> &str {
        if self.registry == "docker.io" { "index.docker.io" } else { &self.registry }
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
        for rest in [
            "", "A", "a//b", "a/../b", "a___b", "a-", "a:", "a:.b", "a:b/c", "a:b\n", "a?b", "é", &long_name, &long_tag,
        ] {
            assert_eq!(Image::parse(&format!("host/{rest}")), None, "{rest}");
        }
    }
}

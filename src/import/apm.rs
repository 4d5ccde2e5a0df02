//! `apm.lock.yaml`, from apm. It names skills only by the files that it deployed.

use std::collections::BTreeMap;

use super::{OldLock, OldSkill, OldSource, OldSourceKind, Recorded, SkillLocation, Tool, malformed};
use crate::base::error::Result;
use crate::base::text;
use crate::skill::{Value, parse_yaml};

struct Dependency {
    repo_url: String,
    local_path: Option<String>,
    host: Option<String>,
    port: Option<u16>,
    is_insecure: bool,
    /// The path on `host` of a proxy such as Artifactory.
    registry_prefix: Option<String>,
    resolved_commit: String,
    resolved_ref: Option<String>,
    resolved_tag: Option<String>,
    virtual_path: String,
    package_type: String,
    skill_subset: Vec<String>,
    deployed_files: Vec<String>,
    deployed_file_hashes: BTreeMap<String, String>,
}

pub(super) fn parse(source: &str) -> Result<OldLock> {
    let file = parse_yaml(source).map_err(malformed)?;
    let version = scalar(&file, "lockfile_version")?.ok_or_else(|| malformed("it has no `lockfile_version`"))?;
    let mut lock = OldLock::new(Tool::Apm, &version, &["1", "2", "3"])?;
    for entry in list(&file, "dependencies")? {
        let dependency = Dependency::read(entry)?;
        let Some(source) = dependency.source() else {
            lock.skip(&dependency.repo_url, "it names neither a git commit nor a directory");
            continue;
        };
        let folder = dependency.virtual_path.clone();
        let place = if dependency.package_type == "claude_skill" {
            SkillLocation::At(folder)
        } else {
            SkillLocation::Within(folder)
        };
        let skills = dependency.skills();
        let others = dependency.deployed_files.iter().filter(|path| in_skill(path).is_none());
        if others.clone().next().is_some() || skills.is_empty() {
            lock.skip(&dependency.repo_url, format!("only skills are imported, not: {}", text::some_of(others, 3)));
        }
        lock.skills.extend(skills.into_iter().map(|(name, hashes)| OldSkill {
            name: name.to_owned(),
            source: source.clone(),
            place: place.clone(),
            recorded: if hashes.is_empty() { Recorded::Nothing } else { Recorded::EachFile(hashes) },
        }));
    }
    Ok(lock)
}

/// The text under `key`, unless it is absent or null.
fn scalar(map: &Value, key: &str) -> Result<Option<String>> {
    let value = map.get(key).filter(|value| !value.is_empty());
    value.map(|value| text_of(value, key)).transpose()
}

fn text_of(value: &Value, key: &str) -> Result<String> {
    value.text().map(str::to_owned).ok_or_else(|| malformed(format_args!("`{key}` has a value that is not text")))
}

fn list<'a>(map: &'a Value, key: &str) -> Result<&'a [Value]> {
    match map.get(key).filter(|value| !value.is_empty()) {
        None => Ok(&[]),
        Some(Value::List(items)) => Ok(items),
        Some(_) => Err(malformed(format_args!("`{key}` is not a list"))),
    }
}

/// The skill that a deployed path lies in, and the path within it.
fn in_skill(path: &str) -> Option<(&str, &str)> {
    let (_, below) = path.split_once("/skills/")?;
    Some(below.split_once('/').unwrap_or((below, ""))).filter(|(name, _)| !name.is_empty())
}

impl Dependency {
    fn read(entry: &Value) -> Result<Self> {
        if !matches!(entry, Value::Map(_)) {
            return Err(malformed("a dependency is not a mapping"));
        }
        let word = |key| scalar(entry, key).map(Option::unwrap_or_default);
        let words = |key| list(entry, key)?.iter().map(|item| text_of(item, key)).collect::<Result<_>>();
        let port = scalar(entry, "port")?.map(|port| port.parse().map_err(|_| malformed("`port` is not a port")));
        let hashes = match entry.get("deployed_file_hashes").filter(|value| !value.is_empty()) {
            None => &[][..],
            Some(Value::Map(fields)) => fields,
            Some(_) => return Err(malformed("`deployed_file_hashes` is not a mapping")),
        };
        let hashes = hashes.iter().map(|hash| Ok((hash.key.clone(), text_of(&hash.value, &hash.key)?)));
        Ok(Self {
            repo_url: word("repo_url")?,
            local_path: scalar(entry, "local_path")?,
            host: scalar(entry, "host")?,
            registry_prefix: scalar(entry, "registry_prefix")?,
            port: port.transpose()?,
            is_insecure: word("is_insecure")?.eq_ignore_ascii_case("true"),
            resolved_commit: word("resolved_commit")?,
            resolved_ref: scalar(entry, "resolved_ref")?,
            resolved_tag: scalar(entry, "resolved_tag")?,
            virtual_path: word("virtual_path")?,
            package_type: word("package_type")?,
            skill_subset: words("skill_subset")?,
            deployed_files: words("deployed_files")?,
            deployed_file_hashes: hashes.collect::<Result<_>>()?,
        })
    }

    fn source(&self) -> Option<OldSource> {
        if let Some(path) = &self.local_path {
            return Some(OldSource::plain(OldSourceKind::Local, path.clone()));
        }
        let scheme = if self.is_insecure { "http" } else { "https" };
        let host = self.host.as_deref().unwrap_or("github.com");
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        Some(OldSource {
            kind: OldSourceKind::Git,
            url: format!("{scheme}://{host}{port}/{}", self.path_on(host)),
            rev: self.resolved_tag.clone().or_else(|| self.resolved_ref.clone()),
            commit: Some(self.resolved_commit.parse().ok()?),
        })
    }

    /// apm records `ORG/PROJECT/REPO` for Azure DevOps, whose addresses have `_git` before the last.
    fn path_on(&self, host: &str) -> String {
        let host = host.to_ascii_lowercase();
        match (self.repo_url.split('/').collect::<Vec<_>>().as_slice(), &self.registry_prefix) {
            ([org, project, repo], _) if host == "dev.azure.com" => format!("{org}/{project}/_git/{repo}"),
            // Here the organisation is in the host's name.
            ([_, project, repo], _) if host.ends_with(".visualstudio.com") => format!("{project}/_git/{repo}"),
            (_, Some(prefix)) => format!("{}/{}", prefix.trim_matches('/'), self.repo_url),
            _ => self.repo_url.clone(),
        }
        .replace(' ', "%20")
    }

    /// Each skill, with the path and hash of each of its files in every folder that it was deployed to.
    fn skills(&self) -> BTreeMap<&str, Vec<(String, String)>> {
        let names = self.deployed_files.iter().filter_map(|path| Some(in_skill(path)?.0));
        let mut skills: BTreeMap<_, Vec<_>> = names.map(|name| (name, Vec::new())).collect();
        for (path, hash) in &self.deployed_file_hashes {
            if let Some((name, path)) = in_skill(path) {
                let hash = hash.trim_start_matches("sha256:").to_ascii_lowercase();
                skills.entry(name).or_default().push((path.to_owned(), hash));
            }
        }
        // A plugin is registered whole, and none of its files is listed.
        if skills.is_empty() && self.package_type == "agent_plugin" {
            let all = self.skill_subset.is_empty().then_some("*");
            skills.extend(self.skill_subset.iter().map(String::as_str).chain(all).map(|name| (name, Vec::new())));
        }
        skills
    }
}

#[cfg(test)]
mod tests {
    use crate::import::OldLock;

    #[test]
    fn a_large_lock_is_read() {
        let files: String = (0..150_000).map(|number| format!("    .claude/skills/a/{number}: sha256:00\n")).collect();
        let pack = format!("- repo_url: owner/kit\n  resolved_commit: '{}'\n", "1".repeat(40));
        let text = format!("lockfile_version: '1'\ndependencies:\n{pack}  deployed_file_hashes:\n{files}");
        assert_eq!(OldLock::parse(&text).unwrap().skills.len(), 1);
    }

    #[test]
    fn the_address_is_the_one_that_apm_clones() {
        for (host, repo, prefix, expected) in [
            ("dev.azure.com", "org/My Project/r", None, "https://dev.azure.com/org/My%20Project/_git/r"),
            ("org.visualstudio.com", "org/p/r", None, "https://org.visualstudio.com/p/_git/r"),
            ("example.com", "o/r", Some("artifactory/github"), "https://example.com/artifactory/github/o/r"),
            ("example.com", "group/sub/r", None, "https://example.com/group/sub/r"),
        ] {
            let prefix = prefix.map(|prefix| format!(", registry_prefix: {prefix}")).unwrap_or_default();
            let pin = format!("resolved_commit: '{}', deployed_files: [.claude/skills/a]", "1".repeat(40));
            let entry = format!("{{host: {host}, repo_url: {repo}, {pin}{prefix}}}");
            let lock = OldLock::parse(&format!("lockfile_version: '1'\ndependencies: [{entry}]")).unwrap();
            assert_eq!(lock.skills[0].source.url, expected);
        }
    }
}

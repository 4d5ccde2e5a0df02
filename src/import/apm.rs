//! `apm.lock.yaml`, from apm. It names skills only by the files that it deployed.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{OldLock, OldSkill, OldSource, Place, Recorded, Tool, malformed};
use crate::base::error::Result;
use crate::base::{limits, text};

#[derive(Deserialize)]
struct File {
    lockfile_version: String,
    #[serde(default)]
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Dependency {
    repo_url: String,
    host: Option<String>,
    port: Option<u16>,
    is_insecure: bool,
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
    // A real lock has several nodes for each deployed file, far more than the parser allows by default.
    let most = usize::try_from(limits::SEARCHED_NAMES.max).unwrap_or(usize::MAX);
    let options = serde_saphyr::options! { budget: serde_saphyr::budget! { max_nodes: most, max_events: 2 * most } };
    let file: File = serde_saphyr::from_str_with_options(source, options).map_err(malformed)?;
    let mut lock = OldLock::new(Tool::Apm, &file.lockfile_version, &["1", "2", "3"])?;
    for dependency in &file.dependencies {
        let Some(source) = dependency.source() else {
            lock.skip(&dependency.repo_url, "it names no git commit");
            continue;
        };
        let folder = dependency.virtual_path.clone();
        let place = if dependency.package_type == "claude_skill" { Place::At(folder) } else { Place::Within(folder) };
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

/// The skill that a deployed path lies in, and the path within it.
fn in_skill(path: &str) -> Option<(&str, &str)> {
    let (_, below) = path.split_once("/skills/")?;
    Some(below.split_once('/').unwrap_or((below, ""))).filter(|(name, _)| !name.is_empty())
}

impl Dependency {
    fn source(&self) -> Option<OldSource> {
        let scheme = if self.is_insecure { "http" } else { "https" };
        let host = self.host.as_deref().unwrap_or("github.com");
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        Some(OldSource {
            url: format!("{scheme}://{host}{port}/{}", self.repo_url),
            rev: self.resolved_tag.clone().or_else(|| self.resolved_ref.clone()),
            commit: Some(self.resolved_commit.parse().ok()?),
        })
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
}

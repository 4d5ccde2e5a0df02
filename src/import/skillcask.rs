//! `skills.lock`, from skillcask.

use serde::Deserialize;

use super::{OldLock, OldSkill, OldSource, OldSourceKind, Recorded, SkillLocation, Tool};
use crate::base::error::Result;
use crate::model::GitId;
use crate::project::parse_toml;

#[derive(Deserialize)]
struct SkillcaskLock {
    version: u64,
    #[serde(default)]
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    constraint: String,
    /// Whether `constraint` is a ref, and not a range of versions.
    #[serde(default)]
    r#ref: bool,
    version: String,
    dist: Dist,
    skills: Vec<SkillcaskEntry>,
}

#[derive(Deserialize)]
struct Dist {
    r#type: String,
    url: String,
    reference: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct SkillcaskEntry {
    name: String,
    /// Its name upstream, if it was renamed.
    from: Option<String>,
    path: String,
    tree_sha256: String,
}

pub(super) fn parse(source: &str) -> Result<OldLock> {
    let file: SkillcaskLock = parse_toml(source, "skills.lock")?;
    let mut lock = OldLock::new(Tool::Skillcask, &file.version.to_string(), &["1", "2"])?;
    for package in file.package {
        let rev = Some(if package.r#ref { package.constraint } else { package.version });
        let source = match package.dist.repository() {
            Some((url, commit)) => OldSource { kind: OldSourceKind::Git, url, rev, commit: Some(commit) },
            None if package.dist.url.contains("://") => OldSource::plain(OldSourceKind::Download, package.dist.url),
            None => OldSource::plain(OldSourceKind::Local, package.dist.url),
        };
        for SkillcaskEntry { name, from, path, tree_sha256 } in package.skills {
            // An archive that is one skill keeps the folder around it.
            let is_whole = source.kind != OldSourceKind::Git && matches!(&*path, "" | ".") && from.is_none();
            let place = if is_whole { SkillLocation::Within(String::new()) } else { SkillLocation::At(path) };
            let renamed = from.and_then(|_| name.parse().ok());
            let recorded = Recorded::Listing { hash: tree_sha256.to_ascii_lowercase(), renamed };
            lock.skills.push(OldSkill { name, source: source.clone(), place, recorded });
        }
    }
    Ok(lock)
}

impl Dist {
    fn repository(&self) -> Option<(String, GitId)> {
        let commit = self.reference.as_ref()?.parse().ok()?;
        if self.r#type == "git" {
            return Some((self.url.clone(), commit));
        }
        let (repository, _) = self.url.strip_prefix("https://api.github.com/repos/")?.split_once("/zipball/")?;
        Some((format!("https://github.com/{repository}"), commit))
    }
}

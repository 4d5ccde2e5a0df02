//! `skills-lock.json` and the user-level `.skill-lock.json`, from the npm package `skills`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{OldLock, OldSkill, OldSource, OldSourceKind, Recorded, SkillLocation, Tool, malformed};
use crate::base::error::Result;
use crate::base::type_errors;

#[derive(Deserialize)]
struct SkillsLock {
    version: u64,
    #[serde(default)]
    skills: BTreeMap<String, SkillsLockEntry>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct SkillsLockEntry {
    source: String,
    source_url: Option<String>,
    source_base_url: Option<String>,
    source_type: String,
    r#ref: Option<String>,
    skill_path: Option<String>,
    #[serde(alias = "skillFolderHash")]
    computed_hash: String,
}

pub(super) fn parse(source: &str) -> Result<OldLock> {
    let file: SkillsLock = serde_json::from_str(source).map_err(|error| malformed(type_errors::of_json(&error)))?;
    let mut lock = OldLock::new(Tool::Skills, &file.version.to_string(), &["1", "3"])?;
    for (name, entry) in file.skills {
        let git = |url| OldSource { kind: OldSourceKind::Git, url, rev: entry.r#ref.clone(), commit: None };
        let source = match (entry.source_type.as_str(), entry.source_base_url.or(entry.source_url)) {
            ("github" | "gitlab" | "git", Some(url)) => git(url),
            ("github" | "gitlab" | "git", None) if entry.source.contains(':') => git(entry.source),
            (forge @ ("github" | "gitlab"), None) => git(format!("https://{forge}.com/{}", entry.source)),
            ("local", path) => OldSource::plain(OldSourceKind::Local, path.unwrap_or(entry.source)),
            ("node_modules", _) => OldSource::plain(OldSourceKind::Local, format!("node_modules/{}", entry.source)),
            ("download", url) => OldSource::plain(OldSourceKind::Download, url.unwrap_or(entry.source)),
            ("well-known", Some(url)) => OldSource::plain(OldSourceKind::Site, url),
            (other, _) => {
                lock.skip(&name, format!("its `{other}` source has no address that skillhold can read"));
                continue;
            }
        };
        // A download's path starts at a folder that is gone.
        let path = entry.skill_path.filter(|_| matches!(source.kind, OldSourceKind::Git | OldSourceKind::Local));
        let folder = |file: String| file.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
        let hash = entry.computed_hash.trim().to_ascii_lowercase();
        lock.skills.push(OldSkill {
            name: folder_name(&name),
            source,
            place: path.map_or(SkillLocation::Within(String::new()), |file| SkillLocation::At(folder(file))),
            recorded: match hash.parse() {
                Ok(tree) => Recorded::GitTree(tree),
                Err(_) if hash.is_empty() => Recorded::Nothing,
                Err(_) => Recorded::Concatenation(hash),
            },
        });
    }
    Ok(lock)
}

/// The folder in which `skills` installs a skill with this declared name.
pub(super) fn folder_name(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c| !matches!(c, 'a'..='z' | '0'..='9' | '.' | '_')).filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("-");
    Some(joined.trim_matches(['.', '-'])).filter(|name| !name.is_empty()).unwrap_or("unnamed-skill").to_owned()
}

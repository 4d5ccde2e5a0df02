//! The entries of a marketplace: where each plugin lies, and what its entry adds to it.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::Planned;
use super::plugin::{MARKETPLACE, ManifestBlobs, Plugin, join, paths, plugins, read};
use crate::base::error::{Error, Result};
use crate::base::{json, text};
use crate::git::Snapshot;
use crate::model::{GitId, RelPath};
use crate::skill::plugin::{CLAUDE_MANIFEST, PLACES, listed};
use crate::source::{ArchiveUrl, Source};

/// Where a plugin's own manifest is kept when its entry changes it.
pub const UPSTREAM_MANIFEST: &str = ".claude-plugin/plugin.upstream.json";

/// What an entry says about a plugin. The plugin's own manifest wins on these.
const DESCRIBING: [&str; 4] = ["name", "description", "version", "license"];

/// What an entry can add to a plugin, besides the places of its parts.
const ACTING: [&str; 4] = ["experimental", "userConfig", "channels", "dependencies"];

/// What a `marketplace.json` lists.
#[derive(Debug, Default)]
pub struct Marketplace {
    /// Its entries that have a name, in its order.
    pub entries: Vec<(PluginEntry, Home)>,
    renames: Value,
}

/// What a marketplace says about one plugin.
#[derive(Debug, Clone)]
pub struct PluginEntry {
    /// Its name.
    pub name: String,
    fields: Map<String, Value>,
    /// If it takes only some of the skills in `skills/`, those.
    only_skills: Option<HashSet<String>>,
}

/// Where the files of a plugin are.
#[derive(Debug, Clone)]
pub enum Home {
    /// In this folder of the same commit.
    Here(RelPath),
    /// In another repository, or in an archive.
    Elsewhere {
        /// Which one.
        source: Source,
        /// The entry's commit, or else its branch or tag.
        rev: Option<String>,
        /// The folder, unless it is the root.
        path: Option<RelPath>,
    },
    /// Nowhere that can be pinned, for this reason.
    Refused(String),
}

impl Marketplace {
    /// That of a commit. It is empty if there is none.
    pub fn read(snapshot: &Snapshot, blobs: &ManifestBlobs) -> Result<Self> {
        let entry = |plugin: Plugin| {
            let is_slice = plugin.folder.is_some() && plugin.default_skills().is_none();
            let only_skills = is_slice.then(|| paths(".", &plugin.entry["skills"]).into_iter().collect());
            let home = home(&plugin).unwrap_or_else(Home::Refused);
            let name = plugin.entry["name"].as_str()?.trim().to_owned();
            Some((PluginEntry { name, fields: plugin.entry.as_object()?.clone(), only_skills }, home))
        };
        let entries = plugins(snapshot, blobs)?.into_iter().filter_map(entry).collect();
        Ok(Self { entries, renames: read(snapshot, blobs, MARKETPLACE)["renames"].clone() })
    }

    /// The name that a plugin has now, if it was once called `old`.
    pub fn new_name(&self, old: &str) -> Option<&str> {
        self.renames[old].as_str()
    }
}

fn home(plugin: &Plugin) -> Result<Home, String> {
    let source = &plugin.entry["source"];
    let field = |key: &str| source[key].as_str().map(str::trim).filter(|text| !text.is_empty());
    let folder = |path: &str| path.parse::<RelPath>().map_err(|error| error.to_string());
    if let Some(written) = source.as_str() {
        let missing = || format!("its directory `{}` is not in the repository", text::line(written));
        return folder(plugin.folder.as_ref().ok_or_else(missing)?).map(Home::Here);
    }
    let address = match field("source").unwrap_or_default() {
        "github" => field("repo").map(|repo| format!("https://github.com/{repo}")),
        "url" | "git-subdir" => field("url").map(str::to_owned),
        "archive" => {
            let url = field("url").filter(|url| url.contains("://")).ok_or("its source names no web address")?;
            let url = url.parse::<ArchiveUrl>().map_err(|error| error.to_string())?;
            return Ok(Home::Elsewhere { source: Source::Archive(url), rev: None, path: None });
        }
        "command" => return Err("its source is a command, and skillhold runs nothing that a pack names".to_owned()),
        "npm" => return Err("its source is an npm package, which skillhold cannot pin".to_owned()),
        other => return Err(format!("its source is of the kind `{}`, which skillhold cannot pin", text::line(other))),
    };
    let url = address.ok_or("its source names no repository")?.parse().map_err(|error: Error| error.to_string())?;
    if field("sha").is_some_and(|sha| sha.parse::<GitId>().is_err()) {
        return Err("its `sha` is not a full commit id".to_owned());
    }
    let path = join(".", field("path").unwrap_or_default()).ok_or("its `path` points outside its repository")?;
    let path = Some(folder(&path)?).filter(|path| !path.is_root());
    Ok(Home::Elsewhere { source: Source::Git(url), rev: field("sha").or(field("ref")).map(str::to_owned), path })
}

impl PluginEntry {
    /// The entry of a plugin that a marketplace elsewhere lists. `written` is what [`Self::to_written`] gave.
    pub fn from_written(name: &str, written: Option<&str>) -> Result<Self> {
        let parse = |text: &str| json::parse(text.as_bytes()).map_err(|error| error.about("its `entry`"));
        let mut fields: Map<_, _> = written.map(parse).transpose()?.unwrap_or_default();
        fields.insert("name".to_owned(), name.into());
        Ok(Self { name: name.to_owned(), fields, only_skills: None })
    }

    /// What it adds to the plugin or asks of it, as JSON, if anything.
    pub fn to_written(&self) -> Option<String> {
        let mut fields: Map<_, _> = self.additions().map(|(key, value)| (key.clone(), value.clone())).collect();
        fields.extend((!self.is_strict()).then(|| ("strict".to_owned(), false.into())));
        fields.extend(self.sha256().map(|sha256| ("sha256".to_owned(), sha256.into())));
        (!fields.is_empty()).then(|| Value::from(fields).to_string())
    }

    /// The hash that the plugin's archive must have.
    pub fn sha256(&self) -> Option<&str> {
        let of_archive = self.fields.get("source").filter(|source| source["source"] == "archive");
        of_archive.map_or(self.fields.get("sha256"), |source| source.get("sha256"))?.as_str().map(str::trim)
    }

    /// Its `description` or its `version`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str()
    }

    fn is_strict(&self) -> bool {
        self.fields.get("strict") != Some(&Value::Bool(false))
    }

    fn additions(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.fields
            .iter()
            .filter(|(key, _)| ACTING.contains(&key.as_str()) || PLACES.iter().any(|place| place.0 == *key))
    }

    /// Whether the plugin with these `files` in `folder` is not whole without this entry.
    pub fn is_needed(&self, files: &[Planned], folder: &RelPath) -> bool {
        !self.is_strict() || self.additions().next().is_some() || !files.iter().any(|file| is_manifest(file, folder))
    }

    /// Leaves out the skills that it does not take, and moves the plugin's own manifest aside.
    pub fn arrange(&self, files: &mut Vec<Planned>, folder: &RelPath) -> Result<()> {
        let (own, aside) = (folder.join(&CLAUDE_MANIFEST.parse()?), folder.join(&UPSTREAM_MANIFEST.parse()?));
        let is_in_the_way =
            |path: &RelPath| [&own, &aside].iter().any(|taken| taken.as_str().eq_ignore_ascii_case(path.as_str()));
        files.retain(|file| (file.path == own || !is_in_the_way(&file.path)) && self.takes(file.path.as_str()));
        files.iter_mut().filter(|file| file.path == own).for_each(|file| file.path = aside.clone());
        Ok(())
    }

    /// Where the commit has a file of the arranged tree, from the plugin's folder. It has no manifest that was made.
    pub fn committed_path(path: &RelPath) -> Option<RelPath> {
        match path.as_str() {
            CLAUDE_MANIFEST => None,
            UPSTREAM_MANIFEST => CLAUDE_MANIFEST.parse().ok(),
            _ => Some(path.clone()),
        }
    }

    fn takes(&self, path: &str) -> bool {
        let Some(only) = self.only_skills.as_ref().filter(|_| path.starts_with("skills/")) else { return true };
        let mut above = path.match_indices('/').map(|(at, _)| &path[..at]).chain(["."]);
        above.any(|folder| only.contains(folder))
    }

    /// The `plugin.json` that says what the plugin's `own` and this entry say together.
    pub fn manifest(&self, own: Option<&[u8]>) -> Result<Vec<u8>> {
        let own = own.filter(|_| self.is_strict()).map(json::parse::<Map<String, Value>>);
        let mut manifest = own.transpose().map_err(|error| error.about(CLAUDE_MANIFEST))?.unwrap_or_default();
        for (key, value) in DESCRIBING.into_iter().filter_map(|key| Some((key, self.text(key)?))) {
            manifest.entry(key).or_insert(value.into());
        }
        for (key, added) in self.additions() {
            let both = match (manifest.get(key), added) {
                (None, _) => added.clone(),
                (Some(Value::Object(own)), Value::Object(added)) if key != "hooks" => {
                    Value::Object(own.clone().into_iter().chain(added.clone()).collect())
                }
                (Some(own), _) => json!([listed(own), listed(added)].concat()),
            };
            manifest.insert(key.clone(), both);
        }
        Ok(format!("{:#}\n", Value::from(manifest)).into_bytes())
    }
}

fn is_manifest(file: &Planned, folder: &RelPath) -> bool {
    file.path.below(folder).is_some_and(|path| path.as_str() == CLAUDE_MANIFEST)
}

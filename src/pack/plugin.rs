//! Reads `marketplace.json` and `plugin.json` as Claude Code does.
//!
//! A file that is not valid JSON, and an entry or a path that Claude Code would refuse, count as absent.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::files::LONGEST_PATH;
use crate::base::error::Result;
use crate::base::{json, limits};
use crate::git::{ItemKind, Snapshot};
use crate::model::GitId;

/// A plugin's own manifest, from the plugin's folder.
pub const PLUGIN_MANIFEST: &str = crate::skill::plugin::CLAUDE_MANIFEST;

/// The list of plugins, from the root.
pub const MARKETPLACE: &str = ".claude-plugin/marketplace.json";

/// The content of the files that [`manifests`](super::manifests) names.
pub type ManifestBlobs = HashMap<GitId, Vec<u8>>;

/// A plugin that a commit offers.
#[derive(Debug, Clone)]
pub struct Plugin {
    /// Its folder in this commit. Absent if its entry points at another source.
    pub folder: Option<String>,
    /// Its entry in the marketplace, or null.
    pub entry: Value,
    /// The `skills` of its `plugin.json`, as paths from the root.
    own_skills: Vec<String>,
}

/// The plugins of the marketplace, in its order. The root is one too, if it has a manifest.
pub fn plugins(snapshot: &Snapshot, blobs: &ManifestBlobs) -> Result<Vec<Plugin>> {
    let mut marketplace = read(snapshot, blobs, MARKETPLACE);
    let entries = match marketplace.get_mut("plugins").map(Value::take) {
        Some(Value::Array(entries)) => entries,
        _ => Vec::new(),
    };
    let base = marketplace["metadata"]["pluginRoot"].as_str().and_then(|base| join(".", base));
    let folder_of = |entry: &Value| {
        let source = entry["source"].as_str()?;
        let under_base = base.as_ref().and_then(|base| join(base, source));
        let from_root = join(".", source);
        let places = if source.starts_with('.') { [from_root, under_base] } else { [under_base, from_root] };
        places.into_iter().flatten().find(|folder| matches!(snapshot.at(folder), Some((ItemKind::Folder, _))))
    };
    let mut places: Vec<_> =
        entries.into_iter().filter(Value::is_object).map(|entry| (folder_of(&entry), entry)).collect();
    if places.iter().all(|(folder, _)| folder.as_deref() != Some(".")) && snapshot.at(PLUGIN_MANIFEST).is_some() {
        places.push((Some(".".to_owned()), Value::Null));
    }
    let (mut plugins, mut seen, mut bytes_read, mut listed) = (Vec::new(), HashSet::new(), 0, 0);
    for (folder, entry) in places {
        let mut own_skills = Vec::new();
        // Many entries may share a folder, whose manifest is read once, for the first of them.
        if let Some(folder) = folder.as_ref().filter(|folder| seen.insert((*folder).clone())) {
            let path = format!("{folder}/{PLUGIN_MANIFEST}");
            bytes_read += content(snapshot, blobs, &path).map_or(0, <[u8]>::len);
            limits::LISTING_BYTES.check(bytes_read, "the size of the plugins' manifests")?;
            own_skills = paths(folder, &read(snapshot, blobs, &path)["skills"]);
            listed += own_skills.len();
            limits::PACK_FILES.check(listed, "the number of skills that plugins list")?;
        }
        plugins.push(Plugin { folder, entry, own_skills });
    }
    Ok(plugins)
}

impl Plugin {
    /// The paths under `skills`, from the root. Each is a skill or a folder of skills.
    pub fn listed_skills(&self) -> Vec<String> {
        let from_entry = self.folder.iter().flat_map(|folder| paths(folder, &self.entry["skills"]));
        from_entry.chain(self.own_skills.iter().cloned()).collect()
    }

    /// Its `skills` folder, which the list adds to. An entry for the root that has a list takes only what it lists.
    pub fn default_skills(&self) -> Option<String> {
        let folder = self.folder.as_ref()?;
        let is_slice = folder == "." && !paths(folder, &self.entry["skills"]).is_empty();
        join(folder, "skills").filter(|_| !is_slice)
    }
}

fn content<'a>(snapshot: &Snapshot, blobs: &'a ManifestBlobs, path: &str) -> Option<&'a [u8]> {
    let (_, id) = snapshot.at(path).filter(|(kind, _)| matches!(kind, ItemKind::File | ItemKind::Executable))?;
    blobs.get(&id).map(Vec::as_slice)
}

pub(super) fn read(snapshot: &Snapshot, blobs: &ManifestBlobs, path: &str) -> Value {
    content(snapshot, blobs, path).and_then(|bytes| json::parse(bytes).ok()).unwrap_or_default()
}

/// A path or a list of paths in `folder`, each from the root.
pub(super) fn paths(folder: &str, written: &Value) -> Vec<String> {
    let list = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
    list.iter().filter_map(|path| join(folder, path.as_str()?)).collect()
}

/// `path` in `folder`, unless it leaves that. The root is `.`.
pub(super) fn join(folder: &str, path: &str) -> Option<String> {
    let path = path.trim();
    let mut parts: Vec<_> =
        folder.split('/').chain(path.split('/')).filter(|part| !matches!(*part, "" | ".")).collect();
    parts.pop_if(|last| *last == "SKILL.md");
    let stays = folder.len() + path.len() <= LONGEST_PATH && !path.starts_with('/') && !parts.contains(&"..");
    stays.then(|| if parts.is_empty() { ".".to_owned() } else { parts.join("/") })
}

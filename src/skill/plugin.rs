//! What the files of a plugin say: its manifest, and where that puts each of its parts.
//!
//! Paths match in any letter case, because they do on the file systems most agents run on.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Frontmatter;
use super::grants::is_skill_file;
use crate::base::error::Result;
use crate::base::{json, limits};
use crate::model::{Entry, PluginPart, RelPath, SKILL_FILE, Tree};

/// The manifest of a plugin in Claude Code's layout.
pub const CLAUDE_MANIFEST: &str = ".claude-plugin/plugin.json";

/// The manifest of a plugin that follows the Agent Plugins standard.
pub const STANDARD_MANIFEST: &str = "plugin.json";

/// Each key of a manifest that places a part, with the file or folder that is read without it.
pub const PLACES: [(&str, &str, PluginPart); 12] = [
    ("skills", "skills", PluginPart::Skills),
    ("commands", "commands", PluginPart::Commands),
    ("agents", "agents", PluginPart::Subagents),
    ("hooks", "hooks/hooks.json", PluginPart::Hooks),
    ("mcpServers", ".mcp.json", PluginPart::Servers),
    ("lspServers", ".lsp.json", PluginPart::Servers),
    ("bin", "bin", PluginPart::Programs),
    ("workflows", "workflows", PluginPart::Programs),
    ("monitors", "monitors/monitors.json", PluginPart::Programs),
    ("settings", "settings.json", PluginPart::Settings),
    ("outputStyles", "output-styles", PluginPart::Settings),
    ("themes", "themes", PluginPart::Settings),
];

/// The tree of a plugin, with its manifest read.
pub struct PluginFiles<'t> {
    /// The manifest's file.
    pub file: &'t Entry,
    /// What it says. Null if it is not JSON.
    pub manifest: Value,
    /// By their paths in lower case.
    files: BTreeMap<String, &'t Entry>,
}

/// The manifest in a tree. Beside a `SKILL.md`, a plain `plugin.json` is just one of the skill's files.
pub fn manifest_in(tree: &Tree) -> Option<&Entry> {
    let named = |path| tree.entries().iter().find(|entry| entry.path.as_str().eq_ignore_ascii_case(path));
    named(CLAUDE_MANIFEST).or_else(|| named(STANDARD_MANIFEST).filter(|_| tree.get(SKILL_FILE).is_none()))
}

/// Whether a tree is a plugin and not a skill too.
pub fn is_only_plugin(tree: &Tree) -> bool {
    tree.get(SKILL_FILE).is_none() && manifest_in(tree).is_some()
}

/// The `SKILL.md` of a unit. For a plugin that has none, frontmatter that says what its manifest says.
pub fn head_text<B: AsRef<[u8]>>(tree: &Tree, mut read: impl FnMut(&Entry) -> Result<B>) -> Result<Vec<u8>> {
    match tree.get(SKILL_FILE) {
        Some(entry) => Ok(read(entry)?.as_ref().to_vec()),
        None => Ok(PluginFiles::of(tree, read)?.map(|plugin| plugin.frontmatter().into_bytes()).unwrap_or_default()),
    }
}

/// The same, parsed.
pub fn head<B: AsRef<[u8]>>(tree: &Tree, read: impl FnMut(&Entry) -> Result<B>) -> Result<Frontmatter> {
    Frontmatter::parse(&head_text(tree, read)?).map_err(|error| error.about(SKILL_FILE))
}

/// A value that is one thing or a list of them, as a list.
pub fn listed(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

impl<'t> PluginFiles<'t> {
    /// The plugin that `tree` is, if it has a manifest.
    pub fn of<B: AsRef<[u8]>>(tree: &'t Tree, mut read: impl FnMut(&Entry) -> Result<B>) -> Result<Option<Self>> {
        let Some(file) = manifest_in(tree) else { return Ok(None) };
        limits::SKILL_FILE_BYTES.check(file.size, &file.path)?;
        let manifest = json::parse(read(file)?.as_ref()).unwrap_or_default();
        let files = tree.entries().iter().map(|entry| (entry.path.as_str().to_lowercase(), entry)).collect();
        Ok(Some(Self { file, manifest, files }))
    }

    /// Whether it has no manifest for Claude Code.
    pub fn is_standard(&self) -> bool {
        !self.file.path.as_str().contains('/')
    }

    fn frontmatter(&self) -> String {
        let line = |key: &str| {
            let text = Value::from(self.manifest[key].as_str()?.replace(char::is_control, " "));
            Some(format!("{key}: {text}\n"))
        };
        format!(
            "---\n{}---\n",
            ["name", "description", "version", "license"].into_iter().filter_map(line).collect::<String>()
        )
    }

    /// What the manifest writes under `key`, there or among its experimental keys.
    pub fn written(&self, key: &str) -> impl Iterator<Item = &Value> {
        listed(&self.manifest[key]).iter().chain(listed(&self.manifest["experimental"][key]))
    }

    /// The default place of `key` and the paths under it, in lower case. The root is empty.
    ///
    /// The default counts even where the key replaces it, since releases of the agent differ on that.
    fn places(&self, key: &str) -> BTreeSet<String> {
        let default = PLACES.iter().find(|place| place.0 == key).map(|place| place.1);
        let standard = (key == "mcpServers" && self.files.contains_key(STANDARD_MANIFEST)).then_some("mcp.json");
        let written = self.written(key).filter_map(Value::as_str);
        written.chain(default).chain(standard).filter_map(inside).collect()
    }

    /// The file at a path that the manifest writes, or the files below it.
    pub fn files_at(&self, written: &str) -> Vec<&'t Entry> {
        let Some(path) = inside(written) else { return Vec::new() };
        let folder = if path.is_empty() { String::new() } else { format!("{path}/") };
        let below = self.files.range(folder.clone()..).take_while(|(own, _)| own.starts_with(&folder));
        self.files.get(&path).into_iter().chain(below.map(|(_, entry)| entry)).copied().collect()
    }

    /// Whether a path that the manifest writes is a file of the plugin.
    pub fn has_file(&self, written: &str) -> bool {
        inside(written).is_some_and(|path| self.files.contains_key(&path))
    }

    /// The files at the places of `key`, each once.
    pub fn files_of(&self, key: &str) -> Vec<&'t Entry> {
        let mut files: Vec<_> = self.places(key).iter().flat_map(|place| self.files_at(place)).collect();
        files.sort_by_key(|entry| &entry.path);
        files.dedup_by_key(|entry| &entry.path);
        files
    }

    /// The files in a vendor's own folder, such as `com.github.copilot`, that hold its hooks.
    pub fn vendor_hooks(&self) -> impl Iterator<Item = &'t Entry> {
        let is_hook = |path: &str| {
            path.split_once('/')
                .is_some_and(|(top, rest)| top.find('.').is_some_and(|at| at > 0) && rest.starts_with("hooks"))
        };
        self.files.iter().filter(move |(path, _)| is_hook(path)).map(|(_, entry)| *entry)
    }

    /// The folders of its skills. Each place under `skills` is a skill, or a folder of skills.
    pub fn skills(&self) -> Vec<RelPath> {
        let places = self.places("skills");
        let parent = |path: &'_ str| path.rsplit_once('/').map_or("", |(parent, _)| parent).to_owned();
        let is_placed =
            |folder: String| places.contains(&folder) || (!folder.is_empty() && places.contains(&parent(&folder)));
        let heads = self.files.iter().filter(|(_, entry)| entry.path.name() == SKILL_FILE);
        let folders = heads.filter(|(path, _)| is_placed(parent(path))).map(|(_, entry)| parent(entry.path.as_str()));
        let mut skills: Vec<_> = folders.map(|folder| folder.parse().unwrap_or_else(|_| RelPath::root())).collect();
        if skills.is_empty() && self.files.values().any(|entry| entry.path.as_str() == SKILL_FILE) {
            skills.push(RelPath::root());
        }
        skills
    }

    /// The kinds of things that it holds, in order.
    pub fn parts(&self) -> Vec<PluginPart> {
        let has = |(key, _, part): &&(&str, &str, PluginPart)| match part {
            PluginPart::Skills => !self.skills().is_empty(),
            _ => self.written(key).next().is_some() || !self.files_of(key).is_empty(),
        };
        let vendors = self.vendor_hooks().next().map(|_| PluginPart::Hooks);
        PLACES.iter().filter(has).map(|place| place.2).chain(vendors).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// Whether a file in a place for commands or subagents is one. A `SKILL.md` is read as a skill wherever it lies.
pub fn is_prompt(path: &RelPath) -> bool {
    !is_skill_file(path) && path.name().rsplit_once('.').is_some_and(|(_, end)| end.eq_ignore_ascii_case("md"))
}

/// A path that a manifest writes, in lower case, unless it leaves the plugin. The root is empty.
fn inside(written: &str) -> Option<String> {
    let (written, mut parts) = (written.trim().to_lowercase(), Vec::new());
    for part in written.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

//! Finds the skills of a commit, and says from their places which are skipped by default.

use std::collections::HashSet;
use std::fmt;

use super::files::LONGEST_PATH;
use super::links::real_folder;
use super::pattern::{above, is_within};
use super::plugin::{ManifestBlobs, PLUGIN_MANIFEST, Plugin, plugins};
use super::walk::walk;
use crate::base::error::Result;
use crate::git::Snapshot;
use crate::model::{GitId, RelPath};

/// Where a skill keeps its own files. A `SKILL.md` there is a part of it.
const OWN_FOLDERS: [&str; 12] = [
    "agents",
    "doc",
    "docs",
    "evals",
    "helpers",
    "prompts",
    "reference",
    "references",
    "resources",
    "scripts",
    "third_party",
    "vendor",
];

/// Why a skill is not chosen by default. The likeliest to be wanted come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SkipReason {
    /// It is a mirror, a translation or one agent's build of a chosen skill.
    Copy,
    /// The marketplace or `plugin.json` lists others.
    NotListed,
    /// It leads to the skills below it.
    Above,
    /// It is among another skill's files.
    Inside,
    /// Its `metadata.internal` is true.
    Internal,
    /// It is in a top-level dot-folder.
    Hidden,
    /// It is a test, template or example.
    Sample,
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Copy => "a copy of another skill",
            Self::NotListed => "not listed in marketplace.json or plugin.json",
            Self::Above => "its subdirectories contain other skills",
            Self::Inside => "inside another skill",
            Self::Internal => "marked internal",
            Self::Hidden => "in a hidden directory",
            Self::Sample => "in a tests, templates or examples directory",
        })
    }
}

/// A folder with a `SKILL.md`.
#[derive(Debug, Clone)]
pub struct Found {
    /// Its path, which no one has checked yet. The root is `.`.
    pub path: String,
    /// Why it is not a default, if its place says so.
    pub skipped: Option<SkipReason>,
    /// Whether the lock has it already, so that it stays whatever the defaults are.
    pub is_pinned: bool,
    /// Whether a plugin has it.
    pub(super) is_listed: bool,
}

impl Found {
    /// A skill that nothing lists or pins.
    pub fn new(path: String, skipped: Option<SkipReason>) -> Self {
        Self { path, skipped, is_pinned: false, is_listed: false }
    }

    /// The name of its folder.
    pub fn folder(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// What a search of a commit found.
#[derive(Debug, Default)]
pub struct Discovery {
    /// The skills, in path order.
    pub found: Vec<Found>,
    /// Files that are `SKILL.md` but for their letter case.
    pub near_misses: Vec<String>,
    /// Submodules, which may hold skills of their own.
    pub submodules: Vec<(String, GitId)>,
    /// Folders too deep to search.
    pub too_deep: Vec<String>,
    /// Links that are called `skills`, or lie in a folder that is.
    pub(super) links: Vec<String>,
}

/// Searches `scope`, or the whole commit. Only the latter needs the `blobs` of [`manifests`](super::manifests).
pub fn discover(snapshot: &Snapshot, scope: Option<&RelPath>, blobs: &ManifestBlobs) -> Result<Discovery> {
    let mut discovery = walk(snapshot, scope.map_or(".", RelPath::as_str))?;
    let Discovery { found, links, .. } = &mut discovery;
    let paths: HashSet<_> = found.iter().map(|skill| skill.path.clone()).collect();
    let leads_to =
        |parent: &str, path: &str| scope.is_none_or(|scope| scope.as_str() != parent) && routes(snapshot, parent, path);
    for skill in found.iter_mut().filter(|skill| skill.skipped.is_none()) {
        let is_inside = above(&skill.path).any(|parent| paths.contains(parent) && !leads_to(parent, &skill.path));
        skill.skipped = is_inside.then_some(SkipReason::Inside);
    }
    if scope.is_none() {
        let short = |id| blobs.get(&id).filter(|target| target.len() <= LONGEST_PATH).cloned();
        let target = |link: &String| real_folder(snapshot, link, |id| Ok(short(id))).ok()?;
        // Installers leave links to other people's skills in `.agents`.
        let linked = links.iter().filter_map(target).filter(|path| !is_within(path, ".agents"));
        PluginFolders::of(&plugins(snapshot, blobs)?, linked).mark(found);
    }
    let defaults = found.iter().filter(|skill| skill.skipped.is_none());
    let routed = defaults
        .flat_map(|skill| above(&skill.path).filter(|parent| paths.contains(*parent) && leads_to(parent, &skill.path)));
    let routers: HashSet<_> = routed.map(str::to_owned).collect();
    for skill in found.iter_mut().filter(|skill| routers.contains(&skill.path)) {
        skill.skipped = Some(SkipReason::Above);
    }
    if found.iter().all(|skill| skill.skipped.is_some()) {
        for skill in found.iter_mut().filter(|skill| skill.skipped == Some(SkipReason::Hidden)) {
            skill.skipped = above(&skill.path).any(|parent| paths.contains(parent)).then_some(SkipReason::Inside);
        }
    }
    Ok(discovery)
}

/// Whether the skill at `parent` only leads to the one at `path`, which is then a skill of its own.
fn routes(snapshot: &Snapshot, parent: &str, path: &str) -> bool {
    let below = if parent == "." { Some(path) } else { path.get(parent.len() + 1..) };
    let first = below.and_then(|below| below.split('/').next()).unwrap_or_default();
    match parent.rsplit('/').next() {
        Some("." | "skills") => !OWN_FOLDERS.contains(&first),
        _ => first == "skills" && snapshot.at(&format!("{parent}/{PLUGIN_MANIFEST}")).is_some(),
    }
}

/// The places that a commit's plugins take skills from.
#[derive(Default)]
struct PluginFolders {
    /// Skills, and folders of skills, that are written out or linked to.
    named: HashSet<String>,
    /// Folders whose skills are taken at any depth.
    deep: HashSet<String>,
    /// Folders whose skills are taken from one level down.
    shallow: HashSet<String>,
    /// Whether what is not listed is skipped. A `plugin.json` without a list says nothing about that.
    is_binding: bool,
    has_root_plugin: bool,
}

impl PluginFolders {
    fn of(plugins: &[Plugin], linked: impl Iterator<Item = String>) -> Self {
        let mut listing = Self { named: linked.collect(), ..Self::default() };
        let mut bare = HashSet::new();
        let mut with_list = HashSet::new();
        for (plugin, folder) in plugins.iter().filter_map(|plugin| Some((plugin, plugin.folder.as_deref()?))) {
            let listed = plugin.listed_skills();
            listing.is_binding |= !listed.is_empty() || !plugin.entry.is_null();
            listing.has_root_plugin |= folder == ".";
            if listed.is_empty() { &mut bare } else { &mut with_list }.insert(folder);
            listing.shallow.extend(plugin.default_skills());
            listing.deep.extend(listed.iter().cloned());
            listing.named.extend(listed);
        }
        let whole = |folder: &&str| if *folder == "." { "skills" } else { folder }.to_owned();
        listing.deep.extend(bare.difference(&with_list).map(whole));
        // An entry may name this very repository by its address.
        let elsewhere = plugins.iter().filter_map(|plugin| plugin.entry["source"]["path"].as_str());
        listing
            .deep
            .extend(elsewhere.map(|path| format!("{}/skills", path.trim_start_matches("./").trim_end_matches('/'))));
        listing
    }

    fn mark(&self, found: &mut [Found]) {
        for skill in found.iter_mut() {
            let parent = above(&skill.path).next().filter(|parent| *parent != ".");
            let is_in = |folders: &HashSet<String>| parent.is_some_and(|parent| folders.contains(parent));
            let is_named =
                self.named.contains(&skill.path) || (is_in(&self.named) && skill.skipped != Some(SkipReason::Inside));
            let is_below = above(&skill.path).chain([&*skill.path]).any(|folder| self.deep.contains(folder));
            skill.is_listed = is_named || is_below || is_in(&self.shallow);
            skill.skipped = skill.skipped.filter(|_| !is_named);
        }
        if self.is_binding && found.iter().any(|skill| skill.is_listed && skill.skipped.is_none()) {
            // Every installer reads `skills/`, and a marketplace beside it often repackages only a few of those.
            let is_offered =
                |skill: &Found| skill.is_listed || (!self.has_root_plugin && is_within(&skill.path, "skills"));
            for skill in found.iter_mut().filter(|skill| skill.skipped.is_none() && !is_offered(skill)) {
                skill.skipped = Some(SkipReason::NotListed);
            }
        }
    }
}

//! Finds the skills of a commit, and says which are passed over by default.

use std::collections::HashSet;
use std::fmt;

use super::pattern::is_within;
use super::plugin::{Blobs, Plugin, plugins};
use crate::base::error::Result;
use crate::base::limits;
use crate::git::{ItemKind, Snapshot};
use crate::model::{GitId, RelPath, SKILL_FILE};

/// Skills under these are samples, not offers.
const SAMPLE_FOLDERS: [&str; 11] = [
    "test",
    "tests",
    "fixture",
    "fixtures",
    "template",
    "templates",
    "example",
    "examples",
    "assets",
    "node_modules",
    ".system",
];

/// Why a skill is not chosen by default. The likeliest to be wanted come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PassedOver {
    /// `plugin.json` lists others.
    NotListed,
    /// It is the root, and others lie below it.
    Root,
    /// It is in a top-level dot-folder.
    Hidden,
    /// It is a test, template or example.
    Sample,
}

impl fmt::Display for PassedOver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotListed => "not listed in .claude-plugin/plugin.json",
            Self::Root => "at the root, above other skills",
            Self::Hidden => "in a dot-folder",
            Self::Sample => "among tests, templates or examples",
        })
    }
}

/// A folder with a `SKILL.md`.
#[derive(Debug, Clone)]
pub struct Found {
    /// Its path, which no one has checked yet. The root is `.`.
    pub path: String,
    /// Why it is not a default, if it is not.
    pub passed_over: Option<PassedOver>,
}

impl Found {
    /// The name of its folder.
    pub fn folder(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The order in which copies of one skill are preferred.
    pub(super) fn rank(&self) -> impl Ord + '_ {
        (self.passed_over, !is_within(&self.path, ".agents"), !is_within(&self.path, ".claude"), &self.path)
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
}

/// Whether the folder at `path` has a `SKILL.md`.
pub fn is_skill(snapshot: &Snapshot, path: &str) -> bool {
    matches!(snapshot.at(path), Some((ItemKind::Folder, id)) if has_skill_file(snapshot, id))
}

fn has_skill_file(snapshot: &Snapshot, folder: GitId) -> bool {
    let kind = snapshot.child(folder, SKILL_FILE.as_bytes()).map(|item| item.kind);
    matches!(kind, Some(ItemKind::File | ItemKind::Executable | ItemKind::Link))
}

/// Searches `scope`, or the whole commit.
pub fn discover(snapshot: &Snapshot, scope: Option<&RelPath>, blobs: &Blobs) -> Result<Discovery> {
    let start = scope.map_or(".", RelPath::as_str);
    let mut walk = Walk {
        snapshot,
        discovery: Discovery::default(),
        visited: 0,
        noted: 0,
        noted_bytes: 0,
        barren: HashSet::new(),
    };
    let Some((ItemKind::Folder, folder)) = snapshot.at(start) else { return Ok(walk.discovery) };
    let starts_at_skill = has_skill_file(snapshot, folder);
    if scope.is_none() || !starts_at_skill {
        walk.search(folder, &mut if start == "." { String::new() } else { format!("{start}/") }, 0, None)?;
    }
    let found = &mut walk.discovery.found;
    let places = |plugin: &Plugin| {
        let listed = plugin.listed_skills();
        let default = plugin.default_skills().filter(|_| listed.is_empty() && !plugin.entry.is_null());
        listed.into_iter().chain(default)
    };
    let at_root = |plugin: &&Plugin| plugin.folder.as_deref() == Some(".");
    let listed: HashSet<_> = plugins(snapshot, blobs).iter().filter(at_root).flat_map(places).collect();
    let is_listed = |path: &str| {
        let above = path.match_indices('/').map(|(at, _)| &path[..at]);
        !listed.is_empty() && above.chain([path, "."]).any(|folder| listed.contains(folder))
    };
    let has_default = |found: &[Found]| found.iter().any(|skill| skill.passed_over.is_none());
    if found.iter().any(|skill| is_listed(&skill.path)) {
        for skill in found.iter_mut() {
            let is_named = listed.contains(&skill.path);
            skill.passed_over = match skill.passed_over {
                Some(PassedOver::Sample) if !is_named => Some(PassedOver::Sample),
                Some(PassedOver::Hidden) if listed.contains(".") && !is_named => Some(PassedOver::Hidden),
                _ => Some(PassedOver::NotListed).filter(|_| !is_listed(&skill.path)),
            };
        }
    }
    if starts_at_skill {
        found.push(Found { path: start.to_owned(), passed_over: has_default(found).then_some(PassedOver::Root) });
    }
    if !has_default(found) {
        found.sort_by(|a, b| a.rank().cmp(&b.rank()));
        let mut names = HashSet::new();
        for skill in found.iter_mut().filter(|skill| skill.passed_over == Some(PassedOver::Hidden)) {
            if names.insert(skill.folder().to_lowercase()) {
                skill.passed_over = None;
            }
        }
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(walk.discovery)
}

struct Walk<'a> {
    snapshot: &'a Snapshot,
    discovery: Discovery,
    visited: u64,
    /// How many paths the discovery holds, and their length together.
    noted: usize,
    noted_bytes: usize,
    /// Folders that held nothing of interest at some depth. Git can repeat one a billion times.
    barren: HashSet<(GitId, u64)>,
}

impl Walk<'_> {
    /// `path` is empty or ends in `/`. `below` is why skills under this folder are passed over.
    fn search(&mut self, folder: GitId, path: &mut String, depth: u64, below: Option<PassedOver>) -> Result<()> {
        if self.barren.contains(&(folder, depth)) {
            return Ok(());
        }
        let (items, noted_before, path_len) = (self.snapshot.items(folder), self.noted, path.len());
        self.visited += items.len() as u64;
        limits::SEARCHED_NAMES.check(self.visited, "the repository")?;
        for item in items {
            let is_near_miss =
                item.name.eq_ignore_ascii_case(SKILL_FILE.as_bytes()) && *item.name != *SKILL_FILE.as_bytes();
            if !is_near_miss && !matches!(item.kind, ItemKind::Folder | ItemKind::Submodule) {
                continue;
            }
            // One byte past the longest name is enough for the path to be refused later.
            let name = String::from_utf8_lossy(item.name.get(..256).unwrap_or(&item.name));
            path.truncate(path_len);
            path.push_str(&name);
            let here = match &*name {
                "template" | "template-skill" if depth == 0 => Some(PassedOver::Sample),
                _ if depth == 0 && name.starts_with('.') => Some(PassedOver::Hidden),
                _ => below,
            };
            let found = &mut self.discovery;
            match item.kind {
                ItemKind::Submodule => found.submodules.push((path.clone(), item.id)),
                ItemKind::Folder if has_skill_file(self.snapshot, item.id) => {
                    found.found.push(Found { path: path.clone(), passed_over: here });
                }
                ItemKind::Folder if depth >= limits::DEPTH.max => found.too_deep.push(path.clone()),
                ItemKind::Folder => {
                    let inside = if SAMPLE_FOLDERS.contains(&&*name) { Some(PassedOver::Sample) } else { here };
                    path.push('/');
                    self.search(item.id, path, depth + 1, inside)?;
                    continue;
                }
                _ => found.near_misses.push(path.clone()),
            }
            self.noted += 1;
            self.noted_bytes += path.len();
            limits::PACK_FILES.check(self.noted, "the number of skills")?;
            limits::LISTING_BYTES.check(self.noted_bytes, "the list of skills")?;
        }
        if self.noted == noted_before {
            self.barren.insert((folder, depth));
        }
        Ok(())
    }
}

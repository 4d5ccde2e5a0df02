//! Where carried files lie in a copy.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::words::within;
use crate::base::limits;
use crate::model::{Entry, RelPath, Tree, fold};

/// The folder of a copy that holds carried files by their paths in the pack.
pub const FOLDER: &str = "_pack";

/// Names that some agent or tool loads wherever it finds them. So is any that starts with a dot.
const LOADED: [&str; 12] = [
    "__pycache__",
    "agent.md",
    "agents.md",
    "agents.override.md",
    "claude.local.md",
    "claude.md",
    "gemini.md",
    "mcp.json",
    "node_modules",
    "openai.yaml",
    "plugin.json",
    "skill.md",
];

fn is_loaded(name: &str) -> bool {
    name.starts_with('.') || LOADED.contains(&&*fold(name))
}

/// Whether `path` has a name that something loads by itself.
pub fn has_loaded_name(path: &str) -> bool {
    path.split('/').any(is_loaded)
}

/// Why a file or folder was not carried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// The copy would be past the limit on carried files.
    TooLarge,
    /// Its place is taken, or no copy may hold it.
    NoPlace,
}

/// The carried files of one copy.
pub struct Places {
    /// The names at the top of the skill itself, folded.
    own: HashSet<String>,
    /// Each file of the pack, by its place.
    pub files: BTreeMap<RelPath, Entry>,
    /// The first place of each of them.
    pub first: HashMap<RelPath, RelPath>,
    /// The spelling of each place and each folder of one, by its folded form, and whether it is a file.
    taken: HashMap<String, (String, bool)>,
    bytes: u64,
}

impl Places {
    pub fn new(skill: &Tree) -> Self {
        let tops = skill.entries().iter().filter_map(|entry| entry.path.components().next());
        let own = tops.map(|name| fold(name).into_owned()).collect();
        Self { own, files: BTreeMap::new(), first: HashMap::new(), taken: HashMap::new(), bytes: 0 }
    }

    /// Whether a file may lie at `place`, where a path already leads, so that no text need change.
    pub fn is_free(&self, place: &str) -> bool {
        // A plugin loads folders by their names.
        let is_plugin = || self.own.iter().any(|name| name.starts_with('.') && name.ends_with("-plugin"));
        let is_new = |top: &str| top != FOLDER && !self.own.contains(top);
        place.split_once('/').is_some_and(|(top, _)| is_new(&fold(top))) && !has_loaded_name(place) && !is_plugin()
    }

    /// The place of the pack's `path` in [`FOLDER`], with a `_` before each name that would be loaded.
    pub fn mirror(path: &str) -> String {
        path.split('/').fold(FOLDER.to_owned(), |place, name| place + if is_loaded(name) { "/_" } else { "/" } + name)
    }

    /// Puts `entries`, which are the file `source` or those below it, at `place`: all or none. Gives their places.
    pub fn put(&mut self, source: &str, place: &str, entries: &[Entry]) -> Result<Vec<RelPath>, Refusal> {
        if within(place, FOLDER).is_some() && self.own.contains(FOLDER) {
            return Err(Refusal::NoPlace);
        }
        let (mut old, mut new, mut bytes) = (Vec::new(), Vec::new(), self.bytes);
        for entry in entries {
            let below = within(entry.path.as_str(), source).unwrap_or_default();
            // Python would run bytecode instead of the source that was reviewed.
            let is_fit = !has_loaded_name(below) && !fold(entry.path.name()).ends_with(".pyc");
            let at = if below.is_empty() { place.parse() } else { format!("{place}/{below}").parse::<RelPath>() };
            match at.ok().filter(|_| is_fit) {
                Some(at) if self.files.get(&at).is_some_and(|there| there.path == entry.path) => old.push(at),
                Some(at) if self.has_room(at.as_str()) => {
                    bytes = bytes.saturating_add(entry.size);
                    new.push((at, entry));
                }
                _ if below.is_empty() => return Err(Refusal::NoPlace),
                _ => {}
            }
            if bytes > limits::CARRIED_BYTES.max || (self.files.len() + new.len()) as u64 > limits::CARRIED_FILES.max {
                return Err(Refusal::TooLarge);
            }
        }
        self.bytes = bytes;
        new.retain(|(at, entry)| self.take(at, entry));
        Ok(old.into_iter().chain(new.into_iter().map(|(at, _)| at)).collect())
    }

    fn has_room(&self, place: &str) -> bool {
        let is_folder = |folder| self.taken.get(&*fold(folder)).is_none_or(|(own, is_file)| own == folder && !is_file);
        !self.taken.contains_key(&*fold(place)) && folders(place).all(is_folder)
    }

    fn take(&mut self, place: &RelPath, entry: &Entry) -> bool {
        let has_room = self.has_room(place.as_str());
        if has_room {
            for (path, is_file) in folders(place.as_str()).map(|folder| (folder, false)).chain([(place.as_str(), true)])
            {
                self.taken.insert(fold(path).into_owned(), (path.to_owned(), is_file));
            }
            self.first.entry(entry.path.clone()).or_insert_with(|| place.clone());
            self.files.insert(place.clone(), entry.clone());
        }
        has_room
    }
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

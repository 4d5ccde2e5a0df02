//! Searches the trees of a commit for folders with a `SKILL.md`.

use std::collections::HashSet;

use super::discover::{Discovery, Found, SkipReason};
use crate::base::error::Result;
use crate::base::limits;
use crate::git::{ItemKind, Snapshot};
use crate::model::{GitId, SKILL_FILE};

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

/// Whether the folder at `path` has a `SKILL.md`.
pub fn is_skill(snapshot: &Snapshot, path: &str) -> bool {
    matches!(snapshot.at(path), Some((ItemKind::Folder, id)) if has_skill_file(snapshot, id))
}

fn has_skill_file(snapshot: &Snapshot, folder: GitId) -> bool {
    let kind = snapshot.child(folder, SKILL_FILE.as_bytes()).map(|item| item.kind);
    matches!(kind, Some(ItemKind::File | ItemKind::Executable | ItemKind::Link))
}

/// Every skill at or below `start`, in path order. Only those in dot-folders and among samples are marked.
pub(super) fn walk(snapshot: &Snapshot, start: &str) -> Result<Discovery> {
    let discovery = Discovery::default();
    let mut walk = Walk { snapshot, discovery, visited: 0, noted: 0, noted_bytes: 0, barren: HashSet::new() };
    if let Some((ItemKind::Folder, folder)) = snapshot.at(start) {
        let is_skill = has_skill_file(snapshot, folder);
        let mut path = if start == "." { String::new() } else { format!("{start}/") };
        walk.search(
            folder,
            &mut path,
            WalkPosition { depth: 0, skipped: None, is_in_skill: is_skill && start != "." },
        )?;
        walk.discovery.found.extend(is_skill.then(|| Found::new(start.to_owned(), None)));
    }
    walk.discovery.found.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(walk.discovery)
}

struct Walk<'a> {
    snapshot: &'a Snapshot,
    discovery: Discovery,
    visited: u64,
    /// How many paths the discovery holds, and their length together.
    noted: usize,
    noted_bytes: usize,
    /// Folders that held nothing of interest at some place. Git can repeat one a billion times.
    barren: HashSet<(GitId, WalkPosition)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct WalkPosition {
    depth: u64,
    /// Why the skills here are skipped.
    skipped: Option<SkipReason>,
    /// Inside a skill, only other skills are of interest.
    is_in_skill: bool,
}

impl Walk<'_> {
    /// `path` is empty or ends in `/`.
    fn search(&mut self, folder: GitId, path: &mut String, place: WalkPosition) -> Result<()> {
        if self.barren.contains(&(folder, place)) {
            return Ok(());
        }
        let (items, noted_before, path_len) = (self.snapshot.items(folder), self.noted, path.len());
        self.visited += items.len() as u64;
        limits::SEARCHED_NAMES.check(self.visited, "the repository")?;
        let holds_skills = path == "skills/" || path.ends_with("/skills/");
        for item in items {
            let is_near_miss =
                item.name.eq_ignore_ascii_case(SKILL_FILE.as_bytes()) && *item.name != *SKILL_FILE.as_bytes();
            let is_skill_link =
                item.kind == ItemKind::Link && place.skipped.is_none() && (holds_skills || *item.name == *b"skills");
            let is_notable = is_near_miss || is_skill_link || item.kind == ItemKind::Submodule;
            if item.kind != ItemKind::Folder && (place.is_in_skill || !is_notable) {
                continue;
            }
            // One byte past the longest name is enough for the path to be refused later.
            let name = String::from_utf8_lossy(item.name.get(..256).unwrap_or(&item.name));
            path.truncate(path_len);
            path.push_str(&name);
            let here = match &*name {
                "template" | "template-skill" if place.depth == 0 => Some(SkipReason::Sample),
                _ if place.depth == 0 && name.starts_with('.') => Some(SkipReason::Hidden),
                _ => place.skipped,
            };
            let is_skill = item.kind == ItemKind::Folder && has_skill_file(self.snapshot, item.id);
            let is_deepest = place.depth >= limits::DEPTH.max;
            match item.kind {
                ItemKind::Submodule => self.note(path)?.submodules.push((path.clone(), item.id)),
                ItemKind::Folder if is_skill => self.note(path)?.found.push(Found::new(path.clone(), here)),
                ItemKind::Folder if is_deepest && !place.is_in_skill => self.note(path)?.too_deep.push(path.clone()),
                ItemKind::Folder => {}
                _ if is_near_miss => self.note(path)?.near_misses.push(path.clone()),
                _ => self.note(path)?.links.push(path.clone()),
            }
            if item.kind == ItemKind::Folder && !is_deepest {
                let skipped = if SAMPLE_FOLDERS.contains(&&*name) { Some(SkipReason::Sample) } else { here };
                path.push('/');
                let is_in_skill = place.is_in_skill || is_skill;
                self.search(item.id, path, WalkPosition { depth: place.depth + 1, skipped, is_in_skill })?;
            }
        }
        if self.noted == noted_before {
            self.barren.insert((folder, place));
        }
        Ok(())
    }

    /// Charges for one more path, and gives the discovery to put it in.
    fn note(&mut self, path: &str) -> Result<&mut Discovery> {
        self.noted += 1;
        self.noted_bytes += path.len();
        limits::PACK_FILES.check(self.noted, "the number of skills")?;
        limits::LISTING_BYTES.check(self.noted_bytes, "the list of skills")?;
        Ok(&mut self.discovery)
    }
}

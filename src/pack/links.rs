//! The small blobs that finding and listing skills depend on: the targets of links, and manifests.

use std::collections::{HashMap, HashSet};

use super::Lister;
use super::files::{LONGEST_PATH, MOST_HOPS};
use super::plugin::{MARKETPLACE, PLUGIN_MANIFEST};
use crate::base::error::Result;
use crate::git::{ItemKind, Snapshot, Wanted};
use crate::model::GitId;

/// Runs `listing` until it meets no link whose target `targets` lacks. `load` adds those that it is given.
pub fn with_links<T>(
    snapshot: &Snapshot,
    targets: &mut HashMap<GitId, Vec<u8>>,
    listing: impl Fn(&mut Lister<'_>) -> Result<T>,
    mut load: impl FnMut(Vec<Wanted<'_>>, &mut HashMap<GitId, Vec<u8>>) -> Result<()>,
) -> Result<T> {
    let mut spent = 0;
    loop {
        let mut lister = Lister::new(snapshot, targets).after(spent);
        let listed = listing(&mut lister)?;
        spent = lister.spent();
        let unread = lister.unread;
        if unread.is_empty() {
            return Ok(listed);
        }
        load(unread.iter().map(|(id, path)| Wanted { id: *id, path }).collect(), targets)?;
    }
}

/// The files of a commit that only discovery reads: the marketplace, its plugins' manifests, and links to skills.
pub fn manifests(snapshot: &Snapshot) -> Vec<Wanted<'static>> {
    let file = |folder, path: &'static str| {
        let (parent, name) = path.split_once('/')?;
        let item = snapshot.child(snapshot.child(folder, parent.as_bytes())?.id, name.as_bytes())?;
        matches!(item.kind, ItemKind::File | ItemKind::Executable).then_some(Wanted { id: item.id, path })
    };
    let root = snapshot.root();
    let mut found = Vec::from_iter(file(root, MARKETPLACE));
    let has_marketplace = !found.is_empty();
    // With each folder: whether it is called `skills`, and whether it is in a top-level dot-folder.
    let (mut pending, mut seen) = (vec![(root, false, false)], HashSet::new());
    while let Some((folder, holds_skills, is_hidden)) = pending.pop() {
        found.extend(file(folder, PLUGIN_MANIFEST).filter(|_| has_marketplace || folder == root));
        for item in snapshot.items(folder) {
            let is_skills = *item.name == *b"skills";
            let below = (item.id, is_skills, is_hidden || (folder == root && item.name.starts_with(b".")));
            if item.kind == ItemKind::Folder && seen.insert(below) {
                pending.push(below);
            } else if item.kind == ItemKind::Link && !is_hidden && (holds_skills || is_skills) {
                found.push(Wanted { id: item.id, path: "links to skills" });
            }
        }
    }
    let mut seen = HashSet::new();
    found.retain(|wanted| seen.insert(wanted.id));
    found
}

/// The path of the folder that `path` leads to. `target` reads a link, if it can.
pub fn real_folder(
    snapshot: &Snapshot,
    path: &str,
    mut target: impl FnMut(GitId) -> Result<Option<Vec<u8>>>,
) -> Result<Option<String>> {
    let mut pending: Vec<_> = path.rsplit('/').map(str::to_owned).collect();
    let (mut folders, mut hops) = (Vec::<(String, GitId)>::new(), 0);
    while let Some(name) = pending.pop() {
        let folder = folders.last().map_or(snapshot.root(), |(_, id)| *id);
        match (name.as_str(), snapshot.child(folder, name.as_bytes())) {
            ("" | ".", _) => {}
            ("..", _) if !folders.is_empty() => drop(folders.pop()),
            (_, Some(item)) if item.kind == ItemKind::Folder => folders.push((name, item.id)),
            (_, Some(item)) if item.kind == ItemKind::Link && hops < MOST_HOPS => {
                let is_usable = |to: &String| !to.is_empty() && !to.starts_with('/') && to.len() <= LONGEST_PATH;
                let to = target(item.id)?.and_then(|to| String::from_utf8(to).ok()).filter(is_usable);
                let Some(to) = to else { return Ok(None) };
                pending.extend(to.rsplit('/').map(str::to_owned));
                hops += 1;
            }
            _ => return Ok(None),
        }
    }
    let names: Vec<_> = folders.into_iter().map(|(name, _)| name).collect();
    Ok(Some(if names.is_empty() { ".".to_owned() } else { names.join("/") }))
}

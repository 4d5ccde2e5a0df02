//! Removes from a mirror folder what no given lock needs. An index goes before the bundles that it names.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::Serialize;

use super::folder::FolderMirror;
use super::{LATEST, MirrorIndex, MirrorReader};
use crate::base::error::{Error, IoContext, Result};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::model::{Digest, GitId};
use crate::net::Failure;
use crate::transfer::archive::read_project_files;

/// What pruning did, or would do.
#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    /// How many files go.
    pub removed: usize,
    /// Their size.
    pub bytes: u64,
    /// The commits of the given locks that the mirror does not have.
    pub missing: BTreeSet<GitId>,
}

/// Keeps in the mirror at `root` only `commits`, and those of the lock that was last exported to it.
///
/// It removes only files that have the names that an export gives.
pub fn prune(root: &Path, mut commits: BTreeSet<GitId>, dry_run: bool, observer: &dyn Observer) -> Result<Pruned> {
    let no_mirror = || Error::input(format!("{} is not a mirror directory", text::path(root))).hint(Remedy::NameExport);
    if !root.join(MirrorIndex::path(LATEST)).is_file() {
        return Err(no_mirror());
    }
    let mirror = FolderMirror::create(root, observer)?;
    let index = |name: &str| mirror.index(name).map_err(Failure::into_error)?.ok_or_else(no_mirror);
    let latest = index(LATEST)?.layers;
    let files = mirror.open(latest.first().ok_or_else(no_mirror)?).and_then(read_project_files);
    let mut pruned = Pruned { missing: commits.clone(), ..Pruned::default() };
    commits.extend(files.map_err(Failure::into_error)?.lock()?.roots().commits);
    let (mut kept, mut unneeded): (BTreeSet<_>, _) = (latest.iter().map(|bundle| bundle.path()).collect(), Vec::new());
    let indexes = stems(&root.join("index"), ".json")?;
    for (name, commit) in indexes.iter().filter_map(|name| Some((name, name.strip_prefix("commit-")?.parse().ok()?))) {
        pruned.missing.remove(&commit);
        match commits.contains(&commit) {
            true => kept.extend(index(name)?.layers.iter().map(|bundle| bundle.path())),
            false => unneeded.push(MirrorIndex::path(name)),
        }
    }
    for name in indexes.iter().filter(|name| name.starts_with("base-")) {
        if index(name).is_ok_and(|base| base.layers.iter().any(|bundle| !kept.contains(&bundle.path()))) {
            unneeded.push(MirrorIndex::path(name));
        }
    }
    let bundles = stems(&root.join("bundles"), ".tar.zst")?.into_iter().filter(|hex| Digest::from_hex(hex).is_some());
    unneeded.extend(bundles.map(|hex| format!("bundles/{hex}.tar.zst")).filter(|path| !kept.contains(path)));
    for path in unneeded.iter().map(|path| root.join(path)) {
        pruned.bytes += path.symlink_metadata().at("read", &path)?.len();
        pruned.removed += 1;
        if !dry_run {
            fs::remove_file(&path).at("remove", &path)?;
        }
    }
    Ok(pruned)
}

/// The names in `folder` that end in `suffix`, without it.
fn stems(folder: &Path, suffix: &str) -> Result<BTreeSet<String>> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>).at("list", folder)?;
    Ok(entries.iter().filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(suffix)?.to_owned())).collect())
}

//! `store gc`: the only thing that deletes sound objects.
//!
//! Writers hold the store, so they and a collection take turns. Readers hold nothing: what a
//! known lock names is never touched.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use crate::base::error::{Error, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::sys::{self, Sharing};
use crate::base::{parallel, text};
use crate::model::{Digest, GitId};
use crate::project::{self, LOCK_FILE, Lock, Project, Settings};
use crate::store::{Area, Fault, KeepReason, Roots, Store, Stored};
use crate::transfer::add_ids;

/// What to keep besides the locks of known projects.
#[derive(Debug, Clone)]
pub struct Gc {
    /// How long something is kept after a lock last named it.
    pub keep_recent: Duration,
    /// Whether to stop keeping what came from archives.
    pub forget_imports: bool,
    /// Whether to stop keeping for projects whose lock is gone.
    pub forget_missing: bool,
    /// Whether only to say what would go.
    pub dry_run: bool,
}

/// What a collection removed, or would remove.
#[derive(Debug, Default, Serialize)]
pub struct Collected {
    /// Whether nothing was really removed.
    pub dry_run: bool,
    /// Files removed, unfinished ones included.
    pub removed: usize,
    /// Their size.
    pub bytes: u64,
    /// Files that stay.
    pub kept: usize,
    /// Known projects whose lock was read.
    pub projects: Vec<String>,
    /// Known projects whose lock could not be read, and whose last known pins stay.
    pub unreachable: Vec<String>,
}

/// Removes from the store whatever nothing asks to keep.
pub fn gc(settings: Settings, options: &Gc, observer: &dyn Observer) -> Result<Collected> {
    let store = Store::open(&settings.store)?;
    let mut collected = Collected { dry_run: options.dry_run, ..Collected::default() };
    if !store.root().exists() {
        return Ok(collected);
    }
    // Before the store is held, since a writer takes its project first and the store second.
    let here = Project::open(settings.clone(), observer).map(|project| project.lock.roots());
    let _held = store.hold(Sharing::Exclusive, observer)?;
    let (mut roots, expired) = survey(&store, &settings, options, observer, &mut collected)?;
    roots.extend(here.unwrap_or_default());
    let live = Live::below(&store, roots)?;
    let (kept, mut dead): (Vec<_>, Vec<_>) = store.contents()?.into_iter().partition(|stored| live.keeps(stored));
    (collected.kept, collected.removed) = (kept.len(), dead.len());
    collected.bytes = dead.iter().map(|stored| stored.size).sum();
    if options.dry_run {
        dead.iter().for_each(|stored| observer.note(Level::Detail, &text::path(&stored.path)));
        return Ok(collected);
    }
    // Trees go before files, so that a skill is whole or absent if this is cut short.
    dead.sort_by_key(|stored| stored.area != Area::Trees);
    let mut closed = 0;
    let files = dead.iter().map(|stored| (&stored.path, Some(stored.size)));
    for (path, size) in expired.iter().map(|record| (record, None)).chain(files) {
        match (sys::remove_any(path), size) {
            (Err(error), None) if error.kind() == io::ErrorKind::PermissionDenied => {}
            (Err(error), Some(size)) if error.kind() == io::ErrorKind::PermissionDenied => {
                closed += 1;
                collected.bytes -= size;
            }
            (removed, _) => removed.at("remove", path)?,
        }
    }
    if closed > 0 {
        (collected.kept, collected.removed) = (collected.kept + closed, collected.removed - closed);
        observer.note(
            Level::Warning,
            &format!("kept {} that you do not have permission to remove", text::count(closed, "file")),
        );
    }
    KeepReason::ALL.iter().for_each(|reason| sys::remove_temp_files(&reason.folder(&store)));
    if !dead.is_empty() {
        store.index().retain(|object| live.objects.contains(object), |tree| live.roots.trees.contains(tree));
    }
    Ok(collected)
}

/// What the records ask to keep, and the records that ask no longer.
fn survey(
    store: &Store,
    settings: &Settings,
    options: &Gc,
    observer: &dyn Observer,
    collected: &mut Collected,
) -> Result<(Roots, Vec<PathBuf>)> {
    let (mut roots, mut expired) = (Roots::default(), Vec::new());
    let now = jiff::Timestamp::now().as_second();
    for reason in KeepReason::ALL {
        for (path, record) in store.records(reason)? {
            let age = Duration::from_secs(now.saturating_sub(record.time).try_into().unwrap_or(0));
            let is_recent = age < options.keep_recent;
            let is_kept = match (reason, record.project.clone()) {
                (KeepReason::Project, Some(project)) => match read_lock(record.root(&path), settings) {
                    Ok(Some(lock)) => {
                        roots.extend(lock.roots());
                        collected.projects.push(project);
                        true
                    }
                    Ok(None) if options.forget_missing => is_recent,
                    // A disk that is not mounted looks just like a project that was deleted.
                    unread => {
                        let why = unread.err().map_or_else(|| format!("{LOCK_FILE} is gone"), |why| why.to_string());
                        let (shown, why) = (text::line(&project), text::summary(&why, 200));
                        observer.note(Level::Warning, &format!("keeping the files that {shown} last pinned: {why}"));
                        collected.unreachable.push(project);
                        true
                    }
                },
                (KeepReason::Import, _) => !options.forget_imports,
                _ => is_recent,
            };
            if is_kept { roots.extend(record.roots) } else { expired.push(path) }
        }
    }
    Ok((roots, expired))
}

fn read_lock(root: Option<PathBuf>, settings: &Settings) -> Result<Option<Lock>> {
    let root = root.ok_or_else(|| Error::io("its exact path is unknown until you sync it again"))?;
    project::read_lock(&root, settings)
}

/// Everything that stays.
struct Live {
    roots: Roots,
    objects: HashSet<Digest>,
    blobs: HashSet<GitId>,
}

impl Live {
    fn below(store: &Store, roots: Roots) -> Result<Self> {
        let trees = parallel::try_map(&Vec::from_iter(&roots.trees), |digest| {
            let tree = readable(store.tree(**digest), &store.path(Area::Trees, &digest.hex()))?;
            Ok(tree.iter().flat_map(|tree| tree.entries()).map(|entry| entry.digest).collect::<Vec<_>>())
        })?;
        let mut blobs = HashSet::new();
        for commit in &roots.commits {
            let snapshot = readable(store.snapshot(*commit), &store.path(Area::Commits, &commit.to_string()))?;
            snapshot.iter().for_each(|snapshot| add_ids(snapshot, &mut blobs));
        }
        Ok(Self { objects: trees.into_iter().flatten().chain(roots.files.iter().copied()).collect(), blobs, roots })
    }

    fn keeps(&self, stored: &Stored) -> bool {
        let (digest, id) = (Digest::from_hex(&stored.name), stored.name.parse().ok());
        let is_named = match stored.area {
            Area::Objects => digest.map(|digest| self.objects.contains(&digest)),
            Area::Trees => digest.map(|digest| self.roots.trees.contains(&digest)),
            Area::Commits => id.map(|id| self.roots.commits.contains(&id)),
            Area::Blobs => id.map(|id| self.blobs.contains(&id)),
        };
        // No writer is at work, so an unfinished file is a dead one's. Any other name is not ours to remove.
        is_named.unwrap_or_else(|| !stored.name.starts_with(sys::TEMP_PREFIX))
    }
}

/// A damaged root hides what lies below it, which may be sound and may be the only copy.
fn readable<T>(read: Result<T, Fault>, path: &Path) -> Result<Option<T>> {
    match read {
        Ok(found) => Ok(Some(found)),
        Err(Fault::Missing) => Ok(None),
        Err(fault) => {
            Err(Error::mismatch(format!("removed nothing, because {} is damaged (found {fault})", text::path(path)))
                .hint(Remedy::SyncItsProject))
        }
    }
}

//! Finding a project, reading its files as one consistent pair, and saving them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::lock::LockIndex;
use super::reading::{has_hash, lock_index, read_lock_for};
use super::{
    Baseline, Chain, Checkout, LOCK_FILE, Lock, LockedPack, MANIFEST_FILE, Manifest, PackSpec, REVIEWS_DIR, Settings,
    editor, find_root,
};
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::sys::{self, Sharing};
use crate::base::watch::Watch;
use crate::base::{limits, text};
use crate::git::work_tree;
use crate::model::{Digest, PackName};
use crate::net::shown_name;
use crate::store::{OpenIndexes, Store};

/// Where a project keeps what belongs to one machine.
pub const LOCAL_DIR: &str = ".skillhold";

/// A manifest and a lock as they were at one moment, with the store they refer to.
#[derive(Debug, Clone)]
pub struct Project {
    /// The folder of `packs.toml`, with no links in it.
    pub root: PathBuf,
    /// The settings it was opened with.
    pub settings: Settings,
    /// The manifest; empty if there is none.
    #[doc(hidden)]
    pub manifest: Manifest,
    /// The lock; empty if there is none.
    #[doc(hidden)]
    pub lock: Lock,
    /// The store.
    #[doc(hidden)]
    pub store: Store,
    /// Whether there is a `packs.toml`.
    pub exists: bool,
    /// Its baselines, or why they cannot be read.
    pub(crate) baselines: Result<Chain>,
    /// What `open` read.
    pub(crate) seen: Option<Arc<Seen>>,
    /// The search indexes of its skills.
    pub(crate) open_indexes: OpenIndexes,
}

/// The text of a manifest and the hash of a lock's file, at one moment.
#[derive(Debug)]
pub(crate) struct Seen {
    manifest: Option<String>,
    lock: Option<Digest>,
    watch: Watch,
}

impl Project {
    /// Opens the project for reading. Outside any project this is an empty one.
    pub fn open(settings: Settings, observer: &dyn Observer) -> Result<Self> {
        Self::open_for(settings, &[], observer)
    }

    /// The same, but in a time that hardly grows with the lock, for a run that reads only the skills in `names`.
    ///
    /// Each is `ID` or `ID@VERSION`. Before anything is delivered, call [`Lock::check_read`].
    pub(crate) fn open_for(settings: Settings, names: &[&str], observer: &dyn Observer) -> Result<Self> {
        let root = find_root(&settings)?;
        say_where(&root, &settings, Level::Detail, observer);
        match Self::read(&root, &settings, names) {
            Ok(project) if project.is_fresh() => Ok(project),
            // A writer may be between its two files: look again once it is done.
            _ => {
                let _guard = hold(&root, Sharing::Shared, observer);
                Self::read(&root, &settings, names)
            }
        }
    }

    /// Opens the project, and keeps writers out for as long as the second value lives.
    #[doc(hidden)]
    pub fn open_steady(settings: Settings, observer: &dyn Observer) -> Result<(Self, Option<File>)> {
        let root = find_root(&settings)?;
        let guard = hold(&root, Sharing::Shared, observer).ok();
        Ok((Self::read(&root, &settings, &[])?, guard))
    }

    fn read(root: &Path, settings: &Settings, names: &[&str]) -> Result<Self> {
        let manifest = read_manifest(root, settings)?;
        let (lock, hash) = read_lock_for(root, settings, names)?.unzip();
        let project = Self::assemble(root, settings, manifest.as_deref(), lock.unwrap_or_default())?;
        Ok(Self { seen: Some(Arc::new(Seen { manifest, lock: hash, watch: Watch::default() })), ..project })
    }

    /// Whether opening the project again would give this. An equal size and time never count as a yes.
    pub(crate) fn is_current(&self) -> bool {
        // A stale pair may be a writer's work in progress, which only `open` waits for.
        let Some(seen) = self.seen.as_deref().filter(|_| self.is_fresh()) else { return false };
        find_root(&self.settings).is_ok_and(|root| root == self.root)
            && self.checkout().read_text(MANIFEST_FILE).is_ok_and(|now| now == seen.manifest)
            && has_hash(&self.root, &self.settings, seen.lock, &seen.watch)
    }

    fn assemble(root: &Path, settings: &Settings, manifest: Option<&str>, lock: Lock) -> Result<Self> {
        let mut project = Self {
            root: root.to_owned(),
            manifest: manifest.map(Manifest::parse).transpose()?.unwrap_or_default(),
            lock,
            store: Store::open(&settings.store)?,
            settings: settings.clone(),
            exists: manifest.is_some(),
            baselines: Ok(Chain::new()),
            seen: None,
            open_indexes: OpenIndexes::default(),
        };
        project.inherit();
        Ok(project)
    }

    /// An empty project in the folder that `settings` start from, whatever lies there.
    pub(crate) fn bare(settings: &Settings) -> Result<Self> {
        let root = dunce::canonicalize(&settings.start).at("find", &settings.start)?;
        Self::assemble(&root, settings, None, Lock::default())
    }

    /// Reads the baselines that the lock pins, and adds their packs to the manifest.
    pub(crate) fn inherit(&mut self) {
        self.baselines = Baseline::chain(self.manifest.extends.as_ref(), &self.lock, &self.store);
        if let Ok(chain @ [_, ..]) = self.baselines.as_deref() {
            let mut whole = self.manifest.as_written();
            match whole.inherit(chain, false) {
                Ok(()) => self.manifest = whole,
                Err(error) => self.baselines = Err(error),
            }
        }
    }

    /// The baseline that it extends, then those behind that one. Nothing may be delivered without them.
    pub(crate) fn baselines(&self) -> Result<&[Arc<Baseline>]> {
        self.baselines.as_deref().map_err(Error::clone)
    }

    /// What the lock calls the baseline that it extends.
    pub(crate) fn baseline_name(&self) -> Option<&PackName> {
        self.lock.baseline_of(None).map(|(name, _)| name)
    }

    /// The same project with another manifest and lock.
    #[must_use]
    pub(crate) fn with(&self, manifest: Manifest, lock: Lock) -> Self {
        let (root, settings, store) = (self.root.clone(), self.settings.clone(), self.store.clone());
        let (baselines, open_indexes) = (self.baselines.clone(), OpenIndexes::default());
        Self { root, settings, manifest, lock, store, exists: true, baselines, seen: None, open_indexes }
    }

    /// Refuses to go on outside a project.
    pub fn require(&self) -> Result<()> {
        if self.exists {
            return Ok(());
        }
        let limit = if self.root.ancestors().any(work_tree::is_top) { " in this git work tree" } else { "" };
        let error = match self.settings.global {
            Some(_) => Error::input("you have no global packs").hint(Remedy::AddUserPack),
            None => Error::input(format!(
                "there is no {MANIFEST_FILE} in {} or its parent directories{limit}",
                text::path(&self.root)
            ))
            .hint(Remedy::AddOrNameProject),
        };
        Err(error)
    }

    /// Whether any policy applies.
    pub fn has_policy(&self) -> bool {
        let any_in = |chain: &[Arc<Baseline>]| chain.iter().any(|baseline| baseline.manifest.policy.is_some());
        self.manifest.policy.is_some()
            || self.settings.policy.is_some()
            || any_in(&self.settings.fetched_policy)
            || self.baselines().map_or(true, any_in)
    }

    /// Whether it is a project, and not the user's own set, in a git work tree.
    pub(crate) fn is_in_git(&self) -> bool {
        self.settings.global.is_none() && work_tree::top_of(&self.root).is_some()
    }

    /// Every pack that the manifest or the lock names, in order.
    pub fn pack_names(&self) -> Vec<&PackName> {
        let mut names: Vec<_> = self.manifest.packs.keys().chain(self.lock.packs.keys()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The pack that `typed` names.
    pub fn pack_name(&self, typed: &str) -> Result<&PackName> {
        let names = self.pack_names();
        let exact = names.iter().find(|name| name.as_str() == typed);
        let found = exact.or_else(|| names.iter().find(|name| name.as_str().eq_ignore_ascii_case(typed.trim())));
        found.copied().ok_or_else(|| {
            let hint = match text::nearest(typed, names.iter().map(|name| name.as_str())) {
                Some(name) => format!("did you mean `{name}`?").into(),
                None => Remedy::ListPacks,
            };
            Error::input(format!("there is no pack `{}`", shown_name(typed))).hint(hint)
        })
    }

    /// A pack's entry, if it is intact and was made from what the manifest says now.
    #[doc(hidden)]
    pub fn entry(&self, name: &PackName) -> Result<(&PackSpec, &LockedPack)> {
        self.baselines()?;
        let stale = |why: &str| {
            Error::mismatch(format!("{LOCK_FILE} is out of date: pack {name} {why}")).hint(Remedy::SyncUnlocked)
        };
        let locked = self.lock.packs.get(name).ok_or_else(|| stale("is in packs.toml but is not pinned"))?;
        locked.check_intact(name)?;
        let spec = self.manifest.packs.get(name).ok_or_else(|| stale("is pinned but is not in packs.toml"))?;
        if locked.is_fresh(spec) { Ok((spec, locked)) } else { Err(stale("has changed in packs.toml")) }
    }

    fn is_fresh(&self) -> bool {
        self.baselines.is_ok()
            && self.manifest.packs.len() == self.lock.packs.len()
            && self
                .manifest
                .packs
                .iter()
                .all(|(name, spec)| self.lock.packs.get(name).is_some_and(|pack| pack.is_fresh(spec)))
    }

    /// Its folder, through which every path in it is opened.
    pub(crate) fn checkout(&self) -> Checkout<'_> {
        Checkout::new(&self.root, &self.settings)
    }

    /// The root, once no link leads out of it from a path that a policy reads.
    pub(crate) fn root_for_policy(&self) -> Result<&Path> {
        let table = self.manifest.policy.iter();
        let named = table.flat_map(|table| table.signers.iter().chain(&table.revoked).chain(&table.review_folders));
        let reviews = self.has_policy().then_some(Path::new(REVIEWS_DIR));
        for path in named.map(PathBuf::as_path).chain(reviews) {
            self.checkout().resolve_folder(path).map_err(|error| error.as_kind(ErrorKind::Policy))?;
        }
        Ok(&self.root)
    }

    /// A folder under `.skillhold/`, which may not exist.
    pub(crate) fn local_path(&self, name: &str) -> Result<PathBuf> {
        let dir = self.root.join(LOCAL_DIR).join(name);
        // Not even a link within the project will do: git would be told to ignore where it leads.
        match dir.ancestors().take(2).find(|path| path.is_symlink()) {
            Some(link) => Err(Error::io(format!("{} is a link", text::path(link)))
                .hint("remove it: skillhold keeps local state there")),
            None => Ok(dir),
        }
    }

    /// Makes `.skillhold/`, which ignores itself in git, and the folder `name` in it.
    ///
    /// That folder is private, unless a group shares the project.
    pub(crate) fn create_local_dir(&self, name: &str) -> Result<PathBuf> {
        let (base, dir) = (self.root.join(LOCAL_DIR), self.local_path(name)?);
        fs::create_dir_all(&base).at("create", &base)?;
        let ignore = base.join(".gitignore");
        if !ignore.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
            sys::replace_file_quickly(&ignore, b"*\n")?;
        }
        let is_shared = self.root.metadata().is_ok_and(|root| sys::is_writable_by_group(&root));
        if is_shared { fs::create_dir_all(&dir) } else { sys::create_private_dir(&dir) }.at("create", &dir)?;
        Ok(dir)
    }
}

/// The sole right to change a project, held from reading its files until the last write.
#[derive(Debug)]
pub struct ProjectGuard {
    _held: File,
    root: PathBuf,
    settings: Settings,
    manifest: Option<String>,
    lock: Option<String>,
    /// The index of a sound lock that had none.
    unbuilt: OnceLock<LockIndex>,
}

impl ProjectGuard {
    /// Waits for other writers, then reads the project's files.
    pub fn acquire(settings: Settings, observer: &dyn Observer) -> Result<Self> {
        if let Some(folder) = &settings.global {
            fs::create_dir_all(folder).at("create", folder)?;
        }
        let root = find_root(&settings)?;
        // Both are locked by their folder, so this run would wait for itself.
        if dunce::canonicalize(&settings.store).is_ok_and(|store| store == root) {
            return Err(Error::input(format!("the store cannot be the project's directory, {}", text::path(&root)))
                .hint("set SKILLHOLD_STORE to a separate directory"));
        }
        say_where(&root, &settings, Level::Status, observer);
        let held = hold(&root, Sharing::Exclusive, observer)?;
        let (manifest, lock) =
            (read_manifest(&root, &settings)?, Checkout::new(&root, &settings).read_text(LOCK_FILE)?);
        Ok(Self { _held: held, root, settings, manifest, lock, unbuilt: OnceLock::new() })
    }

    /// The text of the lock, if there is one.
    pub fn lock_text(&self) -> Option<&str> {
        self.lock.as_deref()
    }

    /// The lock as it is written, through its index if it has one.
    pub fn lock(&self) -> Result<Lock> {
        let Some(text) = &self.lock else { return Ok(Lock::default()) };
        let index = lock_index(&self.settings, Digest::of_file(text.as_bytes()));
        if let Some(lock) = index.as_ref().and_then(LockIndex::whole) {
            return Ok(lock);
        }
        let lock = Lock::parse(text)?;
        if let Some(index) = index {
            let _ = self.unbuilt.set(index);
        }
        Ok(lock)
    }

    /// Builds the index that [`Self::lock`] went without. That pays only if the lock stays as it is.
    pub fn index_lock(&self) {
        if let Some((index, text)) = self.unbuilt.get().zip(self.lock.as_deref()) {
            index.save(text);
        }
    }

    /// The project as it was read, with `lock` as its lock.
    pub fn project(&self, lock: Lock) -> Result<Project> {
        Project::assemble(&self.root, &self.settings, self.manifest.as_deref(), lock)
    }

    /// The text that turns the manifest that was read, `old`, into `new`. `None` if nothing differs.
    pub fn manifest_text(&self, old: &Manifest, new: &Manifest) -> Result<Option<String>> {
        editor::rewrite(self.manifest.as_deref().unwrap_or_default(), old, new)
    }

    /// Refuses if someone has edited either file since it was read. Editors and git take no lock.
    pub fn check_unchanged(&self) -> Result<()> {
        for (name, old) in [(MANIFEST_FILE, &self.manifest), (LOCK_FILE, &self.lock)] {
            if Checkout::new(&self.root, &self.settings).read_text(name)? != *old {
                return Err(Error::io(format!("{name} was changed while skillhold was working"))
                    .hint("nothing was saved; run the command again"));
            }
        }
        Ok(())
    }

    /// Replaces the files that are given. The manifest goes first: a stale lock is what the next `sync` mends.
    pub fn save(&self, manifest: Option<&str>, lock: Option<&str>) -> Result<()> {
        let files = [(MANIFEST_FILE, manifest), (LOCK_FILE, lock)].map(|(name, new)| Some((name, new?)));
        for (name, new) in files.iter().flatten() {
            limits::LISTING_BYTES.check(new.len(), name)?;
        }
        for (name, new) in files.iter().flatten() {
            sys::replace_file(&Checkout::new(&self.root, &self.settings).resolve(name)?, new.as_bytes())?;
        }
        Ok(())
    }
}

/// The user may not expect a project above the folder that they are in.
fn say_where(root: &Path, settings: &Settings, level: Level, observer: &dyn Observer) {
    if settings.global.is_none() && dunce::canonicalize(&settings.start).is_ok_and(|start| start != root) {
        observer.note(level, &format!("Using the project in {}", text::path(root)));
    }
}

fn hold(root: &Path, sharing: Sharing, observer: &dyn Observer) -> Result<File> {
    sys::lock_folder(root, sharing, format_args!("using {}", text::path(root)), observer)
}

fn read_manifest(root: &Path, settings: &Settings) -> Result<Option<String>> {
    let checkout = Checkout::new(root, settings);
    let manifest = checkout.read_text(MANIFEST_FILE)?;
    if manifest.is_none() && checkout.open(LOCK_FILE)?.is_some() {
        return Err(Error::mismatch(format!("{} has {LOCK_FILE} but no {MANIFEST_FILE}", text::path(root)))
            .hint("restore packs.toml from version control, or delete packs.lock"));
    }
    Ok(manifest)
}

//! Finding a project, reading its files as one consistent pair, and saving them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{LOCK_FILE, Lock, LockedPack, MANIFEST_FILE, Manifest, PackSpec, Settings, editor};
use crate::base::error::{Error, ErrorKind, IoContext, Result, optional};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::base::sys::{self, Sharing};
use crate::base::{limits, text};
use crate::model::PackName;
use crate::store::Store;

/// Where a project keeps what belongs to one machine.
const LOCAL_DIR: &str = ".skillhold";

/// A manifest and a lock as they were at one moment, with the store they refer to.
#[derive(Debug, Clone)]
pub struct Project {
    /// The folder of `packs.toml`, with no links in it.
    pub root: PathBuf,
    /// The settings it was opened with.
    pub settings: Settings,
    /// The manifest; empty if there is none.
    pub manifest: Manifest,
    /// The lock; empty if there is none.
    pub lock: Lock,
    /// The store.
    pub store: Store,
    /// Whether there is a `packs.toml`.
    pub exists: bool,
    /// The text of the manifest and of the lock, as `open` read them.
    pub(crate) texts: Option<Arc<[Option<String>; 2]>>,
}

impl Project {
    /// Opens the project for reading. Outside any project this is an empty one.
    pub fn open(settings: Settings, observer: &dyn Observer) -> Result<Self> {
        let root = find_root(&settings)?;
        match Self::read(&root, &settings) {
            Ok(project) if project.is_fresh() => Ok(project),
            // A writer may be between its two files: look again once it is done.
            _ => {
                let _guard = hold(&root, Sharing::Shared, observer);
                Self::read(&root, &settings)
            }
        }
    }

    /// Opens the project, and keeps writers out for as long as the second value lives.
    pub fn open_steady(settings: Settings, observer: &dyn Observer) -> Result<(Self, Option<File>)> {
        let root = find_root(&settings)?;
        let guard = hold(&root, Sharing::Shared, observer).ok();
        Ok((Self::read(&root, &settings)?, guard))
    }

    fn read(root: &Path, settings: &Settings) -> Result<Self> {
        let (manifest, lock) = read_pair(root)?;
        let parsed = lock.as_deref().map(Lock::parse).transpose()?.unwrap_or_default();
        let project = Self::assemble(root, settings, manifest.as_deref(), parsed)?;
        Ok(Self { texts: Some(Arc::new([manifest, lock])), ..project })
    }

    /// Whether opening the project again would give this. Only content counts, never size or time.
    pub(crate) fn is_current(&self) -> bool {
        // A stale pair may be a writer's work in progress, which only `open` waits for.
        let Some([manifest, lock]) = self.texts.as_deref().filter(|_| self.is_fresh()) else { return false };
        let is_same_file = |name: &str, text: &Option<String>| {
            text.as_ref().is_some_and(|text| sys::has_content(&self.root.join(name), text.as_bytes()))
        };
        // A file that is absent, linked or saved with a byte order mark has to be read in the usual way.
        let is_same_text = || read_pair(&self.root).is_ok_and(|now| (&now.0, &now.1) == (manifest, lock));
        find_root(&self.settings).is_ok_and(|root| root == self.root)
            && (is_same_file(MANIFEST_FILE, manifest) && is_same_file(LOCK_FILE, lock) || is_same_text())
    }

    fn assemble(root: &Path, settings: &Settings, manifest: Option<&str>, lock: Lock) -> Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            manifest: manifest.map(Manifest::parse).transpose()?.unwrap_or_default(),
            lock,
            store: Store::open(&settings.store)?,
            settings: settings.clone(),
            exists: manifest.is_some(),
            texts: None,
        })
    }

    /// The same project with another manifest and lock.
    #[must_use]
    pub fn with(&self, manifest: Manifest, lock: Lock) -> Self {
        let (root, settings, store) = (self.root.clone(), self.settings.clone(), self.store.clone());
        Self { root, settings, manifest, lock, store, exists: true, texts: None }
    }

    /// Refuses to go on outside a project.
    pub fn require(&self) -> Result<()> {
        if self.exists {
            return Ok(());
        }
        let error = match self.settings.global {
            Some(_) => Error::input("you have no packs of your own").hint(Remedy::AddUserPack),
            None => Error::input(format!("there is no {MANIFEST_FILE} in {} or above it", text::path(&self.root)))
                .hint(Remedy::AddOrNameProject),
        };
        Err(error)
    }

    /// Whether any policy applies.
    pub fn has_policy(&self) -> bool {
        self.manifest.policy.is_some() || self.settings.policy.is_some()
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
            Error::input(format!("there is no pack `{}`", text::line(typed))).hint(hint)
        })
    }

    /// A pack's entry, if it is intact and was made from what the manifest says now.
    pub fn entry(&self, name: &PackName) -> Result<(&PackSpec, &LockedPack)> {
        let stale =
            |why: &str| Error::mismatch(format!("{LOCK_FILE} is stale: pack {name} {why}")).hint(Remedy::SyncUnlocked);
        let locked = self.lock.packs.get(name).ok_or_else(|| stale("is in packs.toml but is not pinned"))?;
        locked.check_intact(name)?;
        let spec = self.manifest.packs.get(name).ok_or_else(|| stale("is pinned but is not in packs.toml"))?;
        if locked.is_fresh(spec) { Ok((spec, locked)) } else { Err(stale("has changed in packs.toml")) }
    }

    fn is_fresh(&self) -> bool {
        self.manifest.packs.len() == self.lock.packs.len()
            && self
                .manifest
                .packs
                .iter()
                .all(|(name, spec)| self.lock.packs.get(name).is_some_and(|pack| pack.is_fresh(spec)))
    }

    /// A path under `.skillhold/`, which may not exist.
    pub fn local_path(&self, name: &str) -> PathBuf {
        self.root.join(LOCAL_DIR).join(name)
    }

    /// Makes `.skillhold/`, which ignores itself in git, and the private folder `name` in it.
    pub fn create_local_dir(&self, name: &str) -> Result<PathBuf> {
        let (base, dir) = (self.root.join(LOCAL_DIR), self.local_path(name));
        // A cloned repository could ship either as a link to anywhere.
        if let Some(link) = [&base, &dir].into_iter().find(|path| path.is_symlink()) {
            return Err(Error::io(format!("{} is a link", text::path(link)))
                .hint("remove it: skillhold keeps local state there"));
        }
        fs::create_dir_all(&base).at("create", &base)?;
        let ignore = base.join(".gitignore");
        if !ignore.exists() {
            sys::replace_file(&ignore, b"*\n")?;
        }
        sys::create_private_dir(&dir).at("create", &dir)?;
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
            return Err(Error::input(format!("the store is the project's own folder, {}", text::path(&root)))
                .hint("set SKILLHOLD_STORE to a folder of its own"));
        }
        let held = hold(&root, Sharing::Exclusive, observer)?;
        let (manifest, lock) = read_pair(&root)?;
        Ok(Self { _held: held, root, settings, manifest, lock })
    }

    /// The text of the lock, if there is one.
    pub fn lock_text(&self) -> Option<&str> {
        self.lock.as_deref()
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
            if read_text(&self.root.join(name))? != *old {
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
            sys::replace_file(&through_link(&self.root.join(name)), new.as_bytes())?;
        }
        Ok(())
    }
}

fn find_root(settings: &Settings) -> Result<PathBuf> {
    if let Some(folder) = &settings.global {
        return Ok(dunce::canonicalize(folder).unwrap_or_else(|_| folder.clone()));
    }
    let start = dunce::canonicalize(&settings.start).ok().filter(|start| start.is_dir()).ok_or_else(|| {
        Error::input(format!("{} is not a folder", text::path(&settings.start)))
            .hint("name the project's folder with -C DIR")
    })?;
    let has_files =
        |dir: &&Path| [MANIFEST_FILE, LOCK_FILE].iter().any(|name| dir.join(name).symlink_metadata().is_ok());
    Ok(start.ancestors().find(has_files).unwrap_or(&start).to_owned())
}

fn hold(root: &Path, sharing: Sharing, observer: &dyn Observer) -> Result<File> {
    sys::lock_folder(root, sharing, format_args!("using {}", text::path(root)), observer)
}

fn read_pair(root: &Path) -> Result<(Option<String>, Option<String>)> {
    let (manifest, lock) = (read_text(&root.join(MANIFEST_FILE))?, read_text(&root.join(LOCK_FILE))?);
    if manifest.is_none() && lock.is_some() {
        return Err(Error::mismatch(format!("{} has {LOCK_FILE} but no {MANIFEST_FILE}", text::path(root)))
            .hint("restore packs.toml from version control, or delete packs.lock"));
    }
    Ok((manifest, lock))
}

/// Dotfile managers link these files; the link stays and its target changes.
fn through_link(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn read_text(path: &Path) -> Result<Option<String>> {
    let opened = sys::open_regular(path).or_else(|error| match error.kind() {
        io::ErrorKind::InvalidInput => sys::open_regular(&through_link(path)),
        _ => Err(error),
    });
    let Some((file, found)) = optional(opened).at("read", path)? else { return Ok(None) };
    let limit = limits::LISTING_BYTES;
    limit.check(found.len(), text::path(path)).map_err(|error| error.hint("restore it from version control"))?;
    let bytes = sys::read_opened(file, &found, limit.max).at("read", path)?;
    let decoded = text::decode(&bytes);
    // What could not be decoded would be misread now, and lost at the next save.
    match decoded.find(char::REPLACEMENT_CHARACTER).filter(|_| str::from_utf8(&bytes).is_err()) {
        Some(at) => {
            let line = 1 + decoded[..at].matches('\n').count();
            let kind = if path.ends_with(LOCK_FILE) { ErrorKind::Mismatch } else { ErrorKind::Input };
            Err(Error::new(kind, format!("{}, line {line}: this is not UTF-8", text::path(path)))
                .hint("save the file as UTF-8"))
        }
        None => Ok(Some(decoded.into_owned())),
    }
}

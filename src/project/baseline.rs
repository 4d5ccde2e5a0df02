//! A baseline: another project whose packs and policy this one takes. Its files are read from the store.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::reading::lock_of;
use super::{LOCK_FILE, Lock, LockedPack, MANIFEST_FILE, Manifest, REVIEWS_DIR, Settings, tidy_path};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{sys, text};
use crate::git::GitUrl;
use crate::model::{GitId, PackName, RelPath, Tree};
use crate::source::{LocalPath, Source};
use crate::store::{Fault, Store};

/// How many baselines may stand behind one project.
const LONGEST_CHAIN: usize = 4;

/// The manifest's `extends`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "ExtendsTable")]
pub struct Extends {
    /// A repository, or the folder of another project in the same work tree.
    pub source: Source,
    /// A tag, range, branch or commit. Absent means the default branch.
    pub rev: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `git` or `dir`")]
struct ExtendsTable {
    git: Option<GitUrl>,
    dir: Option<LocalPath>,
    rev: Option<String>,
}

impl TryFrom<ExtendsTable> for Extends {
    type Error = &'static str;

    fn try_from(table: ExtendsTable) -> Result<Self, Self::Error> {
        match (table.git, table.dir, table.rev) {
            (Some(git), None, rev) => Ok(Self { source: Source::Git(git), rev: rev.map(|rev| rev.trim().to_owned()) }),
            (None, Some(dir), None) => Ok(Self { source: Source::Folder(dir), rev: None }),
            _ => Err("`extends` needs either `git` (and optionally `rev`) or `dir`"),
        }
    }
}

impl Extends {
    /// Whether `entry` pins this.
    pub fn is_pinned_by(&self, entry: &LockedPack) -> bool {
        self.source == entry.source && self.rev == entry.pin.rev
    }
}

/// The baseline that a project extends, then the one that it extends, and so on.
pub type Chain = Vec<Arc<Baseline>>;

/// One pinned baseline. Every file that it gives was hashed against the lock.
#[derive(Debug)]
pub struct Baseline {
    /// Its name in the lock.
    pub(crate) name: PackName,
    pub(crate) source: Source,
    pub(crate) commit: GitId,
    /// Its manifest, as it is written.
    pub(crate) manifest: Manifest,
    tree: Tree,
    store: Store,
}

impl Baseline {
    /// The baseline that `entry` pins, which must hold every file that its manifest names.
    pub(crate) fn open(store: &Store, name: &PackName, entry: &LockedPack) -> Result<Self> {
        let baseline = Self::open_manifest(store, name, entry)?;
        // Without its folder of reviews, its rejections would go unseen.
        if baseline.manifest.baseline_files()? != entry.choice.include {
            let message = format!("{LOCK_FILE} does not pin the files that baseline {name} names");
            return Err(Error::mismatch(message).hint(Remedy::RestoreLock));
        }
        Ok(baseline)
    }

    /// The same, for an entry that may hold only the manifest.
    pub(crate) fn open_manifest(store: &Store, name: &PackName, entry: &LockedPack) -> Result<Self> {
        entry.check_intact(name)?;
        let tree = store.tree(entry.pin.shared).map_err(|fault| unstored(name, "its list of files", &fault))?;
        let (source, commit, store) = (entry.source.clone(), entry.pin.commit, store.clone());
        let empty = Self { name: name.clone(), source, commit, manifest: Manifest::default(), tree, store };
        let manifest = Manifest::parse(&text::decode(&empty.read(MANIFEST_FILE)?));
        Ok(Self { manifest: manifest.map_err(|error| empty.about(error))?, ..empty })
    }

    /// The chain that `lock` pins for `extends`.
    pub(crate) fn chain(extends: Option<&Extends>, lock: &Lock, store: &Store) -> Result<Chain> {
        let stale =
            |why: String| Error::mismatch(format!("{LOCK_FILE} is out of date: {why}")).hint(Remedy::SyncUnlocked);
        let (mut chain, mut next) = (Chain::new(), extends.cloned());
        while let Some(extends) = next {
            Self::check_link(&chain, &extends)?;
            let found = lock.baseline_of(chain.last().map(|child| &child.name));
            let (name, entry) = found.filter(|(_, entry)| extends.is_pinned_by(entry)).ok_or_else(|| {
                stale(format!("the pinned baseline {} does not match `extends` in packs.toml", extends.source))
            })?;
            let baseline = Self::open(store, name, entry)?;
            next = baseline.extends()?;
            chain.push(Arc::new(baseline));
        }
        match chain.len() == lock.baselines.len() {
            true => Ok(chain),
            false => Err(stale("it pins a baseline, but packs.toml has no `extends` for it".to_owned())),
        }
    }

    /// Refuses to make `chain` a cycle, or too long.
    pub(crate) fn check_link(chain: &[Arc<Self>], next: &Extends) -> Result<()> {
        let is_cycle = next.source.as_str() == "." || chain.iter().any(|own| own.source.is_same(&next.source));
        let why = match is_cycle {
            true => "the baselines extend each other in a cycle".to_owned(),
            false if chain.len() >= LONGEST_CHAIN => format!("the chain of baselines is longer than {LONGEST_CHAIN}"),
            false => return Ok(()),
        };
        let sources = chain.iter().map(|own| &own.source).chain([&next.source]);
        Err(Error::input(format!("{why}:{}", text::indented(sources, 10))).hint("remove `extends` from one of them"))
    }

    /// What it extends in turn, as seen from the project.
    pub(crate) fn extends(&self) -> Result<Option<Extends>> {
        let seen = |Extends { source, rev }: &Extends| Ok(Extends { source: self.locate(source)?, rev: rev.clone() });
        self.manifest.extends.as_ref().map(seen).transpose()
    }

    /// A source that its manifest names, as seen from the project.
    pub(super) fn locate(&self, source: &Source) -> Result<Source> {
        let is_relative = !source.as_str().starts_with('/') && source.canonical().starts_with('.');
        let Source::Folder(folder) = &self.source else {
            // A repository must not make a project read this machine's files.
            if is_relative || source.local_path().is_some() {
                let error = Error::input(format!("{source} is a local path, which other projects cannot use"));
                return Err(self.about(error).hint("in the baseline, replace that path with a git address"));
            }
            return Ok(source.clone());
        };
        if !is_relative {
            return Ok(source.clone());
        }
        let mut names: Vec<_> = folder.as_str().split('/').filter(|name| *name != ".").collect();
        for name in source.as_str().split('/').filter(|name| *name != ".") {
            if name != ".." || names.pop_if(|last| *last != "..").is_none() {
                names.push(name);
            }
        }
        let path = format!("./{}", names.join("/")).parse::<LocalPath>()?.canonical();
        Ok(match source {
            Source::Git(_) => Source::Git(path.parse()?),
            Source::Folder(_) => Source::Folder(path.parse()?),
            Source::Archive(_) => Source::Archive(path.parse()?),
        })
    }

    /// Its lock. One that holds only a policy needs none.
    pub(crate) fn lock(&self, settings: &Settings) -> Result<Lock> {
        match self.tree.get(LOCK_FILE) {
            Some(file) => lock_of(&self.read(LOCK_FILE)?, file.digest, settings).map_err(|error| self.unsound(error)),
            None => Ok(Lock::default()),
        }
    }

    /// The file at `path`.
    pub(crate) fn read(&self, path: &str) -> Result<Vec<u8>> {
        let entry = self.tree.get(path).ok_or_else(|| {
            let error = Error::input(format!("it has no {}", text::line(path)));
            self.about(error).hint(
                "a baseline must have its packs.toml committed at the repository's root, along with every file that \
                 it names",
            )
        })?;
        self.store.file(entry.digest).map_err(|fault| unstored(&self.name, path, &fault))
    }

    /// The paths of its files in `folder` and below it.
    pub(crate) fn files_in<'a>(&'a self, folder: &'a RelPath) -> impl Iterator<Item = &'a RelPath> {
        self.tree.entries().iter().map(|entry| &entry.path).filter(move |path| path.below(folder).is_some())
    }

    pub(crate) fn about(&self, error: Error) -> Error {
        error.about(format_args!("baseline {}", self.name))
    }

    /// `error`, as something that only the baseline's keepers can mend.
    pub(crate) fn unsound(&self, error: Error) -> Error {
        self.about(error).hint(Remedy::MendBaseline)
    }
}

fn unstored(name: &PackName, what: &str, fault: &Fault) -> Error {
    let state = if matches!(fault, Fault::Missing) { "is missing from" } else { "is damaged in" };
    Error::mismatch(format!("baseline {name}: {what} {state} the store")).hint(Remedy::Refetch)
}

/// A path that a baseline's policy names, as one in its tree.
pub fn path_in_baseline(path: &Path) -> Result<RelPath> {
    tidy_path(&sys::with_slashes(&path.to_string_lossy())).parse().map_err(|_: Error| {
        Error::input(format!("the policy of a baseline names {}, which is outside it", text::path(path)))
            .hint("commit that file in the baseline, and name it by its path there")
    })
}

impl Manifest {
    /// The files and folders that a project needs of this one, to extend it.
    pub(crate) fn baseline_files(&self) -> Result<BTreeSet<String>> {
        let tables = self.policy.iter();
        let named = tables.flat_map(|table| table.signers.iter().chain(&table.revoked).chain(&table.review_folders));
        let named = named.map(|path| path_in_baseline(path)).collect::<Result<Vec<_>>>()?;
        let paths = named.iter().chain(self.patch_files()).map(RelPath::as_str);
        Ok(paths.chain([MANIFEST_FILE, LOCK_FILE, REVIEWS_DIR]).map(str::to_owned).collect())
    }
}

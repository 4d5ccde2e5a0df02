//! Writes an archive. The same contents give the same bytes, on any number of cores.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::Path;

use serde::Serialize;
use zstd::zstd_safe::CParameter;

use super::check::stored_targets;
use super::entries::oversized;
use super::name::{Name, Part};
use super::{FREE_BYTES, MARK, MOST_BYTES, MOST_ENTRIES, MOST_RATIO};
use crate::base::error::{Error, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{parallel, sys};
use crate::catalog::{Files, Pin};
use crate::git::{Blob, Snapshot, Wanted};
use crate::model::{Digest, GitId, RelPath};
use crate::pack::{self, Lister, PluginEntry};
use crate::project::Lock;
use crate::store::{Fault, Store};
use crate::transfer::ProjectFiles;

const LEVEL: i32 = 3;
/// zstd's output depends on the size of its jobs, and not on how many threads do them.
const JOB_BYTES: u32 = 4 << 20;
const MOST_THREADS: usize = 4;

/// What the other side has already.
#[derive(Debug, Default, Clone)]
pub struct Inventory {
    pub(super) files: HashSet<Digest>,
    pub(super) commits: HashSet<GitId>,
    trees: HashSet<Digest>,
}

impl Inventory {
    /// What a store holds once it is whole for `lock`, and how many of the lock's trees `store` cannot list.
    pub fn of_lock(store: &Store, lock: &Lock) -> Result<(Self, usize)> {
        let (mut held, mut unknown) = (Self::default(), 0);
        for (name, pack) in lock.entries() {
            pack.check_intact(name)?;
            for revision in pack.revisions() {
                held.commits.insert(revision.commit);
                held.trees.extend(revision.trees());
            }
        }
        for tree in &held.trees {
            match store.tree(*tree) {
                Ok(tree) => held.files.extend(tree.entries().iter().map(|entry| entry.digest)),
                Err(_) => unknown += 1,
            }
        }
        Ok((held, unknown))
    }
}

/// What goes into an archive.
#[derive(Clone, Copy)]
pub struct Contents<'a> {
    /// The store that holds it.
    pub store: &'a Store,
    /// The manifest, the lock and the reviews.
    pub project_files: Option<&'a ProjectFiles>,
    /// The packs, each with its kept revisions.
    pub pins: &'a [Pin<'a>],
    /// What to leave out. With this, each content is written only once.
    pub held: Option<&'a Inventory>,
    /// Who hears of what could not be included.
    pub observer: &'a dyn Observer,
}

/// What an export wrote or sent.
#[derive(Debug, Default, Clone, Copy, Serialize)]
pub struct Written {
    /// Pinned files.
    pub files: usize,
    /// Compressed bytes.
    pub bytes: u64,
}

/// Puts an archive at `path`, whole or not at all, and only if `check`, which runs meanwhile, passes.
pub fn write_file(path: &Path, contents: Contents<'_>, check: impl Fn() -> Result<()> + Sync) -> Result<Written> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).at("create", folder)?;
    sys::remove_temp_files(folder);
    let new = sys::NewFile::create(path, sys::Mode::Plain).at("write", path)?;
    let (written, checked) = parallel::join(|| write(new.file(), path, contents), check);
    let written = written?;
    checked?;
    new.replace(sys::Flush::Now).map(|()| written).at("write", path)
}

/// Writes an archive to an empty file, which messages call `path`.
pub fn write(file: &File, path: &Path, contents: Contents<'_>) -> Result<Written> {
    let tar = tar::Builder::new(compressor(file).at("write", path)?);
    let mut archive = Archive { tar, path, expanded: 1024, entries: 0, files: 0, seen: HashSet::new() };
    archive.add(Name::Mark, false, MARK.as_bytes())?;
    if let Some(project_files) = contents.project_files {
        archive.add(Name::Manifest, false, &project_files.manifest)?;
        archive.add(Name::Lock, false, &project_files.lock)?;
        for (path, bytes) in &project_files.reviews {
            archive.add(Name::Review(path.as_str()), false, bytes)?;
        }
    }
    for pack in contents.pins {
        let mut by_commit: BTreeMap<_, Vec<_>> = BTreeMap::new();
        pack.revisions().for_each(|pin| by_commit.entry(pin.revision.commit).or_default().push(pin));
        for (commit, pins) in by_commit {
            archive.add_commit(contents, pack.name.as_str(), commit, &pins)?;
        }
    }
    let Archive { tar, expanded, files, .. } = archive;
    let bytes = tar.into_inner().and_then(zstd::Encoder::finish).and_then(|file| pad(file, expanded));
    Ok(Written { files, bytes: bytes.at("write", path)? })
}

fn compressor(file: &File) -> io::Result<zstd::Encoder<'static, &File>> {
    let mut encoder = zstd::Encoder::new(file, LEVEL)?;
    encoder.include_checksum(true)?;
    encoder.multithread(parallel::cores().min(MOST_THREADS) as u32)?;
    encoder.set_parameter(CParameter::JobSize(JOB_BYTES))?;
    Ok(encoder)
}

/// Content that compresses like a bomb gets a skippable frame, so that readers accept it. Gives the final size.
fn pad(mut file: &File, expanded: u64) -> io::Result<u64> {
    let lacking = expanded.saturating_sub(FREE_BYTES).div_ceil(MOST_RATIO).saturating_sub(file.stream_position()?);
    if lacking > 0 {
        file.write_all(&0x184D_2A50_u32.to_le_bytes())?;
        file.write_all(&u32::try_from(lacking).map_err(io::Error::other)?.to_le_bytes())?;
        io::copy(&mut io::Read::take(io::repeat(0), lacking), &mut file)?;
    }
    file.stream_position()
}

struct Archive<'a> {
    tar: tar::Builder<zstd::Encoder<'static, &'a File>>,
    path: &'a Path,
    /// At least the size of the tar.
    expanded: u64,
    entries: usize,
    files: usize,
    seen: HashSet<Digest>,
}

impl Archive<'_> {
    fn add(&mut self, name: Name<'_>, executable: bool, bytes: &[u8]) -> Result<()> {
        let name = name.to_string();
        self.expanded += (bytes.len() + name.len() + 2048) as u64;
        self.entries += 1;
        if self.expanded > MOST_BYTES || self.entries > MOST_ENTRIES {
            return Err(oversized("the archive", "16 GiB and 1,000,000 files").hint("export to a directory instead"));
        }
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_mode(if executable { 0o755 } else { 0o644 });
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        header.set_size(bytes.len() as u64);
        self.tar.append_data(&mut header, name, bytes).at("write", self.path)
    }

    /// `pins` are the revisions of one pack at one commit: usually one.
    fn add_commit(&mut self, contents: Contents<'_>, pack: &str, commit: GitId, pins: &[Pin<'_>]) -> Result<()> {
        let Contents { store, held, .. } = contents;
        let name = |part| Name::Of(pack, commit, part);
        let snapshot = store.snapshot(commit).map_err(|fault| lacks(pack, commit, &fault))?;
        if held.is_none_or(|held| !held.commits.contains(&commit)) {
            self.add(name(Part::Proof), false, &snapshot.encode())?;
        }
        let mut blobs: BTreeMap<_, _> = link_targets(store, &snapshot, pins)?.into_iter().collect();
        let is_searched =
            pins.iter().any(|pin| pin.pack.choice.path.is_none() && pin.pack.choice.marketplace.is_none());
        for Wanted { id, path } in pack::manifests(&snapshot).into_iter().filter(|_| is_searched) {
            match store.blob(id) {
                Ok(bytes) => drop(blobs.insert(id, bytes)),
                Err(_) => contents.observer.note(
                    Level::Warning,
                    &format!(
                        "{pack}: its {path} is missing from the store, so adding other skills from this export will \
                         need the git repository"
                    ),
                ),
            }
        }
        for (id, bytes) in &blobs {
            self.add(name(Part::Blob(*id)), false, bytes)?;
        }
        for (.., digest) in pins.iter().filter(|pin| pin.is_current()).flat_map(|pin| pin.pack.patches()) {
            let missing = |fault| {
                Error::mismatch(format!("pack {pack}: cannot read a patch from the store (found {fault})"))
                    .hint(Remedy::Refetch)
            };
            self.add(name(Part::Patch(digest)), false, &store.file(digest).map_err(missing)?)?;
        }
        let parts = pins.iter().map(|pin| parts(*pin)).collect::<Result<Vec<_>>>()?;
        let mut by_path = BTreeMap::new();
        for PinnedPart { folder, tree, files, has_entry } in parts.iter().flatten() {
            for entry in files.tree().entries() {
                let path = if *has_entry { PluginEntry::committed_path(&entry.path) } else { Some(entry.path.clone()) };
                by_path.extend(path.map(|path| (folder.join(&path), (tree, files, entry))));
            }
        }
        let mut omitted = BTreeMap::new();
        for (path, (tree, files, entry)) in &by_path {
            let _memory = parallel::memory_for(entry.size);
            match held {
                // With this list, the other side finds its own copy even if it has lost its index.
                Some(held) if held.files.contains(&entry.digest) => {
                    if contents.project_files.is_some() && !held.trees.contains(tree) {
                        omitted.insert(Blob::hash(&files.content(entry)?)?.id(), entry.digest);
                    }
                }
                Some(_) if !self.seen.insert(entry.digest) => {}
                _ => {
                    self.add(name(Part::File(path.as_str())), entry.executable, &files.content(entry)?)?;
                    self.files += 1;
                }
            }
        }
        let mut list = String::new();
        for (id, digest) in omitted {
            let _ = writeln!(list, "{id} {}", digest.hex());
        }
        if list.is_empty() { Ok(()) } else { self.add(name(Part::Omitted), false, list.as_bytes()) }
    }
}

/// A unit, or the shared files.
struct PinnedPart<'a> {
    folder: RelPath,
    tree: Digest,
    files: Files<'a>,
    /// Whether it is a plugin whose manifest was made from its entry in a marketplace.
    has_entry: bool,
}

fn parts(pin: Pin<'_>) -> Result<Vec<PinnedPart<'_>>> {
    let units = pin.skills_and_builds().map(|unit| {
        let (folder, tree, has_entry) = (unit.locked.path.clone(), unit.locked.base(), unit.locked.entry.is_some());
        Ok(PinnedPart { folder, tree, files: unit.upstream_files()?, has_entry })
    });
    let shared = |files| PinnedPart { folder: RelPath::root(), tree: pin.revision.shared, files, has_entry: false };
    units.chain([pin.shared().map(shared)]).collect()
}

/// Exactly the links that the proof of `pins` follows, whatever else the store has.
fn link_targets(store: &Store, snapshot: &Snapshot, pins: &[Pin<'_>]) -> Result<HashMap<GitId, Vec<u8>>> {
    let mut targets = HashMap::new();
    for pin in pins {
        let folders = pin.revision.all_paths();
        let listing = |lister: &mut Lister<'_>| {
            folders.iter().try_for_each(|folder| lister.list(folder).map(drop))?;
            lister.shared(&pin.revision.shared_paths(&pin.pack.choice), &folders.iter().map(RelPath::as_str).collect())
        };
        pack::with_links(snapshot, &mut targets, listing, stored_targets(store))?;
    }
    Ok(targets)
}

fn lacks(pack: &str, id: GitId, fault: &Fault) -> Error {
    Error::mismatch(format!("pack {pack}: cannot read git object {id} from the store (found {fault})"))
        .hint(Remedy::Refetch)
}

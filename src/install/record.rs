//! The two files behind [`State`](super::State).
//!
//! The record in the checkout is shared by everyone who works there, and speaks only of folders in it.
//! The record with the user holds what nobody else may say: agreements, and claims on folders outside.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Links;
use crate::base::error::{Error, IoContext, Result};
use crate::base::{limits, sys, text};
use crate::git::work_tree;
use crate::model::{Digest, SkillId};
use crate::project::{LOCAL_DIR, MANIFEST_FILE, Project};

const VERSION: u64 = 1;
const FOLDER: &str = "state";
const FILE: &str = "installed.json";

/// By folder and id, the digests that an unchanged copy may have.
pub(super) type Claims = BTreeMap<String, BTreeMap<SkillId, BTreeSet<Digest>>>;

/// What either file holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// Folders outside the project that the user agreed to have copies written to.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub followed: BTreeSet<String>,
    /// Folders and archives outside the project that the user agreed to have packs read from.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub readable: BTreeSet<String>,
    #[serde(skip_serializing_if = "Links::is_empty")]
    pub links: Links,
    pub copies: Claims,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub removing: BTreeSet<String>,
    /// The entries of `writable` under which the copies were last used.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub writable: BTreeSet<String>,
    /// For the user's own set: by agent, the folders that the environment has given it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub profiles: BTreeMap<String, BTreeSet<String>>,
}

/// A record, with the project that it was written for.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stamped {
    version: u64,
    root: String,
    /// Tells that folder from any other that is put at its path. No commit can know it.
    stamp: Option<String>,
    #[serde(flatten)]
    record: Record,
}

/// What every version starts with.
#[derive(Deserialize)]
struct InstallRecordVersion {
    version: u64,
}

impl Stamped {
    /// One that is missing or damaged is empty.
    fn read(file: &Path) -> Result<Option<Self>> {
        use std::io::ErrorKind::{FileTooLarge, InvalidInput, NotADirectory, NotFound, PermissionDenied};
        let bytes = match sys::read_regular(file, limits::LISTING_BYTES.max) {
            Err(error)
                if matches!(
                    error.kind(),
                    NotFound | NotADirectory | PermissionDenied | InvalidInput | FileTooLarge
                ) =>
            {
                return Ok(None);
            }
            // After a passing fault, an empty record would be saved over a good one.
            read => read.at("read", file)?,
        };
        let json = text::decode(&bytes);
        let head = || {
            serde_json::from_str(&json).ok().map(|InstallRecordVersion { version }| Self { version, ..Self::default() })
        };
        Ok(serde_json::from_str(&json).ok().or_else(head))
    }

    fn write(file: &Path, root: &Path, record: &Record, replace: fn(&Path, &[u8]) -> Result<()>) -> Result<()> {
        let stamped =
            Self { version: VERSION, root: sys::path_to_text(root), stamp: sys::stamp(root), record: record.clone() };
        let json = serde_json::to_vec(&stamped).map_err(|error| Error::io(error.to_string()))?;
        sys::remove_temp_files(file.parent().unwrap_or(file));
        if file.is_dir() {
            sys::remove_any(file).at("remove", file)?;
        }
        replace(file, &json)
    }

    fn was_written_in(&self, root: &Path) -> bool {
        self.stamp.is_some() && self.stamp == sys::stamp(root)
    }

    fn open(self, file: &Path) -> Result<Record> {
        if self.version > VERSION {
            return Err(Error::other_format(text::path(file), self.version, VERSION));
        }
        Ok(self.record)
    }
}

impl Record {
    /// The record in the checkout at `root`, unless it came by a commit or through a link.
    ///
    /// It agrees to nothing. Its claims on folders outside are those of the user's own set, or await an agreement.
    pub fn in_checkout(root: &Path) -> Result<Self> {
        let file = root.join(LOCAL_DIR).join(FOLDER).join(FILE);
        let found = if file.ancestors().skip(1).take(2).any(Path::is_symlink) { None } else { Stamped::read(&file)? };
        let Some(mut found) = found.filter(|found| found.was_written_in(root) || !work_tree::may_be_tracked(&file))
        else {
            return Ok(Self::default());
        };
        found.record.followed.clear();
        if found.root != sys::path_to_text(root) {
            found.record.copies.retain(|folder, _| Path::new(folder).is_relative());
        }
        found.open(&file)
    }

    /// The user's record of the project at `root`. An agreement made for an earlier checkout at that path has lapsed.
    pub fn with_user(state: Option<&Path>, root: &Path) -> Result<Self> {
        let Some(file) = state.map(|state| users_file(state, root)) else { return Ok(Self::default()) };
        let Some(mut found) = Stamped::read(&file)? else { return Ok(Self::default()) };
        if found.stamp != sys::stamp(root) {
            found.record = Record { copies: found.record.copies, ..Record::default() };
        }
        found.open(&file)
    }

    pub fn save_in_checkout(&self, project: &Project) -> Result<()> {
        let folder = project.create_local_dir(FOLDER)?;
        // It is closed to this user if another made it. Renaming it takes no more than the right to its parent.
        if sys::is_closed(&folder) {
            let aside = folder.with_extension(jiff::Timestamp::now().as_nanosecond().to_string());
            fs::rename(&folder, aside).at("write to", &folder)?;
            project.create_local_dir(FOLDER)?;
        }
        // A copy that matches the lock is known again without it.
        Stamped::write(&folder.join(FILE), &project.root, self, sys::replace_file_quickly)
    }

    pub fn save_with_user(&self, project: &Project) -> Result<()> {
        let unsaved = |error: Error| {
            error
                .about("cannot save your consent")
                .hint("set HOME or XDG_STATE_HOME to a directory that you can write to")
        };
        let state =
            project.settings.state.as_deref().ok_or_else(|| unsaved(Error::input("there is no home directory")))?;
        let folder = users_folder(state);
        sys::create_private_dir(&folder).at("create", &folder).map_err(unsaved)?;
        Stamped::write(&users_file(state, &project.root), &project.root, self, sys::replace_file).map_err(unsaved)
    }
}

fn users_folder(state: &Path) -> PathBuf {
    state.join("projects")
}

fn users_file(state: &Path, root: &Path) -> PathBuf {
    users_folder(state).join(format!("{}.json", Digest::of_file(root.as_os_str().as_encoded_bytes()).hex()))
}

/// The copies of the user's other projects that could share a folder with `project`.
///
/// Those are their own set, a project in their home, and each project that writes outside itself.
pub(super) fn copies_of_others(project: &Project) -> HashSet<PathBuf> {
    let settings = &project.settings;
    let files = settings.state.iter().flat_map(|state| users_folder(state).read_dir()).flatten().flatten();
    let recorded = files.filter_map(|file| sys::path_from_text(&Stamped::read(&file.path()).ok()??.root));
    let own = [&settings.home, &settings.config].into_iter().flatten().flat_map(dunce::canonicalize);
    let mut copies = HashSet::new();
    for root in recorded.chain(own).filter(|root| *root != project.root && root.join(MANIFEST_FILE).exists()) {
        let records = [Record::in_checkout(&root), Record::with_user(settings.state.as_deref(), &root)];
        for (name, ids) in records.into_iter().flatten().flat_map(|record| record.copies) {
            let Some(folder) = sys::path_from_text(&name) else { continue };
            copies.extend(ids.keys().map(|id| root.join(&folder).join(id.as_str())));
        }
    }
    copies
}

/// Fails if a link is where the project keeps its record, so that a change is refused before any of it is made.
pub fn check_record_place(project: &Project) -> Result<()> {
    project.local_path(FOLDER).map(drop)
}

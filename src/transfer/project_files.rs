//! The files of a project that travel with its packs: manifest, lock and reviews.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::credentials::without_credentials;
use crate::base::error::{Error, IoContext, Result};
use crate::base::{sys, text};
use crate::catalog::{Catalog, Pin};
use crate::model::{Digest, RelPath};
use crate::project::{Lock, MANIFEST_FILE, Manifest, Project};
use crate::trust::{REVIEWS_DIR, Subject};

/// The size of all of them together.
pub(super) const MOST_BYTES: u64 = 64 << 20;
const MOST_REVIEW_FILES: usize = 20_000;

/// A manifest, a lock and reviews. Those from a place are only claims.
#[derive(Debug, Default)]
pub struct ProjectFiles {
    pub(super) manifest: Vec<u8>,
    pub(super) lock: Vec<u8>,
    /// By path below the folder of reviews.
    pub(super) reviews: BTreeMap<RelPath, Vec<u8>>,
    size: u64,
}

impl ProjectFiles {
    /// The files of `project`, the same however its files were checked out.
    pub fn of(project: &Project) -> Result<Self> {
        let manifest = project.checkout().read_text(MANIFEST_FILE)?.unwrap_or_default();
        let manifest = without_credentials(&manifest.replace("\r\n", "\n"))?;
        let mut project_files =
            Self { manifest: manifest.into(), lock: project.lock.render().into(), ..Self::default() };
        project_files.make_room((project_files.manifest.len() + project_files.lock.len()) as u64)?;
        let folder = project.checkout().resolve(REVIEWS_DIR)?;
        for entry in folder.exists().then(|| WalkDir::new(&folder)).into_iter().flatten() {
            let entry = entry.at("list", &folder)?;
            let below = entry.path().strip_prefix(&folder).unwrap_or(entry.path());
            let below = below.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            let Some(below) = travelling_name(entry.path(), below).filter(|_| !entry.file_type().is_dir()) else {
                continue;
            };
            // A link is refused: followed, it could send any file away; left out, it could hide a rejection.
            let bytes = sys::read_regular(entry.path(), MOST_BYTES).at("export", entry.path())?;
            project_files.add_review(&below, &bytes)?;
        }
        // An approval must not travel without a rejection that `review-folders` or a baseline holds.
        let (catalog, mut subjects) = (Catalog::new(project), Vec::new());
        for pin in catalog.pins()?.into_iter().flat_map(Pin::revisions) {
            subjects.extend(pin.revision.lines().map(|(_, unit)| Subject::Skill(unit.tree)));
            subjects.push(Subject::Shared(pin.revision.shared));
        }
        let gate = catalog.gate()?;
        for (path, [text, signature]) in
            gate.rejection_files(&subjects)?.into_iter().filter(|(path, _)| !path.starts_with(&folder))
        {
            // Files from several folders may share a name.
            let unique = Digest::of_file(text::decode(&signature).replace("\r\n", "\n").as_bytes()).hex();
            let name = format!("{:.8}-{}.rejection", &*unique, path.file_stem().unwrap_or_default().display());
            project_files.add_review(&name, &text)?;
            project_files.add_review(&format!("{name}.sig"), &signature)?;
        }
        Ok(project_files)
    }

    fn add_review(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.make_room(bytes.len() as u64)?;
        self.reviews.insert(name.parse()?, text::decode(bytes).replace("\r\n", "\n").into());
        Ok(())
    }

    pub(super) fn make_room(&mut self, bytes: u64) -> Result<()> {
        self.size += bytes;
        if self.size > MOST_BYTES || self.reviews.len() >= MOST_REVIEW_FILES {
            return Err(Error::input("the manifest, lock and reviews exceed the limit of 64 MiB or 20,000 files")
                .hint("export again with fewer reviews"));
        }
        Ok(())
    }

    /// The lock, with each entry intact.
    pub fn lock(&self) -> Result<Lock> {
        let lock = Lock::parse(&text::decode(&self.lock))?;
        lock.check_intact().map(|()| lock)
    }

    /// The manifest.
    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::parse(&text::decode(&self.manifest))
    }

    /// Files the reviews that `project` lacks, each as one name in its folder of reviews. Gives how many files were new.
    pub fn file_reviews(&self, project: &Project) -> Result<usize> {
        if self.reviews.is_empty() {
            return Ok(0);
        }
        let folder = project.checkout().resolve(REVIEWS_DIR)?;
        fs::create_dir_all(&folder).at("create", &folder)?;
        let mut filed = Vec::new();
        // In this order a statement comes before its signature.
        for (below, bytes) in &self.reviews {
            let path = folder.join(below.as_str().replace('/', "-"));
            if [&path, &below.under(&folder)].iter().all(|path| path.symlink_metadata().is_err()) {
                sys::NewFile::with(&path, sys::Mode::Plain, bytes)
                    .and_then(|new| new.add(sys::Flush::Never))
                    .at("write", &path)?;
                filed.push(path);
            }
        }
        sys::flush_all(&project.root, &filed).at("flush", &folder)?;
        Ok(filed.len())
    }
}

/// A signed file of any name may be a rejection, so it travels under a name that makes it be read as one.
fn travelling_name(path: &Path, below: String) -> Option<String> {
    let name = match below.strip_suffix(".sig") {
        _ if is_review(&below) => below,
        Some(statement) => format!("{statement}.rejection.sig"),
        None if path.with_added_extension("sig").exists() => format!("{below}.rejection"),
        None => return None,
    };
    is_review(&name).then_some(name)
}

/// Whether `path` is named as a statement or as the signature of one.
pub(super) fn is_review(path: &str) -> bool {
    let statement = path.strip_suffix(".sig").unwrap_or(path);
    [".approval", ".rejection"].iter().any(|end| statement.ends_with(end))
        && !path.split('/').any(|part| part.starts_with('.'))
}

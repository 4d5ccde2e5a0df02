//! Fetches baselines. One in a folder gives a commit over its own few files, since the project may lie inside it.

use std::collections::HashMap;
use std::path::PathBuf;

use walkdir::WalkDir;

use super::Fetcher;
use super::made_up::{File, MadeUp, is_litter};
use super::unversioned::Content;
use crate::base::error::{Error, IoContext, Result};
use crate::base::events::Observer;
use crate::base::{limits, sys};
use crate::catalog::Catalog;
use crate::git::{Blob, ItemKind, work_tree};
use crate::project::{Checkout, MANIFEST_FILE, Manifest, Project};
use crate::source::Source;

impl<'a> Fetcher<'a> {
    /// The fetcher of a project's baselines. Their own policies are not known yet, and a ban must not wait for `min-age`.
    pub fn for_baselines(project: &'a Project, observer: &'a dyn Observer) -> Result<Self> {
        let mut fetcher = Self::with_gate(project, observer, Catalog::new(project).gate_without_baselines()?);
        fetcher.reads_baselines = true;
        Ok(fetcher)
    }

    /// The folder of the baseline `source`, if it is one that can be read now.
    pub fn baseline_folder(&self, source: &Source) -> Option<PathBuf> {
        folder(self.project, source).ok().filter(|_| !source.is_git() && !self.is_confined())
    }
}

/// A clone may name any folder, so only one in the same clone is read.
fn folder(project: &Project, source: &Source) -> Result<PathBuf> {
    let real = project.checkout().resolve(source.as_str())?;
    if !real.starts_with(work_tree::top_of(&project.root).unwrap_or(&project.root)) {
        return Err(Error::input("it is outside the project's git work tree")
            .hint("a baseline given by path must be in the same repository; give any other by its git address"));
    }
    if real == project.root {
        return Err(Error::input("a project cannot extend itself").hint("name another project"));
    }
    if !real.join(MANIFEST_FILE).exists() {
        return Err(Error::input(format!("it has no {MANIFEST_FILE}")).hint("name the directory of a project"));
    }
    Ok(real)
}

/// What the baseline in the folder `source` holds now, the same in every checkout.
pub(super) fn load(project: &Project, source: &Source) -> Result<Content> {
    let root = folder(project, source)?;
    let checkout = Checkout::new(&root, &project.settings);
    let manifest = Manifest::parse(&checkout.read_text(MANIFEST_FILE)?.unwrap_or_default())?;
    let (mut files, mut blobs, mut total) = (HashMap::new(), HashMap::new(), 0);
    for named in manifest.baseline_files()? {
        let start = checkout.resolve_folder(&named)?;
        let walk = start.exists().then(|| WalkDir::new(&start).follow_links(true)).into_iter().flatten();
        for entry in walk {
            let entry = entry.at("list", &start)?;
            if !entry.file_type().is_file() || is_litter(entry.file_name().as_encoded_bytes()) {
                continue;
            }
            let bytes = sys::read_regular(&checkout.resolve(entry.path())?, limits::LISTING_BYTES.max);
            let bytes = String::from_utf8(bytes.at("read", entry.path())?)
                .map_or_else(|binary| binary.into_bytes(), |text| text.replace("\r\n", "\n").into());
            total += bytes.len();
            limits::LISTING_BYTES.check(total, "the baseline")?;
            let below = entry.path().strip_prefix(&start).unwrap_or(entry.path()).to_string_lossy();
            let path = format!("{named}/{}", sys::with_slashes(&below));
            let id = Blob::hash(&bytes)?.id();
            files.insert(path.trim_end_matches('/').to_owned(), id);
            blobs.insert(id, bytes);
        }
    }
    let files = files.into_iter().map(|(path, id)| File { path: path.into(), kind: ItemKind::File, id });
    Ok((MadeUp::of(files.collect(), None)?, Box::new(blobs)))
}

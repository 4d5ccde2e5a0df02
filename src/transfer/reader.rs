//! Reads an archive or a mirror, whichever kind of place it is at.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Write};
use std::sync::OnceLock;

use tempfile::NamedTempFile;

use super::archive::{ArchiveStream, MOST_BYTES, read_project_files, unpack, unpack_shared};
use super::mirror::{self, Bundle, LATEST, MirrorReader, Web, commit_index, open_archive, selection};
use super::{Place, ProjectFiles};
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::base::sys;
use crate::git::Access;
use crate::model::GitId;
use crate::net::{Failure, retry};
use crate::project::LockedPack;
use crate::store::{BlobHints, Writer};

/// A mirror cannot keep a restore busy with more bundles than this.
const MOST_BUNDLES: usize = 8;

/// What has gone into the store, still unproved.
#[derive(Debug, Default, Clone)]
pub struct Unpacked {
    /// The object that each git blob is said to be.
    pub hints: BlobHints,
    /// How many files came with each commit.
    pub files: HashMap<GitId, usize>,
}

impl Unpacked {
    /// Adds what came later.
    pub fn extend(&mut self, other: Self) {
        self.hints.extend(other.hints);
        other.files.into_iter().for_each(|(commit, files)| *self.files.entry(commit).or_default() += files);
    }
}

/// A part of a place that can be read on its own.
#[derive(Debug)]
pub enum Download {
    /// What an archive files under the pack's commits.
    Archive,
    /// The pack's files that an archive files under other commits, as an update does.
    OtherCommits,
    /// A bundle of a mirror.
    Bundle(Bundle),
}

enum OpenPlace {
    /// With the file, if it was downloaded.
    Archive(Option<NamedTempFile>),
    Mirror(Box<dyn MirrorReader>),
}

/// A place that is opened on first use.
pub struct PlaceReader {
    /// The place.
    pub place: Place,
    opened: OnceLock<Result<OpenPlace>>,
    /// The commits that [`Self::unpack`] took from an archive.
    unpacked: OnceLock<BTreeSet<GitId>>,
    /// Why it is not asked again.
    down: OnceLock<Error>,
}

impl PlaceReader {
    /// A reader that has contacted nothing yet.
    pub fn new(place: Place) -> Self {
        Self { place, opened: OnceLock::new(), unpacked: OnceLock::new(), down: OnceLock::new() }
    }

    fn opened(&self, access: Access<'_>) -> Result<&OpenPlace> {
        let open = || match (mirror::open(&self.place, access)?, &self.place) {
            (Some(mirror), _) => Ok(OpenPlace::Mirror(mirror)),
            (None, Place::Download(url)) => {
                let web = Web::new(url, access)?;
                self.patiently(access, || download(self.watched(web.get("")?, access)))
                    .map(|file| OpenPlace::Archive(Some(file)))
            }
            (None, _) => Ok(OpenPlace::Archive(None)),
        };
        self.opened.get_or_init(open).as_ref().map_err(Error::clone)
    }

    fn patiently<T>(&self, access: Access<'_>, attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
        retry(access.observer, &self.place.to_string(), attempt).map_err(Failure::into_error)
    }

    fn watched<'a>(&self, reader: impl Read + 'a, access: Access<'a>) -> Box<dyn Read + 'a> {
        Box::new(Progress { reader, observer: access.observer, task: self.place.to_string(), bytes: 0 })
    }

    fn archive(&self, downloaded: Option<&NamedTempFile>) -> Result<ArchiveStream<'static>> {
        open_archive(downloaded.map(NamedTempFile::path).or(self.place.path()).unwrap_or("".as_ref()))
    }

    /// The manifest, the lock and the reviews that the place has.
    pub fn project_files(&self, access: Access<'_>) -> Result<ProjectFiles> {
        let opened = self.opened(access)?;
        self.patiently(access, || match opened {
            OpenPlace::Archive(downloaded) => read_project_files(self.archive(downloaded.as_ref())?),
            OpenPlace::Mirror(mirror) => {
                let absent = || Error::input("it contains no packs.lock").hint(Remedy::NameExport);
                let index = mirror.index(LATEST)?.ok_or_else(absent)?;
                read_project_files(mirror.open(index.layers.first().ok_or_else(absent)?)?)
            }
        })
    }

    /// Stores what an archive has of `commits`. A mirror gives nothing here.
    pub fn unpack(&self, commits: &BTreeSet<GitId>, writer: &Writer, access: Access<'_>) -> Result<Unpacked> {
        let OpenPlace::Archive(downloaded) = self.opened(access)? else { return Ok(Unpacked::default()) };
        let _ = self.unpacked.set(commits.clone());
        unpack(self.archive(downloaded.as_ref())?, writer, Some(commits)).map_err(Failure::into_error)
    }

    /// What there is to download for `pack`, the likeliest first.
    pub fn downloads(&self, pack: &LockedPack, access: Access<'_>) -> Result<Vec<Download>> {
        let OpenPlace::Mirror(mirror) = self.opened(access)? else {
            let is_unpacked = self.unpacked.get().is_some_and(|unpacked| unpacked.is_superset(&pack.roots().commits));
            let own = (!is_unpacked).then_some(Download::Archive);
            return Ok(own.into_iter().chain([Download::OtherCommits]).collect());
        };
        let (key, mut seen, mut downloads) = (selection(pack), BTreeSet::new(), Vec::new());
        for revision in pack.revisions() {
            let mut bundles = self.bundles(mirror.as_ref(), revision.commit, access)?;
            // Bundles made for other choices of skills may still hold all of this one.
            bundles.sort_by_key(|bundle| !bundle.serves(&key));
            let serves_all = bundles.first().is_some_and(|bundle| bundle.serves(&key));
            let new = bundles.into_iter().take(MOST_BUNDLES).filter(|bundle| seen.insert(bundle.digest.clone()));
            downloads.extend(new.map(Download::Bundle));
            if serves_all {
                break;
            }
        }
        Ok(downloads)
    }

    fn bundles(&self, mirror: &dyn MirrorReader, commit: GitId, access: Access<'_>) -> Result<Vec<Bundle>> {
        if let Some(error) = self.down.get() {
            return Err(error.clone());
        }
        let index = retry(access.observer, &self.place.to_string(), || mirror.index(&commit_index(commit)));
        // A refusal is about one file: that is how a bucket says that it is absent.
        if let Err(Failure::Final(error) | Failure::Transient(error, _)) = &index
            && error.kind() == ErrorKind::Io
        {
            let _ = self.down.set(error.clone());
        }
        Ok(index.map_err(Failure::into_error)?.map(|index| index.layers).unwrap_or_default())
    }

    /// Puts one of the [`downloads`](Self::downloads) for `pack` into the store.
    pub fn download(
        &self,
        what: &Download,
        pack: &LockedPack,
        writer: &Writer,
        access: Access<'_>,
    ) -> Result<Unpacked> {
        let commits = pack.roots().commits;
        match (self.opened(access)?, what) {
            (OpenPlace::Mirror(mirror), Download::Bundle(bundle)) => self.patiently(access, || {
                let ArchiveStream { reader, size } = mirror.open(bundle)?;
                unpack(ArchiveStream { reader: self.watched(reader, access), size }, writer, None)
            }),
            (OpenPlace::Archive(file), Download::Archive) => {
                unpack(self.archive(file.as_ref())?, writer, Some(&commits)).map_err(Failure::into_error)
            }
            (OpenPlace::Archive(file), _) => {
                unpack_shared(self.archive(file.as_ref())?, writer, &commits).map_err(Failure::into_error)
            }
            (OpenPlace::Mirror(_), _) => Ok(Unpacked::default()),
        }
    }
}

/// An archive is read twice, so it is kept in a file.
fn download(response: impl Read) -> Result<NamedTempFile, Failure> {
    let folder = std::env::temp_dir();
    let mut file = tempfile::Builder::new().prefix(sys::TEMP_PREFIX).tempfile().at("write in", &folder)?;
    let (mut response, mut buffer) = (response.take(MOST_BYTES + 1), vec![0; 1 << 16]);
    while let count @ 1.. = response.read(&mut buffer)? {
        file.write_all(&buffer[..count]).at("write in", &folder)?;
    }
    Ok(file)
}

struct Progress<'a, R> {
    reader: R,
    observer: &'a dyn Observer,
    task: String,
    bytes: u64,
}

impl<R: Read> Read for Progress<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.bytes += count as u64;
        self.observer.progress(&self.task, self.bytes);
        Ok(count)
    }
}

impl<R> Drop for Progress<'_, R> {
    fn drop(&mut self) {
        self.observer.finished(&self.task);
    }
}

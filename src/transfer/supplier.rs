//! Takes objects from a place, whichever kind it is.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Write};
use std::sync::OnceLock;

use tempfile::NamedTempFile;

use super::archive::{MOST_BYTES, Stream, read_papers, unpack, unpack_shared};
use super::mirror::{self, PAPERS, Shelf, Web, commit_index, open_archive, selection};
use super::{Papers, Place};
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::events::Observer;
use crate::base::sys;
use crate::git::Access;
use crate::model::GitId;
use crate::net::{Failure, retry};
use crate::pin::Nominations;
use crate::project::LockedPack;
use crate::store::Writer;

/// A mirror cannot keep a restore busy with more bundles than this.
const MOST_BUNDLES: usize = 8;

/// What has gone into the store, still unproved.
#[derive(Debug, Default, Clone)]
pub struct Delivery {
    /// The object that each git blob is said to be.
    pub nominated: Nominations,
    /// How many files came with each commit.
    pub files: HashMap<GitId, usize>,
}

impl Delivery {
    /// Adds a later delivery.
    pub fn extend(&mut self, other: Self) {
        self.nominated.extend(other.nominated);
        other.files.into_iter().for_each(|(commit, files)| *self.files.entry(commit).or_default() += files);
    }
}

enum Opened {
    /// With the file, if it was downloaded.
    Archive(Option<NamedTempFile>),
    Mirror(Box<dyn Shelf>),
}

/// A place that is opened on first use.
pub struct Supplier {
    /// The place.
    pub place: Place,
    opened: OnceLock<Result<Opened>>,
    /// The commits that [`Self::unpack`] took from an archive.
    unpacked: OnceLock<BTreeSet<GitId>>,
    /// Why it is not asked again.
    down: OnceLock<Error>,
}

impl Supplier {
    /// A supplier that has contacted nothing yet.
    pub fn new(place: Place) -> Self {
        Self { place, opened: OnceLock::new(), unpacked: OnceLock::new(), down: OnceLock::new() }
    }

    /// Whether it is one archive, and not a mirror.
    pub fn is_archive(&self) -> bool {
        matches!(self.place, Place::File(_) | Place::Download(_))
    }

    fn opened(&self, access: Access<'_>) -> Result<&Opened> {
        let open = || match (mirror::shelf(&self.place, access)?, &self.place) {
            (Some(shelf), _) => Ok(Opened::Mirror(shelf)),
            (None, Place::Download(url)) => {
                let web = Web::new(url, access)?;
                self.patiently(access, || download(self.watched(web.get("")?, access)))
                    .map(|file| Opened::Archive(Some(file)))
            }
            (None, _) => Ok(Opened::Archive(None)),
        };
        self.opened.get_or_init(open).as_ref().map_err(Error::clone)
    }

    fn patiently<T>(&self, access: Access<'_>, attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
        retry(access.observer, &self.place.to_string(), attempt).map_err(Failure::into_error)
    }

    fn watched<'a>(&self, reader: impl Read + 'a, access: Access<'a>) -> Box<dyn Read + 'a> {
        Box::new(Progress { reader, observer: access.observer, task: self.place.to_string(), bytes: 0 })
    }

    fn archive(&self, downloaded: Option<&NamedTempFile>) -> Result<Stream<'static>> {
        open_archive(downloaded.map(NamedTempFile::path).or(self.place.path()).unwrap_or("".as_ref()))
    }

    /// The manifest, the lock and the reviews that the place has.
    pub fn papers(&self, access: Access<'_>) -> Result<Papers> {
        let opened = self.opened(access)?;
        self.patiently(access, || match opened {
            Opened::Archive(downloaded) => read_papers(self.archive(downloaded.as_ref())?),
            Opened::Mirror(shelf) => {
                let absent =
                    || Error::input("it holds no packs.lock").hint("name a place that `skillhold export` wrote");
                let index = shelf.index(PAPERS)?.ok_or_else(absent)?;
                read_papers(shelf.open(index.layers.first().ok_or_else(absent)?)?)
            }
        })
    }

    /// Stores what an archive has of `commits`. A mirror gives nothing here.
    pub fn unpack(&self, commits: &BTreeSet<GitId>, writer: &Writer, access: Access<'_>) -> Result<Delivery> {
        let Opened::Archive(downloaded) = self.opened(access)? else { return Ok(Delivery::default()) };
        let _ = self.unpacked.set(commits.clone());
        unpack(self.archive(downloaded.as_ref())?, writer, Some(commits)).map_err(Failure::into_error)
    }

    /// Stores what the place has for `pack`, a bundle at a time, until `is_enough` says so.
    pub fn supply(
        &self,
        pack: &LockedPack,
        writer: &Writer,
        access: Access<'_>,
        mut is_enough: impl FnMut(Delivery) -> bool,
    ) -> Result<()> {
        let commits: Vec<_> = pack.revisions().map(|revision| revision.commit).collect();
        let shelf = match self.opened(access)? {
            Opened::Mirror(shelf) => shelf,
            Opened::Archive(downloaded) => {
                let (commits, open) = (BTreeSet::from_iter(commits), || self.archive(downloaded.as_ref()));
                let is_unpacked = self.unpacked.get().is_some_and(|unpacked| unpacked.is_superset(&commits));
                if is_unpacked || !is_enough(unpack(open()?, writer, Some(&commits)).map_err(Failure::into_error)?) {
                    is_enough(unpack_shared(open()?, writer, &commits).map_err(Failure::into_error)?);
                }
                return Ok(());
            }
        };
        let (key, mut tried) = (selection(pack), BTreeSet::new());
        for commit in commits {
            if let Some(error) = self.down.get() {
                return Err(error.clone());
            }
            let index = retry(access.observer, &self.place.to_string(), || shelf.index(&commit_index(commit)));
            // A refusal is about one file: that is how a bucket says that it is absent.
            if let Err(Failure::Final(error) | Failure::Passing(error, _)) = &index
                && error.kind() == ErrorKind::Io
            {
                let _ = self.down.set(error.clone());
            }
            let mut bundles = index.map_err(Failure::into_error)?.map(|index| index.layers).unwrap_or_default();
            // Bundles made for other choices of skills may still hold all of this one.
            bundles.sort_by_key(|bundle| !bundle.serves(&key));
            for bundle in bundles.iter().take(MOST_BUNDLES).filter(|bundle| tried.insert(bundle.digest.clone())) {
                let fetch = || {
                    let Stream { reader, size } = shelf.open(bundle)?;
                    unpack(Stream { reader: self.watched(reader, access), size }, writer, None)
                };
                if is_enough(self.patiently(access, fetch)?) {
                    return Ok(());
                }
            }
        }
        Ok(())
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

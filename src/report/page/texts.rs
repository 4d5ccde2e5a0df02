//! The text that the page holds: each distinct file and patch once, compressed in chunks.
//!
//! The browser inflates only the chunk that it needs, so a file opens quickly in a large page.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use base64::Engine;
use gix::zlib::Compression;
use gix::zlib::stream::deflate;

use super::PageUnit;
use crate::audit::Severity;
use crate::base::error::{Error, Result};
use crate::base::{parallel, text};
use crate::catalog::{Catalog, Files};
use crate::diff::FileDiff;
use crate::model::{Digest, Entry};

const CHUNK_BYTES: u64 = 256 << 10;
/// The most text in one page, and in one file of it. More would make a browser crawl.
const PAGE_BYTES: u64 = 64 << 20;
const FILE_BYTES: u64 = 16 << 20;

/// A chunk, and the first and last byte of a text in it.
pub(super) type TextRef = [usize; 3];

/// Why a file's text is not in the page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Omission {
    Binary,
    TooLarge,
    Approved,
    PageIsFull,
}

#[derive(Default)]
pub(super) struct Texts {
    /// Each is zlib data in base64.
    pub chunks: Vec<String>,
    refs: HashMap<Digest, TextRef>,
    /// The trees for whose text there was no room.
    left_out: HashSet<Digest>,
}

enum TextSource<'a> {
    File(&'a Files<'a>, &'a Entry),
    Patch(&'a str),
}

impl Texts {
    /// Reads the text of `units`, in their order, for as long as there is room.
    pub fn collect(catalog: &Catalog<'_>, units: &[PageUnit<'_>], with_approved: bool) -> Result<Self> {
        let trees = parallel::try_map(units, |unit| catalog.tree(&unit.name(), unit.audit.digest))?;
        let (mut texts, mut seen, mut room) = (Self::default(), HashSet::new(), PAGE_BYTES);
        let (mut chunks, mut filled) = (Vec::<Vec<_>>::new(), CHUNK_BYTES);
        for (unit, tree) in units.iter().zip(&trees) {
            let is_whole = with_approved || !unit.audit.is_accepted() || unit.is_changed();
            let flagged = unit.audit.findings.iter().filter(|found| found.rule.level() > Severity::Info);
            let flagged: HashSet<_> = flagged.map(|found| &found.path).collect();
            let binaries = unit.audit.binary_files();
            let files = tree.tree().entries().iter().filter(|entry| {
                (is_whole || flagged.contains(&entry.path))
                    && entry.size <= FILE_BYTES
                    && !binaries.contains(&entry.path)
            });
            let files = files.map(|entry| (entry.digest, entry.size, TextSource::File(tree, entry)));
            let patches = unit.comparison.iter().flat_map(|comparison| comparison.files.iter()).filter_map(patch);
            let patches =
                patches.map(|patch| (Digest::of_file(patch.as_bytes()), patch.len() as u64, TextSource::Patch(patch)));
            let mut own = HashSet::new();
            let new: Vec<_> =
                files.chain(patches).filter(|(key, ..)| !seen.contains(key) && own.insert(*key)).collect();
            let Some(left) = room.checked_sub(new.iter().map(|(_, size, _)| size).sum()) else {
                texts.left_out.insert(unit.audit.digest);
                continue;
            };
            room = left;
            seen.extend(own);
            for (key, size, piece) in new {
                match chunks.last_mut() {
                    Some(chunk) if filled + size <= CHUNK_BYTES => chunk.push((key, piece)),
                    _ => {
                        chunks.push(vec![(key, piece)]);
                        filled = 0;
                    }
                }
                filled += size;
            }
        }
        for (index, packed) in parallel::map_heavy(&chunks, |pieces| compress(pieces)).into_iter().enumerate() {
            let (chunk, ends) = packed?;
            let starts = std::iter::once(0).chain(ends.iter().copied());
            let refs = starts.zip(&ends).map(|(start, end)| [index, start, *end]);
            texts.refs.extend(chunks[index].iter().map(|(key, _)| *key).zip(refs));
            texts.chunks.push(chunk);
        }
        Ok(texts)
    }

    pub fn of_file(&self, unit: &PageUnit<'_>, entry: &Entry, is_binary: bool) -> Result<TextRef, Omission> {
        self.refs.get(&entry.digest).copied().ok_or(match entry.size {
            _ if is_binary => Omission::Binary,
            size if size > FILE_BYTES => Omission::TooLarge,
            _ if self.is_complete(unit) => Omission::Approved,
            _ => Omission::PageIsFull,
        })
    }

    pub fn of_patch(&self, file: &FileDiff) -> Option<TextRef> {
        self.refs.get(&Digest::of_file(patch(file)?.as_bytes())).copied()
    }

    /// Whether there was room for the text of `unit`.
    pub fn is_complete(&self, unit: &PageUnit<'_>) -> bool {
        !self.left_out.contains(&unit.audit.digest)
    }
}

/// An added file is shown from its own text.
fn patch(file: &FileDiff) -> Option<&str> {
    (file.from.is_some() && !file.patch.is_empty()).then_some(&file.patch)
}

/// One chunk, and where each of its pieces ends.
fn compress(pieces: &[(Digest, TextSource<'_>)]) -> Result<(String, Vec<usize>)> {
    let (mut plain, mut ends) = (String::new(), Vec::new());
    for (_, piece) in pieces {
        match piece {
            TextSource::File(files, entry) => plain.push_str(&text::lossless(&files.content(entry)?)),
            TextSource::Patch(patch) => plain.push_str(patch),
        }
        ends.push(plain.len());
    }
    let mut writer = deflate::Write::new(Vec::new(), Compression::new(2).unwrap_or(Compression::BEST_SPEED));
    let written = writer.write_all(plain.as_bytes()).and_then(|()| writer.flush());
    written.map_err(|error| Error::io(format!("cannot compress the page's text: {error}")))?;
    Ok((base64::prelude::BASE64_STANDARD.encode(writer.into_inner()), ends))
}

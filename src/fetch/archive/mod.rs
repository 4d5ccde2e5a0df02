//! Reads an archive, a single `SKILL.md` or a site's index. What it is shows in its bytes, not in its name.

use std::path::Path;

use url::Url;

use super::made_up::MadeUp;
use super::unversioned::Content;
use crate::base::error::{Error, Result};
use crate::model::SKILL_FILE;

mod download;
mod index;
mod unpack;

use download::Downloaded;
pub(super) use download::Downloader;
pub(super) use index::find_index;
use unpack::{Unpacker, Wrapper};

/// What is at `url` now.
pub(super) fn from_web(downloader: &Downloader<'_>, url: &Url) -> Result<Content> {
    let mut download = downloader.get(url)?;
    if download.is_json() {
        return index::load(downloader, download);
    }
    if download.is_page() {
        return Err(Error::input("it is a web page, not an archive or a SKILL.md")
            .hint("give the address of the raw file; for a git repository, end the address with .git"));
    }
    if download.format().is_some() || !url.path().to_ascii_lowercase().ends_with(".md") {
        return unpacked(download);
    }
    let mut unpacker = Unpacker::new(download.size);
    let file = unpacker.file(SKILL_FILE.as_bytes(), &mut download)?;
    Ok((MadeUp::of(vec![file], Some(&download.artifact))?, unpacker.finish()))
}

/// What is in the archive at `path` now.
pub(super) fn from_file(path: &Path) -> Result<Content> {
    unpacked(Downloaded::of_file(path)?)
}

fn unpacked(mut download: Downloaded) -> Result<Content> {
    let mut unpacker = Unpacker::new(download.size);
    let files = unpacker.archive(&mut download, Wrapper::KeptIfSkill)?;
    Ok((MadeUp::of(files, Some(&download.artifact))?, unpacker.finish()))
}

//! Downloads files whole, hashing them as they come.

use std::collections::HashMap;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use reqwest::StatusCode;
use reqwest::blocking::Client;
use reqwest::redirect::Policy;
use sha2::{Digest as _, Sha256};
use tempfile::SpooledTempFile;
use url::{Origin, Url};

use crate::base::error::{Error, IoContext, Result, optional};
use crate::base::remedy::Remedy;
use crate::base::{limits, sys};
use crate::fetch::made_up::Artifact;
use crate::git::Access;
use crate::net::{self, Failure, GitConfig};
use crate::source::archive::{is_loopback, public_part};

/// More than this goes to a temporary file, which has no name.
pub(super) const IN_MEMORY: usize = 4 << 20;

/// Enough to tell the formats apart.
const HEAD_BYTES: u64 = 512;

/// A kind of archive.
#[derive(Debug, Clone, Copy)]
pub(super) enum ArchiveFormat {
    Zip,
    TarGz,
    Tar,
}

/// The bytes of one file.
pub(super) struct Downloaded {
    pub bytes: SpooledTempFile,
    pub size: u64,
    pub artifact: Artifact,
    /// Where the redirects ended.
    pub url: Option<Url>,
    head: Vec<u8>,
}

impl Downloaded {
    pub fn of_file(path: &Path) -> Result<Self> {
        let missing = || Error::input("there is no such file").hint("check its path");
        let (file, found) = optional(sys::open_regular(path)).at("read", path)?.ok_or_else(missing)?;
        check_size(found.len())?;
        Self::read(file, |_| Ok(())).map_err(Failure::into_error)
    }

    /// `arrived` hears of each piece, and may stop the transfer.
    fn read(mut input: impl Read, mut arrived: impl FnMut(u64) -> Result<()>) -> Result<Self, Failure> {
        let (mut bytes, mut blake3, mut sha256) =
            (SpooledTempFile::new(IN_MEMORY), blake3::Hasher::new(), Sha256::new());
        let (mut buffer, mut head) = (vec![0; 64 << 10], Vec::new());
        while let piece @ 1.. = input.read(&mut buffer)? {
            arrived(piece as u64)?;
            blake3.update(&buffer[..piece]);
            sha256.update(&buffer[..piece]);
            spooled(bytes.write_all(&buffer[..piece]))?;
        }
        spooled(bytes.rewind().and_then(|()| (&mut bytes).take(HEAD_BYTES).read_to_end(&mut head)))?;
        spooled(bytes.rewind())?;
        let artifact =
            Artifact { digest: blake3.finalize().into(), sha256: faster_hex::hex_string(&sha256.finalize()) };
        Ok(Self { bytes, size: blake3.count(), artifact, url: None, head })
    }

    pub fn format(&self) -> Option<ArchiveFormat> {
        match &self.head[..] {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(ArchiveFormat::Zip),
            [0x1f, 0x8b, ..] => Some(ArchiveFormat::TarGz),
            head => (head.get(257..262) == Some(b"ustar")).then_some(ArchiveFormat::Tar),
        }
    }

    fn text_starts_with(&self, start: &str) -> bool {
        let head = crate::base::text::decode(&self.head).trim_start().to_ascii_lowercase();
        self.format().is_none() && head.starts_with(start)
    }

    pub fn is_json(&self) -> bool {
        self.text_starts_with("{")
    }

    /// Many sites answer with a login page or their front page, and call it success.
    pub fn is_page(&self) -> bool {
        self.text_starts_with("<!doctype html") || self.text_starts_with("<html")
    }
}

/// Names the temporary folder in a failure to use it.
pub(super) fn spooled<T>(result: io::Result<T>) -> Result<T> {
    result.or_else(|error| Err(error).at("use a temporary file in", &std::env::temp_dir()))
}

fn check_size(size: u64) -> Result<()> {
    limits::DOWNLOAD_BYTES.check(size, "it").map_err(|error| error.hint("use a smaller archive, or a git repository"))
}

/// Whether `from` may send us on to `to`. Only what is on this machine may lead to this machine.
pub(super) fn may_lead(from: &Url, to: &Url) -> bool {
    to.scheme() == "https" || (is_loopback(from) && is_loopback(to))
}

/// The downloads of one source, which share a limit.
pub(in crate::fetch) struct Downloader<'a> {
    pub(super) access: Access<'a>,
    /// The address as it was typed, perhaps with a credential.
    typed: Url,
    task: String,
    clients: Mutex<HashMap<Origin, Client>>,
    total: AtomicU64,
}

impl<'a> Downloader<'a> {
    pub fn new(typed: &Url, access: Access<'a>) -> Self {
        let task = public_part(typed).to_string();
        Self { access, typed: typed.clone(), task, clients: Mutex::default(), total: AtomicU64::new(0) }
    }

    /// The file at `url`. If there is none, that is bad input.
    pub(super) fn get(&self, url: &Url) -> Result<Downloaded> {
        let got = net::retry(self.access.observer, &self.task, || self.attempt(url));
        let missing = || Error::input("the server has nothing at that address").hint("check the address");
        got.map_err(Failure::into_error)?.ok_or_else(missing)
    }

    /// One request. `None` if there is no such file.
    pub(super) fn attempt(&self, url: &Url) -> Result<Option<Downloaded>, Failure> {
        let response = self.client(url)?.get(self.with_credential(url)).send()?;
        if matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::GONE) {
            return Ok(None);
        }
        net::check_status(response.status(), response.headers(), "")?;
        check_size(response.content_length().unwrap_or_default())?;
        let (end, mut own) = (response.url().clone(), 0);
        let read = Downloaded::read(response, |piece| {
            own += piece;
            let total = self.total.fetch_add(piece, Ordering::Relaxed) + piece;
            self.access.observer.progress(&self.task, total);
            check_size(total)
        });
        // What broke off comes again, and must not count twice.
        let download = read.inspect_err(|_| _ = self.total.fetch_sub(own, Ordering::Relaxed))?;
        Ok(Some(Downloaded { url: Some(end), ..download }))
    }

    /// A typed password goes to its own server, and a typed query to its own file.
    fn with_credential(&self, url: &Url) -> Url {
        let mut url = url.clone();
        if url.origin() == self.typed.origin() {
            let _ = (url.set_username(self.typed.username()), url.set_password(self.typed.password()));
            if url.path() == self.typed.path() && url.query().is_none() {
                url.set_query(self.typed.query());
            }
        }
        url
    }

    fn client(&self, url: &Url) -> Result<Client> {
        if self.access.offline {
            return Err(
                Error::mismatch("it must be downloaded, but offline mode is on").hint(Remedy::GoOnlineOrRestore)
            );
        }
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&url.origin()) {
            return Ok(client.clone());
        }
        let redirects = Policy::custom(|attempt| match attempt.previous().last() {
            Some(from) if !may_lead(from, attempt.url()) => attempt.error("a redirect leads to plain HTTP"),
            _ => Policy::default().redirect(attempt),
        });
        let builder = net::git_client_builder(url, &GitConfig::load(self.access.project_root)?)?;
        // A Referer would carry a typed query to the next server, and a proxy would see plain HTTP.
        let builder = builder.redirect(redirects).referer(false);
        let client = net::finish(if is_loopback(url) { builder.no_proxy() } else { builder })?;
        Ok(clients.entry(url.origin()).or_insert(client).clone())
    }
}

impl Drop for Downloader<'_> {
    fn drop(&mut self) {
        self.access.observer.finished(&self.task);
    }
}

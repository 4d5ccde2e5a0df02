//! A mirror or an archive on a static web server.

use std::io::Read;

use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use url::Url;

use super::index::INDEX_BYTES;
use super::{ArchiveStream, Bundle, MirrorIndex, MirrorReader};
use crate::base::error::Result;
use crate::git::Access;
use crate::net::{Failure, check_status, http_client};

pub struct Web {
    client: Client,
    url: Url,
}

/// A host that refuses or never answers is not waited for again: the next place is tried instead.
pub(super) fn unanswered(error: reqwest::Error) -> Failure {
    let is_down = error.is_connect() || error.is_timeout();
    let failure = Failure::from(error);
    if is_down { Failure::Final(failure.into_error()) } else { failure }
}

impl Web {
    pub fn new(url: &Url, access: Access<'_>) -> Result<Self> {
        Ok(Self { client: http_client(url, access.project_root)?, url: url.clone() })
    }

    /// The credential and the query of the mirror's address go with every request.
    fn request(&self, below: &str) -> Result<Response, Failure> {
        let mut url = self.url.clone();
        if !below.is_empty() {
            url.set_path(&format!("{}/{below}", self.url.path().trim_end_matches('/')));
        }
        self.client.get(url).send().map_err(unanswered)
    }

    /// The file at `below`, or at the address itself if that is empty.
    pub fn get(&self, below: &str) -> Result<Response, Failure> {
        let response = self.request(below)?;
        check_status(response.status(), response.headers(), "").map(|()| response)
    }
}

impl MirrorReader for Web {
    fn index(&self, name: &str) -> Result<Option<MirrorIndex>, Failure> {
        let response = self.request(&MirrorIndex::path(name))?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        check_status(response.status(), response.headers(), "")?;
        let mut bytes = Vec::new();
        response.take(INDEX_BYTES).read_to_end(&mut bytes)?;
        Ok(Some(MirrorIndex::parse(&bytes)?))
    }

    fn open(&self, bundle: &Bundle) -> Result<ArchiveStream<'_>, Failure> {
        Ok(ArchiveStream { reader: Box::new(self.get(&bundle.path())?), size: bundle.size })
    }
}

//! A mirror in an OCI registry: each index is a tagged manifest, and each bundle a blob.

mod client;
mod docker;
mod upload;

use std::fs::File;
use std::io::Read;
use std::sync::OnceLock;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, StatusCode};

use self::client::Client;
use self::upload::{UploadContent, Uploader};
use super::index::{CONFIG, INDEX_BYTES, INDEX_TYPE};
use super::{ArchiveStream, Bundle, LATEST, MirrorIndex, MirrorReader, MirrorWriter};
use crate::base::error::Result;
use crate::net::Failure;
use crate::transfer::image::Image;

/// A registry answers 404 for a manifest of a type that was not asked for, and the tag would look free.
const OTHER_MANIFESTS: [&str; 3] = [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];

pub struct Registry {
    client: Client,
    uploader: Uploader,
    /// The tag of the index that holds the manifest and lock.
    tag: String,
    has_config: OnceLock<()>,
}

impl Registry {
    /// For reading.
    pub fn new(image: &Image) -> Result<Self> {
        Self::with_rights(image, "pull")
    }

    /// For an export. Even its reads use a token for pushing, since Quay creates a repository only for one.
    pub fn writable(image: &Image) -> Result<Self> {
        Self::with_rights(image, "pull,push")
    }

    fn with_rights(image: &Image, actions: &str) -> Result<Self> {
        let (client, tag) = (Client::new(image, actions)?, image.tag.clone());
        Ok(Self { client, uploader: Uploader::default(), tag, has_config: OnceLock::new() })
    }

    fn manifest_path(&self, index: &str) -> String {
        format!("manifests/{}", if index == LATEST { &self.tag } else { index })
    }
}

impl MirrorReader for Registry {
    fn index(&self, name: &str) -> Result<Option<MirrorIndex>, Failure> {
        let accept = format!("{INDEX_TYPE}, {}", OTHER_MANIFESTS.join(", "));
        let answer = self.client.call(Method::GET, &self.manifest_path(name), |get| get.header(ACCEPT, &accept))?;
        if answer.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        self.client.check(answer)?.body.take(INDEX_BYTES).read_to_end(&mut bytes)?;
        Ok(Some(MirrorIndex::parse(&bytes)?))
    }

    fn open(&self, bundle: &Bundle) -> Result<ArchiveStream<'_>, Failure> {
        let answer = self.client.call(Method::GET, &format!("blobs/{}", bundle.digest), |get| get)?;
        Ok(ArchiveStream { reader: self.client.check(answer)?.body, size: bundle.size })
    }
}

impl MirrorWriter for Registry {
    fn has(&self, bundle: &Bundle) -> Result<bool, Failure> {
        let answer = self.client.call(Method::HEAD, &format!("blobs/{}", bundle.digest), |head| head)?;
        if answer.status == StatusCode::NOT_FOUND { Ok(false) } else { self.client.check(answer).map(|_| true) }
    }

    fn put(&self, bundle: &Bundle, content: &File) -> Result<(), Failure> {
        self.uploader.upload(&self.client, bundle, UploadContent::File(content))
    }

    fn put_index(&self, name: &str, index: &MirrorIndex) -> Result<(), Failure> {
        let config = Bundle::config();
        if self.has_config.get().is_none() && !self.has(&config)? {
            self.uploader.upload(&self.client, &config, UploadContent::Bytes(CONFIG))?;
        }
        let _ = self.has_config.set(());
        let path = self.manifest_path(name);
        let answer =
            self.client.call(Method::PUT, &path, |put| put.header(CONTENT_TYPE, INDEX_TYPE).body(index.encode()));
        self.client.check(answer?).map(drop)
    }
}

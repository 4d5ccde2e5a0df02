//! Sending a blob: in one request, which is all that some registries take, or else in chunks.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use reqwest::Method;
use reqwest::blocking::{Body, RequestBuilder};
use reqwest::header::{CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, LOCATION};
use url::Url;

use super::client::{Client, RegistryAnswer, secure_url};
use crate::base::error::{IoContext, Result};
use crate::net::{Failure, Outage, stall_timeout};
use crate::transfer::mirror::Bundle;

/// The most that GitHub's registry takes in one chunk.
const CHUNK_BYTES: u64 = 4 << 20;
/// The most that may lie in socket buffers after the last byte was written.
const BUFFERED_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy)]
pub(super) enum UploadContent<'a> {
    File(&'a File),
    Bytes(&'static [u8]),
}

impl UploadContent<'_> {
    fn reader_from(self, start: u64) -> io::Result<Box<dyn Read + Send>> {
        fn at(mut reader: impl Read + Seek + Send + 'static, start: u64) -> io::Result<Box<dyn Read + Send>> {
            reader.seek(SeekFrom::Start(start))?;
            Ok(Box::new(reader))
        }
        match self {
            Self::File(file) => at(file.try_clone()?, start),
            Self::Bytes(bytes) => at(Cursor::new(bytes), start),
        }
    }
}

#[derive(Default)]
pub(super) struct Uploader {
    /// Set once chunks have worked where one request did not.
    needs_chunks: AtomicBool,
}

impl Uploader {
    pub fn upload(&self, client: &Client, bundle: &Bundle, content: UploadContent<'_>) -> Result<(), Failure> {
        let (upload, is_large) = (Upload { client, bundle, content }, bundle.size > CHUNK_BYTES);
        if is_large && self.needs_chunks.load(Ordering::Relaxed) {
            return upload.in_chunks();
        }
        let whole = upload.finish(upload.start()?.0, 0);
        let may_be_too_large = match &whole {
            Ok(answer) => matches!(answer.status.as_u16(), 400 | 405 | 413 | 416 | 501),
            // A server that refuses a request for its size need not read it.
            Err(failure) => matches!(failure, Failure::Transient(_, Outage::Closed)),
        };
        if is_large && may_be_too_large {
            match upload.in_chunks() {
                // The first refusal is the one that says what is wrong.
                Err(Failure::Final(_)) => {}
                outcome => return outcome.inspect(|()| self.needs_chunks.store(true, Ordering::Relaxed)),
            }
        }
        client.check(whole?).map(drop)
    }
}

struct Upload<'a> {
    client: &'a Client,
    bundle: &'a Bundle,
    content: UploadContent<'a>,
}

impl Upload<'_> {
    /// Gives the address to send to, and the size of a chunk.
    fn start(&self) -> Result<(Url, u64), Failure> {
        let answer = self.client.call(Method::POST, "blobs/uploads/", |post| post.header(CONTENT_LENGTH, 0))?;
        let least = answer.headers.get("oci-chunk-min-length").and_then(|value| value.to_str().ok()?.parse().ok());
        Ok((self.next_address(answer)?, CHUNK_BYTES.max(least.unwrap_or(0))))
    }

    /// Any success will do: ECR answers 201 where the specification says 202.
    fn next_address(&self, answer: RegistryAnswer) -> Result<Url, Failure> {
        let answer = self.client.check(answer)?;
        let location = answer.headers.get(LOCATION).and_then(|value| value.to_str().ok());
        Ok(secure_url(&answer.url, location.unwrap_or_default(), "the upload")?)
    }

    fn in_chunks(&self) -> Result<(), Failure> {
        let ((mut url, chunk), mut sent) = (self.start()?, 0);
        while sent < self.bundle.size {
            let size = chunk.min(self.bundle.size - sent);
            let range = format!("{sent}-{}", sent + size - 1);
            let send = |patch: RequestBuilder| self.send(patch.header(CONTENT_RANGE, &range), sent, size);
            url = self.next_address(self.client.request(&Method::PATCH, &url, send)?)?;
            sent += size;
        }
        self.client.check(self.finish(url, sent)?).map(drop)
    }

    /// Sends everything from `start` on, with the digest that completes the blob.
    fn finish(&self, mut url: Url, start: u64) -> Result<RegistryAnswer, Failure> {
        url.query_pairs_mut().append_pair("digest", &self.bundle.digest);
        self.client.request(&Method::PUT, &url, |put| self.send(put, start, self.bundle.size - start))
    }

    /// reqwest's timeout covers a whole upload. So a thread sends, and this one times only the silences.
    fn send(&self, request: RequestBuilder, start: u64, size: u64) -> Result<RegistryAnswer, Failure> {
        let (stall, (events, received)) = (stall_timeout()?, mpsc::channel());
        let content = self.content.reader_from(start).at("read", Path::new("a bundle"))?.take(size);
        let body = Body::sized(ReportingBody { content, events: events.clone() }, size);
        let request = request.header(CONTENT_TYPE, "application/octet-stream").header(CONTENT_LENGTH, size);
        let request = request.body(body).timeout(Duration::from_secs(86_400));
        thread::Builder::new().spawn(move || {
            let answer = request.send().map(RegistryAnswer::from).map(|mut answer| {
                answer.body = Box::new(Cursor::new(answer.short_body()));
                answer
            });
            let _ = events.send(UploadEvent::Answered(Box::new(answer)));
        })?;
        let mut written = 0;
        loop {
            // Buffers drain unseen, so each MiB that they may hold is given as long as a silence.
            let allowed = stall * (1 + (written.min(BUFFERED_BYTES) >> 20) as u32);
            match received.recv_timeout(allowed) {
                Ok(UploadEvent::Wrote(bytes)) => written += bytes,
                Ok(UploadEvent::Answered(answer)) => return Ok((*answer)?),
                Err(_) => return Err(Failure::stalled()),
            }
        }
    }
}

enum UploadEvent {
    Wrote(u64),
    Answered(Box<reqwest::Result<RegistryAnswer>>),
}

/// A body that reports its progress, and ends once nobody waits for the answer.
struct ReportingBody {
    content: io::Take<Box<dyn Read + Send>>,
    events: Sender<UploadEvent>,
}

impl Read for ReportingBody {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Before the read, since a later attempt shares the file's position.
        let next = self.content.limit().min(buffer.len() as u64);
        self.events.send(UploadEvent::Wrote(next)).map_err(|_| io::ErrorKind::TimedOut)?;
        self.content.read(buffer)
    }
}

//! One connection to a server, made again whenever it breaks.

use gix::protocol::transport::Protocol;
use gix::url::Scheme;

use super::session::{AdvertisedRef, Fetch, Fetched, Handshake};
use super::{GitTransport, daemon, http::Http, ssh};
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::git::address::Login;
use crate::git::pack::OnOversize;
use crate::net::GitConfig;
use crate::net::{Failure, Outage, announce_retry, mask, retry};

const FLUSH_PACKET: &[u8] = b"0000";
/// After this many requests in a row on which the server closed the connection, it is taken to decline them.
const SILENT_REFUSALS: u32 = 3;

pub(in crate::git) struct Connection<'a> {
    transport: Box<dyn GitTransport + 'a>,
    /// Present while the server is waiting for a request.
    handshake: Option<Handshake>,
    ask_for_v2: bool,
    /// The address, if it is git://.
    daemon: Option<gix::Url>,
    label: String,
    observer: &'a dyn Observer,
    received: u64,
    unanswered: u32,
}

impl<'a> Connection<'a> {
    /// Prepares to connect. `label` names the repository in notes and progress.
    pub fn new(
        location: &gix::Url,
        login: Option<Login>,
        config: GitConfig,
        label: String,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let ask_for_v2 = !matches!(config.value("protocol.version"), Some("0" | "1"));
        let transport: Box<dyn GitTransport + 'a> = match location.scheme {
            Scheme::Git => daemon::transport(location, &config)?,
            Scheme::Ssh => Box::new(ssh::transport(location, &config, observer.interactive())?),
            _ => Box::new(Http::new(location, login, config, observer)?),
        };
        let daemon = (location.scheme == Scheme::Git).then(|| location.clone());
        Ok(Self { transport, handshake: None, ask_for_v2, daemon, label, observer, received: 0, unanswered: 0 })
    }

    /// Looks at what the server can do.
    pub(super) fn inspect<T>(&mut self, look: impl Fn(&Handshake) -> T) -> Result<T, Failure> {
        self.retrying(|this| this.attempt(|handshake, _| Ok(look(handshake))))
    }

    pub(super) fn list_refs(&mut self, prefixes: &[String]) -> Result<Vec<AdvertisedRef>, Failure> {
        self.retrying(|this| this.attempt(|handshake, this| handshake.list_refs(this.transport.as_mut(), prefixes)))
    }

    pub(super) fn fetch(&mut self, fetch: Fetch<'_>) -> Result<Fetched, Failure> {
        self.retrying(|this| this.fetch_once(fetch))
    }

    /// Runs `attempt` again after a failure that may not recur.
    pub(super) fn retrying<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        retry(self.observer, &self.label.clone(), || attempt(self))
    }

    /// Tells the user of a failure that the caller retries by itself.
    pub(super) fn announce_retry(&self, error: &Error) {
        announce_retry(self.observer, &self.label, error);
    }

    pub(super) fn fetch_once(&mut self, fetch: Fetch<'_>) -> Result<Fetched, Failure> {
        let (fetched, is_v2) = self.attempt(|handshake, this| {
            let before = this.received;
            let outcome = handshake.fetch(this.transport.as_mut(), fetch, &mut |bytes| {
                this.received += bytes as u64;
                this.observer.progress(&this.label, this.received);
            });
            this.observer.finished(&this.label);
            // Older servers decline a request by closing the connection.
            let was_closed = this.received == before && matches!(outcome, Err(Failure::Transient(_, Outage::Closed)));
            this.unanswered = if was_closed { this.unanswered + 1 } else { 0 };
            match outcome {
                Err(failure) if this.unanswered >= SILENT_REFUSALS => Err(Failure::Declined(failure.into_error())),
                outcome => Ok((outcome?, handshake.is_v2())),
            }
        })?;
        let left_unread = fetched.pack.oversize.is_some() && fetch.on_oversize == OnOversize::Stop;
        if left_unread || !(is_v2 || self.transport.is_stateless()) {
            self.handshake = None;
            self.transport.close(!left_unread);
        }
        Ok(fetched)
    }

    /// Makes one request, connecting first if need be. Any failure ends the conversation.
    fn attempt<T>(&mut self, request: impl FnOnce(&Handshake, &mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        let outcome = self.handshake.take().map_or_else(|| self.open(), Ok).and_then(|handshake| {
            let answer = request(&handshake, self)?;
            self.handshake = Some(handshake);
            Ok(answer)
        });
        outcome.map_err(|failure| {
            self.transport.close(false);
            failure.map(|error| without_secrets(&error, self.transport.secrets()))
        })
    }

    fn open(&mut self) -> Result<Handshake, Failure> {
        // gix calls v0 `V1` here, and then asks for no version.
        let version = if self.ask_for_v2 { Protocol::V2 } else { Protocol::V1 };
        let connected = self.transport.connect(self.ask_for_v2);
        match connected.and_then(|()| Handshake::read(self.transport.as_mut(), version, self.daemon.as_ref())) {
            // Declining to talk at all leaves no other kind of request to try.
            Err(Failure::Declined(error)) => Err(Failure::Final(error)),
            outcome => outcome,
        }
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        // Without a last flush packet, the server logs an error.
        if self.handshake.is_some() && !self.transport.is_stateless() {
            let _ = self.transport.send(FLUSH_PACKET.to_vec());
        }
        self.transport.close(true);
    }
}

fn without_secrets(error: &Error, secrets: &[String]) -> Error {
    let clean = Error::new(error.kind(), mask(&error.to_string(), secrets));
    error.next_step().into_iter().fold(clean, Error::hint)
}

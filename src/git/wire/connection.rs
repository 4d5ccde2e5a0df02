//! One connection to a server, made again whenever it breaks.

use gix::url::Scheme;

use super::session::{Fetch, Fetched, Greeting, Listed};
use super::{Transport, daemon, http::Http, ssh};
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::git::address::Login;
use crate::git::pack::OnOversize;
use crate::net::GitConfig;
use crate::net::{Failure, announce_retry, retry};

/// After this many requests in a row that were greeted but never answered, the silence is a refusal.
const SILENT_REFUSALS: u32 = 3;

pub(in crate::git) struct Connection<'a> {
    transport: Box<dyn Transport>,
    /// Present while the server is waiting for a request.
    greeting: Option<Greeting>,
    ask_for_v2: bool,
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
        let ask_for_v2 = !matches!(config.value("protocol.version").as_deref(), Some("0" | "1"));
        let transport: Box<dyn Transport> = match location.scheme {
            Scheme::Git => daemon::transport(location, &config)?,
            Scheme::Ssh => Box::new(ssh::transport(location, &config, observer.interactive())?),
            _ => Box::new(Http::new(location, login, config, observer.interactive())?),
        };
        Ok(Self { transport, greeting: None, ask_for_v2, label, observer, received: 0, unanswered: 0 })
    }

    /// Looks at what the server can do.
    pub(super) fn inspect<T>(&mut self, look: impl Fn(&Greeting) -> T) -> Result<T, Failure> {
        self.retrying(|this| this.attempt(|greeting, _| Ok(look(greeting))))
    }

    pub(super) fn list_refs(&mut self, prefixes: &[String]) -> Result<Vec<Listed>, Failure> {
        self.retrying(|this| this.attempt(|greeting, this| greeting.list_refs(this.transport.as_mut(), prefixes)))
    }

    pub(super) fn fetch(&mut self, fetch: Fetch<'_>) -> Result<Fetched, Failure> {
        self.retrying(|this| this.fetch_once(fetch))
    }

    /// Runs `attempt` again for as long as it fails in passing.
    pub(super) fn retrying<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        retry(self.observer, &self.label.clone(), || attempt(self))
    }

    /// Tells of a failure after which the caller goes on by itself.
    pub(super) fn announce_retry(&self, error: &Error) {
        announce_retry(self.observer, &self.label, error);
    }

    pub(super) fn fetch_once(&mut self, fetch: Fetch<'_>) -> Result<Fetched, Failure> {
        let (fetched, is_v2) = self.attempt(|greeting, this| {
            let before = this.received;
            let outcome = greeting.fetch(this.transport.as_mut(), fetch, &mut |bytes| {
                this.received += bytes as u64;
                this.observer.progress(&this.label, this.received);
            });
            this.observer.finished(&this.label);
            // Older servers just hang up on a request that they dislike.
            let hung_up = this.received == before && outcome.as_ref().is_err_and(Failure::is_hang_up);
            this.unanswered = if hung_up { this.unanswered + 1 } else { 0 };
            match outcome {
                Err(failure) if this.unanswered >= SILENT_REFUSALS => Err(Failure::Declined(failure.into_error())),
                outcome => Ok((outcome?, greeting.is_v2)),
            }
        })?;
        let left_unread = fetched.pack.oversize.is_some() && fetch.on_oversize == OnOversize::Stop;
        if left_unread || !(is_v2 || self.transport.is_stateless()) {
            self.greeting = None;
            self.transport.hang_up(!left_unread);
        }
        Ok(fetched)
    }

    /// Makes one request, connecting first if need be. Any failure ends the conversation.
    fn attempt<T>(&mut self, request: impl FnOnce(&Greeting, &mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        let outcome = self.greeting.take().map_or_else(|| self.greet(), Ok).and_then(|greeting| {
            let answer = request(&greeting, self)?;
            self.greeting = Some(greeting);
            Ok(answer)
        });
        outcome.map_err(|failure| {
            self.transport.hang_up(false);
            failure.map(|error| without_secrets(&error, self.transport.secrets()))
        })
    }

    fn greet(&mut self) -> Result<Greeting, Failure> {
        match self.transport.connect(self.ask_for_v2).and_then(|()| Greeting::read(self.transport.as_mut())) {
            // Declining to talk at all leaves no other kind of request to try.
            Err(Failure::Declined(error)) => Err(Failure::Final(error)),
            outcome => outcome,
        }
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        // Without a goodbye, the server logs an error.
        if self.greeting.is_some() && !self.transport.is_stateless() {
            let _ = self.transport.send(super::packet::FLUSH.to_vec());
        }
        self.transport.hang_up(true);
    }
}

fn without_secrets(error: &Error, secrets: &[String]) -> Error {
    let secrets = secrets.iter().filter(|secret| !secret.is_empty());
    let clean = Error::new(error.kind(), secrets.fold(error.to_string(), |text, secret| text.replace(secret, "***")));
    error.next_step().into_iter().fold(clean, Error::hint)
}

//! Which failures are worth another try, and how long to wait.

use std::time::Duration;
use std::{fmt, io};

use super::tls;
use crate::base::duration;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::text;
use crate::base::text::causes;

const PAUSES: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(400), Duration::from_millis(1600)];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
pub(super) const PROXY_LOGIN: &str =
    "if the proxy wants a login, put it in http.proxy or https_proxy: http://USER:PASSWORD@HOST:PORT";
const STALL_VARIABLE: &str = "SKILLHOLD_STALL_TIMEOUT";

/// A failed attempt.
#[derive(Debug, Clone)]
pub enum Failure {
    /// It may work next time.
    Transient(Error, Outage),
    /// The server understood the request and declined it. Another kind of request may work.
    Declined(Error),
    /// Nothing will help.
    Final(Error),
}

/// Why an attempt that may work next time failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outage {
    /// The connection could not be made, or ended early.
    Closed,
    /// The other side was silent for too long.
    Stalled,
    /// The server is busy, and asks for at least this pause.
    Busy(Duration),
}

impl Failure {
    /// A connection that could not be made, or ended early.
    pub fn closed(message: impl Into<String>) -> Self {
        let hint = "check the address, the network and any proxy, then run the command again";
        Self::Transient(Error::io(message).hint(hint), Outage::Closed)
    }

    /// A connection that was silent for too long.
    pub fn stalled() -> Self {
        let hint = format!("run the command again, or wait longer with {STALL_VARIABLE}=2m");
        Self::Transient(Error::io("the connection stalled").hint(hint), Outage::Stalled)
    }

    /// What went wrong.
    pub fn into_error(self) -> Error {
        let (Self::Transient(error, _) | Self::Declined(error) | Self::Final(error)) = self;
        error
    }

    /// The same kind of failure, with a changed error.
    pub fn map(self, change: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Transient(error, outage) => Self::Transient(change(error), outage),
            Self::Declined(error) => Self::Declined(change(error)),
            Self::Final(error) => Self::Final(change(error)),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Transient(error, _) | Self::Declined(error) | Self::Final(error)) = self;
        error.fmt(f)
    }
}

impl std::error::Error for Failure {}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

/// Lets a failure pass through [`io::Read`] and keep its meaning.
impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::other(failure)
    }
}

/// Reads an error as one of a connection. Errors of the disk must be converted before they get here.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let error = match error.downcast::<Self>().map_err(io::Error::downcast::<reqwest::Error>) {
            Ok(failure) => return failure,
            Err(Ok(error)) => return error.into(),
            Err(Err(error)) => error,
        };
        match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => Self::stalled(),
            io::ErrorKind::UnexpectedEof => Self::closed("the connection was closed early"),
            _ => Self::closed(format!("the connection failed: {}", causes(&error))),
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let why = std::error::Error::source(&error).map_or_else(|| error.to_string(), causes);
        if error.is_timeout() {
            Self::stalled()
        } else if let Some(refusal) = cause::<rustls::Error>(&error).and_then(tls::refusal) {
            Self::Final(refusal)
        } else if error.is_redirect() || error.is_builder() {
            Self::Final(Error::io(format!("the request failed: {why}")).hint("check the address"))
        } else if error.is_connect() && cause::<io::Error>(&error).is_none() {
            // The network did its part, so it is a proxy that answered no. reqwest does not give the status.
            Self::Final(Error::io(format!("the proxy refused the connection: {why}")).hint(PROXY_LOGIN))
        } else {
            Self::closed(format!("the connection failed: {why}"))
        }
    }
}

/// The first error of type `T` among `error` and its causes.
pub fn cause<'a, T: std::error::Error + 'static>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a T> {
    // The `source` of an `io::Error` skips the error that it wraps.
    let mut causes = std::iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    });
    causes.find_map(|error| error.downcast_ref())
}

/// Runs `attempt` until it succeeds, fails for good, or has failed four times.
pub fn retry<T>(
    observer: &dyn Observer,
    subject: &str,
    mut attempt: impl FnMut() -> Result<T, Failure>,
) -> Result<T, Failure> {
    for usual in PAUSES {
        let (error, pause) = match attempt() {
            Err(Failure::Transient(error, Outage::Closed | Outage::Stalled)) => (error, usual),
            Err(Failure::Transient(error, Outage::Busy(asked))) if asked <= LONGEST_PAUSE => (error, usual.max(asked)),
            outcome => return outcome,
        };
        announce_retry(observer, subject, &error);
        std::thread::sleep(pause);
    }
    attempt()
}

/// Tells the user that a request failed and will be made again.
pub fn announce_retry(observer: &dyn Observer, subject: &str, error: &Error) {
    observer.note(Level::Status, &format!("{subject}: {error}; trying again"));
}

/// How long a connection may stay silent: `SKILLHOLD_STALL_TIMEOUT`, or 30 seconds.
pub fn stall_timeout() -> Result<Duration> {
    let written = std::env::var(STALL_VARIABLE).unwrap_or_default();
    let timeout = match written.trim() {
        "" => Some(Duration::from_secs(30)),
        text => duration::parse(text).or_else(|_| duration::parse(&format!("{text}s"))).ok(),
    };
    // A deadline is computed from it, which must not overflow.
    timeout.filter(|timeout| !timeout.is_zero()).map(|timeout| timeout.min(Duration::from_secs(86_400))).ok_or_else(
        || {
            Error::input(format!("{STALL_VARIABLE} is `{}`, which is not a duration", text::line(&written)))
                .hint("write seconds, or a time such as 500ms or 2m")
        },
    )
}

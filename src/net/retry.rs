//! Which failures are worth another try, and how long to wait.

use std::time::Duration;
use std::{fmt, io};

use crate::base::duration;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::text;
use crate::base::text::causes;

const PAUSES: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(400), Duration::from_millis(1600)];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const CHECK_THE_NETWORK: &str = "check the address, the network and any proxy, then run the command again";
const STALL_VARIABLE: &str = "SKILLHOLD_STALL_TIMEOUT";

/// A failed attempt.
#[derive(Debug)]
pub enum Failure {
    /// It may work next time, after at least this pause.
    Passing(Error, Duration),
    /// The server understood the request and declined it. Another kind of request may work.
    Declined(Error),
    /// Nothing will help.
    Final(Error),
}

impl Failure {
    /// A network failure that may not happen again.
    pub fn passing(message: impl Into<String>) -> Self {
        Self::Passing(Error::io(message).hint(CHECK_THE_NETWORK), Duration::ZERO)
    }

    /// What went wrong.
    pub fn into_error(self) -> Error {
        let (Self::Passing(error, _) | Self::Declined(error) | Self::Final(error)) = self;
        error
    }

    /// The same failure, told differently.
    pub(crate) fn map(self, change: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Passing(error, pause) => Self::Passing(change(error), pause),
            Self::Declined(error) => Self::Declined(change(error)),
            Self::Final(error) => Self::Final(change(error)),
        }
    }

    /// Whether the other side ended the connection, rather than fell silent or said that it is busy.
    pub(crate) fn is_hang_up(&self) -> bool {
        matches!(self, Self::Passing(error, _) if error.next_step() == Some(&CHECK_THE_NETWORK.into()))
    }

    fn stalled() -> Self {
        let hint = format!("run the command again, or allow a longer silence with {STALL_VARIABLE}=2m");
        Self::Passing(Error::io("the connection stalled").hint(hint), Duration::ZERO)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Passing(error, _) | Self::Declined(error) | Self::Final(error)) = self;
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
            io::ErrorKind::UnexpectedEof => Self::passing("the connection was closed early"),
            _ => Self::passing(format!("the connection failed: {}", causes(&error))),
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let why = std::error::Error::source(&error).map_or_else(|| error.to_string(), causes);
        if error.is_timeout() {
            Self::stalled()
        } else if why.to_lowercase().contains("certificate") {
            Self::Final(Error::io(format!("a certificate was not accepted: {why}")).hint(
                "name your organisation's CA in git's http.sslCAInfo or GIT_SSL_CAINFO; verification cannot be turned off",
            ))
        } else if error.is_redirect() || error.is_builder() {
            Self::Final(Error::io(format!("the request failed: {why}")).hint("check the address"))
        } else {
            Self::passing(format!("the connection failed: {why}"))
        }
    }
}

/// Runs `attempt` until it succeeds, fails for good, or has failed four times.
pub fn retry<T>(
    observer: &dyn Observer,
    subject: &str,
    mut attempt: impl FnMut() -> Result<T, Failure>,
) -> Result<T, Failure> {
    for usual in PAUSES {
        match attempt() {
            Err(Failure::Passing(error, asked)) if asked <= LONGEST_PAUSE => {
                announce_retry(observer, subject, &error);
                std::thread::sleep(usual.max(asked));
            }
            outcome => return outcome,
        }
    }
    attempt()
}

pub(crate) fn announce_retry(observer: &dyn Observer, subject: &str, error: &Error) {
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
            Error::input(format!("{STALL_VARIABLE} is `{}`, which is not a length of time", text::line(&written)))
                .hint("write seconds, or a time such as 500ms or 2m")
        },
    )
}

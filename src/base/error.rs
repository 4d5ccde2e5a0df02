//! The one error type: what failed, of which kind, and what to do next.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use super::remedy::Remedy;

/// The result of every fallible operation in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of a failure. The command line maps each to an exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The network or the disk failed.
    Io,
    /// Bad usage or input, or an unknown pack, skill, version or path.
    Input,
    /// Something differs from the lock or is missing.
    Mismatch,
    /// Policy or consent refuses.
    Policy,
}

impl ErrorKind {
    /// The name that JSON gives it: `io`, `input`, `mismatch` or `policy`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Io => "io",
            Self::Input => "input",
            Self::Mismatch => "mismatch",
            Self::Policy => "policy",
        }
    }
}

/// A failure, with the next step where one is known.
///
/// Its text is complete. [`source`](std::error::Error::source) gives the cause for a program to
/// inspect, such as an [`io::Error`].
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    remedy: Option<Box<Remedy>>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), remedy: None, cause: None }
    }

    /// A network or disk failure.
    pub fn io(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Io, message)
    }

    /// Bad usage or input.
    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// Something differs from the lock or is missing.
    pub fn mismatch(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Mismatch, message)
    }

    /// A refusal by policy or for want of consent.
    pub fn policy(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Policy, message)
    }

    /// The refusal of something stored in a format other than the `known` one.
    #[doc(hidden)]
    pub fn other_format(subject: impl fmt::Display, found: impl fmt::Display, known: impl fmt::Display) -> Self {
        Self::input(format!("{subject} has format version {found}, and this skillhold reads up to version {known}"))
            .hint("upgrade skillhold to read a newer format")
    }

    /// Sets the next step.
    #[must_use]
    pub fn hint(mut self, remedy: impl Into<Remedy>) -> Self {
        self.remedy = Some(Box::new(remedy.into()));
        self
    }

    /// Sets the next step, unless one is known already.
    #[must_use]
    pub fn or_hint(self, remedy: impl Into<Remedy>) -> Self {
        if self.remedy.is_some() { self } else { self.hint(remedy) }
    }

    /// Keeps the error that led to this one.
    #[must_use]
    pub fn caused_by(mut self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.cause = Some(Arc::new(cause));
        self
    }

    /// Says what the failure is about, in front of the message, unless the message has said so.
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        let subject = subject.to_string();
        if !names(&self.message, &subject) {
            self.message = format!("{subject}: {}", self.message);
        }
        self
    }

    /// Adds a line to the message.
    #[must_use]
    pub fn also(mut self, line: impl fmt::Display) -> Self {
        self.message = format!("{}\n  {line}", self.message);
        self
    }

    /// The same failure in another class.
    #[must_use]
    pub fn as_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// The first of `errors`, saying how many more of `noun` there are.
    #[doc(hidden)]
    pub fn first_of(errors: &[Self], noun: &str) -> Option<Self> {
        let (first, more) = errors.split_first()?;
        let count = super::text::count(more.len(), &format!("more {noun}"));
        Some(if more.is_empty() { first.clone() } else { first.clone().also(format_args!("and {count}")) })
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The next step, if one is known.
    pub fn next_step(&self) -> Option<&Remedy> {
        self.remedy.as_deref()
    }
}

/// Whether `message` starts with `subject`, or names it in its first line as a whole path or address.
fn names(message: &str, subject: &str) -> bool {
    let line = format!(" {} ", message.lines().next().unwrap_or_default());
    // A bare name could be any word of the sentence.
    let is_path = subject.contains(['/', '\\']);
    line.starts_with(&format!(" {subject}: "))
        || is_path && [' ', ':'].iter().any(|end| line.contains(&format!(" {subject}{end}")))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_deref()?)
    }
}

/// Turns an I/O failure into an [`Error`] that names the action and the path.
pub trait IoContext<T> {
    /// `action` completes "cannot … PATH".
    fn at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let error = error.into();
            let hint = match error.kind() {
                _ if may_be_in_use(&error) => {
                    "close any program or terminal that has it open, or check its permissions, then run the command again"
                }
                _ if cfg!(windows) && error.raw_os_error() == Some(ERROR_PRIVILEGE_NOT_HELD) => {
                    "turn on Developer Mode in the settings of Windows, which allows links, then run the command again"
                }
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    "free some disk space, then run the command again"
                }
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    "check the permissions of that path, then run the command again"
                }
                _ => "check that path, then run the command again",
            };
            Error::io(format!("cannot {action} {}: {error}", super::text::path(path))).hint(hint).caused_by(error)
        })
    }
}

const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_SHARING_VIOLATION: i32 = 32;
const ERROR_PRIVILEGE_NOT_HELD: i32 = 1314;

/// Whether this is how Windows refuses a file or directory that a program has open.
pub(super) fn may_be_in_use(error: &io::Error) -> bool {
    cfg!(windows) && matches!(error.raw_os_error(), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
}

/// Reads "not found" as an answer rather than a failure.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn a_subject_is_named_once() {
        let told =
            |message: &str, subjects: &[&str]| subjects.iter().fold(Error::io(message), Error::about).to_string();
        assert_eq!(told("/w/p is no repository", &["/w/p", "p", "p"]), "p: /w/p is no repository");
        assert_eq!(told("cannot read /w/p: denied", &["/w/p"]), "cannot read /w/p: denied");
        assert_eq!(told("cannot read /w/p/x", &["/w/p"]), "/w/p: cannot read /w/p/x");
        assert_eq!(told("a skill is missing", &["a"]), "a: a skill is missing");
    }

    #[test]
    fn the_cause_outlasts_added_context() {
        let failed: Result<(), _> = Err(io::Error::from(io::ErrorKind::StorageFull));
        let error = failed.at("write", Path::new("x")).unwrap_err().about("pack").clone();
        let cause = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(cause.kind(), io::ErrorKind::StorageFull);
    }
}

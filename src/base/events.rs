//! How the library reports progress and asks questions without touching a terminal.

use super::remedy::Remedy;

/// How much a note matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Something the user should know about.
    Warning,
    /// What is being done, or was done.
    Status,
    /// A next step.
    Hint,
    /// Detail for those who ask for it.
    Detail,
}

/// Whether what the user types is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Echo {
    /// As for a user name.
    Visible,
    /// As for a password.
    Hidden,
}

/// Receives notes and progress, and answers questions. Every method defaults to silence.
pub trait Observer: Send + Sync {
    /// Something to tell the user.
    fn note(&self, _level: Level, _text: &str) {}

    /// A next step, although nothing failed. Plain advice becomes a note unless this is overridden.
    fn suggest(&self, remedy: &Remedy) {
        if let Remedy::Advice(advice) = remedy {
            self.note(Level::Hint, advice);
        }
    }

    /// `task` has moved this many bytes so far.
    fn progress(&self, _task: &str, _bytes: u64) {}

    /// `task` is over.
    fn finished(&self, _task: &str) {}

    /// Whether a person is there to answer questions, including those of git and ssh.
    fn interactive(&self) -> bool {
        false
    }

    /// Asks a yes-or-no question. With nobody to ask, the answer is no.
    fn confirm(&self, _question: &str) -> bool {
        false
    }

    /// Asks for one line of text, such as a git server's password. `None` means that nobody answered.
    fn ask(&self, _question: &str, _echo: Echo) -> Option<String> {
        None
    }

    /// Lets the user choose among `options`, by index. `None` means that nobody was asked.
    fn pick(&self, _question: &str, _options: &[String]) -> Option<Vec<usize>> {
        None
    }
}

/// An observer that hears nothing and agrees to nothing.
#[derive(Debug, Clone, Copy)]
pub struct Silent;

impl Observer for Silent {}

//! Standard error: notes, progress and questions. Everything shown here is escaped first.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use serde_json::json;

use super::scope::Scope;
use super::{hints, output};
use crate::base::error::Error;
use crate::base::events::{Echo, Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;

pub struct Ui {
    quiet: bool,
    verbose: bool,
    json: bool,
    scope: Scope,
    /// Made by the first transfer, and only on a terminal.
    progress: OnceLock<Option<MultiProgress>>,
    bars: Mutex<HashMap<String, ProgressBar>>,
}

impl Ui {
    pub fn new(quiet: bool, verbose: bool, json: bool) -> Self {
        Self { quiet, verbose, json, scope: Scope::default(), progress: OnceLock::new(), bars: Mutex::default() }
    }

    /// The same, suggesting commands for `scope`.
    pub(super) fn within(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// A next step in words.
    pub fn words(&self, remedy: &Remedy) -> String {
        match remedy {
            // It quotes a heading of the pack's.
            Remedy::ListSections(_) => hints::words(remedy),
            _ => self.scope.apply(&hints::words(remedy)),
        }
    }

    pub fn status(&self, text: &str) {
        self.note(Level::Status, text);
    }

    pub fn warn(&self, text: &str) {
        self.note(Level::Warning, text);
    }

    pub fn hint(&self, text: &str) {
        self.note(Level::Hint, text);
    }

    pub fn detail(&self, text: &str) {
        self.note(Level::Detail, text);
    }

    /// Shows what a question is about, even when quiet.
    pub fn explain(&self, text: &str) {
        self.write("", Style::new(), text);
    }

    /// Asks a yes-or-no question, to which enter gives the `usual` answer.
    pub fn confirm_or(&self, question: &str, usual: bool) -> bool {
        let ask = || answered(inquire::Confirm::new(&text::line(question)).with_default(usual).prompt());
        self.interactive() && self.without_progress(ask).unwrap_or(false)
    }

    /// Shows an error and its next step, even when quiet.
    pub fn error(&self, error: &Error) {
        if self.json {
            // With stderr gone there is nobody left to tell.
            let _ = self.without_progress(|| output::write_json(std::io::stderr().lock(), &self.error_json(error)));
            return;
        }
        self.problem(&error.to_string());
        if let Some(step) = error.next_step() {
            self.write("hint: ", AnsiColor::Cyan.on_default().bold(), &self.words(step));
        }
    }

    pub fn error_json(&self, error: &Error) -> serde_json::Value {
        let hint = error.next_step().map(|step| self.words(step));
        json!({ "error": { "kind": error.kind().name(), "message": error.to_string(), "hint": hint } })
    }

    /// Shows one of several things that are wrong, even when quiet. A JSON result lists these itself.
    pub fn problem(&self, text: &str) {
        if !self.json {
            self.write("error: ", AnsiColor::Red.on_default().bold(), text);
        }
    }

    fn write(&self, label: &str, style: Style, text: &str) {
        let mut stderr = anstream::AutoStream::auto(std::io::stderr());
        let is_plain = label.is_empty() || stderr.current_choice() == anstream::ColorChoice::Never;
        let style = if is_plain { Style::new() } else { style };
        let line = format!("{style}{label}{style:#}{}\n", text::block(text));
        // With stderr gone there is nobody left to tell.
        let _ = self.without_progress(|| stderr.write_all(line.as_bytes()));
    }

    fn without_progress<T>(&self, action: impl FnOnce() -> T) -> T {
        match self.progress.get().and_then(Option::as_ref) {
            Some(progress) => progress.suspend(action),
            None => action(),
        }
    }
}

impl Observer for Ui {
    fn note(&self, level: Level, text: &str) {
        match level {
            _ if self.quiet => {}
            Level::Warning => {
                self.write("warning: ", AnsiColor::Yellow.on_default().bold(), &self.scope.apply_to_note(text))
            }
            Level::Hint => self.write("hint: ", AnsiColor::Cyan.on_default().bold(), &self.scope.apply(text)),
            Level::Status => self.write("", Style::new(), &self.scope.apply_to_note(text)),
            Level::Detail if self.verbose => self.write("  ", Style::new(), text),
            Level::Detail => {}
        }
    }

    fn suggest(&self, remedy: &Remedy) {
        self.hint(&hints::words(remedy));
    }

    fn progress(&self, task: &str, bytes: u64) {
        let shown =
            self.progress.get_or_init(|| (!self.quiet && std::io::stderr().is_terminal()).then(MultiProgress::new));
        let Some(progress) = shown else { return };
        let start = || {
            let style =
                ProgressStyle::with_template("{spinner} {wide_msg} {binary_bytes:>11} {binary_bytes_per_sec:>13}");
            let bar = ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            let bar = progress.add(bar.with_message(text::line(task).into_owned()));
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        };
        self.bars
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(task.to_owned())
            .or_insert_with(start)
            .set_position(bytes);
    }

    fn finished(&self, task: &str) {
        if let Some(bar) = self.bars.lock().unwrap_or_else(PoisonError::into_inner).remove(task) {
            bar.finish_and_clear();
        }
    }

    fn interactive(&self) -> bool {
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && std::env::var_os("CI").is_none()
    }

    fn confirm(&self, question: &str) -> bool {
        self.confirm_or(question, false)
    }

    fn ask(&self, question: &str, echo: Echo) -> Option<String> {
        let question = text::line(question);
        let ask = || match echo {
            Echo::Visible => answered(inquire::Text::new(&question).prompt()),
            Echo::Hidden => answered(inquire::Password::new(&question).without_confirmation().prompt()),
        };
        self.interactive().then(|| self.without_progress(ask))?
    }

    fn pick(&self, question: &str, options: &[String]) -> Option<Vec<usize>> {
        let room = usize::from(console::Term::stderr().size().1).saturating_sub(8);
        let lines =
            options.iter().map(|option| console::truncate_str(&text::line(option), room, "…").into_owned()).collect();
        let question = text::line(question);
        // Words match the whole description, including the part that does not fit on the screen.
        let lowered: Vec<_> = options.iter().map(|option| option.to_lowercase()).collect();
        let score = |typed: &str, _: &String, _: &str, place: usize| {
            let positions = typed
                .to_lowercase()
                .split_whitespace()
                .map(|word| lowered.get(place)?.find(word))
                .sum::<Option<usize>>()?;
            i64::try_from(positions * lowered.len() + place).ok().map(|rank| -rank)
        };
        let summary = |picked: &[inquire::list_option::ListOption<&String>]| match picked.len() {
            0 => "none picked".to_owned(),
            count => text::count(count, "skill"),
        };
        let picker =
            inquire::MultiSelect::new(&question, lines).with_page_size(15).with_scorer(&score).with_formatter(&summary);
        let picked = self.without_progress(|| answered(picker.raw_prompt()))?;
        // Enter after typing a filter looks like a choice, and must not quietly mean everything.
        let all =
            || answered(inquire::Confirm::new(&format!("Pin all {}?", options.len())).with_default(true).prompt());
        if picked.is_empty() && !self.without_progress(all)? {
            return self.pick(&question, options);
        }
        Some(picked.into_iter().map(|option| option.index).collect())
    }
}

/// A prompt takes Ctrl-C as a key, so it has to stop the command here. Nothing is saved before a question.
#[allow(clippy::exit)]
fn answered<T>(answer: Result<T, inquire::InquireError>) -> Option<T> {
    if matches!(answer, Err(inquire::InquireError::OperationInterrupted)) {
        let _ = writeln!(std::io::stderr());
        std::process::exit(130);
    }
    answer.ok()
}

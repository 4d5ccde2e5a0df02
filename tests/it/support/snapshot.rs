//! Transcripts: what each test's runs printed, kept in `tests/it/snapshots`, one file for each test.
//!
//! `SNAPSHOTS=overwrite` rewrites the transcripts of the tests that run.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, thread};

use regex::Regex;
use snapbox::assert::Action;
use snapbox::{Assert, IntoData};

use super::Run;

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/snapshots");

/// Starts each run in a transcript. No line of output starts so, since those are indented.
const PROMPT: &str = "\n$ ";

/// What differs between runs or machines, and what stands for it. They apply in this order.
static MASKS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let literal = |path: &Path| regex::escape(path.to_str().unwrap().trim_end_matches('/'));
    let (given, real) = (literal(&env::temp_dir()), literal(&env::temp_dir().canonicalize().unwrap()));
    [
        (regex::escape(&super::binary()).as_str(), "skillhold"),
        (&format!(r"(?:{real}/|{given}/)?\.tmp[[:alnum:]]{{6}}"), "[TMP]"),
        (r"(127\.0\.0\.1:|localhost:|port )\d{4,5}\b", "${1}[PORT]"),
        (r"SHA256:[[:alnum:]+/]{43}", "[KEY]"),
        (r"(backups/)[\w.-]+", "${1}[BACKUP]"),
        (r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)?", "[TIME]"),
        (r"[0-9a-f]{8,}", "[HASH]"),
        // Limits are whole numbers of KiB, MiB or GiB, and stay.
        (r"\b(?:\d+\.\d+ [KMG]iB|\d+ B)\b", "[SIZE]"),
    ]
    .into_iter()
    .map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask))
    .collect()
});

thread_local! {
    /// The runs so far of the test that has this thread.
    static RUNS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub fn is_overwriting() -> bool {
    Action::with_env_var("SNAPSHOTS") == Some(Action::Overwrite)
}

pub fn path_of(test: &str) -> PathBuf {
    Path::new(FOLDER).join(test.replace("::", "/")).with_extension("txt")
}

/// A command as one would type it.
pub fn command_line(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy());
    // Masking comes first, so that the name of a temporary folder cannot decide whether a word is quoted.
    let quoted = words.map(|word| match masked(&word) {
        word if word.is_empty() || word.contains(char::is_whitespace) => format!("'{}'", word.replace('\n', r"\n")),
        word => word,
    });
    quoted.collect::<Vec<_>>().join(" ")
}

fn masked(text: &str) -> String {
    let text = MASKS.iter().fold(text.to_owned(), |text, (pattern, mask)| pattern.replace_all(&text, *mask).into());
    // A control character is written out, in a form that differs from the command's own escapes.
    let visible = |c: char| match c {
        '\n' | '\t' => c.to_string(),
        _ if c.is_control() => format!("<U+{:04X}>", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(visible).collect()
}

fn transcribe(run: &Run) -> String {
    let code = run.code.map_or_else(|| "by a signal".to_owned(), |code| code.to_string());
    let mut text = format!("{}\nexit {code}\n", run.command);
    for (name, output) in [("stdout", &run.text()), ("stderr", &run.stderr)] {
        if output.is_empty() {
            continue;
        }
        text += &format!("{name}:\n");
        text.extend(
            masked(output).lines().map(|line| if line.is_empty() { "\n".into() } else { format!("  {line}\n") }),
        );
        if !output.ends_with('\n') {
            text += "(no newline at the end)\n";
        }
    }
    text
}

/// Compares `run` with the next one in the test's transcript.
#[track_caller]
pub fn check(run: &Run) {
    let test = thread::current().name().expect("only a test's own thread can take a snapshot").to_owned();
    let (path, actual) = (path_of(&test), transcribe(run));
    let runs = RUNS.with_borrow_mut(|runs| {
        runs.push(actual.clone());
        runs.clone()
    });
    if is_overwriting() {
        return super::write(&path, format!("# {test}\n{PROMPT}{}", runs.join(PROMPT)));
    }
    let transcript = fs::read_to_string(&path).unwrap_or_default();
    let expected = transcript.split(PROMPT).nth(runs.len()).unwrap_or_default();
    if let Err(difference) = Assert::new().try_eq(None, actual.into_data(), expected.raw()) {
        panic!(
            "run {} differs from {}\n{difference}\nIf that is right, set SNAPSHOTS=overwrite.",
            runs.len(),
            path.display()
        );
    }
}

//! Reading TOML with errors that point at the line.

use serde::de::DeserializeOwned;

use crate::base::error::{Error, Result};
use crate::base::{text, type_errors};

/// Parses the TOML `source` of the file called `file`.
///
/// The faulty line is named and never quoted, because it may hold a credential.
pub fn parse_toml<T: DeserializeOwned>(source: &str, file: &str) -> Result<T> {
    toml::from_str(source).map_err(|error| match conflict_line(source) {
        Some(line) => Error::input(format!("{file}, line {line}: there is an unresolved merge conflict"))
            .hint("resolve the conflict"),
        None => {
            let start = error.span().map_or(0, |span| span.start);
            let line = 1 + source.bytes().take(start).filter(|byte| *byte == b'\n').count();
            let message = without_credentials(&type_errors::of_toml(error.message().trim()));
            Error::input(format!("{file}, line {line}: {}", text::line(&message))).hint("fix that line")
        }
    })
}

/// The first line, from 1, that is one of git's conflict markers.
pub(super) fn conflict_line(source: &str) -> Option<usize> {
    let is_marker = |line: &str| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker));
    source.lines().position(is_marker).map(|index| index + 1)
}

fn without_credentials(message: &str) -> String {
    match (message.find("://"), message.rfind('@')) {
        (Some(scheme), Some(at)) if scheme < at => format!("{}://***{}", &message[..scheme], &message[at..]),
        _ => message.to_owned(),
    }
}

//! Paths and git addresses as the URIs that SARIF and CycloneDX ask for.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::source::Source;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Escapes all but `/` and the characters that mean nothing in a URI.
pub(super) fn escape(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// A `file:` URI for an absolute path, and a relative reference for any other.
pub(super) fn of_path(path: &str) -> String {
    Url::from_file_path(path).map_or_else(|()| escape(path), String::from)
}

/// An absolute URI, also for `host:path` and for a local repository.
pub(super) fn of_repository(url: &Source) -> String {
    let canonical = url.canonical();
    match canonical.split_once("://") {
        Some((scheme, rest)) => {
            let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
            format!("{scheme}://{authority}/{}", escape(&percent_decode_str(path).decode_utf8_lossy()))
        }
        None => format!("file:{}", escape(&canonical)),
    }
}

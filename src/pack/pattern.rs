//! Globs over ids and paths: `*` stays within a folder, `**` crosses them.

use globset::{GlobBuilder, GlobMatcher};

use crate::base::error::{Error, Result};
use crate::base::text;

/// What a wildcard starts with.
pub(super) const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// Whether a pattern has any wildcard.
pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(WILDCARDS)
}

/// Compiles one pattern.
pub fn glob(pattern: &str) -> Result<GlobMatcher> {
    let built = GlobBuilder::new(pattern).literal_separator(true).backslash_escape(false).build();
    built.map(|glob| glob.compile_matcher()).map_err(|error| {
        Error::input(format!("`{}` is not a valid glob: {}", text::line(pattern), error.kind())).hint("fix the pattern")
    })
}

/// Whether `path` is `folder` or lies below it. The folder `.` holds everything.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder == "." || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The folders above `path`, from its parent up to the root, which is `.`.
pub fn above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at]).chain((path != ".").then_some("."))
}

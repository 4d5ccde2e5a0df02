//! Recovers the recorded commits from a lock that a merge or an edit has broken.

use super::Lock;
use crate::base::error::{ErrorKind, Result};

/// Our side and their side of a lock, with no skills: only sources and commits are worth keeping.
///
/// Without conflict markers the two are the same.
pub fn sides_of(source: &str) -> Result<[Lock; 2]> {
    let (mut ours, mut theirs) = (String::new(), String::new());
    let (mut in_ours, mut in_theirs) = (true, true);
    for line in source.split_inclusive('\n') {
        match line.get(..7) {
            Some("<<<<<<<") => (in_ours, in_theirs) = (true, false),
            Some("|||||||") => (in_ours, in_theirs) = (false, false),
            Some("=======") => (in_ours, in_theirs) = (false, true),
            Some(">>>>>>>") => (in_ours, in_theirs) = (true, true),
            _ if line.contains("= { path = \"") => {}
            _ => {
                ours += if in_ours { line } else { "" };
                theirs += if in_theirs { line } else { "" };
            }
        }
    }
    let parse = |side: &str| {
        Lock::parse(side).map_err(|error| match error.kind() {
            ErrorKind::Mismatch => error.hint(
                "no commits can be read from it: restore packs.lock from version control, or delete it to pin afresh",
            ),
            _ => error,
        })
    };
    Ok([parse(&ours)?, parse(&theirs)?])
}

//! Writes edits as git would, with paths from the repository's root, so that upstream can apply them.

use std::time::{Duration, Instant};

use super::{Edits, Lines, PatchedFile, Read};
use crate::base::error::Result;
use crate::model::{RelPath, Tree};

/// Past this, a hunk may be longer than it has to be.
const SEARCH_TIME: Duration = Duration::from_secs(5);

/// The patch that makes `edits` to `base`, which is the unit at `folder`. It is empty if they change nothing.
pub fn write(edits: &Edits, folder: &RelPath, base: &Tree, read: Read<'_>) -> Result<Vec<u8>> {
    let (mut patch, deadline) = (Vec::new(), Instant::now() + SEARCH_TIME);
    let mode = |file: &PatchedFile| if file.executable { "100755" } else { "100644" };
    for (path, new) in edits {
        let (old, path) = (PatchedFile::at(base, path, read)?, folder.join(path));
        let modes = match (&old, new) {
            _ if old == *new => continue,
            (None, Some(new)) => format!("new file mode {}\n", mode(new)),
            (Some(old), None) => format!("deleted file mode {}\n", mode(old)),
            (Some(old), Some(new)) if mode(old) != mode(new) => {
                format!("old mode {}\nnew mode {}\n", mode(old), mode(new))
            }
            _ => String::new(),
        };
        patch.extend(format!("diff --git a/{path} b/{path}\n{modes}").bytes());
        let [before, after] = [&old, new].map(|file| file.as_ref().map_or(&[][..], |file| &file.bytes));
        if before != after {
            // The tab tells `patch` where a name with blanks ends.
            let end = if path.as_str().contains(' ') { "\t" } else { "" };
            let name = |side: &str, file: &Option<_>| {
                file.as_ref().map_or("/dev/null".into(), |_| format!("{side}/{path}{end}"))
            };
            patch.extend(format!("--- {}\n+++ {}\n", name("a", &old), name("b", new)).bytes());
            patch.extend(Lines::compare(before, after, deadline).into_hunks());
        }
    }
    Ok(patch)
}

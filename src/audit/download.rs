//! Tells a command that runs what it downloads from one that only has that shape.

use super::patterns::Pattern;
use crate::base::error::Result;

/// How much of a command is read after the match, in bytes.
const REST: usize = 1000;

/// An interpreter whose program is a script or a here-document, so that the pipe brings it data.
static READS_DATA: Pattern =
    Pattern::new(r#"^\|\s*\S+\s+((-\s+)?<<|([\w./$][^\s;&|]*|["'][^;&|]*)\.(sh|ps1|py|[mc]?js|rb|pl|php)\b)"#);
/// A later command of the line that runs a file or lets it be run, up to the end of the file's name.
static RUNS_A_FILE: Pattern =
    Pattern::new(r"(&&|;|\|\|)\s*(sudo\s+)?((ba|z)?sh\s+[\w./~$]|chmod\s+\S+\s+[^\s;&|`]|\./)[^\s;&|`]*");
/// What gives a download a name that the downloading command does not have.
static RENAMES: Pattern = Pattern::new(r"\b(tar|unzip|gunzip|mv|cp|ln|tee)\s");
static SETS_A_MODE: Pattern = Pattern::new(r"chmod\s+\d");

/// Whether `found`, a match of `download-and-run` that `after` follows, seems to run something else than its download.
pub(super) fn runs_something_else(found: &str, after: &str) -> Result<bool> {
    let command = format!("{found}{}", &after[..after.floor_char_boundary(REST)]);
    let steps: Vec<_> = RUNS_A_FILE.find_all(&command)?.filter(|(at, step)| at + step.len() >= found.len()).collect();
    if steps.first().is_none_or(|(at, _)| *at >= found.len()) {
        return found.rfind('|').map_or(Ok(false), |pipe| READS_DATA.is_in(&command[pipe..]));
    }
    let download = found.split(';').next().and_then(|first| first.split("&&").next()).unwrap_or(found);
    let download = download.split("||").next().unwrap_or(download);
    let is_renamed = RENAMES.is_in(found)?;
    for (_, step) in steps {
        let name = step.rsplit([' ', '/']).next().unwrap_or(step).trim_matches(['"', '\'', ')']);
        // A mode in digits is as often that of a directory.
        if download.contains(name) || name.contains(['*', '$']) || (is_renamed && !SETS_A_MODE.is_in(step)?) {
            return Ok(false);
        }
    }
    Ok(true)
}

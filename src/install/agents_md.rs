//! The marked block in `AGENTS.md` that tells an agent how to reach the skills.

use std::ops::Range;

use memchr::memmem;

use crate::base::error::{Error, IoContext, Result, optional};
use crate::base::{limits, sys, text};
use crate::project::Project;

const START: &str = "<!-- skillhold:start -->";
const END: &str = "<!-- skillhold:end -->";
const BODY: &str = "## Skills

This project pins agent skills with skillhold. Before a specialised task, run
`skillhold search \"WORDS\"` and load a match with `skillhold show ID`.
`skillhold show skillhold` explains the rest.";

/// Adds or removes the block, as the manifest's `agents-md` says.
///
/// Nothing outside it changes, and a block that someone has reworded is theirs.
pub fn keep_agents_md(project: &Project) -> Result<()> {
    let wanted = project.manifest.agents_md;
    let refuse = |why: &str, mend: &str| match wanted {
        true => {
            Err(Error::input(format!("AGENTS.md {why}")).hint(format!("{mend}, or remove `agents-md` from packs.toml")))
        }
        false => Ok(()),
    };
    let path = match project.checkout().resolve("AGENTS.md") {
        Err(_) if !wanted => return Ok(()),
        path => path.map_err(|error| error.hint("remove the link, or remove `agents-md` from packs.toml"))?,
    };
    let old = match optional(sys::read_regular(&path, limits::LISTING_BYTES.max)) {
        Err(_) if !wanted => return Ok(()),
        read => read.at("read", &path)?.unwrap_or_default(),
    };
    if old.contains(&0) {
        return refuse("is not UTF-8 text", "save it as UTF-8");
    }
    let ending = if memmem::find(&old, b"\r\n").is_some() { "\r\n" } else { "\n" };
    let block = format!("{START}\n{BODY}\n{END}").replace('\n', ending);
    let new = match (line_of(&old, START), line_of(&old, END)) {
        (Some(start), Some(end)) if start.end <= end.start => {
            let is_as_written = text::decode(&old[start.end..end.start]).split_whitespace().eq(BODY.split_whitespace());
            if wanted || !is_as_written {
                return Ok(());
            }
            [&old[..start.start], &old[end.end..]].concat()
        }
        (None, None) if wanted => {
            let gap = ending.repeat(if old.is_empty() { 0 } else { 2 - usize::from(old.ends_with(b"\n")) });
            [&old, gap.as_bytes(), block.as_bytes(), ending.as_bytes()].concat()
        }
        _ => {
            return refuse(
                "has only one of skillhold's two marker lines",
                &format!("put a line `{START}` before a line `{END}`"),
            );
        }
    };
    sys::replace_file(&path, &new)
}

/// The first line that is `marker` and nothing else. Prose may mention one.
fn line_of(file: &[u8], marker: &str) -> Option<Range<usize>> {
    let mut end = 0;
    file.split_inclusive(|byte| *byte == b'\n').find_map(|line| {
        end += line.len();
        (text::decode(line).trim() == marker).then(|| end - line.len()..end)
    })
}

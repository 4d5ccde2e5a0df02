//! The marked block in `AGENTS.md` that tells an agent how to reach the skills.

use std::fs;

use memchr::memmem;

use crate::base::error::{Error, IoContext, Result, optional};
use crate::base::sys;
use crate::project::Project;

const START: &str = "<!-- skillhold:start -->";
const END: &str = "<!-- skillhold:end -->";
const BODY: &str = "## Skills

This project pins agent skills with skillhold. Before a specialised task, run
`skillhold search \"WORDS\"` and load a match with `skillhold show ID`.
`skillhold show skillhold` explains the rest.";

/// Adds, refreshes or removes the block, as the manifest's `agents-md` says. Nothing outside it changes.
pub fn keep_agents_md(project: &Project) -> Result<()> {
    let written = project.root.join("AGENTS.md");
    let path = dunce::canonicalize(&written).unwrap_or(written);
    let wanted = project.manifest.agents_md;
    let is_ours_to_edit = path.starts_with(&project.root) && path.is_file();
    if !wanted && !is_ours_to_edit {
        return Ok(());
    }
    if !path.starts_with(&project.root) {
        return Err(Error::input("AGENTS.md is a link out of the project")
            .hint("remove the link, or `agents-md` from packs.toml"));
    }
    let old = optional(fs::read(&path)).at("read", &path)?.unwrap_or_default();
    let ending = if memmem::find(&old, b"\r\n").is_some() { "\r\n" } else { "\n" };
    let block = if wanted { format!("{START}\n{BODY}\n{END}").replace('\n', ending) } else { String::new() };
    let new = match (memmem::find(&old, START.as_bytes()), memmem::find(&old, END.as_bytes())) {
        (Some(start), Some(end)) if start < end => [&old[..start], block.as_bytes(), &old[end + END.len()..]].concat(),
        _ if !wanted => return Ok(()),
        (None, None) => {
            let gap = ending.repeat(if old.is_empty() { 0 } else { 2 - usize::from(old.ends_with(b"\n")) });
            [&old, gap.as_bytes(), block.as_bytes(), ending.as_bytes()].concat()
        }
        _ => {
            return Err(Error::input("AGENTS.md has half of skillhold's block")
                .hint(format!("put `{START}` before `{END}`, or remove both")));
        }
    };
    if new == old { Ok(()) } else { sys::replace_file(&path, &new) }
}

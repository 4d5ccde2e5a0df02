//! The marked blocks in a skills directory that have git ignore the copies, or keep their line endings.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::Folder;
use crate::base::error::{IoContext, Result, optional};
use crate::base::{limits, sys, text};
use crate::model::SkillId;
use crate::project::Project;

const IGNORE_START: &str = "# skillhold:start (see `ignore-copies` in packs.toml)";
const ATTRIBUTES_START: &str = "# skillhold:start (copies must keep their line endings)";
const END: &str = "# skillhold:end";

/// Tells git about the copies of `ids` in `folder`. By default, Git for Windows would check them out with CRLF.
///
/// Only a run that `has_written` copies, or stops ignoring them, starts a `.gitattributes`, so that a checkout that is
/// in order stays clean.
pub(super) fn mark_copies(
    project: &Project,
    folder: &Folder,
    ids: BTreeSet<&SkillId>,
    has_written: bool,
) -> Result<()> {
    let patterns = ids.iter().map(|id| format!("/{}", id.as_str().replace('[', "\\[")));
    let (ignored, committed): (Vec<_>, Vec<_>) = patterns.partition(|_| project.manifest.ignore_copies);
    let were_ignored = keep_block(&folder.path.join(".gitignore"), IGNORE_START, ignored, Some("/.gitignore"), true)?;
    // A blank would end the pattern.
    let rules = committed.iter().map(|pattern| pattern.replace(' ', "[[:space:]]") + "/** -text").collect();
    let may_start = (has_written || were_ignored) && project.is_in_git();
    keep_block(&folder.path.join(".gitattributes"), ATTRIBUTES_START, rules, None, may_start).map(drop)
}

/// Makes the block hold exactly `rules`, after `if_alone` if the file has nothing else. Other lines stay as they are.
///
/// Says whether the file changed.
fn keep_block(path: &Path, start: &str, rules: Vec<String>, if_alone: Option<&str>, may_start: bool) -> Result<bool> {
    let needs_block = may_start && !rules.is_empty();
    let old = match optional(sys::read_regular(path, limits::LISTING_BYTES.max)) {
        Err(_) if !needs_block => return Ok(false),
        read => read.at("read", path)?.unwrap_or_default(),
    };
    let mut lines: Vec<_> = old.split_inclusive(|byte| *byte == b'\n').collect();
    let place = |marker| lines.iter().rposition(|line| text::decode(line).trim() == marker);
    match place(start).zip(place(END)).filter(|(start, end)| start < end) {
        Some((start, end)) => drop(lines.drain(start..=end)),
        None if !needs_block => return Ok(false),
        None => {}
    }
    let mut new = lines.concat();
    if !rules.is_empty() {
        let itself = if_alone.filter(|_| new.is_empty()).map(str::to_owned);
        let block = [start.to_owned()].into_iter().chain(itself).chain(rules).chain([END.to_owned()]);
        let ending = if old.ends_with(b"\r\n") { "\r\n" } else { "\n" };
        if !new.is_empty() && !new.ends_with(b"\n") {
            new.extend(ending.bytes());
        }
        new.extend(block.flat_map(|line| (line + ending).into_bytes()));
    }
    match new {
        new if new == old => Ok(false),
        new if new.is_empty() => fs::remove_file(path).at("remove", path).map(|()| true),
        new => sys::replace_file(path, &new).map(|()| true),
    }
}

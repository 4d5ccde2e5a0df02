//! The marked block in each skills folder's `.gitignore` that keeps copies, and nothing else, out of git.

use std::collections::BTreeSet;
use std::fs;

use super::Folder;
use crate::base::error::{IoContext, Result, optional};
use crate::base::{limits, sys, text};
use crate::model::SkillId;

const START: &str = "# skillhold:start (see `ignore-copies` in packs.toml)";
const END: &str = "# skillhold:end";

/// Makes the block of `folder` name exactly `ids`. Lines outside it stay as they are.
pub(super) fn ignore(folder: &Folder, ids: &BTreeSet<&SkillId>) -> Result<()> {
    let path = folder.path.join(".gitignore");
    let old = match optional(sys::read_regular(&path, limits::LISTING_BYTES.max)) {
        Err(_) if ids.is_empty() => return Ok(()),
        read => read.at("read", &path)?.unwrap_or_default(),
    };
    let mut lines: Vec<_> = old.split_inclusive(|byte| *byte == b'\n').collect();
    let place = |marker| lines.iter().rposition(|line| text::decode(line).trim() == marker);
    match place(START).zip(place(END)).filter(|(start, end)| start < end) {
        Some((start, end)) => drop(lines.drain(start..=end)),
        None if ids.is_empty() => return Ok(()),
        None => {}
    }
    let mut new = lines.concat();
    if !ids.is_empty() {
        let itself = new.is_empty().then(|| "/.gitignore".to_owned());
        let copies = ids.iter().map(|id| format!("/{}/", id.as_str().replace('[', "\\[")));
        let block = [START.to_owned()].into_iter().chain(itself).chain(copies).chain([END.to_owned()]);
        let ending = if new.ends_with(b"\r\n") { "\r\n" } else { "\n" };
        if !new.is_empty() && !new.ends_with(b"\n") {
            new.extend(ending.bytes());
        }
        new.extend(block.flat_map(|line| (line + ending).into_bytes()));
    }
    match new {
        new if new == old => Ok(()),
        new if new.is_empty() => fs::remove_file(&path).at("remove", &path),
        new => sys::replace_file(&path, &new),
    }
}

//! The folders that Claude Code could load for a name. An event gives a name, never a path.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use crate::base::error::{IoContext, Result, optional};
use crate::base::{limits, parallel, sys};
use crate::model::{SKILL_FILE, fold};
use crate::skill::Frontmatter;

/// A skill's folder that answers to a name.
#[derive(Debug)]
pub(super) struct FoundCopy {
    pub name: String,
    pub path: PathBuf,
}

/// The skills in `folder` that are called `name` or declare it. What a skill declares is read only if `may_declare`.
pub(super) fn answering(
    folder: &Path,
    name: &str,
    may_declare: impl Fn(&str) -> bool + Sync,
) -> Result<Vec<FoundCopy>> {
    let key = fold(name);
    let mut names = Vec::new();
    for entry in optional(folder.read_dir()).at("list", folder)?.into_iter().flatten() {
        let own = entry.at("list", folder)?.file_name();
        if own.to_str().is_none_or(|own| may_declare(own) || fold(own) == key) {
            names.push(own);
        }
    }
    names.sort_unstable();
    let candidate = |own: &std::ffi::OsString| {
        let (name, path) = (own.to_string_lossy().into_owned(), folder.join(own));
        (fold(&name) == key || declares(&path.join(SKILL_FILE), &key)).then_some(FoundCopy { name, path })
    };
    Ok(parallel::map(&names, candidate).into_iter().flatten().collect())
}

/// A file that cannot be read declares nothing: the agent cannot load it either.
pub(super) fn declares(file: &Path, key: &str) -> bool {
    let Ok((file, _)) = sys::open_regular(file).or_else(|_| sys::open_regular(&dunce::canonicalize(file)?)) else {
        return false;
    };
    let file = BufReader::with_capacity(2048, file.take(limits::SKILL_FILE_BYTES.max));
    let Ok(block) = Frontmatter::read_start(file) else { return false };
    // Parsing is the slow part. A name that is not spelt out can only be hidden by an escape.
    let first_word = key.split_whitespace().next().unwrap_or_default();
    if block.is_ascii() && !block.contains(&b'\\') {
        let lowered = block.to_ascii_lowercase();
        if memchr::memmem::find(&lowered, first_word.as_bytes()).is_none() {
            return false;
        }
    }
    let is_the_name = |field: &crate::skill::Field| {
        field.key.eq_ignore_ascii_case("name") && field.value.text().is_some_and(|name| fold(name) == key)
    };
    // Frontmatter past a limit could declare anything.
    Frontmatter::parse(&block).map_or(true, |head| head.fields().iter().any(is_the_name))
}

//! Changes an agent's settings, and keeps their order, indentation, line endings and numbers.

use std::fs;
use std::ops::Range;
use std::path::Path;

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use crate::base::error::{Error, IoContext, Result, optional};
use crate::base::{limits, sys, text};

/// Saves what `change` makes of the file's text, if anything, and says whether it did. A missing file is empty.
pub fn rewrite(path: &Path, change: impl FnOnce(&str) -> Result<Option<String>, String>) -> Result<bool> {
    let old = optional(sys::read_regular(path, limits::LISTING_BYTES.max)).at("read", path)?.unwrap_or_default();
    let old = text::decode(&old);
    let new = change(&old).map_err(|why| {
        Error::input(format!("did not change {}: {why}", text::path(path)))
            .hint("fix that file, then run the command again")
    })?;
    let Some(new) = new else { return Ok(false) };
    let new = if old.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new };
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).at("create", folder)?;
    sys::replace_file(path, new.as_bytes()).map(|()| true)
}

/// The JSON text `old` after `change`, unless that changes nothing. It must add no number.
pub fn edited(old: &str, change: impl FnOnce(&mut Value) -> Result<(), String>) -> Result<Option<String>, String> {
    let before: Value = match old.trim() {
        "" => json!({}),
        text => serde_json::from_str(text).map_err(|error| format!("it is not JSON, or has comments: {error}"))?,
    };
    let mut settings = before.clone();
    change(&mut settings)?;
    if settings == before {
        return Ok(None);
    }
    let indent =
        old.lines().map(|line| &line[..line.len() - line.trim_ascii_start().len()]).find(|own| !own.is_empty());
    let mut new = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent.unwrap_or("  ").as_bytes());
    settings.serialize(&mut Serializer::with_formatter(&mut new, formatter)).map_err(|error| error.to_string())?;
    let new = with_numbers_of(old, &text::decode(&new)) + "\n";
    if serde_json::from_str::<Value>(&new).ok() != Some(settings) {
        return Err("it has a duplicate key".to_owned());
    }
    Ok(Some(new))
}

/// The object at `key` of `settings`, which is made if it is missing.
pub fn object<'a>(settings: &'a mut Value, key: &str) -> Result<&'a mut serde_json::Map<String, Value>, String> {
    let value = settings.as_object_mut().ok_or("it is not a JSON object")?.entry(key).or_insert(json!({}));
    value.as_object_mut().ok_or_else(|| format!("its `{key}` is not a JSON object"))
}

/// Puts back the text of each number, which parsing may have rounded. None was added, so they pair up.
fn with_numbers_of(old: &str, new: &str) -> String {
    let (mut kept, mut done) = (String::new(), 0);
    for (theirs, ours) in numbers(old).into_iter().zip(numbers(new)) {
        kept.extend([&new[done..ours.start], &old[theirs]]);
        done = ours.end;
    }
    kept + &new[done..]
}

/// Where the numbers are in valid JSON.
fn numbers(json: &str) -> Vec<Range<usize>> {
    let (mut found, mut is_quoted, mut is_escaped) = (Vec::<Range<usize>>::new(), false, false);
    for (at, byte) in json.bytes().enumerate() {
        match (byte, found.last_mut()) {
            _ if is_escaped => is_escaped = false,
            (b'\\', _) => is_escaped = true,
            (b'"', _) => is_quoted = !is_quoted,
            _ if is_quoted => {}
            (b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E', Some(last)) if last.end == at => last.end += 1,
            (b'0'..=b'9' | b'-', _) => found.push(at..at + 1),
            _ => {}
        }
    }
    found
}

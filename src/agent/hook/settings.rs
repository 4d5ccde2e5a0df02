//! Merges the hook into Claude Code's `settings.json`.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use crate::base::error::{Error, IoContext, Result, optional};
use crate::base::{sys, text};
use crate::install::CLAUDE;
use crate::project::Project;

/// Each event, what it must match, and whether a failure of the hook itself is to block.
const EVENTS: [(&str, Option<&str>, bool); 3] = [
    ("PreToolUse", Some("Skill"), true),
    ("UserPromptExpansion", None, true),
    ("SessionStart", Some("startup|resume"), false),
];

/// Adds what is missing to the settings of the project, or of the user for their own set.
///
/// Gives the file, and whether it changed.
pub fn install(project: &Project) -> Result<(PathBuf, bool)> {
    project.require()?;
    let is_global = project.settings.global.is_some();
    let folder =
        if is_global { CLAUDE.user_folder(&project.settings) } else { Some(project.root.join(CLAUDE.project)) };
    let folder = folder.ok_or_else(|| Error::input("there is no home folder").hint("set HOME"))?;
    let written = folder.join("settings.json");
    let path = project.checkout().resolve(written)?;
    let old = optional(fs::read(&path)).at("read", &path)?.unwrap_or_default();
    // Claude Code lets an action through on any exit but 2, such as that of a missing program.
    let command = format!("skillhold hook claude{} || exit 2", if is_global { " -g" } else { "" });
    let new = merged(&text::decode(&old), &command).map_err(|why| {
        Error::input(format!("{} was left alone: {why}", text::path(&path))).hint("correct it, then run this again")
    })?;
    if let Some(new) = &new {
        let folder = path.parent().unwrap_or(&folder);
        fs::create_dir_all(folder).at("create", folder)?;
        sys::replace_file(&path, new.as_bytes())?;
    }
    Ok((path, new.is_some()))
}

/// The settings with each missing hook added, in their own order, indentation and line endings.
fn merged(old: &str, command: &str) -> Result<Option<String>, String> {
    let mut settings: Value = match old.trim() {
        "" => json!({}),
        text => serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?,
    };
    let hooks = settings.as_object_mut().ok_or("it is not an object")?.entry("hooks").or_insert(json!({}));
    let hooks = hooks.as_object_mut().ok_or("its `hooks` is not an object")?;
    let mut is_changed = false;
    for (event, matcher, blocks) in EVENTS {
        let groups = hooks.entry(event).or_insert(json!([])).as_array_mut();
        let groups = groups.ok_or_else(|| format!("its `hooks.{event}` is not a list"))?;
        if !groups.iter().any(|group| covers(group, matcher)) {
            let mut hook = json!({ "type": "command", "command": command });
            if blocks {
                hook["onFailure"] = "block".into();
            }
            groups.push(match matcher {
                Some(matcher) => json!({ "matcher": matcher, "hooks": [hook] }),
                None => json!({ "hooks": [hook] }),
            });
            is_changed = true;
        }
    }
    let indent =
        old.lines().map(|line| &line[..line.len() - line.trim_ascii_start().len()]).find(|own| !own.is_empty());
    let mut new = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent.unwrap_or("  ").as_bytes());
    settings.serialize(&mut Serializer::with_formatter(&mut new, formatter)).map_err(|error| error.to_string())?;
    let new = with_numbers_of(old, &text::decode(&new)) + "\n";
    if is_changed && serde_json::from_str::<Value>(&new).ok() != Some(settings) {
        return Err("it repeats a key".to_owned());
    }
    Ok(is_changed.then(|| if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new }))
}

/// Puts back the text of each number, which parsing may have rounded. The hooks bring none, so they pair up.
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

/// Whether a group already runs this hook, by any path and with any options, for all that `wanted` matches.
fn covers(group: &Value, wanted: Option<&str>) -> bool {
    let matcher = group["matcher"].as_str().unwrap_or_default();
    let has = |one: &str| matcher.split('|').any(|own| own.trim() == one);
    let is_ours = |command: &str| command.contains("skillhold") && command.contains("hook claude");
    let mut commands = group["hooks"].as_array().into_iter().flatten().filter_map(|hook| hook["command"].as_str());
    (matches!(matcher, "" | "*") || wanted.is_some_and(|wanted| wanted.split('|').any(has))) && commands.any(is_ours)
}

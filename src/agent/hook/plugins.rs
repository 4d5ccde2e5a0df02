//! The names that call into a plugin's copy. They are read from the copy, because an edit can add one.

use std::path::{Component, Path};

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::copies::declares;
use crate::base::{json, limits, sys};
use crate::model::{SKILL_FILE, fold};
use crate::skill::plugin::{CLAUDE_MANIFEST, listed};

/// Whether `name` could call a skill or a command of the plugin at `copy`.
///
/// Claude Code takes `PLUGIN:NAME`, where the manifest gives the first part, and also `NAME` alone.
pub(super) fn answers(copy: &Path, name: &str) -> bool {
    let bytes = sys::read_regular(&copy.join(CLAUDE_MANIFEST), limits::SKILL_FILE_BYTES.max).unwrap_or_default();
    let manifest: Value = json::parse(&bytes).unwrap_or_default();
    let key = fold(name);
    if let Some((plugin, _)) = key.split_once(':') {
        // A manifest that cannot be read could give any name.
        let is_unread = || manifest.is_null() && copy.join(CLAUDE_MANIFEST).symlink_metadata().is_ok();
        return manifest["name"].as_str().map_or_else(is_unread, |own| fold(own) == plugin);
    }
    let mut inline = manifest["commands"].as_object().into_iter().flat_map(|commands| commands.keys());
    inline.any(|own| fold(own) == key)
        || ["skills", "commands"].into_iter().any(|kind| {
            let places = listed(&manifest[kind]).iter().filter_map(Value::as_str).chain([kind]).map(Path::new);
            let is_inside =
                |place: &&Path| place.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            let walk = |place| WalkDir::new(copy.join(place)).follow_root_links(false);
            places.filter(is_inside).flat_map(walk).flatten().any(|entry| is_called(&entry, kind == "commands", &key))
        })
}

/// A link is not followed, so it could lead to anything.
fn is_called(entry: &DirEntry, is_command: bool, key: &str) -> bool {
    let path = entry.path();
    let own = if entry.file_name().eq_ignore_ascii_case(SKILL_FILE) {
        path.parent().and_then(Path::file_name)
    } else if is_command && path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("md")) {
        path.file_stem()
    } else {
        return entry.path_is_symlink();
    };
    entry.path_is_symlink() || own.is_some_and(|own| fold(&own.to_string_lossy()) == key) || declares(path, key)
}

//! Names each hook, server, module, program and permission of a plugin, wherever its manifest puts it.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::{MOST_LISTED, Uses, in_skill_file, possible_fields};
use crate::base::error::Result;
use crate::base::{json, limits, text};
use crate::model::{Entry, Grant, RelPath};
use crate::skill::Frontmatter;
use crate::skill::plugin::{PLACES, PluginFiles, is_prompt, listed};

/// Keys of a manifest that hold a table and only describe the plugin. Any other table may be a new way to act.
const DESCRIBING: [&str; 5] = ["author", "repository", "metadata", "interface", "experimental"];

/// Keys of a hook or a server that do not change what it runs.
const HARMLESS: [&str; 9] = [
    "type",
    "timeout",
    "async",
    "shell",
    "statusMessage",
    "description",
    "extensionToLanguage",
    "startupTimeout",
    "name",
];

/// Adds what the configuration in a file names.
type NameEach = fn(&mut JsonFile<'_>, &Value, &mut Uses);

/// A file of configuration, whose text gives each grant its line.
struct JsonFile<'a> {
    path: &'a RelPath,
    text: Cow<'a, str>,
    /// Where the last search ended. Values are visited in the order of the text.
    at: usize,
    searches: usize,
}

impl<'a> JsonFile<'a> {
    fn new(path: &'a RelPath, bytes: &'a [u8]) -> Self {
        Self { path, text: text::decode(bytes), at: 0, searches: 0 }
    }

    /// Adds a grant at the next line that has the string `word`, or else at the first line.
    fn add(&mut self, found: &mut Uses, grant: Grant, word: &str, detail: &str) {
        self.searches += 1;
        let written = Value::from(word).to_string();
        let next = || self.text[self.at..].find(&written).map(|at| self.at + at).or_else(|| self.text.find(&written));
        // Without a limit, the searches in a file of many grants would take quadratic time.
        let start = (self.searches <= MOST_LISTED).then(next).flatten();
        self.at = start.map_or(self.at, |start| start + written.len());
        found.add(grant, self.path, 1 + self.text[..start.unwrap_or(0)].matches('\n').count(), detail, false);
    }
}

/// Adds the grants of all but the plugin's `SKILL.md` files to `found`.
pub(super) fn find<B: AsRef<[u8]>>(
    plugin: &PluginFiles<'_>,
    mut read: impl FnMut(&Entry) -> Result<B>,
    found: &mut Uses,
) -> Result<()> {
    let mut read = |entry: &Entry| limits::SKILL_FILE_BYTES.check(entry.size, &entry.path).and_then(|()| read(entry));
    let manifest = &plugin.file.path;
    let manifest_bytes = read(plugin.file)?;
    let mut manifest_file = JsonFile::new(manifest, manifest_bytes.as_ref());
    match plugin.manifest.as_object() {
        Some(keys) => in_manifest(&mut manifest_file, keys, found),
        None => add(found, Grant::Plugins, manifest, &format!("{manifest}, which is not a JSON object")),
    }
    let configurations: [(&str, Grant, NameEach); 5] = [
        ("hooks", Grant::Hooks, hooks),
        ("mcpServers", Grant::Plugins, |file, value, found| servers("MCP server", file, value, found)),
        ("lspServers", Grant::Plugins, |file, value, found| servers("language server", file, value, found)),
        ("monitors", Grant::Plugins, monitors),
        ("settings", Grant::Plugins, settings),
    ];
    for (key, grant, name_each) in configurations {
        for value in plugin.written(key) {
            match value.as_str() {
                // A bundle on the web, or a file that only exists on the user's machine.
                Some(path) if !plugin.has_file(path) => {
                    manifest_file.add(found, grant, path, &format!("{key} from {path}"))
                }
                Some(_) => {}
                None => name_each(&mut manifest_file, value, found),
            }
        }
        for entry in plugin.files_of(key) {
            let is_small = entry.size <= limits::SKILL_FILE_BYTES.max;
            let bytes = is_small.then(|| read(entry)).transpose()?;
            match bytes.and_then(|bytes| Some((json::parse::<Value>(bytes.as_ref()).ok()?, bytes))) {
                Some((value, bytes)) => name_each(&mut JsonFile::new(&entry.path, bytes.as_ref()), &value, found),
                None => add(found, grant, &entry.path, &format!("{key} in {}", entry.path)),
            }
        }
    }
    for entry in plugin.vendor_hooks() {
        add(found, Grant::Hooks, &entry.path, entry.path.as_str());
    }
    for (key, noun) in [("bin", "program"), ("workflows", "workflow")] {
        for entry in plugin.files_of(key).into_iter().filter(|entry| entry.executable || !is_prompt(&entry.path)) {
            add(found, Grant::Plugins, &entry.path, &format!("{noun} {}", entry.path));
        }
    }
    let mut commands = plugin.files_of("commands");
    commands.retain(|entry| is_prompt(&entry.path));
    for command in plugin.written("commands").filter_map(Value::as_object).flat_map(Map::values) {
        let source = command["source"].as_str().filter(|path| plugin.has_file(path));
        commands.extend(source.map(|path| plugin.files_at(path)).unwrap_or_default());
        in_skill_file(&Grant::ALL, manifest, command["content"].as_str().unwrap_or_default().as_bytes(), found)?;
        listed(&command["allowedTools"]).iter().for_each(|tool| add(found, Grant::Tools, manifest, &plain(tool)));
    }
    commands.sort_by_key(|entry| &entry.path);
    commands.dedup_by_key(|entry| &entry.path);
    for entry in commands {
        in_skill_file(&Grant::ALL, &entry.path, read(entry)?.as_ref(), found)
            .map_err(|error| error.about(&entry.path))?;
    }
    for entry in plugin.files_of("agents").into_iter().filter(|entry| is_prompt(&entry.path)) {
        let head = Frontmatter::parse(read(entry)?.as_ref()).map_err(|error| error.about(&entry.path))?;
        in_subagent(&entry.path, &head, found);
    }
    Ok(())
}

fn add(found: &mut Uses, grant: Grant, path: &RelPath, detail: &str) {
    found.add(grant, path, 1, detail, false);
}

/// The keys that bring other plugins, ask the user for values, or are not known.
fn in_manifest(file: &mut JsonFile<'_>, keys: &Map<String, Value>, found: &mut Uses) {
    let experimental = keys.get("experimental").and_then(Value::as_object);
    for (key, value) in keys.iter().chain(experimental.into_iter().flatten()) {
        let is_known = DESCRIBING.contains(&key.as_str()) || PLACES.iter().any(|place| place.0 == key);
        let has_table = listed(value).iter().any(|item| item.as_object().is_some_and(|table| !table.is_empty()));
        if !is_known && (has_table || (matches!(key.as_str(), "dependencies" | "modules") && !listed(value).is_empty()))
        {
            file.add(found, Grant::Plugins, key, &format!("{key}: {value}"));
        }
    }
}

fn hooks(file: &mut JsonFile<'_>, table: &Value, found: &mut Uses) {
    let Some(events) = table.as_object() else { return add(found, Grant::Hooks, file.path, &plain(table)) };
    for (key, value) in events {
        match key.as_str() {
            "description" | "$schema" if value.is_string() => {}
            "hooks" => listed(value).iter().for_each(|inner| hooks(file, inner, found)),
            "modules" => {
                for module in listed(value) {
                    file.add(
                        found,
                        Grant::Plugins,
                        module.as_str().unwrap_or(key),
                        &format!("module {}", plain(module)),
                    );
                }
            }
            event => {
                for group in listed(value) {
                    let matcher = group["matcher"].as_str().map(|matcher| format!(" ({matcher})")).unwrap_or_default();
                    for hook in listed(group.get("hooks").unwrap_or(group)) {
                        let word = hook["command"].as_str().unwrap_or(event);
                        file.add(found, Grant::Hooks, word, &format!("{event:.80}{matcher:.200}: {}", what_runs(hook)));
                    }
                }
            }
        }
    }
}

fn servers(noun: &str, file: &mut JsonFile<'_>, table: &Value, found: &mut Uses) {
    let Some(named) = table.as_object() else {
        return add(found, Grant::Plugins, file.path, &format!("{noun} {}", plain(table)));
    };
    for (name, server) in named {
        match name.as_str() {
            "$schema" if server.is_string() => {}
            "mcpServers" | "lspServers" => servers(noun, file, server, found),
            _ => file.add(found, Grant::Plugins, name, &format!("{noun} {name}: {}", what_runs(server))),
        }
    }
}

fn monitors(file: &mut JsonFile<'_>, list: &Value, found: &mut Uses) {
    for monitor in listed(list) {
        file.add(
            found,
            Grant::Plugins,
            monitor["command"].as_str().unwrap_or("command"),
            &format!("monitor {}", what_runs(monitor)),
        );
    }
}

fn settings(file: &mut JsonFile<'_>, table: &Value, found: &mut Uses) {
    for (key, value) in table.as_object().into_iter().flatten() {
        file.add(found, Grant::Plugins, key, &format!("setting {key}: {value}"));
    }
}

fn in_subagent(path: &RelPath, head: &Frontmatter, found: &mut Uses) {
    for field in possible_fields(head).into_iter().filter(|field| !field.value.is_empty()) {
        let grant = match field.key.to_ascii_lowercase().as_str() {
            "hooks" => Grant::Hooks,
            "mcpservers" | "permissionmode" => Grant::Plugins,
            _ => continue,
        };
        found.add(grant, path, field.line, &format!("subagent {path} with {}: {}", field.key, field.value), false);
    }
}

/// The command or address of a hook or a server, then whatever else bears on what it does.
fn what_runs(value: &Value) -> String {
    let Some(mut rest) = value.as_object().cloned() else { return plain(value) };
    rest.retain(|key, _| !HARMLESS.contains(&key.as_str()));
    let main: Vec<_> = ["command", "args", "url"].into_iter().filter_map(|key| rest.shift_remove(key)).collect();
    let rest = (!rest.is_empty()).then(|| Value::from(rest).to_string());
    main.iter().flat_map(listed).map(plain).chain(rest).collect::<Vec<_>>().join(" ")
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

//! Merges the hook into Claude Code's `settings.json`.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::agent::json_file;
use crate::base::error::{Error, Result};
use crate::install::CLAUDE;
use crate::project::Project;

/// Each event, what it must match, and whether a failure of the hook itself is to block.
const EVENTS: [(&str, Option<&str>, bool); 4] = [
    ("PreToolUse", Some("Skill"), true),
    ("PreToolUse", Some("Agent"), true),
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
    let folder = folder.ok_or_else(|| Error::input("there is no home directory").hint("set HOME"))?;
    let written = folder.join("settings.json");
    let path = project.checkout().resolve(written)?;
    let changed = json_file::rewrite(&path, |old| json_file::edited(old, |settings| merge(settings, is_global)))?;
    Ok((path, changed))
}

/// Claude Code lets an action through on any exit but 2, so every failure of the program has to become that.
fn plain_command(is_global: bool) -> String {
    format!("skillhold hook claude{} || exit 2", if is_global { " -g" } else { "" })
}

/// The same, but where the program is missing, it blocks only the ids in the lock, and a pinned plugin's own names.
fn gate_command(is_global: bool) -> String {
    let (root, claude) = match is_global {
        true if cfg!(windows) => ("$APPDATA/skillhold", "${CLAUDE_CONFIG_DIR:-$HOME/.claude}"),
        true => ("${XDG_CONFIG_HOME:-$HOME/.config}/skillhold", "${CLAUDE_CONFIG_DIR:-$HOME/.claude}"),
        false => ("${CLAUDE_PROJECT_DIR:-.}", "${CLAUDE_PROJECT_DIR:-.}/.claude"),
    };
    let name = r#"$(sed -nE 's/.*"(skill|command_name)": *"[ /]*([^":]*[^": ]).*/\2/p')"#;
    let ids = format!(r#"sed -n 's/ = {{ path.*//p' "{root}/packs.lock" | tr -d '"'"#);
    let holds = r#"[ -e "$d/skills/$n/SKILL.md" ] || [ -e "$d/commands/$n.md" ] && echo "$n""#;
    let is_locked =
        format!(r#"{ids} | while read -r p; do echo "$p"; d="{claude}/skills/$p"; {holds}; done | grep -qixF -- "$n""#);
    format!(
        "if command -v skillhold >/dev/null; then {}; elif n={name}; {is_locked}; \
         then echo \"$n is pinned, and skillhold is not on PATH to check it\" >&2; exit 2; fi",
        plain_command(is_global)
    )
}

/// Adds each missing hook, and brings one that release 0.1.0 wrote up to date.
fn merge(settings: &mut Value, is_global: bool) -> Result<(), String> {
    if settings["disableAllHooks"] == true {
        return Err("it sets `disableAllHooks`, so Claude Code would not run the hook".to_owned());
    }
    let (hooks, plain) = (json_file::object(settings, "hooks")?, plain_command(is_global));
    for (event, matcher, blocks) in EVENTS {
        let groups = hooks.entry(event).or_insert(json!([])).as_array_mut();
        let groups = groups.ok_or_else(|| format!("its `hooks.{event}` is not a list"))?;
        let command = if blocks { gate_command(is_global) } else { plain.clone() };
        let written = groups.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()).flatten();
        written.filter(|hook| hook["command"] == plain).for_each(|hook| hook["command"] = command.as_str().into());
        if !groups.iter().any(|group| covers(group, matcher)) {
            let mut hook = json!({ "type": "command", "command": command });
            if blocks {
                hook["onFailure"] = "block".into();
            }
            groups.push(match matcher {
                Some(matcher) => json!({ "matcher": matcher, "hooks": [hook] }),
                None => json!({ "hooks": [hook] }),
            });
        }
    }
    Ok(())
}

/// Whether a group already runs this hook, by any path and with any options, for all that `wanted` matches.
fn covers(group: &Value, wanted: Option<&str>) -> bool {
    let matcher = group["matcher"].as_str().unwrap_or_default();
    let has = |one: &str| matcher.split('|').any(|own| own.trim() == one);
    let is_ours = |command: &str| command.contains("skillhold") && command.contains("hook claude");
    let mut commands = group["hooks"].as_array().into_iter().flatten().filter_map(|hook| hook["command"].as_str());
    (matches!(matcher, "" | "*") || wanted.is_some_and(|wanted| wanted.split('|').any(has))) && commands.any(is_ours)
}

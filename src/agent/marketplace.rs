//! A marketplace of the project's pinned plugins, for sites whose managed settings let Claude Code load nothing else.
//!
//! It only points at the copies in `.claude/skills`, which are read in place.

use serde_json::{Value, json};

use super::json_file;
use crate::base::error::{Error, IoContext, Result};
use crate::base::remedy::Remedy;
use crate::base::{json, text};
use crate::install::Disabled;
use crate::project::{Project, tidy_path};

const FILE: &str = ".claude/.claude-plugin/marketplace.json";
const SETTINGS: &str = ".claude/settings.json";

/// The `owner` that tells a file that skillhold wrote from the project's own.
const OWNER: &str = "skillhold";

/// The marketplace that `local-marketplace` asks for.
fn wanted(project: &Project) -> Option<Value> {
    let name = project.manifest.local_marketplace.as_ref().filter(|_| project.settings.global.is_none())?;
    let units = project.lock.packs.values().flat_map(|pack| &pack.pin.units);
    let ids = units.filter(|(_, unit)| unit.is_plugin() && !unit.standard).map(|(id, _)| id.as_str());
    // These files are committed, so what one user disables stays in them.
    let (Disabled(disabled), old) = (Disabled::load(project).unwrap_or_default(), written(project).ok().flatten());
    let listed = old.iter().flat_map(|old| old["plugins"].as_array()).flatten();
    let stays = |id: &str| disabled.contains(id) && listed.clone().any(|plugin| plugin["name"] == id);
    let copied = ids.filter(|id| project.root.join(".claude/skills").join(id).is_dir() || stays(id));
    let plugins: Value = copied.map(|id| json!({ "name": id, "source": format!("./skills/{id}") })).collect();
    Some(json!({ "name": name, "owner": { "name": OWNER }, "plugins": plugins }))
}

/// What the file says, if there is one. It is null if that is not JSON.
fn written(project: &Project) -> Result<Option<Value>> {
    Ok(project.checkout().read_bytes(FILE)?.map(|bytes| json::parse(&bytes).unwrap_or_default()))
}

/// Writes or removes the marketplace, and its keys in Claude Code's settings, as the manifest says.
pub fn keep(project: &Project) -> Result<()> {
    let is_ours = |old: &Value| old["owner"]["name"] == OWNER;
    let (new, old) = match (wanted(project), written(project)) {
        (None, Ok(Some(old))) if is_ours(&old) => (None, Some(old)),
        (None, _) => return Ok(()),
        (Some(_), Ok(Some(old))) if !is_ours(&old) => {
            return Err(Error::input(format!("did not change {FILE}, because skillhold did not write it"))
                .hint("move it away, or remove `local-marketplace` from packs.toml"));
        }
        (new, old) => (new, old?),
    };
    let (file, settings) = (project.checkout().resolve(FILE)?, project.checkout().resolve(SETTINGS)?);
    json_file::rewrite(&settings, |text| {
        json_file::edited(text, |settings| enable(settings, old.as_ref(), new.as_ref()))
    })?;
    match new {
        Some(new) => {
            json_file::rewrite(&file, |_| Ok((old.as_ref() != Some(&new)).then(|| format!("{new:#}\n")))).map(drop)
        }
        None => std::fs::remove_file(&file).at("remove", &file),
    }
}

/// Takes the keys of `old` out of the settings, and puts those of `new` in. A plugin that was switched off stays off.
fn enable(settings: &mut Value, old: Option<&Value>, new: Option<&Value>) -> Result<(), String> {
    let keys = |marketplace: Option<&Value>| {
        let (name, plugins) = marketplace.map_or((None, None), |own| (own["name"].as_str(), own["plugins"].as_array()));
        let key = |plugin: &Value| Some(format!("{}@{}", plugin["name"].as_str()?, name?));
        (name.map(str::to_owned), plugins.into_iter().flatten().filter_map(key).collect::<Vec<_>>())
    };
    let ((old_name, old_keys), (name, keys)) = (keys(old), keys(new));
    let known = json_file::object(settings, "extraKnownMarketplaces")?;
    let is_ours = |entry: &Value| entry["source"]["path"].as_str().map(tidy_path) == Some(".claude");
    known.retain(|own, entry| Some(own) == name.as_ref() || Some(own) != old_name.as_ref() || !is_ours(entry));
    let ours = json!({ "source": { "source": "directory", "path": "./.claude" } });
    if let Some(name) = name.filter(|name| !is_ours(known.entry(name).or_insert(ours))) {
        return Err(format!(
            "it has another marketplace called `{}`, the name that `local-marketplace` gives",
            text::line(&name)
        ));
    }
    let enabled = json_file::object(settings, "enabledPlugins")?;
    enabled.retain(|key, _| keys.contains(key) || !old_keys.contains(key));
    for key in keys {
        enabled.entry(key).or_insert(true.into());
    }
    Ok(())
}

/// Refuses a marketplace that says anything else than [`keep`] writes. An entry could add hooks to its plugin.
pub fn check(project: &Project) -> Result<()> {
    match wanted(project) {
        Some(wanted) if written(project)?.as_ref() != Some(&wanted) => {
            Err(Error::mismatch(format!("{FILE} does not match the pinned plugins")).hint(Remedy::Sync))
        }
        _ => Ok(()),
    }
}

//! `remove`: unpins packs or single skills, and takes away their unchanged copies.

use std::collections::BTreeSet;

use super::change::{Change, Reading, Request};
use super::outcome::Outcome;
use crate::base::error::Result;
use crate::base::events::Observer;
use crate::catalog::Catalog;
use crate::install;
use crate::project::{Settings, tidy_path};

/// Removes each pack, or else each skill, that `names` names.
pub fn remove(
    settings: Settings,
    names: &[String],
    install: install::Options,
    observer: &dyn Observer,
) -> Result<Outcome> {
    let mut change = Change::begin(settings, Reading::AsWritten, observer)?;
    change.before.require()?;
    change.require_unlocked("remove")?;
    let project = &change.before;
    let (mut packs, mut skills) = (BTreeSet::new(), Vec::new());
    for name in names {
        match project.pack_name(name) {
            Ok(pack) => packs.extend([pack]),
            Err(unknown) => skills.push(Catalog::new(project).find(name)?.ok_or(unknown)?),
        }
    }
    for skill in &skills {
        let (pin, path) = (skill.pin, skill.locked.path.as_str());
        if pin.skills().all(|own| skills.iter().any(|leaving| leaving.id == own.id)) {
            packs.insert(pin.name);
            continue;
        }
        let mut table = change.editor.pack(pin.name)?;
        let means_it = |pattern: &str| pattern == skill.id.as_str() || pattern == path;
        match &pin.pack.choice.skills {
            // Only a list of plain ids is sure to lose the skill by losing an entry.
            Some(chosen)
                if chosen.iter().all(|entry| {
                    pin.skills().any(|own| entry == own.id.as_str() || entry == own.locked.path.as_str())
                }) =>
            {
                table.retain("skills", |pattern| !means_it(tidy_path(pattern)));
            }
            _ => table.extend("exclude", [path]),
        }
    }
    for pack in &packs {
        change.editor.remove_pack(pack);
    }
    let only = packs.into_iter().chain(skills.iter().map(|skill| skill.pin.name)).cloned().collect();
    change.settle(Request { only: Some(only), install, ..Request::default() })
}

//! `allow --writable`: declares the paths that skills may keep in their own folders.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::install::{self, writable_in};
use crate::plan::{LockReading, Plan, Transaction};
use crate::project::{Settings, writable_entry};

/// A change of `writable`.
#[derive(Debug, Clone, Default)]
pub struct Writable {
    /// Each is `ID/PATH`, where both parts may be globs.
    pub paths: Vec<String>,
    /// Whether to take them back.
    pub revoke: bool,
    /// How copies are installed.
    pub install: install::Options,
}

/// Plans to change `writable` in each pack that has a skill which a path is about.
pub fn writable(settings: Settings, options: Writable, observer: &dyn Observer) -> Result<Plan> {
    Transaction::edit(settings, LockReading::AsWritten, observer)?.plan(observer, |fetcher, intent| {
        fetcher.project.require()?;
        let mut packs = BTreeSet::new();
        for typed in &options.paths {
            let (entry, mut is_found) = (writable_entry(typed)?, false);
            for (name, spec) in &mut intent.request.manifest.packs {
                let mut ids = fetcher.project.lock.packs.get(name).into_iter().flat_map(|pack| pack.pin.units.keys());
                let is_about_it = if options.revoke {
                    spec.writable.remove(&entry)
                } else {
                    ids.any(|id| writable_in(&entry, id).is_some())
                };
                if is_about_it {
                    spec.writable.extend((!options.revoke).then(|| entry.clone()));
                    packs.insert(name.clone());
                    is_found = true;
                }
            }
            let entry = text::line(&entry);
            match (is_found, options.revoke) {
                (true, _) => {}
                (false, true) => {
                    return Err(Error::input(format!("no pack has `{entry}` under `writable`"))
                        .hint("write it exactly as it is in packs.toml"));
                }
                (false, false) => {
                    return Err(Error::input(format!("`{entry}` does not start with the id of a pinned skill"))
                        .hint(Remedy::SearchSkills));
                }
            }
        }
        (intent.request.only, intent.chores.install) = (Some(packs), options.install);
        Ok(())
    })
}

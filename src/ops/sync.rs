//! `sync`: makes the lock follow the manifest, and the store and the copies follow the lock.

use super::change::{Change, Reading, Request};
use super::outcome::Outcome;
use crate::base::error::Result;
use crate::base::events::Observer;
use crate::install;
use crate::model::Consent;
use crate::project::Settings;

/// How to sync.
#[derive(Debug, Clone, Default)]
pub struct Sync {
    /// Rebuild the lock from the manifest, at the commits that it records.
    pub relock: bool,
    /// Consent to the grants that a changed `rev` brings.
    pub allow: Vec<Consent>,
    /// How copies are installed.
    pub install: install::Options,
}

/// Syncs the project that `settings` finds.
pub fn sync(settings: Settings, options: Sync, observer: &dyn Observer) -> Result<Outcome> {
    let change =
        Change::begin(settings, if options.relock { Reading::CommitsOnly } else { Reading::AsWritten }, observer)?;
    change.before.require()?;
    if options.relock {
        change.require_unlocked("sync --relock")?;
    }
    change.settle(Request { allow: options.allow, install: options.install, ..Request::default() })
}

//! Where a locked pack's missing objects are fetched from.

use super::change::{Change, access};
use crate::base::error::{ErrorKind, Result};
use crate::catalog::Pin;
use crate::git::{Access, Remote};
use crate::model::PackName;
use crate::pin::{self, Nominations};
use crate::project::{LockedPack, Project};

/// Makes the store whole for one pack, and gives the number of files that were fetched.
pub(super) fn restore_pack(
    change: &Change<'_>,
    project: &Project,
    name: &PackName,
    pack: &LockedPack,
) -> Result<usize> {
    // A source that policy refuses is never contacted.
    let admitted = change.gate.admit_source(&pack.git);
    let access = Access { offline: project.settings.offline || admitted.is_err(), ..access(project, change.observer) };
    pin::restore(&change.writer, &mut Remote::new(&pack.git, access), pack, &Nominations::new()).map_err(|error| {
        let error = admitted.err().unwrap_or(error).about(name);
        match first_damage(project, name, pack).filter(|_| access.offline && error.kind() == ErrorKind::Mismatch) {
            Some(damage) => error.also(damage),
            None => error,
        }
    })
}

fn first_damage(project: &Project, name: &PackName, pack: &LockedPack) -> Option<String> {
    let mut skills = Pin::current(&project.store, name, pack).ok()?.skills();
    skills.find_map(|skill| skill.files().and_then(|files| files.check()).err()).map(|error| error.to_string())
}

/// Called once the lock is saved, with the store still held: tells the store what to keep.
pub(super) fn remember(_change: &Change<'_>, _project: &Project, _repinned: &[PackName]) {}

/// Where a change looks for objects before it asks git.
#[derive(Default)]
pub(super) struct Supply {}

//! The lock entries that this user has already proved from their commits.
//!
//! A proof is a fact about an entry's digest, so it stays true. Knowing it spares `sync` its SHA-1
//! pass; every stored file is still hashed against the lock. The marks are kept apart from the store
//! and the project, since either may come from a stranger.

use std::path::PathBuf;

use super::restore;
use crate::base::parallel;
use crate::base::sys::{self, Mode};
use crate::catalog::Pin;
use crate::model::PackName;
use crate::project::{LockedPack, Project};

fn mark(project: &Project, pack: &LockedPack) -> Option<PathBuf> {
    Some(project.settings.state.as_ref()?.join("proved").join(&*pack.digest().hex()))
}

/// Notes that `pack` was just restored or pinned. Failing to costs only time.
pub fn note(project: &Project, pack: &LockedPack) {
    if let Some(mark) = mark(project, pack).filter(|mark| !mark.exists()) {
        let folder = mark.parent().unwrap_or(&mark);
        let _ = sys::create_private_dir(folder).and_then(|()| sys::create_new(&mark, Mode::Private));
    }
}

/// Whether `pack` was proved before.
pub fn is_proved(project: &Project, pack: &LockedPack) -> bool {
    mark(project, pack).is_some_and(|mark| mark.exists())
}

/// Whether `pack` was proved before, and the store still has all of it.
pub(super) fn is_whole(project: &Project, name: &PackName, pack: &LockedPack) -> bool {
    let is_proved = is_proved(project, pack);
    let Some(pin) = Pin::current(&project.store, name, pack).ok().filter(|_| is_proved) else { return false };
    let parts = pin
        .revisions()
        .flat_map(|pin| [None].into_iter().chain(pin.skills_and_builds().map(Some)).map(move |skill| (pin, skill)));
    let sound = parallel::map(&parts.collect::<Vec<_>>(), |(pin, skill)| match skill {
        Some(skill) if skill.locked.patch.is_some() => {
            skill.locked.patch.is_some_and(|patch| project.store.file(patch).is_ok())
                && [skill.upstream_files(), skill.files()]
                    .into_iter()
                    .all(|files| files.and_then(|files| files.check()).is_ok())
        }
        Some(skill) => skill.files().and_then(|files| files.check()).is_ok(),
        None => {
            restore::has_listing(&project.store, pin.revision, &pack.choice)
                && pin.shared().and_then(|files| files.check()).is_ok()
                && project.store.index().exists()
        }
    });
    !sound.contains(&false)
}

//! The lock entries that an earlier run in this project proved from their commits.
//!
//! A proof is a fact about an entry's digest, so it stays true. Knowing it spares a `sync` with
//! nothing to do its SHA-1 pass; every stored file is still hashed against the lock.

use crate::base::{parallel, sys};
use crate::catalog::Pin;
use crate::git::Snapshot;
use crate::model::{Digest, PackName};
use crate::pack::PLUGIN_MANIFEST;
use crate::project::Project;
use crate::store::{Fault, Store};

/// A mark for each proved entry, each on a line.
pub(super) struct Proved(String);

impl Proved {
    /// A record that cannot be read is empty, which costs only time.
    pub fn load(project: &Project) -> Self {
        let bytes = sys::read_regular(&project.local_path("state").join("proved"), 1 << 20).unwrap_or_default();
        Self(String::from_utf8(bytes).unwrap_or_default())
    }

    /// Marks name the project's folder, so that a record that came with a clone counts for nothing.
    fn mark(project: &Project, entry: Digest) -> String {
        let named = [entry.as_bytes(), project.root.as_os_str().as_encoded_bytes()].concat();
        format!("{}\n", Digest::in_domain("skillhold proved v1", &named).hex())
    }

    /// Whether the pack was proved before, and the store still has all of it.
    pub fn is_whole(&self, project: &Project, name: &PackName) -> bool {
        let Some(pin) = project.lock.packs.get(name).and_then(|pack| Pin::current(&project.store, name, pack).ok())
        else {
            return false;
        };
        if !self.0.contains(&Self::mark(project, pin.pack.digest())) {
            return false;
        }
        let parts: Vec<_> = pin
            .revisions()
            .flat_map(|pin| [None].into_iter().chain(pin.skills().map(Some)).map(move |skill| (pin, skill)))
            .collect();
        let sound = parallel::map(&parts, |(pin, skill)| match skill {
            Some(skill) => skill.files().and_then(|files| files.check()).is_ok(),
            None => {
                project.store.snapshot(pin.revision.commit).is_ok_and(|snapshot| is_plain(&project.store, &snapshot))
                    && pin.shared().and_then(|files| files.check()).is_ok()
                    && project.store.index().exists()
            }
        });
        !sound.contains(&false)
    }

    /// Records the packs that were just restored or pinned, if the project keeps local state at all.
    pub fn save(&self, project: &Project, is_new: impl Fn(&PackName) -> bool) {
        let marks = project.lock.packs.iter().map(|(name, pack)| (name, Self::mark(project, pack.digest())));
        let text: String =
            marks.filter(|(name, mark)| is_new(name) || self.0.contains(mark)).map(|(_, mark)| mark).collect();
        if text != self.0 && project.local_path("state").is_dir() {
            let _ = project
                .create_local_dir("state")
                .and_then(|dir| sys::replace_file(&dir.join("proved"), text.as_bytes()));
        }
    }
}

/// Only the full walk knows which links a proof reads, and only it clears a damaged `plugin.json`.
fn is_plain(store: &Store, snapshot: &Snapshot) -> bool {
    let is_sound = |(_, id)| matches!(store.blob(id), Ok(_) | Err(Fault::Missing));
    !snapshot.has_links() && snapshot.at(PLUGIN_MANIFEST).is_none_or(is_sound)
}

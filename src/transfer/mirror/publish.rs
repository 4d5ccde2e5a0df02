//! Exports to a mirror. A bundle is always there before an index names it.
//!
//! A pack is one whole bundle, or that of an earlier export and one with what differs from it.
//! So an update sends little, and a restore never needs more than two.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Seek;
use std::path::Path;

use super::folder::FolderMirror;
use super::index::base_index;
#[cfg(feature = "oci")]
use super::registry::Registry;
use super::{Bundle, LATEST, MirrorIndex, MirrorWriter, check_reachable, commit_index, selection};
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::catalog::Pin;
use crate::git::Access;
use crate::net::{Failure, retry};
use crate::transfer::archive::{read_inventory, write};
use crate::transfer::{Contents, Inventory, Place, Written};

/// Sends what the mirror at `place` lacks of `contents`.
pub fn publish(place: &Place, contents: Contents<'_>, access: Access<'_>) -> Result<Written> {
    check_reachable(place, access)?;
    let mirror: Box<dyn MirrorWriter> = match place {
        Place::Folder(root) => Box::new(FolderMirror::create(root, access.observer)?),
        #[cfg(feature = "oci")]
        Place::Registry(image) => Box::new(Registry::writable(image)?),
        _ => {
            return Err(
                Error::input("cannot export to an http(s) address").hint("export to a directory, and upload that")
            );
        }
    };
    let mut export =
        Publisher { mirror: mirror.as_ref(), contents, subject: place.to_string(), sent: Written::default() };
    contents.pins.iter().try_for_each(|pin| export.pack(pin))?;
    let project_files = export.send(NewBundle::of(Contents { pins: &[], ..contents })?)?;
    // Nothing but skillhold's own index is replaced: the tag could be an image's.
    let old = export.ask(|mirror| mirror.index(LATEST));
    let old = if place.path().is_some() { unless_damaged(old) } else { old.map_err(|e| e.hint("use another tag")) }?;
    export.put_index(LATEST, old.as_ref(), &MirrorIndex::new(vec![project_files]))?;
    Ok(export.sent)
}

/// A bundle that has not been sent.
struct NewBundle {
    bundle: Bundle,
    file: File,
    files: usize,
}

impl NewBundle {
    fn of(contents: Contents<'_>) -> Result<Self> {
        let folder = std::env::temp_dir();
        let mut file = tempfile::tempfile().at("write in", &folder)?;
        let files = write(&file, &folder, contents)?.files;
        Ok(Self { bundle: file.rewind().and_then(|()| Bundle::of(&file)).at("read in", &folder)?, file, files })
    }
}

struct Publisher<'a> {
    mirror: &'a dyn MirrorWriter,
    contents: Contents<'a>,
    subject: String,
    sent: Written,
}

/// Damage is mended by writing again. A newer format is left alone.
fn unless_damaged<T>(read: Result<Option<T>>) -> Result<Option<T>> {
    read.or_else(|error| if error.kind() == ErrorKind::Mismatch { Ok(None) } else { Err(error) })
}

impl Publisher<'_> {
    fn ask<T>(&self, request: impl Fn(&dyn MirrorWriter) -> Result<T, Failure>) -> Result<T> {
        retry(self.contents.observer, &self.subject, || request(self.mirror)).map_err(Failure::into_error)
    }

    fn index(&self, name: &str) -> Result<Option<MirrorIndex>> {
        unless_damaged(self.ask(|mirror| mirror.index(name)))
    }

    fn put_index(&self, name: &str, old: Option<&MirrorIndex>, new: &MirrorIndex) -> Result<()> {
        if old == Some(new) { Ok(()) } else { self.ask(|mirror| mirror.put_index(name, new)) }
    }

    fn send(&mut self, NewBundle { bundle, file, files }: NewBundle) -> Result<Bundle> {
        if !self.ask(|mirror| mirror.has(&bundle))? {
            self.ask(|mirror| {
                mirror.put(&bundle, (&file).rewind().map(|()| &file).at("read", Path::new("a bundle"))?)
            })?;
            self.sent = Written { files: self.sent.files + files, bytes: self.sent.bytes + bundle.size };
        }
        Ok(bundle)
    }

    fn pack(&mut self, pin: &Pin<'_>) -> Result<()> {
        let (key, current) = (selection(pin.pack), pin.revision.commit);
        let old = self.index(&commit_index(current))?;
        let listed = old.iter().flat_map(|index| &index.layers).filter(|bundle| bundle.serves(&key));
        let mut bundles: Vec<_> = listed.cloned().collect();
        let present = bundles.iter().map(|bundle| self.ask(|mirror| mirror.has(bundle))).collect::<Result<Vec<_>>>()?;
        if bundles.is_empty() || present.contains(&false) {
            bundles = self.new_bundles(pin)?;
        }
        for commit in pin.revisions().map(|pin| pin.revision.commit).collect::<BTreeSet<_>>() {
            let name = commit_index(commit);
            let old = if commit == current { old.clone() } else { self.index(&name)? };
            let mut new = old.clone().unwrap_or_else(|| MirrorIndex::new(Vec::new()));
            new.assign(&key, &bundles);
            self.put_index(&name, old.as_ref(), &new)?;
        }
        Ok(())
    }

    fn new_bundles(&mut self, pin: &Pin<'_>) -> Result<Vec<Bundle>> {
        let draft =
            |held| NewBundle::of(Contents { project_files: None, pins: &[*pin], held: Some(held), ..self.contents });
        let (name, nothing) = (base_index(&pin.pack.source), Inventory::default());
        let (old, whole) = (self.index(&name)?, draft(&nothing)?);
        if let Some(base) = old.as_ref().and_then(|index| index.layers.first())
            && base.digest != whole.bundle.digest
            // Otherwise most of each download would be thrown away.
            && base.size / 2 < whole.bundle.size
            && self.ask(|mirror| mirror.has(base))?
            && let Some(held) = unless_damaged(self.ask(|mirror| read_inventory(mirror.open(base)?)).map(Some))?
            && let change = draft(&held)?
            && change.bundle.size < whole.bundle.size / 2
        {
            return Ok(vec![self.send(change)?, base.clone()]);
        }
        let bundles = vec![self.send(whole)?];
        self.put_index(&name, old.as_ref(), &MirrorIndex::new(bundles.clone()))?;
        Ok(bundles)
    }
}

//! Takes over the lock of an archive or a mirror, in a folder that has none.
//!
//! The manifest is written afresh from that lock, key by key. So policy, signers, consent, mirrors
//! and folders cannot come along, and neither can any key that is added in future.

use super::check_expected;
use crate::base::error::{Error, Result};
use crate::base::events::Level;
use crate::base::text;
use crate::install::Agent;
use crate::model::{Digest, PackName};
use crate::ops::change::Change;
use crate::ops::restore;
use crate::project::{Editor, LockedPack, MANIFEST_FILE, Manifest};
use crate::transfer::Supplier;

/// Nothing in the project is written unless every pack is proved, and from `from` alone.
pub(super) fn adopt(change: &mut Change<'_>, from: Supplier, expect: Option<Digest>) -> Result<()> {
    if change.before.settings.locked {
        let refusal = format!("there is no packs.lock, and --locked forbids adopting the one in {}", from.place);
        return Err(Error::input(refusal).hint(
            "bring packs.lock; or leave out --locked and set SKILLHOLD_LOCKED=false, since CI implies --locked",
        ));
    }
    let (place, papers) = (from.place.clone(), restore::papers(change, &from)?);
    let mut lock = papers.lock().map_err(|error| error.about(&place))?;
    check_expected(&lock, expect).map_err(|error| error.about(format_args!("the lock in {place}")))?;
    let digest = lock.digest();
    if change.before.manifest.packs.is_empty() {
        let theirs = papers.manifest().map_err(|error| error.about(&place))?;
        write_manifest(change, lock.packs.iter(), &theirs)?;
    }
    let manifest = change.editor.manifest()?;
    for (name, spec) in &manifest.packs {
        if !lock.packs.get(name).is_some_and(|pack| pack.has_source_of(spec)) {
            return Err(Error::mismatch(format!(
                "{place} does not pin {name} at the `git` and `rev` of {MANIFEST_FILE}"
            ))
            .hint("bring the packs.toml that it was exported with, or adopt it in an empty folder"));
        }
        change.gate.admit_source(&spec.git).map_err(|error| error.about(name))?;
    }
    lock.packs.retain(|name, _| manifest.packs.contains_key(name));
    let lacking = restore::receive(change, from, &Vec::from_iter(&lock.packs))?;
    Error::first_of(&lacking, "pack").map_or(Ok(()), Err)?;
    change.writer.flush()?;
    restore::file_reviews(change, &papers)?;
    let unchecked = if expect.is_some() { "" } else { "; compare it with what `export` printed, or pass --expect" };
    change.observer.note(Level::Status, &format!("Adopted the lock {digest}{unchecked}"));
    change.before.lock = lock;
    Ok(())
}

fn write_manifest<'a>(
    change: &mut Change<'_>,
    packs: impl Iterator<Item = (&'a PackName, &'a LockedPack)>,
    theirs: &Manifest,
) -> Result<()> {
    let mut left_out = Vec::new();
    let mut named = |agents: &Option<Vec<String>>| {
        let agents = agents.as_ref()?.iter().map(|agent| agent.trim()).filter(|agent| *agent != "none");
        let (names, folders): (Vec<_>, Vec<_>) = agents.partition(|agent| Agent::named(agent).is_some());
        left_out.extend(folders.first().map(|_| "folders in `agents`"));
        (folders.is_empty() || !names.is_empty()).then(|| names.into_iter().map(str::to_owned).collect::<Vec<_>>())
    };
    let has_own_agents = change.before.manifest.agents.is_some();
    if let Some(agents) = named(&theirs.agents).filter(|_| !has_own_agents) {
        change.editor.set_agents(&agents);
    }
    for (name, pack) in packs {
        write_choice(&mut change.editor, name, pack)?;
        let (mut table, Some(spec)) = (change.editor.pack(name)?, theirs.packs.get(name)) else { continue };
        for (key, value) in [("label", &spec.label), ("category", &spec.category)] {
            value.iter().for_each(|value| table.set(key, value));
        }
        if let Some(agents) = named(&spec.agents).filter(|agents| agents.is_empty() || !has_own_agents) {
            table.set_list("agents", &agents);
        }
    }
    left_out.dedup();
    left_out.extend(theirs.packs.values().any(|spec| !spec.allow.is_empty()).then_some("`allow`"));
    left_out.extend(theirs.mirrors.first().map(|_| "`mirrors`"));
    left_out.extend(theirs.policy.as_ref().map(|_| "[policy]"));
    if !left_out.is_empty() {
        let keys = text::some_of(left_out, 4);
        change.observer.note(Level::Warning, &format!("not adopted, as they are yours to decide: {keys}"));
    }
    Ok(())
}

/// Writes the keys that `pack` was made from.
fn write_choice(editor: &mut Editor, name: &PackName, pack: &LockedPack) -> Result<()> {
    let (mut table, choice) = (editor.pack(name)?, &pack.choice);
    table.set("git", pack.git.as_str());
    pack.pin.rev.iter().for_each(|rev| table.set("rev", rev));
    choice.path.iter().for_each(|path| table.set("path", path.as_str()));
    if let Some(skills) = &choice.skills {
        table.set_list("skills", &[]);
        table.extend("skills", skills);
    }
    table.extend("exclude", &choice.exclude);
    choice.rename.iter().for_each(|(from, to)| table.rename(from, to.as_str()));
    table.extend("include", &choice.include);
    table.extend("keep", &choice.keep);
    table.extend("overrides", &choice.overrides);
    Ok(())
}

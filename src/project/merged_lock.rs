//! Recovers the recorded commits from a lock that a merge or an edit has broken.

use std::collections::BTreeSet;

use super::{Lock, Manifest};
use crate::base::error::{ErrorKind, Result};
use crate::model::PackName;

/// For each pack, the side of the merge that has the source and `rev` of `manifest`.
///
/// It also gives the packs for which both sides have them, at different commits.
pub fn salvage(text: &str, manifest: &Manifest) -> Result<(Lock, BTreeSet<PackName>)> {
    let [ours, theirs] = sides_of(text).map(|side| parse(&side));
    let (mut lock, mut disputed) = (ours?, BTreeSet::new());
    let theirs = theirs?;
    let named = |lock: &Lock| {
        let found = lock
            .baseline_of(None)
            .filter(|(_, entry)| manifest.extends.as_ref().is_some_and(|own| own.is_pinned_by(entry)));
        found.map(|(name, entry)| (name.clone(), entry.pin.commit))
    };
    match (named(&lock), named(&theirs)) {
        (None, Some(_)) => lock.baselines = theirs.baselines,
        (Some((name, our)), Some((_, their))) if our != their => drop(disputed.insert(name)),
        _ => {}
    }
    for (name, their) in theirs.packs {
        let Some(spec) = manifest.packs.get(&name) else { continue };
        match lock.packs.get_mut(&name) {
            Some(our) if our.has_source_of(spec) && their.has_source_of(spec) => {
                if our.pin.commit != their.pin.commit {
                    disputed.insert(name);
                }
            }
            Some(our) if our.has_source_of(spec) || !their.has_source_of(spec) => {}
            _ => drop(lock.packs.insert(name, their)),
        }
    }
    Ok((lock, disputed))
}

/// Our side and their side. Without conflict markers the two are the same.
fn sides_of(text: &str) -> [String; 2] {
    let (mut ours, mut theirs) = (String::new(), String::new());
    let (mut in_ours, mut in_theirs) = (true, true);
    for line in text.split_inclusive('\n') {
        match line.get(..7) {
            Some("<<<<<<<") => (in_ours, in_theirs) = (true, false),
            Some("|||||||") => (in_ours, in_theirs) = (false, false),
            Some("=======") => (in_ours, in_theirs) = (false, true),
            Some(">>>>>>>") => (in_ours, in_theirs) = (true, true),
            _ => {
                ours += if in_ours { line } else { "" };
                theirs += if in_theirs { line } else { "" };
            }
        }
    }
    [ours, theirs]
}

/// The lines of units tell which grants were seen, but the commits can do without them.
fn parse(side: &str) -> Result<Lock> {
    let without_units =
        || side.split_inclusive('\n').filter(|line| !line.contains("= { path = \"")).collect::<String>();
    Lock::parse(side).or_else(|_| Lock::parse(&without_units())).map_err(|error| match error.kind() {
        ErrorKind::Mismatch => error.hint(
            "skillhold cannot read the pinned commits from it: restore packs.lock from version control, or delete \
             it to pin everything again",
        ),
        _ => error,
    })
}

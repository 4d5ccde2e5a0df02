//! Pages of skills. One that is broken or refused is left out, and spoils no other.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;

use super::session::McpRequest;
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::deliver::{Library, Opened, Skill};

/// A page ends after this many skills, or once its JSON has this size.
const PAGE: usize = 200;
const PAGE_BYTES: usize = 1 << 20;

/// A cursor holds the last id of its page, so it stays good when the lock changes.
const CURSOR: &str = "after:";

/// What `describe` gives for each skill of the page at `cursor`, and the cursor of the next page.
pub(super) fn page<T: Send + Serialize>(
    request: &McpRequest<'_>,
    cursor: Option<&str>,
    describe: impl Fn(&Library<'_>, &Opened<'_>) -> Result<T> + Send + Sync,
) -> Result<(Vec<T>, Option<String>)> {
    let unknown = || Error::input("that cursor did not come from this server").hint("list again without a cursor");
    let after = cursor.map(|cursor| cursor.strip_prefix(CURSOR).ok_or_else(unknown)).transpose()?;
    let library = request.library;
    // A policy that cannot be read is no fault of any one skill.
    library.gate()?;
    let (mut skills, faults) = library.sound_skills();
    faults.iter().filter(|_| after.is_none()).for_each(|fault| request.left_out(fault));
    skills.retain(|skill| after.is_none_or(|after| skill.id() > after));
    let (first, spent) = (&skills[..skills.len().min(PAGE)], AtomicUsize::new(0));
    let measured = |skill: &Skill<'_>| -> Result<_> {
        let item = describe(library, &library.open_as_installed(*skill)?)?;
        let size = serde_json::to_vec(&item).map_or(0, |json| json.len());
        spent.fetch_add(size, Ordering::Relaxed);
        Ok((item, size))
    };
    // Threads work ahead only while there is room. Where the page ends does not depend on them.
    let ahead = parallel::map(first, |skill| (spent.load(Ordering::Relaxed) < PAGE_BYTES).then(|| measured(skill)));
    let (mut items, mut taken, mut bytes) = (Vec::new(), 0, 0);
    for (skill, described) in first.iter().zip(ahead) {
        if bytes >= PAGE_BYTES {
            break;
        }
        taken += 1;
        match described.unwrap_or_else(|| measured(skill)) {
            Ok((item, size)) => {
                items.push(item);
                bytes += size;
            }
            Err(error) => request.left_out(&error),
        }
    }
    let next = first[..taken].last().filter(|_| taken < skills.len()).map(|skill| format!("{CURSOR}{}", skill.id()));
    Ok((items, next))
}

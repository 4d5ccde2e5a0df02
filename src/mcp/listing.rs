//! Pages of skills. One that is broken or refused is left out, and spoils no other.

use super::session::McpRequest;
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::deliver::{Library, Opened};

const PAGE: usize = 200;

/// A cursor holds the last id of its page, so it stays good when the lock changes.
const CURSOR: &str = "after:";

/// What `describe` gives for each skill of the page at `cursor`, and the cursor of the next page.
pub(super) fn page<T: Send>(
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
    let is_last = skills.len() <= PAGE;
    skills.truncate(PAGE);
    let described = parallel::map(&skills, |skill| describe(library, &library.open_as_installed(*skill)?));
    let sound = described.into_iter().filter_map(|item| item.inspect_err(|error| request.left_out(error)).ok());
    let next = skills.last().filter(|_| !is_last).map(|skill| format!("{CURSOR}{}", skill.id()));
    Ok((sound.collect(), next))
}

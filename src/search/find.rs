//! The search itself.

use super::query::SearchQuery;
use super::skills::{Filter, SearchIndex};
use crate::base::error::Result;
use crate::base::events::{Level, Observer};
use crate::base::{parallel, text};
use crate::deliver::{Library, Skill, SkillInfo};

/// How many skills a search gives unless it is told otherwise.
pub const DEFAULT_LIMIT: usize = 10;

/// Describes the `limit` skills that best match `query`, which may be any string.
///
/// A damaged skill among the results is an error. So is one that could not be indexed when
/// nothing else matches, for then "no match" may be untrue.
pub fn search(
    library: &Library<'_>,
    query: &str,
    filter: &Filter,
    limit: usize,
    observer: &dyn Observer,
) -> Result<Vec<SkillInfo>> {
    let indexed = SearchIndex::open(library, filter, observer)?;
    let best: Vec<_> = indexed.rank(&SearchQuery::parse(query))?.take(limit).collect();
    let found = parallel::try_map(&best, |(skill, _)| library.describe(skill))?;
    match indexed.faults.first() {
        Some(fault) if found.is_empty() => return Err(fault.clone()),
        Some(fault) => {
            let skills = text::count(indexed.faults.len(), "damaged skill");
            observer.note(Level::Warning, &format!("searched only the id, not the text, of {skills}; {fault}"));
            fault.next_step().inspect(|step| observer.suggest(step));
        }
        None => {}
    }
    Ok(found)
}

/// Every skill that matches `query`, best first, for a caller that reads and admits them itself.
///
/// Nothing is verified here, so a damaged skill is no error: it may match by its id alone.
pub fn ranked<'a>(
    library: &'a Library<'_>,
    query: &str,
    filter: &Filter,
    observer: &dyn Observer,
) -> Result<Vec<Skill<'a>>> {
    Ok(SearchIndex::open(library, filter, observer)?
        .rank(&SearchQuery::parse(query))?
        .map(|(skill, _)| skill)
        .collect())
}

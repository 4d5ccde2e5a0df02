//! The SQLite FTS5 index from terms to skills. It lives in memory and never changes once built.
//!
//! A skill has one row for each [`Grade`] of its terms, and the row id holds both. A match thus
//! gives skill and weight with no positions, sizes or text stored, which keeps the database small
//! enough to be checked whole on every run.

use std::collections::BTreeSet;
use std::sync::{Arc, MutexGuard, PoisonError};

use rusqlite::{Connection, MAIN_DB};

use super::weights::{Grade, SkillTerms};
use crate::base::error::{Error, Result};
use crate::store::{Cache, CacheKey, OpenIndexes, SharedDatabase};

const SCHEMA: &str = "
    CREATE VIRTUAL TABLE terms USING fts5(t, content='', columnsize=0, detail=none, tokenize=\"ascii tokenchars '+#'\");
    INSERT INTO terms(terms, rank) VALUES ('hashsize', 16777216);
    CREATE TABLE spellings(names, words);";

/// One skill that has a term.
#[derive(Debug, Clone, Copy)]
pub struct Posting {
    /// The skill's place in the list that was indexed.
    pub skill: usize,
    pub grade: Grade,
}

/// The words that a misspelling may have meant, separated by blanks.
#[derive(Debug, Default)]
pub struct Spellings {
    /// Those of ids.
    pub names: String,
    /// Those of triggers and descriptions.
    pub words: String,
}

/// The terms of a list of skills.
#[derive(Debug)]
pub struct TermIndex {
    database: SharedDatabase,
    skills: usize,
}

impl TermIndex {
    /// Indexes `skills`.
    pub fn build(skills: &[SkillTerms]) -> Result<Self> {
        let database = Connection::open_in_memory().map_err(failure)?;
        fill(&database, skills).map_err(failure)?;
        Ok(Self { database: Arc::new(database.into()), skills: skills.len() })
    }

    /// The index of this many `skills` that was saved under `key`, if it is still exactly that.
    pub fn load(open: &OpenIndexes, cache: Option<&Cache>, key: CacheKey, skills: usize) -> Option<Self> {
        let database = open.get(key).or_else(|| Some(Arc::new(cache?.open(key)?.database(0)?.into())))?;
        open.keep(key, Arc::clone(&database));
        Some(Self { database, skills })
    }

    /// Saves it under `key`.
    pub fn save(&self, open: &OpenIndexes, cache: Option<&Cache>, key: CacheKey) -> Result<()> {
        open.keep(key, Arc::clone(&self.database));
        let (Some(cache), mut database) = (cache, self.database()) else { return Ok(()) };
        let image = database.serialize(MAIN_DB).map_err(failure)?;
        cache.save(key, || Ok(vec![&*image]))
    }

    fn database(&self) -> MutexGuard<'_, Connection> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many skills it holds.
    pub fn skills(&self) -> usize {
        self.skills
    }

    /// Calls `found` for each skill that has `term`.
    pub fn postings(&self, term: &str, mut found: impl FnMut(Posting)) -> Result<()> {
        let database = self.database();
        let mut select = database.prepare_cached("SELECT rowid FROM terms(?1)").map_err(failure)?;
        // Terms hold no quotation marks, so quoting makes them plain strings to FTS5.
        let mut rows = select.query([format!("\"{term}\"")]).map_err(failure)?;
        while let Some(row) = rows.next().map_err(failure)? {
            let id = row.get::<_, u32>(0).map_err(failure)? as usize;
            found(Posting { skill: id % self.skills.max(1), grade: Grade((id / self.skills.max(1)) as u8) });
        }
        Ok(())
    }

    /// Adds its words to `spellings`.
    pub fn spellings(&self, spellings: &mut Spellings) -> Result<()> {
        let append = |row: &rusqlite::Row<'_>| {
            spellings.names.push_str(row.get_ref(0)?.as_str()?);
            spellings.words.push_str(row.get_ref(1)?.as_str()?);
            Ok(())
        };
        self.database().query_row("SELECT names, words FROM spellings", [], append).map_err(failure)
    }
}

fn fill(database: &Connection, skills: &[SkillTerms]) -> rusqlite::Result<()> {
    database.execute_batch("BEGIN")?;
    database.execute_batch(SCHEMA)?;
    let mut rows = Vec::new();
    for (place, skill) in skills.iter().enumerate() {
        rows.extend(skill.terms.iter().map(|(grade, terms)| (usize::from(grade.0) * skills.len() + place, terms)));
    }
    // FTS5 starts a new segment whenever a row id goes down.
    rows.sort_unstable_by_key(|(id, _)| *id);
    let mut insert = database.prepare("INSERT INTO terms(rowid, t) VALUES (?1, ?2)")?;
    for (id, terms) in rows {
        insert.execute((id as i64, terms))?;
    }
    let list = |of: fn(&SkillTerms) -> &BTreeSet<String>| -> String {
        let distinct: BTreeSet<&str> = skills.iter().flat_map(of).map(String::as_str).collect();
        distinct.into_iter().flat_map(|word| [word, " "]).collect()
    };
    database.execute("INSERT INTO spellings VALUES (?1, ?2)", [list(|s| &s.names), list(|s| &s.words)])?;
    database.execute_batch("COMMIT")
}

fn failure(error: rusqlite::Error) -> Error {
    Error::io(format!("the search index failed: {error}"))
        .hint("check that there is enough free memory, then run the command again")
        .caused_by(error)
}

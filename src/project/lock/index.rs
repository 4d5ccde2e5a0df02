//! The index of a lock: what its text says, in a form that is quick to read.
//!
//! It is named and authenticated by the hash of that text, so it stands in for no other. Its
//! parts are the whole lock as JSON, the lock without the lines of its units, and SQLite databases
//! that each map a range of ids to their lines in every pinned revision. It is built from plain
//! TOML values and read through the lock's own `Deserialize`, so a new key needs no change here.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, OnceLock};

use rusqlite::{Connection, MAIN_DB};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::units::{Rest, Units};
use super::{LOCK_FILE, Lock, LockedUnit, VERSION};
use crate::base::error::Result;
use crate::model::{Digest, SkillId};
use crate::project::parse_toml;
use crate::store::{Cache, CacheKey};

const WHOLE: usize = 0;
const HEAD: usize = 1;
const FIRST_DATABASE: usize = 2;

/// A lookup hashes one whole database, and the head lists them all.
const IDS_PER_DATABASE: usize = 128;

const SCHEMA: &str = "
    PRAGMA page_size = 1024;
    BEGIN;
    CREATE TABLE units (id, pack, revision, line, PRIMARY KEY (id, pack, revision)) WITHOUT ROWID;";

#[derive(Serialize, Deserialize)]
struct IndexHeader<L> {
    /// The first id in each database.
    first_ids: Vec<String>,
    lock: L,
}

/// One unit in one revision. A pack's current revision is number 0.
struct Row {
    id: String,
    pack: String,
    revision: u32,
    line: String,
}

/// The index of the lock that has one text. It may not have been built yet.
#[derive(Debug, Clone)]
pub struct LockIndex {
    cache: Cache,
    key: CacheKey,
}

impl LockIndex {
    /// The index of the text that has this hash.
    pub fn new(cache: Cache, text: Digest) -> Self {
        // Another release may accept a text that this one refuses.
        let release = format!("{} {VERSION} {text}", env!("CARGO_PKG_VERSION"));
        let content = Digest::in_domain("skillhold lock index v1", release.as_bytes());
        Self { cache, key: CacheKey { kind: "lock", content } }
    }

    /// The lock, if the index is there and sound.
    pub fn whole(&self) -> Option<Lock> {
        let json = String::from_utf8(self.cache.open(self.key)?.bytes(WHOLE)?).ok()?;
        serde_json::from_str(&json).ok().map(intact)
    }

    /// The lock with only the lines of `ids` at hand. The first use of any other line calls `read_whole`.
    pub fn part(
        &self,
        ids: BTreeSet<String>,
        read_whole: impl Fn() -> Result<Lock> + Send + Sync + 'static,
    ) -> Option<Lock> {
        let mut file = self.cache.open(self.key)?;
        let IndexHeader { first_ids, mut lock } =
            serde_json::from_slice::<IndexHeader<Lock>>(&file.bytes(HEAD)?).ok()?;
        let mut databases: Vec<_> = ids
            .iter()
            .filter_map(|id| Some((first_ids.partition_point(|first| first <= id).checked_sub(1)?, id)))
            .collect();
        databases.sort_unstable();
        for ids in databases.chunk_by(|a, b| a.0 == b.0) {
            let database = file.database(FIRST_DATABASE + ids.first()?.0)?;
            for Row { id, pack, revision, line } in select(&database, ids.iter().map(|(_, id)| *id)).ok()? {
                let (id, unit): (SkillId, LockedUnit) = (id.parse().ok()?, serde_json::from_str(&line).ok()?);
                lock.packs.get_mut(pack.as_str())?.revisions_mut().nth(revision as usize)?.units.insert(id, unit);
            }
        }
        let rest = Arc::new(Rest::new(ids, read_whole));
        for (name, pack) in &mut lock.packs {
            for (number, revision) in pack.revisions_mut().enumerate() {
                revision.units = Units::in_part(std::mem::take(&mut *revision.units), &rest, name.clone(), number);
            }
        }
        Some(intact(lock))
    }

    /// Builds it from `text`, which [`Lock::parse`] accepts. A failure costs only time.
    pub fn save(&self, text: &str) {
        let _ = self.cache.save(self.key, || build(text));
    }
}

/// Only a lock whose entries are all intact gets an index.
fn intact(mut lock: Lock) -> Lock {
    lock.packs.values_mut().for_each(|pack| pack.intact = OnceLock::from(true));
    lock
}

fn select<'a>(database: &Connection, ids: impl Iterator<Item = &'a String>) -> rusqlite::Result<Vec<Row>> {
    let (mut query, mut rows) = (database.prepare("SELECT * FROM units WHERE id = ?1")?, Vec::new());
    for id in ids {
        let mut found = query.query([id])?;
        while let Some(row) = found.next()? {
            rows.push(Row { id: row.get(0)?, pack: row.get(1)?, revision: row.get(2)?, line: row.get(3)? });
        }
    }
    Ok(rows)
}

fn build(text: &str) -> io::Result<Vec<Vec<u8>>> {
    let mut value: Value = parse_toml(text, LOCK_FILE).map_err(io::Error::other)?;
    Lock::deserialize(&value)?.check_intact().map_err(io::Error::other)?;
    let whole = serde_json::to_vec(&value)?;
    let mut rows = take_rows(&mut value);
    rows.sort_by(|a, b| a.id.cmp(&b.id));
    let by_id: Vec<_> = rows.chunk_by(|a, b| a.id == b.id).collect();
    let ranges = by_id.chunks(IDS_PER_DATABASE);
    let first_ids = ranges.clone().filter_map(|range| Some(range.first()?.first()?.id.clone())).collect();
    let mut parts = vec![whole, serde_json::to_vec(&IndexHeader { first_ids, lock: value })?];
    for range in ranges {
        parts.push(database_of(range.iter().copied().flatten()).map_err(io::Error::other)?);
    }
    Ok(parts)
}

/// Takes the lines of units out of the value of a lock.
fn take_rows(lock: &mut Value) -> Vec<Row> {
    let mut rows = Vec::new();
    for (name, pack) in lock.get_mut("packs").and_then(Value::as_object_mut).into_iter().flatten() {
        let mut take = |table: &mut Value, revision| {
            if let Some(Value::Object(lines)) = table.as_object_mut().and_then(|table| table.remove("skills")) {
                let row =
                    |(id, line): (String, Value)| Row { id, pack: name.clone(), revision, line: line.to_string() };
                rows.extend(lines.into_iter().map(row));
            }
        };
        take(pack, 0);
        for (kept, number) in pack.get_mut("kept").and_then(Value::as_array_mut).into_iter().flatten().zip(1..) {
            take(kept, number);
        }
    }
    rows
}

fn database_of<'a>(rows: impl Iterator<Item = &'a Row>) -> rusqlite::Result<Vec<u8>> {
    let mut database = Connection::open_in_memory()?;
    database.execute_batch(SCHEMA)?;
    let mut insert = database.prepare("INSERT INTO units VALUES (?1, ?2, ?3, ?4)")?;
    for row in rows {
        insert.execute((&row.id, &row.pack, row.revision, &row.line))?;
    }
    drop(insert);
    database.execute_batch("COMMIT")?;
    Ok(database.serialize(MAIN_DB)?.to_vec())
}

//! The SQLite index: which object a git blob is, and which tree an id and version is.
//!
//! It only nominates. Callers hash what it points at, and any failure here costs only time.

use std::collections::HashMap;
use std::path::PathBuf;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, params};

use super::Store;
use crate::base::sys;
use crate::model::{Digest, GitId};

const SCHEMA: &str = "
    PRAGMA journal_mode = MEMORY;
    PRAGMA synchronous = OFF;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS blobs (git_id BLOB PRIMARY KEY, object BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS skills (
        tree BLOB NOT NULL, id TEXT NOT NULL, version TEXT, commit_id TEXT NOT NULL, PRIMARY KEY (tree, id)
    ) WITHOUT ROWID;";

/// Objects that may hold git blobs. Each is hashed before it is believed.
pub type BlobHints = HashMap<GitId, Digest>;

/// A version of a skill that some project has pinned.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IndexedSkill {
    /// Its id in that project.
    pub id: String,
    /// Its declared version.
    pub version: Option<String>,
    /// The first commit it was pinned from.
    pub commit: String,
    /// Its tree.
    pub tree: Digest,
}

/// The index of a store.
#[derive(Debug)]
pub struct Index {
    path: PathBuf,
}

impl Store {
    /// The index, which is opened only for each call.
    pub fn index(&self) -> Index {
        Index { path: self.root().join("index.sqlite") }
    }
}

impl Index {
    /// The objects that may hold these git blobs.
    pub fn objects_for(&self, blobs: impl IntoIterator<Item = GitId>) -> BlobHints {
        let mut found = HashMap::new();
        let _ = self.connect(OpenFlags::SQLITE_OPEN_READ_ONLY).and_then(|mut connection| {
            let reading = connection.transaction()?;
            let mut query = reading.prepare("SELECT object FROM blobs WHERE git_id = ?1")?;
            for id in blobs {
                let object = query.query_row([id.as_bytes()], |row| row.get::<_, [u8; 32]>(0)).optional()?;
                found.extend(object.map(|object| (id, object.into())));
            }
            Ok(())
        });
        found
    }

    /// Every skill version that was recorded.
    pub fn skills(&self) -> Vec<IndexedSkill> {
        let skills = self.connect(OpenFlags::SQLITE_OPEN_READ_ONLY).and_then(|connection| {
            let mut query =
                connection.prepare("SELECT id, version, commit_id, tree FROM skills ORDER BY id, version")?;
            let rows = query.query_map([], |row| {
                let tree = row.get::<_, [u8; 32]>(3)?.into();
                Ok(IndexedSkill { id: row.get(0)?, version: row.get(1)?, commit: row.get(2)?, tree })
            })?;
            rows.collect()
        });
        skills.unwrap_or_default()
    }

    /// Records blobs and skills. An index that refuses them is started afresh.
    pub fn record(&self, blobs: &[(GitId, Digest)], skills: &[IndexedSkill]) {
        self.change(|connection| {
            let mut insert = connection.prepare("INSERT OR REPLACE INTO blobs VALUES (?1, ?2)")?;
            for (id, object) in blobs {
                insert.execute(params![id.as_bytes(), object.as_bytes()])?;
            }
            let mut insert = connection.prepare("INSERT OR IGNORE INTO skills VALUES (?1, ?2, ?3, ?4)")?;
            for skill in skills {
                insert.execute(params![skill.tree.as_bytes(), skill.id, skill.version, skill.commit])?;
            }
            Ok(())
        });
    }

    /// Forgets the objects and the trees that were collected.
    pub fn retain(&self, has_object: impl Fn(&Digest) -> bool, has_tree: impl Fn(&Digest) -> bool) {
        let prune = |connection: &Connection, table: &str, key: &str, column: &str, has: &dyn Fn(&Digest) -> bool| {
            let mut query = connection.prepare(&format!("SELECT {key}, {column} FROM {table}"))?;
            let rows = query.query_map([], |row| Ok((row.get::<_, Vec<u8>>(0)?, row.get::<_, [u8; 32]>(1)?)))?;
            let rows = rows.collect::<rusqlite::Result<Vec<_>>>()?;
            let mut delete = connection.prepare(&format!("DELETE FROM {table} WHERE {key} = ?1"))?;
            let mut gone = rows.iter().filter(|(_, digest)| !has(&(*digest).into()));
            gone.try_for_each(|(key, _)| delete.execute([key]).map(drop))
        };
        self.change(|connection| {
            prune(connection, "blobs", "git_id", "object", &has_object)?;
            prune(connection, "skills", "tree", "tree", &has_tree)
        });
    }

    /// Whether there is an index that answers at all.
    pub fn exists(&self) -> bool {
        let probe = |connection: Connection| connection.query_row("SELECT 1 FROM skills LIMIT 1", [], |_| Ok(()));
        self.connect(OpenFlags::SQLITE_OPEN_READ_ONLY).and_then(probe).is_ok()
    }

    fn change(&self, edit: impl Fn(&Connection) -> rusqlite::Result<()>) {
        let attempt = || {
            let connection = self.connect(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
            connection.execute_batch(SCHEMA)?;
            edit(&connection)?;
            connection.execute_batch("COMMIT")
        };
        let is_busy = |error: &rusqlite::Error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
        if attempt().is_err_and(|error| !is_busy(&error)) && sys::remove_any(&self.path).is_ok() {
            let _ = attempt();
        }
    }

    fn connect(&self, flags: OpenFlags) -> rusqlite::Result<Connection> {
        if self.path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return Err(rusqlite::Error::InvalidPath(self.path.clone()));
        }
        let connection = Connection::open_with_flags(&self.path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        // A planted view or trigger could run for ever.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        Ok(connection)
    }
}

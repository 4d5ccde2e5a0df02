//! Keeps the indexes that were used last in memory, so that a server does not load and hash one for each request.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::Connection;

use super::CacheKey;
use crate::model::Digest;

/// A database in memory, which never changes.
pub type SharedDatabase = Arc<Mutex<Connection>>;

/// The last index of each kind that this process built or checked.
#[derive(Debug, Clone, Default)]
pub struct OpenIndexes(Arc<Mutex<BTreeMap<&'static str, (Digest, SharedDatabase)>>>);

impl OpenIndexes {
    /// The index that was kept under `key`, unless another of its kind has taken its place.
    pub fn get(&self, key: CacheKey) -> Option<SharedDatabase> {
        let open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.get(key.kind).filter(|(content, _)| *content == key.content).map(|(_, database)| Arc::clone(database))
    }

    /// Keeps `database` under `key`.
    pub fn keep(&self, key: CacheKey, database: SharedDatabase) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(key.kind, (key.content, database));
    }
}

//! Looking over the whole store, whichever projects filled it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;
use walkdir::WalkDir;

use super::{Area, Fault, Store};
use crate::base::error::{IoContext, Result};
use crate::base::{parallel, sys};
use crate::model::Digest;

/// How much a store holds.
#[derive(Debug, Default, Serialize)]
pub struct Stats {
    /// The store's folder.
    #[serde(serialize_with = "crate::base::text::serialize_path")]
    pub path: PathBuf,
    /// Distinct files.
    pub objects: usize,
    /// Trees.
    pub trees: usize,
    /// Commits whose proof is kept.
    pub commits: usize,
    /// Skill versions that the index knows.
    pub skills: usize,
    /// The size of everything but the index.
    pub bytes: u64,
}

/// A stored file that is not what its name says.
#[derive(Debug, Serialize)]
pub struct Damage {
    /// The file.
    #[serde(serialize_with = "crate::base::text::serialize_path")]
    pub path: PathBuf,
    /// What was found there.
    pub found: String,
    /// The skills that the index says it belongs to.
    pub skills: Vec<String>,
}

/// A file in one of the store's areas.
#[derive(Debug)]
pub struct Stored {
    /// Its area.
    pub area: Area,
    /// Its name: a hash, unless it is unfinished or foreign.
    pub name: String,
    /// Where it is.
    pub path: PathBuf,
    /// Its size.
    pub size: u64,
}

impl Store {
    /// Everything in the store's areas, in order.
    pub fn contents(&self) -> Result<Vec<Stored>> {
        let mut contents = Vec::new();
        for area in Area::ALL {
            let folder = self.root().join(area.folder());
            for entry in WalkDir::new(&folder).min_depth(2).max_depth(2).sort_by_file_name() {
                let entry = match entry {
                    Err(error)
                        if error.io_error().is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound) =>
                    {
                        continue;
                    }
                    other => other.at("list", &folder)?,
                };
                let (name, size) =
                    (entry.file_name().to_string_lossy().into_owned(), entry.metadata().map_or(0, |found| found.len()));
                contents.push(Stored { area, name, size, path: entry.into_path() });
            }
        }
        Ok(contents)
    }

    /// Counts what the store holds.
    pub fn stats(&self) -> Result<Stats> {
        let mut contents = self.contents()?;
        contents.retain(|stored| !stored.name.starts_with(sys::TEMP_PREFIX));
        let count = |area| contents.iter().filter(|stored| stored.area == area).count();
        Ok(Stats {
            path: self.root().to_owned(),
            objects: count(Area::Objects),
            trees: count(Area::Trees),
            commits: count(Area::Commits),
            skills: self.index().skills().len(),
            bytes: contents.iter().map(|stored| stored.size).sum(),
        })
    }

    /// Hashes every stored file. Gives how many there are, and those that are damaged.
    pub fn check(&self) -> Result<(usize, Vec<Damage>)> {
        let contents = self.contents()?;
        let faults = parallel::map(&contents, |stored| self.fault_of(stored));
        let checked = faults.iter().flatten().count();
        let damaged: Vec<_> =
            contents.into_iter().zip(faults).filter_map(|(stored, fault)| Some((stored, fault?.err()?))).collect();
        let mut owners =
            self.owners(&damaged.iter().filter_map(|(stored, _)| Digest::from_hex(&stored.name)).collect());
        let damage = |(stored, fault): (Stored, Fault)| Damage {
            skills: Digest::from_hex(&stored.name).and_then(|digest| owners.remove(&digest)).unwrap_or_default(),
            path: stored.path,
            found: fault.to_string(),
        };
        Ok((checked, damaged.into_iter().map(damage).collect()))
    }

    /// `None` for what is not a stored file, or was collected meanwhile.
    fn fault_of(&self, stored: &Stored) -> Option<Result<(), Fault>> {
        let _memory = parallel::memory_for(stored.size);
        let verdict = match stored.area {
            Area::Objects => self.file(Digest::from_hex(&stored.name)?).map(drop),
            Area::Trees => self.tree(Digest::from_hex(&stored.name)?).map(drop),
            Area::Commits => self.snapshot(stored.name.parse().ok()?).map(drop),
            Area::Blobs => self.blob(stored.name.parse().ok()?).map(drop),
        };
        Some(verdict).filter(|verdict| !matches!(verdict, Err(Fault::Missing)))
    }

    fn owners(&self, digests: &HashSet<Digest>) -> HashMap<Digest, Vec<String>> {
        let mut owners: HashMap<_, Vec<_>> = HashMap::new();
        for skill in if digests.is_empty() { Vec::new() } else { self.index().skills() } {
            let tree = self.tree(skill.tree).unwrap_or_default();
            let parts: HashSet<_> = tree.entries().iter().map(|entry| entry.digest).chain([skill.tree]).collect();
            for digest in parts.intersection(digests) {
                let version = skill.version.clone().unwrap_or_else(|| skill.commit.chars().take(12).collect());
                owners.entry(*digest).or_default().push(format!("{}@{version}", skill.id));
            }
        }
        owners
    }
}

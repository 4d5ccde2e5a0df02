//! Parses the text of a lock.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use serde::Deserialize;

use super::{Lock, LockedPack, Revision, Units, VERSION};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::remedy::Remedy;
use crate::git::GitUrl;
use crate::model::{Digest, GitId, PackName};
use crate::project::toml_text::conflict_line;
use crate::project::{Choice, LOCK_FILE, parse_toml};
use crate::source::{ArchiveUrl, LocalPath, Source};

/// The formats that this release reads. Version 2 only adds keys, so an entry of version 1 is one of version 2.
const READABLE: RangeInclusive<u64> = 1..=VERSION;

impl Lock {
    /// Parses the text of a lock. Whether each entry is intact is checked when it is used.
    pub fn parse(source: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct LockVersion {
            version: u64,
        }
        let table = parse_toml::<Self>(source, LOCK_FILE);
        let version = match &table {
            Ok(table) => Some(table.version),
            Err(_) => parse_toml::<LockVersion>(source, LOCK_FILE).ok().map(|head| head.version),
        };
        if let Some(version) = version.filter(|version| !READABLE.contains(version)) {
            return Err(Error::other_format(LOCK_FILE, version, VERSION));
        }
        table.map_err(|error| {
            error.as_kind(ErrorKind::Mismatch).hint(match conflict_line(source) {
                Some(_) => Remedy::MergeThenRelock,
                None => Remedy::RestoreLock,
            })
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PackTable {
    git: Option<GitUrl>,
    dir: Option<LocalPath>,
    url: Option<ArchiveUrl>,
    rev: Option<String>,
    tag: Option<String>,
    artifact: Option<Digest>,
    marketplace: Option<PackName>,
    baseline: Option<PackName>,
    commit: GitId,
    shared: Digest,
    #[serde(default)]
    linked: BTreeSet<String>,
    digest: Digest,
    #[serde(default)]
    choice: Choice,
    #[serde(default)]
    skills: Units,
    #[serde(default)]
    plugins: Units,
    #[serde(default)]
    builds: BTreeMap<String, Units>,
    #[serde(default)]
    kept: Vec<Revision>,
}

impl TryFrom<PackTable> for LockedPack {
    type Error = &'static str;

    fn try_from(table: PackTable) -> Result<Self, Self::Error> {
        let PackTable { rev, tag, artifact, commit, shared, linked, skills, plugins, builds, .. } = table;
        let pin = RevisionTable { rev, tag, artifact, commit, shared, linked, skills, plugins, builds }.try_into()?;
        let PackTable { git, dir, url, marketplace, baseline, digest, choice, kept, .. } = table;
        let choice = Choice { marketplace, ..choice };
        Ok(Self {
            source: Source::from_keys(git, dir, url)?,
            baseline,
            choice,
            pin,
            kept,
            digest,
            intact: OnceLock::new(),
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RevisionTable {
    rev: Option<String>,
    tag: Option<String>,
    artifact: Option<Digest>,
    commit: GitId,
    shared: Digest,
    #[serde(default)]
    linked: BTreeSet<String>,
    #[serde(default)]
    skills: Units,
    #[serde(default)]
    plugins: Units,
    #[serde(default)]
    builds: BTreeMap<String, Units>,
}

impl TryFrom<RevisionTable> for Revision {
    type Error = &'static str;

    fn try_from(table: RevisionTable) -> Result<Self, Self::Error> {
        let RevisionTable { rev, tag, artifact, commit, shared, linked, skills, plugins, builds } = table;
        Ok(Self { rev, tag, artifact, commit, shared, linked, units: Units::of_tables(skills, plugins)?, builds })
    }
}

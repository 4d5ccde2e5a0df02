//! The last approved version of a skill, from which a reviewer need only read the changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::base::error::Result;
use crate::base::events::Level;
use crate::catalog::{Catalog, Pin};
use crate::fetch::Fetcher;
use crate::model::{Digest, GitId, RelPath};
use crate::project::{LockedUnit, Project};
use crate::resolve::{Draft, Strictness, chosen_plugins};
use crate::trust::{Gate, ReviewStatus, Subject};

/// A version that some statement approves.
#[derive(Debug, Clone, Copy)]
pub(super) struct ApprovedVersion<'g> {
    pub commit: GitId,
    pub subject: Subject,
    /// The skill's folder at that commit. Shared files have none.
    path: Option<&'g RelPath>,
}

/// Approved versions by source and folder name, newest first.
pub(super) struct History<'g> {
    gate: &'g Gate,
    versions: HashMap<(&'g str, Option<&'g str>), Vec<ApprovedVersion<'g>>>,
}

impl<'g> History<'g> {
    pub fn of(gate: &'g Gate) -> Result<Self> {
        let mut versions: HashMap<_, Vec<_>> = HashMap::new();
        for statement in gate.approvals()? {
            let skills = statement.skills.iter().map(|(path, tree)| (Some(path), Subject::Skill(*tree)));
            for (path, subject) in skills.chain(statement.shared.map(|tree| (None, Subject::Shared(tree)))) {
                let key = (statement.source.as_str(), path.map(RelPath::name));
                versions.entry(key).or_default().push(ApprovedVersion { commit: statement.commit, subject, path });
            }
        }
        Ok(Self { gate, versions })
    }

    /// The newest version of `unit` in `source` that has every approval it needs. A skill may have moved.
    ///
    /// The base of a patch comes before any other, since only the patch is then left to read.
    pub fn last(&self, source: &str, unit: Option<&LockedUnit>) -> Result<Option<ApprovedVersion<'g>>> {
        let (path, base) = (unit.map(|unit| &unit.path), unit.and_then(|unit| unit.base));
        let mut versions = self.versions.get(&(source, path.map(RelPath::name))).cloned().unwrap_or_default();
        versions.sort_by_key(|version| (Some(version.subject.digest()) != base, version.path != path));
        for version in versions {
            if self.gate.review_state(version.subject)?.status == ReviewStatus::Approved {
                return Ok(Some(version));
            }
        }
        Ok(None)
    }
}

/// Whether the store holds every file of `tree`.
pub(super) fn is_stored(project: &Project, tree: Digest) -> bool {
    Catalog::new(project).tree("the approved version", tree).and_then(|files| files.check()).is_ok()
}

/// Fetches those of `baselines` that this machine never had. A failure costs only their diffs.
pub(super) fn fetch<'g>(fetcher: &Fetcher<'_>, pin: Pin<'_>, baselines: impl Iterator<Item = ApprovedVersion<'g>>) {
    let project = fetcher.project;
    let mut wanted: BTreeMap<GitId, BTreeSet<RelPath>> = BTreeMap::new();
    for baseline in baselines.filter(|baseline| !is_stored(project, baseline.subject.digest())) {
        // The shared files are those that all the skills refer to.
        let paths = baseline.path.map_or_else(|| pin.revision.paths(), |path| vec![path.clone()]);
        wanted.entry(baseline.commit).or_default().extend(paths);
    }
    for (commit, paths) in wanted {
        let fetch = || {
            let mut ingest = fetcher.open(&pin.pack.source, commit, Some(pin.pack))?;
            let snapshot = ingest.snapshot();
            let is_plugin =
                |path: &RelPath| pin.skills().any(|unit| unit.locked.is_plugin() && unit.locked.path == *path);
            let paths = paths.into_iter().filter(|path| snapshot.at(path.as_str()).is_some());
            let (whole, skills): (Vec<_>, Vec<_>) = paths.partition(is_plugin);
            let plugins =
                (!whole.is_empty()).then(|| chosen_plugins(&mut ingest, &pin.pack.choice, Strictness::Lenient));
            Draft::build(
                &mut ingest,
                pin.name,
                &skills,
                &plugins.transpose()?.unwrap_or_default(),
                &pin.pack.choice.include,
            )
        };
        if let Err(error) = fetch() {
            let failure = format!("{}: cannot fetch the approved commit {}: {error}", pin.name, commit.short());
            fetcher.observer.note(Level::Warning, &failure);
        }
    }
}

//! `outdated`: how each pin stands against its repository. It reads refs only, and changes nothing.

use serde::Serialize;

use super::baseline;
use super::update::Goal;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::Observer;
use crate::base::parallel;
use crate::catalog::{Catalog, Pin};
use crate::fetch::Fetcher;
use crate::git::{Refs, Resolved, RevKind};
use crate::model::{GitId, PackName};
use crate::plan::baseline::with_baseline;
use crate::project::Project;
use crate::source::Source;
use crate::source::versions::{newer_tags, version_at};

/// How a pin stands. A graver state hides a lesser one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Freshness {
    /// There is nothing newer to take.
    Current,
    /// There is a newer version tag.
    NewerTag,
    /// Its branch is at another commit.
    MovedBranch,
    /// Its tag is at another commit, which tags are not meant to be.
    MovedTag,
    /// Its folder or archive holds something else.
    Changed,
    /// Its tag or branch no longer names one commit.
    Gone,
    /// Its repository could not be asked.
    Unknown,
}

/// One pack, against its repository.
#[derive(Debug, Clone, Serialize)]
pub struct PackStatus {
    /// Its name.
    pub name: PackName,
    /// Its repository.
    pub url: Source,
    /// Its tag, branch or commit.
    pub rev: Option<String>,
    /// The tag that a range in `rev` resolved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// The pinned commit.
    pub commit: GitId,
    /// How it stands.
    pub status: Freshness,
    /// The commit that `rev` names now.
    pub upstream: Option<GitId>,
    /// The newer version tags, highest first.
    pub newer: Vec<String>,
    /// Why the repository could not be asked.
    #[serde(skip)]
    pub failure: Option<Error>,
}

/// Asks the repository of each named pack, or of every pack. One that fails spoils no other.
pub fn outdated(project: &Project, packs: &[String], observer: &dyn Observer) -> Result<Vec<PackStatus>> {
    project.require()?;
    let (project, is_for_all, mut packs) = (&*with_baseline(project, observer)?, packs.is_empty(), packs.to_vec());
    let fetchers = [Fetcher::for_baselines(project, observer)?, Fetcher::new(project, observer)?];
    let mut asked = Vec::new();
    if let Some((name, entry)) =
        project.lock.baseline_of(None).filter(|_| baseline::is_named(project, &mut packs, &Goal::Same))
    {
        asked.push((&fetchers[0], Pin::current(&project.store, name, entry)?));
    }
    if is_for_all || !packs.is_empty() {
        // An inherited pack moves only with its baseline.
        let pins = Catalog::new(project).pins_named(&packs)?.into_iter();
        asked.extend(pins.filter(|pin| !is_for_all || pin.pack.baseline.is_none()).map(|pin| (&fetchers[1], pin)));
    }
    Ok(parallel::map_io(asked, |(fetcher, pin)| {
        let ask = || {
            let refs = fetcher.refs(&pin.pack.source)?;
            match fetcher.resolve(&pin.pack.source, pin.revision.git_name()) {
                Err(error) if error.kind() == ErrorKind::Input => Ok((refs, None)),
                found => Ok((refs, Some(found?))),
            }
        };
        status(pin, ask())
    }))
}

fn status(pin: Pin<'_>, answer: Result<(Refs, Option<Resolved>)>) -> PackStatus {
    let (rev, commit) = (pin.revision.git_name(), pin.revision.commit);
    let (refs, found) = answer.as_ref().map_or((None, None), |(refs, found)| (Some(refs), *found));
    let version = match found.map(|found| found.kind) {
        Some(RevKind::Head | RevKind::Branch) => None,
        Some(RevKind::Commit) => refs.and_then(|refs| version_at(refs, commit)),
        Some(RevKind::Tag) | None => rev,
    };
    let newer = refs.zip(version).map(|(refs, version)| newer_tags(refs, version)).unwrap_or_default();
    let status = match found {
        None if refs.is_none() => Freshness::Unknown,
        None => Freshness::Gone,
        Some(found) if found.commit != commit && !pin.pack.source.is_git() => Freshness::Changed,
        Some(found) if found.commit != commit && found.kind == RevKind::Tag => Freshness::MovedTag,
        Some(found) if found.commit != commit => Freshness::MovedBranch,
        Some(_) if newer.is_empty() => Freshness::Current,
        Some(_) => Freshness::NewerTag,
    };
    PackStatus {
        name: pin.name.clone(),
        url: pin.pack.source.clone(),
        rev: pin.revision.rev.clone(),
        tag: pin.revision.tag.clone(),
        commit,
        status,
        upstream: found.map(|found| found.commit),
        newer,
        failure: answer.err().map(|error| error.about(pin.name)),
    }
}

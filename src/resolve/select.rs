//! Decides which folders of a commit are pinned, fetching only what the decision needs.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{limits, parallel, text};
use crate::fetch::{Ingest, read_stored};
use crate::model::{PackName, RelPath, SKILL_FILE, SkillId};
use crate::pack::{self, Candidate, Discovery};
use crate::project::Choice;
use crate::skill::Frontmatter;

/// How many characters of a description an offer keeps: four times what the specification allows.
const LONGEST_DESCRIPTION: usize = 4096;

/// What happens when the manifest names something that a commit lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// It is an error.
    Strict,
    /// It is left out, since an older revision may predate it.
    Lenient,
}

/// A skill that a commit offers.
#[derive(Debug, Clone, Serialize)]
pub struct Offer {
    /// The id it would have.
    pub id: String,
    /// Its folder.
    pub path: String,
    /// Its description.
    pub description: String,
    /// Its declared version.
    pub version: Option<String>,
    /// Why it is not chosen by default, if it is not.
    pub passed_over: Option<String>,
}

/// The id of the skill at `path`: its declared name, or else its folder's, or else its pack's.
pub(super) fn upstream_id(head: &Frontmatter, path: &RelPath, pack: &PackName) -> Result<SkillId> {
    head.id().map_or_else(|| if path.is_root() { pack.as_str() } else { path.name() }.parse(), Ok)
}

pub(super) fn discover(ingest: &mut Ingest<'_>, scope: Option<&RelPath>) -> Result<Discovery> {
    let snapshot = ingest.snapshot();
    let manifests = if scope.is_none() { pack::manifests(&snapshot) } else { Vec::new() };
    pack::discover(&snapshot, scope, &ingest.small_blobs(manifests)?)
}

/// What `take` keeps of each candidate's frontmatter. One that cannot be pinned has none, and fails only if chosen.
fn heads<T: Send>(
    ingest: &mut Ingest<'_>,
    candidates: &[Candidate<'_>],
    take: impl Fn(&RelPath, &Frontmatter) -> Option<T> + Send + Sync,
) -> Result<Vec<Option<T>>> {
    let listed = ingest.list(|lister| {
        let mut files_of = |candidate: &Candidate<'_>| {
            let Ok(folder) = candidate.path.parse::<RelPath>() else { return Ok(None) };
            let head = folder.child(SKILL_FILE)?;
            let files = lister.list(if candidate.likely { &folder } else { &head })?;
            Ok(files.iter().position(|file| file.path == head).map(|head| (folder, files, head)))
        };
        candidates.iter().map(&mut files_of).collect::<Result<Vec<_>>>()
    })?;
    ingest.look_at(listed.iter().flatten().flat_map(|(_, files, _)| files))?;
    let facts = |(folder, files, head): (RelPath, Vec<_>, usize)| Some((folder, ingest.facts(files.get(head)?).ok()?));
    let stored: Vec<_> = listed.into_iter().map(|listed| facts(listed?)).collect();
    limits::PACK_BYTES.check(stored.iter().flatten().map(|(_, facts)| facts.size).sum::<u64>(), "the pack")?;
    let store = ingest.store();
    Ok(parallel::map(&stored, |stored| {
        let (folder, facts) = stored.as_ref().filter(|(_, facts)| facts.size <= limits::SKILL_FILE_BYTES.max)?;
        take(folder, &Frontmatter::parse(&read_stored(store, facts.digest).ok()?).ok()?)
    }))
}

/// Every skill under `scope`, for a user to choose from.
pub fn offers(ingest: &mut Ingest<'_>, pack: &PackName, scope: Option<&RelPath>) -> Result<Vec<Offer>> {
    let discovery = discover(ingest, scope)?;
    if discovery.found.is_empty() {
        return Err(nothing_found(&discovery, scope));
    }
    let candidates: Vec<_> =
        discovery.found.iter().map(|skill| Candidate { path: &skill.path, likely: false }).collect();
    let heads = heads(ingest, &candidates, |path, head| {
        let description = head.description().chars().take(LONGEST_DESCRIPTION).collect();
        Some((upstream_id(head, path, pack).ok(), description, head.version().map(str::to_owned)))
    })?;
    ingest.record(&[]);
    let offer = |(skill, head): (&pack::Found, Option<(Option<SkillId>, _, _)>)| {
        let (id, description, version) = head.unwrap_or_default();
        Offer {
            id: id.map_or_else(|| skill.folder().to_owned(), |id| id.to_string()),
            path: skill.path.clone(),
            description,
            version,
            passed_over: skill.passed_over.map(|why| why.to_string()),
        }
    };
    Ok(discovery.found.iter().zip(heads).map(offer).collect())
}

/// The folders that `choice` picks, in order.
pub fn select(
    ingest: &mut Ingest<'_>,
    pack: &PackName,
    choice: &Choice,
    strictness: Strictness,
    observer: &dyn Observer,
) -> Result<Vec<RelPath>> {
    let snapshot = ingest.snapshot();
    let is_strict = strictness == Strictness::Strict;
    let scope = choice.path.as_ref().filter(|scope| is_strict || snapshot.at(scope.as_str()).is_some());
    let discovery = discover(ingest, scope)?;
    let mut declared =
        |candidates: &[Candidate<'_>]| heads(ingest, candidates, |path, head| upstream_id(head, path, pack).ok());
    let selection = pack::choose(&snapshot, &discovery, choice, &mut declared)?;
    if !is_strict {
        return Ok(selection.paths);
    }
    let has_default = discovery.found.iter().any(|skill| skill.passed_over.is_none());
    if selection.paths.is_empty() && (discovery.found.is_empty() || (choice.skills.is_none() && !has_default)) {
        return Err(nothing_found(&discovery, scope));
    }
    if let Some(error) = selection.unmatched.into_iter().next() {
        return Err(error);
    }
    for pattern in &selection.idle_excludes {
        observer.note(
            Level::Warning,
            &format!("{pack}: `exclude` names `{}`, which matches no skill", text::line(pattern)),
        );
    }
    if choice.skills.is_none() {
        for line in left_out(&discovery, 3) {
            observer.note(Level::Status, &format!("{pack}: {line}"));
        }
        for skill in &discovery.found {
            if let Some(why) = skill.passed_over {
                observer.note(Level::Detail, &format!("passed over {}: {why}", text::line(&skill.path)));
            }
        }
    }
    Ok(selection.paths)
}

/// A line for each reason that something was not chosen.
fn left_out(discovery: &Discovery, most: usize) -> Vec<String> {
    let mut reasons: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for skill in &discovery.found {
        if let Some(why) = skill.passed_over {
            reasons.entry(why).or_default().push(&skill.path);
        }
    }
    let passed = |(why, paths): (_, Vec<_>)| {
        format!("passed over {} {why}: {}", text::count(paths.len(), "skill"), text::some_of(paths, most))
    };
    let mut lines: Vec<_> = reasons.into_iter().map(passed).collect();
    let submodules: Vec<_> = discovery.submodules.iter().map(|(path, commit)| format!("{path} at {commit}")).collect();
    for (paths, what) in [
        (&discovery.near_misses, "passed over files not named exactly SKILL.md"),
        (&submodules, "did not search submodules (add their repositories as packs)"),
        (&discovery.too_deep, "did not search past the limit of 64 levels"),
    ] {
        if !paths.is_empty() {
            lines.push(format!("{what}: {}", text::some_of(paths, most)));
        }
    }
    lines
}

fn nothing_found(discovery: &Discovery, scope: Option<&RelPath>) -> Error {
    let place = scope.map_or_else(|| "in this revision".to_owned(), |scope| format!("under `{scope}`"));
    let reasons: String = left_out(discovery, 5).iter().map(|line| format!("\n  {line}")).collect();
    Error::input(format!("no skills were found {place}{reasons}")).hint(Remedy::CheckSelection)
}

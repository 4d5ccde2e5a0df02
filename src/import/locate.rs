//! Finds the commit and the folder of each old skill, searching history where the lock names no commit.

use std::collections::{HashMap, HashSet};

use super::recorded::StoredSkill;
use super::skills::folder_name;
use super::{HashCheck, OldSkill, Recorded, SkillLocation, Skipped};
use crate::base::error::{ErrorKind, Result};
use crate::base::events::Level;
use crate::base::{limits, parallel, text};
use crate::fetch::{Fetcher, Ingest};
use crate::model::{Digest, GitId, PackName, RelPath, SKILL_FILE};
use crate::pack::is_skill;
use crate::resolve;
use crate::skill::Frontmatter;
use crate::source::Source;

/// How far back a matching commit is looked for. Each one costs a request.
const MOST_COMMITS: usize = 200;

/// An old skill, in a commit.
#[derive(Debug, Clone)]
pub(crate) struct Located {
    /// The name of its installed folder.
    pub name: String,
    /// The id that it has unless it is renamed.
    pub id: String,
    pub commit: GitId,
    pub path: RelPath,
    /// The digest of the files that `verdict` is about.
    pub tree: Digest,
    pub verdict: HashCheck,
}

/// A folder that may be an old skill.
#[derive(Debug, Clone)]
struct CandidateCommit<'a> {
    name: String,
    path: RelPath,
    recorded: &'a Recorded,
}

/// A candidate in one commit, or why it cannot be pinned from there.
type Probe = std::result::Result<Located, String>;

/// Locates `skills` at `tip`. With `searches`, one that differs there is looked for in earlier commits.
pub(crate) fn locate(
    fetcher: &Fetcher<'_>,
    source: &Source,
    (tip, searches): (GitId, bool),
    skills: &[OldSkill],
) -> Result<(Vec<Located>, Vec<Skipped>)> {
    let mut ingest = fetcher.open(source, tip, None)?;
    let candidates = candidates(&mut ingest, skills)?;
    let probes = probe(&mut ingest, &candidates.iter().collect::<Vec<_>>())?;
    // Of several folders with one name, the one that matches is meant.
    let mut best: HashMap<_, (CandidateCommit<'_>, Probe)> = HashMap::new();
    for (candidate, probe) in candidates.into_iter().zip(probes) {
        if best.get(&candidate.name).is_none_or(|(_, known)| !is_match(known) && is_match(&probe)) {
            best.insert(candidate.name.clone(), (candidate, probe));
        }
    }
    let unfound =
        skills.iter().filter(|skill| !best.contains_key(&skill.name) && (skill.name != "*" || best.is_empty()));
    let reason = format!("commit {} has no such skill", tip.short());
    let mut skipped: Vec<_> =
        unfound.map(|skill| Skipped { name: skill.name.clone(), reason: reason.clone() }).collect();
    let mut found: Vec<_> = best.into_values().collect();
    found.sort_unstable_by(|a, b| a.0.name.cmp(&b.0.name));
    if searches {
        search_history(fetcher, source, tip, &mut found)?;
    }
    let mut located = Vec::new();
    for (CandidateCommit { name, .. }, probe) in found {
        match probe {
            Ok(skill) => located.push(skill),
            Err(reason) => skipped.push(Skipped { name, reason }),
        }
    }
    Ok((located, skipped))
}

fn is_match(probe: &Probe) -> bool {
    probe.as_ref().is_ok_and(|skill| matches!(skill.verdict, HashCheck::Matches | HashCheck::Partial))
}

fn candidates<'a>(ingest: &mut Ingest<'_>, skills: &'a [OldSkill]) -> Result<Vec<CandidateCommit<'a>>> {
    let (mut found, mut offered) = (Vec::new(), HashMap::new());
    let unnamed: PackName = "-".parse()?;
    for OldSkill { name, place, recorded, .. } in skills {
        let (SkillLocation::At(folder) | SkillLocation::Within(folder)) = place;
        let folder = if folder.is_empty() { RelPath::root() } else { folder.parse()? };
        if matches!(place, SkillLocation::At(_)) {
            found.push(CandidateCommit { name: name.clone(), path: folder, recorded });
            continue;
        }
        if !offered.contains_key(&folder) {
            let mut offers = match resolve::offers(ingest, &unnamed, Some(&folder).filter(|folder| !folder.is_root())) {
                Err(error) if error.kind() == ErrorKind::Input => Vec::new(),
                offers => offers?,
            };
            offers.sort_by_key(|offer| offer.passed_over.is_some());
            offered.insert(folder.clone(), offers);
        }
        for offer in offered.get(&folder).into_iter().flatten() {
            let Ok(path) = offer.path.parse::<RelPath>() else { continue };
            if name == "*" && offer.passed_over.is_none() {
                found.push(CandidateCommit { name: offer.id.clone(), path, recorded });
            } else if [offer.id.as_str(), path.name()].iter().any(|own| own == name || folder_name(own) == *name) {
                found.push(CandidateCommit { name: name.clone(), path, recorded });
            }
        }
    }
    Ok(found)
}

/// Fetches the candidates' files in one request, and holds each against what was recorded.
fn probe(ingest: &mut Ingest<'_>, candidates: &[&CandidateCommit<'_>]) -> Result<Vec<Probe>> {
    let (snapshot, store) = (ingest.snapshot(), ingest.store());
    let commit = snapshot.commit();
    let listed = ingest.list(|lister| {
        let files_of = |CandidateCommit { path, .. }: &&CandidateCommit<'_>| {
            if !is_skill(&snapshot, path.as_str()) {
                return Ok(Err(format!("commit {} has no skill at `{path}`", commit.short())));
            }
            let files = lister.list(path)?;
            Ok(if lister.refused.is_empty() { Ok(files) } else { Err(text::some_of(&lister.refused, 3)) })
        };
        candidates.iter().map(files_of).collect::<Result<Vec<_>>>()
    })?;
    ingest.ensure(listed.iter().flatten().flatten())?;
    ingest.record(&[]);
    let trees = candidates.iter().zip(listed).map(|(candidate, files)| match files {
        Ok(files) => ingest.tree(&files, &candidate.path).map(|tree| (candidate, Ok(tree))),
        Err(reason) => Ok((candidate, Err(reason))),
    });
    parallel::try_map(&trees.collect::<Result<Vec<_>>>()?, |(CandidateCommit { name, path, recorded }, tree)| {
        let tree = match tree {
            Ok(tree) => tree,
            Err(reason) => return Ok(Err(reason.clone())),
        };
        let content = StoredSkill { store, snapshot: &snapshot, folder: path, tree };
        let head = tree.get(SKILL_FILE).filter(|head| head.size <= limits::SKILL_FILE_BYTES.max);
        let head = head.map(|head| content.read(head)).transpose()?;
        let declared = head.and_then(|head| Frontmatter::parse(&head).ok()?.id());
        let id = declared.map_or_else(|| path.name().to_owned(), |id| id.to_string());
        let verdict = recorded.verdict(&content)?;
        Ok(Ok(Located { name: name.clone(), id, commit, path: path.clone(), tree: tree.digest(), verdict }))
    })
}

/// Moves each skill that differs at `tip` to a commit where it matches, using as few commits as will do.
fn search_history(
    fetcher: &Fetcher<'_>,
    source: &Source,
    tip: GitId,
    found: &mut [(CandidateCommit<'_>, Probe)],
) -> Result<()> {
    let is_sought = |(candidate, probe): &(CandidateCommit<'_>, Probe)| {
        *candidate.recorded != Recorded::Nothing && !is_match(probe)
    };
    let sought = found.iter().filter(|skill| is_sought(skill)).count();
    if sought == 0 {
        return Ok(());
    }
    fetcher.observer.note(Level::Status, &format!("Searching earlier commits for {}", text::count(sought, "skill")));
    let (mut tried, mut hits) = (HashSet::new(), Vec::new());
    for commit in fetcher.history(source, tip, MOST_COMMITS)?.into_iter().skip(1) {
        let snapshot = fetcher.open(source, commit, None)?.snapshot();
        let version_of = |path: &RelPath| snapshot.at(path.as_str()).map(|(_, folder)| (path.clone(), folder));
        let fresh = found.iter_mut().filter(|skill| is_sought(skill));
        let fresh: Vec<_> =
            fresh.filter(|skill| version_of(&skill.0.path).is_some_and(|key| tried.insert(key))).collect();
        if !fresh.is_empty() {
            hits.extend(take_matches(fetcher, source, commit, fresh)?.then_some(commit));
        }
        if !found.iter().any(is_sought) {
            break;
        }
    }
    // Each skill is now at its newest match. The oldest of those commits takes all that match there too, and so on.
    let mut settled = HashSet::new();
    for commit in hits.into_iter().rev() {
        let is_at = |probe: &Probe, wanted: &dyn Fn(GitId) -> bool| probe.as_ref().is_ok_and(|at| wanted(at.commit));
        if found.iter().any(|(_, probe)| is_at(probe, &|at| at == commit)) {
            settled.insert(commit);
            let later =
                found.iter_mut().filter(|(_, probe)| is_match(probe) && is_at(probe, &|at| !settled.contains(&at)));
            take_matches(fetcher, source, commit, later.collect())?;
        }
    }
    Ok(())
}

/// Moves to `commit` those of `skills` that match there, and says whether any did.
fn take_matches(
    fetcher: &Fetcher<'_>,
    source: &Source,
    commit: GitId,
    skills: Vec<&mut (CandidateCommit<'_>, Probe)>,
) -> Result<bool> {
    let candidates: Vec<_> = skills.iter().map(|skill| &skill.0).collect();
    let probes = probe(&mut fetcher.open(source, commit, None)?, &candidates)?;
    let mut any = false;
    for (skill, probe) in skills.into_iter().zip(probes).filter(|(_, probe)| is_match(probe)) {
        (skill.1, any) = (probe, true);
    }
    Ok(any)
}

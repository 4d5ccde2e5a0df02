//! Decides which folders of a commit are pinned, fetching only what the decision needs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::{Earlier, heads};
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::fetch::Ingest;
use crate::model::{PackName, RelPath, fold};
use crate::pack::builds::{Build, builds};
use crate::pack::{self, Candidate, Chosen, Discovery, Found, Selection, SkipReason};
use crate::project::Choice;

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
    /// Why it is skipped by default, if it is.
    pub passed_over: Option<String>,
}

/// What a choice picks.
#[derive(Debug, Default)]
pub struct Picked {
    /// The folders of the skills, in order.
    pub skills: Vec<RelPath>,
    /// Their builds for single agents, by folder.
    pub builds: BTreeMap<RelPath, Build>,
    /// The directories of the skills that were skipped because they cannot be pinned.
    pub unpinnable: HashSet<String>,
}

pub(super) fn discover(ingest: &mut Ingest<'_>, scope: Option<&RelPath>) -> Result<Discovery> {
    let snapshot = ingest.snapshot();
    let Some(scope) = scope else {
        return pack::discover(&snapshot, None, &ingest.small_blobs(pack::manifests(&snapshot))?);
    };
    let real = heads::behind_link(ingest, scope.as_str())?.map(|real| real.parse()).transpose()?;
    pack::discover(&snapshot, real.as_ref().or(Some(scope)), &HashMap::new())
}

/// Every skill under `scope`, for a user to choose from.
pub fn offers(ingest: &mut Ingest<'_>, pack: &PackName, scope: Option<&RelPath>) -> Result<Vec<Offer>> {
    let discovery = discover(ingest, scope)?;
    if discovery.found.is_empty() {
        return Err(nothing_found(&discovery, &[], scope));
    }
    let candidates: Vec<_> =
        discovery.found.iter().map(|skill| Candidate { path: &skill.path, likely: false }).collect();
    let read = heads::read(ingest, &candidates, |file| {
        let description = file.frontmatter.description().chars().take(LONGEST_DESCRIPTION).collect::<String>();
        Some((file.head(pack), description, file.frontmatter.version().map(str::to_owned)))
    })?;
    ingest.record(&[]);
    let mut read: HashMap<_, _> =
        candidates.iter().zip(read).map(|(skill, read)| (skill.path, read.unwrap_or_default())).collect();
    let mut known = |asked: &[Candidate<'_>]| Ok(asked.iter().map(|skill| read.get(skill.path)?.0.clone()).collect());
    let selection = pack::choose(&ingest.snapshot(), &discovery, &Choice::default(), &mut known)?;
    let skipped: HashMap<_, _> = selection.skipped.into_iter().collect();
    let offer = |skill: &Found| {
        let (head, description, version) = read.remove(skill.path.as_str()).unwrap_or_default();
        Offer {
            id: head.map_or_else(|| skill.folder().to_owned(), |head| head.id.to_string()),
            path: skill.path.clone(),
            description,
            version,
            passed_over: skipped.get(&skill.path).map(SkipReason::to_string),
        }
    };
    Ok(discovery.found.iter().map(offer).collect())
}

/// Makes `choice` at the commit of `ingest`.
pub fn select(
    ingest: &mut Ingest<'_>,
    pack: &PackName,
    choice: &Choice,
    earlier: &Earlier,
    strictness: Strictness,
    observer: &dyn Observer,
) -> Result<Picked> {
    if !choice.takes_skills() {
        return Ok(Picked::default());
    }
    let (snapshot, is_strict) = (ingest.snapshot(), strictness == Strictness::Strict);
    let is_there = |path: &RelPath| pack::is_skill(&snapshot, path.as_str());
    let settled = earlier.settled.as_ref().filter(|(paths, _)| paths.iter().all(is_there));
    let scope = choice.path.as_ref().filter(|scope| is_strict || snapshot.at(scope.as_str()).is_some());
    let (discovery, asked) = match settled {
        // No search, so it needs no network, and gives what the release that made the lock gave.
        Some((paths, exclude)) => {
            let mut discovery = Discovery::default();
            discovery.found.extend(paths.iter().map(|path| Found::new(path.to_string(), None)));
            discovery.found.iter_mut().for_each(|skill| skill.is_pinned = true);
            (discovery, Choice { skills: None, exclude: exclude.clone(), ..choice.clone() })
        }
        None => {
            if scope.is_none() && earlier.paths.is_empty() && ingest.bring_manifests() {
                fetch_likely(ingest, choice)?;
            }
            let mut discovery = discover(ingest, scope)?;
            for skill in discovery.found.iter_mut().filter(|skill| skill.skipped != Some(SkipReason::Sample)) {
                skill.is_pinned = earlier.paths.contains(&skill.path);
            }
            let asked = without_links(ingest, &discovery, choice)?;
            (discovery, asked)
        }
    };
    let mut declared = |candidates: &[Candidate<'_>]| heads::read(ingest, candidates, |file| file.head(pack));
    let mut selection = pack::choose(&snapshot, &discovery, &asked, &mut declared)?;
    let mut builds = match settled {
        Some(_) => earlier.builds.iter().map(|(path, build)| (path.to_string(), build.clone())).collect(),
        None => builds(&snapshot, &discovery, &selection.chosen, &mut declared)?,
    };
    let is_excluded = |path: &str| pack::above(path).chain([path]).any(|folder| choice.exclude.contains(folder));
    builds.retain(|path, _| !is_excluded(path) && pack::is_skill(&snapshot, path));
    selection.skipped.retain(|(path, _)| !builds.contains_key(path));
    if is_strict {
        let has_none =
            discovery.found.is_empty() || (asked.skills.is_none() && selection.skipped.len() == discovery.found.len());
        if selection.chosen.is_empty() && has_none && settled.is_none() {
            return Err(nothing_found(&discovery, &selection.skipped, scope));
        }
        if let Some(error) = selection.unmatched.first() {
            return Err(error.clone());
        }
        report(pack, &discovery, &selection, asked.skills.is_none(), observer);
        let is_new = asked.skills.is_none() && earlier.paths.is_empty();
        let may_be_wanted =
            |why: &SkipReason| matches!(why, SkipReason::NotListed | SkipReason::Internal | SkipReason::Hidden);
        // One with the name of a chosen skill is most likely the same skill, built for another agent.
        let names: HashSet<_> = selection.chosen.iter().map(|skill| skill.path.rsplit('/').next()).collect();
        let is_other = |path: &str| !names.contains(&path.rsplit('/').next());
        let skipped = selection.skipped.iter().filter(|(path, why)| is_new && may_be_wanted(why) && is_other(path));
        if let Some((path, _)) = skipped.min_by_key(|(_, why)| *why) {
            observer.suggest(&Remedy::TakeSkipped { pack: pack.to_string(), path: path.clone() });
        }
    }
    let skills = pinnable(ingest, pack, &selection.chosen, true, observer)?;
    let paths: HashSet<_> = skills.iter().map(RelPath::as_str).collect();
    let chosen = selection.chosen.into_iter().map(|skill| skill.path);
    let unpinnable = chosen.filter(|path| !paths.contains(path.as_str())).collect();
    builds.retain(|_, build| paths.contains(build.of.as_str()));
    let optional = |path: &String| Chosen { path: path.clone(), is_required: false, is_exact: true, is_readable: true };
    let sound = pinnable(ingest, pack, &Vec::from_iter(builds.keys().map(optional)), false, observer)?;
    let builds = sound.into_iter().filter_map(|path| builds.remove(path.as_str()).map(|build| (path, build))).collect();
    Ok(Picked { skills, builds, unpinnable })
}

/// Fetches the skills that `choice` will take unless a manifest says otherwise, so that both need only one request.
///
/// Manifests seldom leave out a skill that lies directly in a `skills` directory, so only those are guessed at.
fn fetch_likely(ingest: &mut Ingest<'_>, choice: &Choice) -> Result<()> {
    let (snapshot, mut likely) = (ingest.snapshot(), Vec::new());
    let mut discovery = pack::discover(&snapshot, None, &HashMap::new())?;
    discovery.found.retain(|skill| skill.path.rsplit('/').nth(1) == Some("skills"));
    pack::choose(&snapshot, &discovery, choice, &mut |candidates| {
        likely.extend(candidates.iter().filter(|skill| skill.likely).map(|skill| skill.path.to_owned()));
        Ok(vec![None; candidates.len()])
    })?;
    heads::fetch(ingest, &Vec::from_iter(likely.iter().map(|path| Candidate { path, likely: true }))).map(drop)
}

/// `choice`, with the real folder in place of each entry that names a link.
fn without_links(ingest: &mut Ingest<'_>, discovery: &Discovery, choice: &Choice) -> Result<Choice> {
    if (choice.skills.is_none() && choice.exclude.is_empty()) || !ingest.snapshot().has_links() {
        return Ok(choice.clone());
    }
    let folders: HashSet<_> = discovery.found.iter().map(|skill| fold(skill.folder())).collect();
    let scope = choice.path.as_ref().map_or("skills", RelPath::as_str);
    let mut real = |entry: &String| {
        for path in [entry.clone(), format!("{scope}/{entry}")].iter().filter(|_| !folders.contains(&fold(entry))) {
            let holds_skills = |real: &String| discovery.found.iter().any(|skill| pack::is_within(&skill.path, real));
            if let Some(real) = heads::behind_link(ingest, path)?.filter(holds_skills) {
                return Ok(real);
            }
        }
        Ok(entry.clone())
    };
    let skills = choice.skills.as_ref().map(|skills| skills.iter().map(&mut real).collect::<Result<BTreeSet<_>>>());
    let exclude = choice.exclude.iter().map(&mut real).collect::<Result<_>>()?;
    Ok(Choice { skills: skills.transpose()?, exclude, ..choice.clone() })
}

/// Leaves out, with a warning, each skill that cannot be pinned and that nobody asked for by name.
fn pinnable(
    ingest: &mut Ingest<'_>,
    pack: &PackName,
    chosen: &[Chosen],
    needs_one: bool,
    observer: &dyn Observer,
) -> Result<Vec<RelPath>> {
    let optional: Vec<_> = chosen.iter().filter(|skill| !skill.is_required).collect();
    let faults = optional.iter().zip(heads::faults(ingest, &optional)?);
    let mut faults: BTreeMap<_, _> = faults.filter_map(|(skill, fault)| Some((&skill.path, fault?))).collect();
    if needs_one && faults.len() == chosen.len() {
        // With nothing left, pinning fails and names every fault.
        faults.clear();
    }
    if !faults.is_empty() {
        let lines = faults.iter().map(|(path, fault)| format!("{}: {fault}", text::line(path)));
        let (count, lines) = (text::count(faults.len(), "skill"), text::indented(lines, 20));
        observer.note(Level::Warning, &format!("{pack}: skipped {count} that cannot be pinned:{lines}"));
    }
    let checked = |skill: &Chosen| skill.path.parse().map_err(|error: Error| error.hint(Remedy::ExcludeSkill));
    chosen.iter().filter(|skill| !faults.contains_key(&skill.path)).map(checked).collect()
}

fn report(pack: &PackName, discovery: &Discovery, selection: &Selection, takes_all: bool, observer: &dyn Observer) {
    for pattern in &selection.idle_excludes {
        let pattern = text::line(pattern);
        observer.note(Level::Warning, &format!("{pack}: `exclude` lists `{pattern}`, which matches no skill"));
    }
    if takes_all {
        for line in left_out(discovery, &selection.skipped, 3) {
            observer.note(Level::Status, &format!("{pack}: {line}"));
        }
    }
    for (path, why) in &selection.skipped {
        observer.note(Level::Detail, &format!("skipped {}: {why}", text::line(path)));
    }
}

/// A line for each reason that something was not chosen.
fn left_out(discovery: &Discovery, skipped: &[(String, SkipReason)], most: usize) -> Vec<String> {
    let mut reasons: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (path, why) in skipped {
        reasons.entry(why).or_default().push(path);
    }
    let line = |(why, paths): (_, Vec<_>)| {
        format!("skipped {} ({why}): {}", text::count(paths.len(), "skill"), text::some_of(paths, most))
    };
    let mut lines: Vec<_> = reasons.into_iter().map(line).collect();
    let submodules: Vec<_> = discovery.submodules.iter().map(|(path, commit)| format!("{path} at {commit}")).collect();
    for (paths, what) in [
        (&discovery.near_misses, "skipped files not named exactly SKILL.md"),
        (&submodules, "did not search submodules (add their repositories as packs)"),
        (&discovery.too_deep, "did not search more than 64 levels deep"),
    ] {
        if !paths.is_empty() {
            lines.push(format!("{what}: {}", text::some_of(paths, most)));
        }
    }
    lines
}

fn nothing_found(discovery: &Discovery, skipped: &[(String, SkipReason)], scope: Option<&RelPath>) -> Error {
    let place = scope.map_or_else(|| "in this revision".to_owned(), |scope| format!("under `{scope}`"));
    let reasons: String = left_out(discovery, skipped, 5).iter().map(|line| format!("\n  {line}")).collect();
    Error::input(format!("no skills were found {place}{reasons}")).hint(Remedy::LookElsewhereForSkills)
}

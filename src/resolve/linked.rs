//! Finds the files outside any skill that the copies need, and gets them into the store.
//!
//! It runs the step that makes the copies, fetches what that looked for in vain, and runs it again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::draft::DraftUnit;
use super::gaps::{GapKind, GapSite};
use super::survey::{Survey, Surveyor};
use crate::adapt::carry::words::within;
use crate::adapt::carry::{Lookup, Refusal, SkillFolders, Surroundings, Trace, ancestors};
use crate::adapt::{self, Steps};
use crate::base::error::{ErrorKind, Result};
use crate::base::{limits, parallel};
use crate::fetch::{Ingest, read_stored};
use crate::git::{ItemKind, Snapshot};
use crate::model::{Digest, Entry, RelPath, SkillId, Tree};
use crate::pack::{Planned, is_skill};

/// How often the source is asked for more. A chain of files that is longer counts as past the limit.
const MOST_ROUNDS: usize = 12;

/// The trees of a revision, which the store may not have yet.
#[derive(Debug)]
pub struct Layout {
    pub skills: SkillFolders,
    pub shared: Digest,
    pub trees: BTreeMap<Digest, Arc<Tree>>,
}

impl Layout {
    pub fn new<'a>(units: &[DraftUnit], ids: impl IntoIterator<Item = &'a SkillId>, shared: Tree) -> Self {
        let skills =
            units.iter().zip(ids).map(|(unit, id)| (unit.path.clone(), (id.clone(), unit.line.tree))).collect();
        let trees = units.iter().map(|unit| (unit.line.tree, Arc::clone(&unit.tree))).collect();
        Self { skills, shared: Tree::default().digest(), trees }.with_shared(shared)
    }

    fn with_shared(mut self, shared: Tree) -> Self {
        self.shared = shared.digest();
        self.trees.insert(self.shared, Arc::new(shared));
        self
    }

    /// Runs `work` with the surroundings of the skill at `folder`.
    pub fn around<T>(&self, folder: &RelPath, work: impl FnOnce(Surroundings<'_>) -> T) -> T {
        let tree = |digest| Ok(self.trees.get(&digest).cloned().unwrap_or_default());
        work(Surroundings { folder, skills: &self.skills, shared: self.shared, tree: &tree })
    }
}

/// What became of a path of the commit that some skill refers to.
enum PathOutcome {
    Stored,
    Gap(GapKind),
}

/// Gives the files and folders that `units` carry, and notes in each unit what will not resolve.
///
/// `included` is pinned anyway.
pub fn find(ingest: &mut Ingest<'_>, units: &mut [DraftUnit], included: &[Planned]) -> Result<BTreeSet<String>> {
    let (store, snapshot, root) = (ingest.store(), ingest.snapshot(), RelPath::root());
    let (mut known, mut verdicts) = (included.to_vec(), BTreeMap::new());
    let mut layout = Layout::new(units, units.iter().map(|unit| &unit.upstream), ingest.tree(&known, &root)?);
    let (mut traces, mut pending) = (vec![Trace::default(); units.len()], Vec::from_iter(0..units.len()));
    // A plugin is copied as it is.
    let surveys = parallel::try_map(units, |unit| match unit.line.is_plugin() || unit.is_settled {
        true => Ok(Survey::default()),
        false => Surveyor::new(store, &snapshot, &unit.path).survey(&unit.tree),
    })?;
    units.iter_mut().zip(surveys).for_each(|(unit, survey)| unit.survey = survey);
    pending.retain(|place| !units[*place].survey.leaving.is_empty());
    for round in 0..=MOST_ROUNDS {
        let run = |place: &usize| {
            let unit = &units[*place];
            // The step would find nothing in these, and most of a pack is like that.
            let is_silent = |entry: &Entry| {
                !unit.survey.leaving.contains(&entry.path) && unit.tree.get(entry.path.as_str()) == Some(entry)
            };
            let read = |entry: &Entry| if is_silent(entry) { Ok(Vec::new()) } else { read_stored(store, entry.digest) };
            layout.around(&unit.path, |around| {
                let steps = Steps { carry: Some(around), ..Steps::default() };
                let mut trace = adapt::copy(Tree::clone(&unit.tree), steps, read)?.trace;
                trace.lookups.retain(|path, lookup| lookup.outcome.is_some() || is_in_commit(&snapshot, path, lookup));
                Ok(trace)
            })
        };
        for (place, trace) in pending.iter().zip(parallel::try_map(&pending, run)?) {
            traces[*place] = trace;
        }
        let mut wanted = BTreeSet::new();
        pending.retain(|place| {
            let is_new = |(path, lookup): &(&String, &Lookup)| {
                !verdicts.contains_key(*path)
                    && is_in_commit(&snapshot, path, lookup)
                    && unchosen(&snapshot, &units[*place].path, path).is_none()
            };
            let new: Vec<_> = traces[*place].lookups.iter().filter(is_new).map(|(path, _)| path.clone()).collect();
            wanted.extend(new.iter().cloned());
            !new.is_empty()
        });
        if wanted.is_empty() || round == MOST_ROUNDS {
            verdicts.extend(wanted.into_iter().map(|path| (path, PathOutcome::Gap(GapKind::TooLarge))));
            break;
        }
        fetch(ingest, wanted, &layout.skills, &mut known, &mut verdicts)?;
        layout = layout.with_shared(ingest.tree(&known, &root)?);
    }
    let (mut linked, shared) = (BTreeSet::new(), layout.trees.get(&layout.shared).cloned().unwrap_or_default());
    for (unit, trace) in units.iter_mut().zip(traces) {
        unit.refers_out = trace.names_skills || trace.lookups.values().any(|lookup| lookup.outcome.is_some());
        linked.extend(trace.carried().filter(|path| matches!(verdicts.get(*path), Some(PathOutcome::Stored))).cloned());
        let surveyor = Surveyor::new(store, &snapshot, &unit.path);
        let carried = trace.carried().flat_map(|path| shared.get(path).into_iter().chain(shared.below(path)));
        for entry in carried.map(|entry| (&entry.path, entry)).collect::<BTreeMap<_, _>>().into_values() {
            surveyor.add_carried(&mut unit.survey, entry)?;
        }
        let skill_of =
            |path: &str| ancestors(path).find(|folder| layout.skills.contains_key(*folder)).map(str::to_owned);
        for (path, Lookup { file, line, .. }) in trace.unwritten {
            unit.gaps.push(GapSite { kind: GapKind::OddId, file, line, target: skill_of(&path).unwrap_or(path) });
        }
        for (path, lookup) in trace.lookups.into_iter().filter(|(path, lookup)| is_in_commit(&snapshot, path, lookup)) {
            let (kind, target) = match (unchosen(&snapshot, &unit.path, &path), lookup.outcome, verdicts.get(&path)) {
                (Some(skill), None, _) => (GapKind::Unchosen, skill.to_owned()),
                _ if !lookup.is_certain && within(&lookup.file, unit.path.as_str()).is_none() => continue,
                (_, Some(Err(Refusal::TooLarge)), _) => (GapKind::TooLarge, path),
                (_, Some(Err(Refusal::NoPlace)), _) => (GapKind::NotCarried, path),
                (_, _, Some(PathOutcome::Gap(kind))) => (*kind, path),
                _ => continue,
            };
            unit.gaps.push(GapSite { kind, file: lookup.file, line: lookup.line, target });
        }
    }
    let is_outermost = |path: &&String| !ancestors(path).skip(1).any(|folder| linked.contains(folder));
    Ok(linked.iter().filter(is_outermost).cloned().collect())
}

fn is_in_commit(snapshot: &Snapshot, path: &str, lookup: &Lookup) -> bool {
    snapshot.at(path).is_some_and(|(kind, _)| kind != ItemKind::Folder || lookup.takes_folder)
}

/// The outermost skill that has `path`, apart from those that the skill at `own` lies in.
pub(super) fn unchosen<'a>(snapshot: &Snapshot, own: &RelPath, path: &'a str) -> Option<&'a str> {
    let apart = ancestors(path).take_while(|folder| !ancestors(own.as_str()).any(|own| own == *folder));
    apart.filter(|folder| is_skill(snapshot, folder)).last()
}

/// Adds to `known` the files of each path that can be had whole, with one request for them all.
fn fetch(
    ingest: &mut Ingest<'_>,
    wanted: BTreeSet<String>,
    skills: &SkillFolders,
    known: &mut Vec<Planned>,
    verdicts: &mut BTreeMap<String, PathOutcome>,
) -> Result<()> {
    let (paths, unsafe_paths): (Vec<_>, Vec<_>) = wanted.into_iter().partition(|path| path.parse::<RelPath>().is_ok());
    verdicts.extend(unsafe_paths.into_iter().map(|path| (path, PathOutcome::Gap(GapKind::NotCarried))));
    let listed = ingest.list(|lister| paths.iter().map(|path| lister.list(&path.parse()?)).collect::<Result<Vec<_>>>());
    let mut groups = match listed {
        // The limits of a listing are for what the user chose. A mere mention must not stop the pack.
        Err(error) if error.kind() == ErrorKind::Input => {
            verdicts.extend(paths.into_iter().map(|path| (path, PathOutcome::Gap(GapKind::TooLarge))));
            return Ok(());
        }
        listed => listed?,
    };
    for files in &mut groups {
        files.retain(|file| !ancestors(file.path.as_str()).any(|folder| skills.contains_key(folder)));
    }
    let is_few = |files: &&Vec<Planned>| files.len() as u64 <= limits::CARRIED_FILES.max;
    ingest.look_at(groups.iter().filter(is_few).flatten())?;
    for (path, files) in paths.into_iter().zip(&groups) {
        let is_there = |file| ingest.facts(file).is_ok_and(|facts| !facts.is_lfs_pointer);
        let verdict = match is_few(&files) {
            false => PathOutcome::Gap(GapKind::TooLarge),
            true if files.iter().any(|file| ingest.is_oversize(file)) => PathOutcome::Gap(GapKind::NotCarried),
            true if !files.iter().all(is_there) => PathOutcome::Gap(GapKind::NotCarried),
            true => {
                known.extend(files.iter().cloned());
                PathOutcome::Stored
            }
        };
        verdicts.insert(path, verdict);
    }
    Ok(())
}

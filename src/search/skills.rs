//! A project's skills with their indexes, loaded from the cache or built from verified bytes.

use super::index::TermIndex;
use super::query::SearchQuery;
use super::rank::{Corpus, Match};
use super::weights::{SkillTerms, TermWeigher};
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::{parallel, text};
use crate::deliver::{Library, Skill};
use crate::model::{Digest, fold};
use crate::project::Project;
use crate::store::CacheKey;

/// Change this whenever the same skills would give another index.
const FORMAT: &str = concat!("skillhold search index 2, release ", env!("CARGO_PKG_VERSION"));

/// Fewer skills than this are not worth a thread.
const SMALLEST_BATCH: usize = 32;

/// The terms of one index, of which each skill gets an equal share.
const TERM_BYTES: usize = 32 << 20;

/// Narrows which skills may be returned. It does not change their order.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// Only these packs, if any are named.
    pub packs: Vec<String>,
    /// Only this category, in any letter case.
    pub category: Option<String>,
}

impl Filter {
    /// The skills that pass, by id. An unknown pack or category is an error.
    pub(crate) fn skills<'a>(&self, library: &'a Library<'_>) -> Result<Vec<Skill<'a>>> {
        let mut skills = library.skills(&self.packs)?;
        let Some(category) = self.category.as_deref().map(str::trim) else { return Ok(skills) };
        let category_of = |skill: &Skill<'_>| library.label_and_category(skill).1;
        let mut packs = std::collections::BTreeMap::new();
        for skill in &skills {
            packs.entry(origin(skill)).or_insert_with(|| category_of(skill));
        }
        skills.retain(|skill| packs.get(&origin(skill)).is_some_and(|own| fold(own) == fold(category)));
        if skills.is_empty() && !packs.is_empty() {
            let known = text::some_of(packs.values().collect::<std::collections::BTreeSet<_>>(), 12);
            let scope = if self.packs.is_empty() { "" } else { " of those packs" };
            return Err(Error::input(format!("no skill{scope} has the category `{}`", text::summary(category, 80)))
                .hint(format!("choose one of {known}")));
        }
        Ok(skills)
    }

    fn is_empty(&self) -> bool {
        self.packs.is_empty() && self.category.is_none()
    }
}

/// What skills of one pack share. An unpinned pack may have the name of a pinned one.
fn origin<'a>(skill: &Skill<'a>) -> (bool, &'a str) {
    (is_pinned(skill), skill.pack())
}

fn is_pinned(skill: &Skill<'_>) -> bool {
    matches!(skill, Skill::Pinned(_))
}

/// The skills of a project, ready to be ranked.
#[derive(Debug)]
pub(super) struct SearchIndex<'a> {
    /// In the order of the corpus.
    pub skills: Vec<Skill<'a>>,
    pub corpus: Corpus<'a>,
    /// The errors of skills that pass the filter but could not be read. Those are indexed by id alone.
    pub faults: Vec<Error>,
    /// The skills that pass the filter, by id, if there is one.
    wanted: Option<Vec<Skill<'a>>>,
}

impl<'a> SearchIndex<'a> {
    pub fn open(library: &'a Library<'_>, filter: &Filter, observer: &dyn Observer) -> Result<Self> {
        let wanted = (!filter.is_empty()).then(|| filter.skills(library)).transpose()?;
        // A broken pack that was not asked for must not stop the search.
        let mut skills = library.skills(&[""; 0]).or_else(|error| wanted.clone().ok_or(error))?;
        // Indexed apart, so that editing a skill of the project's own leaves the large index valid.
        let loose: Vec<_> = skills.extract_if(.., |skill| !is_pinned(skill)).collect();
        let corpus = Corpus { indexes: Vec::new(), ids: Vec::new() };
        let mut indexed = Self { skills: Vec::new(), corpus, faults: Vec::new(), wanted };
        indexed.add("pinned", skills, library.project, observer)?;
        indexed.add("unpinned", loose, library.project, observer)?;
        Ok(indexed)
    }

    /// The skills that match and pass the filter, best first.
    pub fn rank(&self, query: &SearchQuery) -> Result<impl Iterator<Item = (Skill<'a>, Match)>> {
        let found = self.corpus.rank(query)?.into_iter().map(|found| (self.skills[found.skill], found));
        Ok(found.filter(|(skill, _)| self.is_wanted(skill)))
    }

    fn is_wanted(&self, skill: &Skill<'_>) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.binary_search_by_key(&skill.id(), Skill::id).is_ok())
    }

    fn add(
        &mut self,
        kind: &'static str,
        skills: Vec<Skill<'a>>,
        project: &Project,
        observer: &dyn Observer,
    ) -> Result<()> {
        if skills.is_empty() {
            return Ok(());
        }
        let key = CacheKey { kind, content: identify(&skills)? };
        let (open, cache) = (&project.open_indexes, project.settings.indexes("search"));
        let index = match TermIndex::load(open, cache.as_ref(), key, skills.len()) {
            Some(index) => index,
            None => {
                observer
                    .note(Level::Detail, &format!("Indexing {}", text::count(skills.len(), &format!("{kind} skill"))));
                let (weighed, faults): (Vec<_>, Vec<_>) = weigh(&skills).into_iter().unzip();
                let index = TermIndex::build(&weighed)?;
                // An index with a gap would go on hiding that skill after the store is healed.
                let is_whole = faults.iter().all(Option::is_none);
                if is_whole && let Err(error) = index.save(open, cache.as_ref(), key) {
                    observer.note(Level::Detail, &format!("Cannot save the search index: {error}"));
                }
                let faults = skills.iter().zip(faults).filter(|(skill, _)| self.is_wanted(skill));
                let faults: Vec<_> = faults.filter_map(|(_, fault)| fault).collect();
                self.faults.extend(faults);
                index
            }
        };
        self.corpus.indexes.push(index);
        self.corpus.ids.extend(skills.iter().map(Skill::id));
        self.skills.extend(skills);
        Ok(())
    }
}

/// A digest of everything that an index of `skills` is built from.
fn identify(skills: &[Skill<'_>]) -> Result<Digest> {
    let mut listing = Vec::with_capacity(skills.len() * 64);
    for skill in skills {
        let content = match skill {
            Skill::Pinned(skill) => skill.locked.tree,
            other => Digest::of_file(&other.head()?),
        };
        for part in [skill.id().as_bytes(), b"/", content.as_bytes()] {
            listing.extend_from_slice(part);
        }
    }
    Ok(Digest::in_domain(FORMAT, &listing))
}

/// Weighs each skill. One that cannot be read is weighed by its id, and comes with the reason.
fn weigh(skills: &[Skill<'_>]) -> Vec<(SkillTerms, Option<Error>)> {
    // A weigher gets faster as it learns words, so batches are as large as the cores allow.
    let (cores, room) = (parallel::cores(), TERM_BYTES / skills.len().max(1));
    let batches: Vec<_> = skills.chunks(skills.len().div_ceil(cores).max(SMALLEST_BATCH)).collect();
    let weighed = parallel::map_heavy(&batches, |batch| {
        let mut weigher = TermWeigher::default();
        let one = |skill: &Skill<'_>| match skill.head() {
            Ok(bytes) => (weigher.weigh(skill.id(), &bytes, room), None),
            Err(fault) => (weigher.weigh(skill.id(), b"", room), Some(fault)),
        };
        batch.iter().map(one).collect::<Vec<_>>()
    });
    weighed.into_iter().flatten().collect()
}

//! Chooses the skills to put before an agent: those that suit a task, or all of them.

use serde::Serialize;

use super::block::{self, Detail};
use super::query::SearchQuery;
use super::rank::Match;
use super::skills::{Filter, SearchIndex};
use super::words;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Observer};
use crate::base::limits::Tally;
use crate::base::{parallel, text};
use crate::deliver::{Document, Library, Skill, SkillInfo};
use crate::model::Digest;
use crate::skill::{Frontmatter, frontmatter};

/// How many characters the block for a task may have unless the caller says otherwise.
const DEFAULT_BUDGET: usize = 5200;

/// How many of the best matches are considered, besides those that the task names.
const CANDIDATES: usize = 6;

/// The share of the best score below which a match is not considered.
const CLOSE_SCORE: f32 = 0.6;

/// A single word names a skill if few skills have it: so many, and one more for each so many.
const NAME_HOLDERS: (usize, usize) = (3, 25);

/// A prompt block, and what it was made from.
#[derive(Debug, Default, Serialize)]
pub struct PromptBlock {
    /// The skills in it, in order.
    pub skills: Vec<PromptSkill>,
    /// The ids of those that the budget had no room for.
    pub omitted: Vec<String>,
    /// The block. It is empty if there are no skills.
    #[serde(rename = "context")]
    pub text: String,
}

/// A skill that policy admits.
#[derive(Debug, Serialize)]
pub struct PromptSkill {
    /// What is said about it.
    #[serde(flatten)]
    pub info: SkillInfo,
    /// The command that prints all of it.
    pub command: String,
    /// That of its `SKILL.md`, which is not kept: a catalog may cover gigabytes.
    #[serde(skip)]
    file: Digest,
    #[serde(skip)]
    pub(super) tools: String,
    /// Whether its author lets only a person call it up.
    #[serde(skip)]
    is_manual: bool,
}

impl PromptSkill {
    fn open(library: &Library<'_>, skill: Skill<'_>) -> Result<Self> {
        let document = library.open(skill)?.head()?;
        let head = Frontmatter::parse(&document.bytes)?;
        let scope = if library.project.settings.global.is_some() { "-g " } else { "" };
        let end_of_options = if skill.id().starts_with('-') { "-- " } else { "" };
        let id = shlex::try_quote(skill.id()).unwrap_or_default();
        let command = format!("skillhold show {scope}{end_of_options}{id}");
        let is_manual = head.text("disable-model-invocation").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let tools = frontmatter::clipped(&head.tools().join(", "));
        Ok(Self { info: library.info(&skill, &head), command, file: document.digest, tools, is_manual })
    }

    /// Reads again the `SKILL.md` that this was made from.
    pub fn document(&self, library: &Library<'_>) -> Result<Document> {
        let document = library.open(library.find(&self.info.id)?)?.head()?;
        if document.digest != self.file {
            return Err(Error::mismatch(format!("{} changed while skillhold was reading it", document.locator))
                .hint("run the command again"));
        }
        Ok(document)
    }
}

/// The block for `task`, or the catalog if there is no task.
pub fn prompt_block(
    library: &Library<'_>,
    task: Option<&str>,
    filter: &Filter,
    budget: Option<usize>,
    observer: &dyn Observer,
) -> Result<PromptBlock> {
    match task {
        Some(task) => for_task(library, task, filter, budget.unwrap_or(DEFAULT_BUDGET), observer),
        None => catalog(library, filter, budget, observer),
    }
}

/// The block for `task`: each skill that really matches, whole, within `budget` characters.
fn for_task(
    library: &Library<'_>,
    task: &str,
    filter: &Filter,
    budget: usize,
    observer: &dyn Observer,
) -> Result<PromptBlock> {
    let indexed = SearchIndex::open(library, filter, observer)?;
    // Otherwise damage to the store could decide what an agent is told.
    if let Some(fault) = indexed.faults.first() {
        return Err(fault.clone());
    }
    let chosen = TaskMatcher { indexed: &indexed, query: SearchQuery::parse(task) }.choose()?;
    let mut prompt = PromptBlock::default();
    let mut room = budget.saturating_sub(block::TASK_PREFACE.chars().count());
    let opened = chosen.iter().map(|(skill, _)| PromptSkill::open(library, *skill)).collect();
    for offer in admitted(opened, observer)? {
        if !offer.is_manual || chosen.iter().any(|(skill, named)| *named && skill.id() == offer.info.id) {
            let bytes = offer.document(library)?.bytes;
            let entries =
                [Detail::FULL, Detail::BRIEF].into_iter().map(|detail| block::task_entry(&offer, &bytes, detail));
            // Once one has no room, a worse match must not take its place.
            let entry = entries.take_while(|_| prompt.omitted.is_empty()).find(|entry| take_room(&mut room, entry));
            prompt.add(offer, entry);
        }
    }
    Ok(prompt.between(block::TASK_PREFACE, ""))
}

/// The `<available_skills>` catalog: every skill that an agent may load, or as many as fit in `budget`.
fn catalog(
    library: &Library<'_>,
    filter: &Filter,
    budget: Option<usize>,
    observer: &dyn Observer,
) -> Result<PromptBlock> {
    let (start, end) = block::CATALOG_TAGS;
    let mut prompt = PromptBlock::default();
    let mut room = budget.unwrap_or(usize::MAX).saturating_sub(start.len() + end.len());
    let tally = Tally::of_results();
    let opened = parallel::map(&filter.skills(library)?, |skill| {
        let offer = PromptSkill::open(library, *skill)?;
        tally.add(offer.info.bytes() + offer.tools.len()).map(|()| offer)
    });
    for offer in admitted(opened, observer)? {
        if offer.is_manual {
            observer.note(Level::Detail, &format!("Skipped {}: it sets disable-model-invocation", offer.info.id));
        } else {
            let entry = Some(block::catalog_entry(&offer)).filter(|entry| take_room(&mut room, entry));
            prompt.add(offer, entry);
        }
    }
    Ok(prompt.between(start, end))
}

impl PromptBlock {
    fn add(&mut self, offer: PromptSkill, entry: Option<String>) {
        match entry {
            Some(entry) => {
                self.text += &entry;
                self.skills.push(offer);
            }
            None => self.omitted.push(offer.info.id),
        }
    }

    fn between(self, start: &str, end: &str) -> Self {
        if self.skills.is_empty() { self } else { Self { text: [start, &self.text, end].concat(), ..self } }
    }
}

fn take_room(room: &mut usize, entry: &str) -> bool {
    room.checked_sub(entry.chars().count()).map(|left| *room = left).is_some()
}

/// Leaves out what policy refuses, unless that is everything. Any other failure is final.
fn admitted(opened: Vec<Result<PromptSkill>>, observer: &dyn Observer) -> Result<Vec<PromptSkill>> {
    let (mut offers, mut refusals) = (Vec::new(), Vec::<Error>::new());
    for offer in opened {
        match offer {
            Ok(offer) => offers.push(offer),
            Err(error) if error.kind() == ErrorKind::Policy => refusals.push(error),
            Err(error) => return Err(error),
        }
    }
    match refusals.first() {
        Some(first) if offers.is_empty() => return Err(first.clone()),
        Some(first) => {
            let skills = text::count(refusals.len(), "skill");
            observer.note(Level::Warning, &format!("skipped {skills} that a policy refuses; {first}"));
        }
        None => {}
    }
    Ok(offers)
}

struct TaskMatcher<'a> {
    indexed: &'a SearchIndex<'a>,
    query: SearchQuery,
}

impl<'a> TaskMatcher<'a> {
    /// The skills that suit the task, each with whether the task names it. Those come first.
    fn choose(&self) -> Result<Vec<(Skill<'a>, bool)>> {
        let (mut chosen, mut best) = (Vec::new(), None);
        let declared = self.indexed.rank(&self.query)?.filter(|(_, found)| found.declared > 0.0);
        for (place, (skill, found)) in declared.enumerate() {
            let is_close = found.score >= CLOSE_SCORE * *best.get_or_insert(found.score) && place < CANDIDATES;
            if self.is_named(skill.id())? {
                chosen.push((skill, true));
            } else if is_close && (self.is_convincing(&found) || self.is_triggered(skill)?) {
                chosen.push((skill, self.query.spells(skill.id())));
            }
        }
        chosen.sort_by_key(|(_, named)| !named);
        Ok(chosen)
    }

    /// Whether it has enough of the task, strongly enough. Among more skills, some will by chance.
    fn is_convincing(&self, found: &Match) -> bool {
        let chance = 0.25 + 0.055 * (self.indexed.skills.len() as f32).ln();
        // The same goes for a very long task, whose words any long body has a few of.
        let length = (self.query.terms.len() as f32 / 32.0).max(1.0).sqrt();
        // The body may confirm what is declared, but not outweigh it.
        found.strength.min(2.0 * found.declared) * found.coverage >= chance * length
    }

    fn is_triggered(&self, skill: Skill<'_>) -> Result<bool> {
        for trigger in Frontmatter::parse(&skill.head()?)?.triggers() {
            if self.is_named(trigger)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the task spells out an id or trigger that it would hardly hold by chance.
    fn is_named(&self, phrase: &str) -> Result<bool> {
        if !self.query.spells(phrase) {
            return Ok(false);
        }
        let plain = words::plain(phrase);
        match words::split(&plain).collect::<Vec<_>>()[..] {
            [word] if words::is_function_word(word.text) || words::is_everyday(&words::term(word.text)) => Ok(false),
            [word] => {
                let (few, per) = NAME_HOLDERS;
                Ok(self.indexed.corpus.skills_with(word.text)? <= few + self.indexed.skills.len() / per)
            }
            _ => Ok(true),
        }
    }
}

//! Makes the paths that leave a skill resolve from its copy.
//!
//! All that it can add to a text is a path, made of a shared file's name or of a sibling's id in the
//! specification's form. [`Trace`] says which it used, so that policy can cover them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt;
use std::sync::Arc;

use memchr::memmem;

use self::places::{Places, has_loaded_name};
use self::words::{PathWord, parent, resolve, respell, within};
use super::Adapted;
use crate::base::error::Result;
use crate::base::limits;
use crate::model::{Digest, Entry, RelPath, SkillId, Tree, obeys_specification};
use crate::skill::frontmatter::locate;

pub mod places;
#[cfg(test)]
mod tests;
pub mod words;

pub use places::Refusal;

const SCRIPT_ENDINGS: [&str; 11] = ["bash", "cjs", "js", "mjs", "pl", "ps1", "py", "rb", "sh", "ts", "zsh"];

/// The id and the tree of each skill of a revision, by its folder.
pub type SkillFolders = HashMap<RelPath, (SkillId, Digest)>;

/// Where a skill lies among what its revision pins.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// Its own folder.
    pub folder: &'a RelPath,
    /// Every skill.
    pub skills: &'a SkillFolders,
    /// The tree of the shared files.
    pub shared: Digest,
    /// Gives one of those trees, verified.
    pub tree: &'a dyn Fn(Digest) -> Result<Arc<Tree>>,
}

impl fmt::Debug for Surroundings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Surroundings").field("folder", self.folder).finish_non_exhaustive()
    }
}

/// What the step looked for and used.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    /// Each path that was looked for among the shared files.
    pub lookups: BTreeMap<String, Lookup>,
    /// Whether some path leads to a skill by its folder, and so depends on that skill's id.
    pub names_skills: bool,
    /// The skills whose ids were written where their folders' names stood.
    pub renamed: BTreeSet<SkillId>,
    /// The paths that lead to a skill whose id may not be written.
    pub unwritten: BTreeMap<String, Lookup>,
}

/// The first mention of a path.
#[derive(Debug, Clone)]
pub struct Lookup {
    /// The file that has it, in the pack.
    pub file: String,
    /// Its line there.
    pub line: usize,
    /// Whether a folder would do.
    pub takes_folder: bool,
    /// Whether it can only be meant as a path from that file, and not as one in the user's project.
    pub is_certain: bool,
    /// What came of it. Absent if no shared file is there.
    pub outcome: Option<Result<(), Refusal>>,
}

impl Trace {
    /// The shared files and folders that the copy holds.
    pub fn carried(&self) -> impl Iterator<Item = &String> {
        self.lookups.iter().filter(|(_, lookup)| lookup.outcome == Some(Ok(()))).map(|(path, _)| path)
    }
}

/// Whether paths are looked for in this file.
pub fn is_markdown(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("md"))
}

/// Whether this file is a program's source.
pub fn is_script(entry: &Entry) -> bool {
    match entry.path.name().rsplit_once('.') {
        Some((_, ending)) => SCRIPT_ENDINGS.contains(&ending),
        None => entry.executable,
    }
}

/// Runs the step. The skill's own files come first, and then what they bring, so the nearest are within the limit.
pub(super) fn apply(
    copy: &mut Adapted,
    around: Surroundings<'_>,
    read: impl Fn(&Entry) -> Result<Vec<u8>>,
) -> Result<()> {
    let Some((id, _)) = around.skills.get(around.folder).filter(|_| !around.folder.is_root()) else { return Ok(()) };
    let own = copy.tree.clone();
    let (places, (trees, put, queue, queued, trace)) = (Places::new(&own), Default::default());
    let mut walk = ReferenceWalk { around, id: id.as_str(), own: &own, places, trees, put, queue, queued, trace };
    let mut entries = Vec::new();
    let mut own_files = own.entries().iter();
    loop {
        let (mut entry, source, is_own) = match own_files.next() {
            Some(entry) => (entry.clone(), around.folder.join(&entry.path), true),
            None => match walk.queue.pop_front().and_then(|place| Some((walk.places.files.get(&place)?, place))) {
                Some((entry, place)) => (Entry { path: place, ..entry.clone() }, entry.path.clone(), false),
                None => break,
            },
        };
        let is_text = is_markdown(source.as_str());
        if entry.size <= limits::SKILL_FILE_BYTES.max && (is_text || (!is_own && is_script(&entry))) {
            let text = copy.content(&entry, &read)?;
            let holder = Holder { source: source.as_str(), place: entry.path.as_str(), text: &text, is_own, is_text };
            if let Some(bytes) = walk.search(&holder)? {
                (entry.size, entry.digest) = (bytes.len() as u64, Digest::of_file(&bytes));
                copy.changed.insert(entry.digest, bytes);
            }
        }
        entries.push(entry);
    }
    let unsearched = walk.places.files.into_iter().filter(|(place, _)| !walk.queued.contains(place));
    entries.extend(unsearched.map(|(path, entry)| Entry { path, ..entry }));
    (copy.tree, copy.trace) = (Tree::new(entries), walk.trace);
    Ok(())
}

/// A file that is searched for paths.
struct Holder<'a> {
    /// Its path in the pack.
    source: &'a str,
    /// Its path in the copy.
    place: &'a str,
    text: &'a [u8],
    is_own: bool,
    /// Whether it is Markdown. A script is never changed.
    is_text: bool,
}

/// One way to read a word.
struct Reading<'a> {
    holder: &'a Holder<'a>,
    word: &'a PathWord,
    line: usize,
    /// Where it then leads in the pack.
    target: &'a str,
    /// Where it leads as it is written, among the copies.
    natural: Option<&'a str>,
    /// The folder above the skill that it is read from, if it is.
    above: Option<&'a str>,
}

/// A shared file or folder.
#[derive(Clone, Copy)]
struct Group<'a> {
    source: &'a str,
    /// Its files. There are none if it is not pinned.
    entries: &'a [Entry],
    takes_folder: bool,
    /// Whether what its files refer to comes along.
    is_searched: bool,
}

/// Places among the copies are paths from the folder that holds them all, so they start with an id.
struct ReferenceWalk<'a> {
    around: Surroundings<'a>,
    id: &'a str,
    own: &'a Tree,
    places: Places,
    trees: HashMap<Digest, Arc<Tree>>,
    /// What came of putting a source at a place, to be searched or not.
    put: HashMap<(String, String, bool), Result<(), Refusal>>,
    /// The carried files that are still to be searched, and all that ever were.
    queue: VecDeque<RelPath>,
    queued: HashSet<RelPath>,
    trace: Trace,
}

impl ReferenceWalk<'_> {
    /// Follows every path of a file, and gives its new content if one had to change.
    fn search(&mut self, holder: &Holder<'_>) -> Result<Option<Vec<u8>>> {
        let Holder { text, is_own, is_text, .. } = *holder;
        if !is_text && memmem::find(text, b"../").is_none() {
            return Ok(None);
        }
        let words: Box<dyn Iterator<Item = PathWord>> = match is_text {
            true => Box::new(words::in_markdown(text, locate(text).map_or(0, |(block, _)| block.end), !is_own)),
            false => Box::new(words::in_script(text)),
        };
        let (mut new, mut copied, mut line, mut counted) = (Vec::new(), 0, 1, 0);
        for word in words {
            line += memchr::memchr_iter(b'\n', &text[counted..word.range.start]).count();
            counted = word.range.start;
            let Some(spelt) = self.follow(holder, &word, line)?.filter(|_| is_text) else { continue };
            let size = new.len() + (word.range.start - copied) + spelt.len() + (text.len() - word.range.end);
            if size as u64 <= limits::SKILL_FILE_BYTES.max {
                new.extend_from_slice(&text[copied..word.range.start]);
                new.extend_from_slice(spelt.as_bytes());
                copied = word.range.end;
            }
        }
        Ok((copied > 0).then(|| [&new, &text[copied..]].concat()))
    }

    /// Takes the first reading of `word` that leads somewhere, and gives the word's new spelling if it needs one.
    fn follow(&mut self, holder: &Holder<'_>, word: &PathWord, line: usize) -> Result<Option<String>> {
        let folder = self.around.folder.as_str();
        // Editors read a path from its file, the specification from the skill, and some packs from further up.
        let mut bases = Vec::new();
        bases.extend((!word.is_anchored).then_some((parent(holder.source), parent(holder.place), false)));
        bases.extend((holder.is_own || word.is_anchored).then_some((folder, "", false)));
        let plain = word.path.strip_prefix("./").unwrap_or(&word.path);
        let may_be_above = holder.is_text && !word.is_anchored;
        if may_be_above && plain.contains('/') && !word.climbs() && !has_loaded_name(parent(plain)) {
            bases.extend(ancestors(folder).skip(1).map(|above| (above, "", true)));
        }
        let endings: &[&str] = if holder.is_text { &[""] } else { &["", ".js", ".ts"] };
        for (base, place, is_above) in bases {
            for ending in endings {
                let path = [&word.path, *ending].concat();
                let Some(target) = resolve(base, &path).filter(|target| within(folder, target).is_none()) else {
                    continue;
                };
                let place = if place.is_empty() { self.id.to_owned() } else { format!("{}/{place}", self.id) };
                let (natural, above) = (resolve(&place, &path), is_above.then_some(base));
                let reading = Reading { holder, word, line, target: &target, natural: natural.as_deref(), above };
                if let Some(found) = self.find(&reading)? {
                    return Ok((natural.as_ref() != Some(&found)).then(|| respell(word, &place, &found)));
                }
            }
        }
        Ok(None)
    }

    /// Where the target is among the copies, once it has been carried if need be.
    fn find(&mut self, reading: &Reading<'_>) -> Result<Option<String>> {
        let Reading { target, word, above, .. } = *reading;
        let takes_folder = above.is_none() && (word.climbs() || word.is_link);
        let has =
            |tree: &Tree, path: &str| tree.get(path).is_some() || (above.is_none() && !tree.below(path).is_empty());
        if let Some(inside) = within(target, self.around.folder.as_str()) {
            let place = has(self.own, inside).then(|| format!("{}/{inside}", self.id));
            let leaves = above.is_some() || !reading.holder.is_own || word.path.contains(self.around.folder.name());
            self.trace.names_skills |= place.is_some() && leaves;
            return Ok(place);
        }
        let skills = self.around.skills;
        let skill_at = |folder: &str| skills.get(if folder.is_empty() { "." } else { folder });
        let Some((folder, (id, tree))) = ancestors(target).find_map(|folder| Some((folder, skill_at(folder)?))) else {
            return self.carry(reading, takes_folder);
        };
        let inside = within(target, folder).unwrap_or_default();
        // From above, a path means a skill only if it names that skill's folder.
        if above.is_some_and(|above| above.len() >= folder.len()) || !has(&*self.tree(*tree)?, inside) {
            return Ok(None);
        }
        self.trace.names_skills = true;
        let place = if inside.is_empty() { id.to_string() } else { format!("{id}/{inside}") };
        let is_written = word.path.split('/').any(|name| name == id.as_str());
        if !is_written && !obeys_specification(id.as_str()) {
            self.trace.unwritten.entry(target.to_owned()).or_insert_with(|| reading.lookup(takes_folder));
            return Ok(None);
        }
        self.trace.renamed.extend((!is_written && reading.holder.is_text).then(|| id.clone()));
        Ok(Some(place))
    }

    fn carry(&mut self, reading: &Reading<'_>, takes_folder: bool) -> Result<Option<String>> {
        let Reading { holder, word, target, above, .. } = *reading;
        // A bare `CLAUDE.md` means the user's own.
        if !word.climbs() && !word.is_link && has_loaded_name(word.path.trim_start_matches("./")) {
            return Ok(None);
        }
        // Documents name many files of their repository in passing.
        if above.is_some() && !holder.is_own && !is_markdown(target) && !self.places.first.contains_key(target) {
            return Ok(None);
        }
        let shared = self.tree(self.around.shared)?;
        let file = shared.get(target);
        let entries = file.map_or_else(|| if takes_folder { shared.below(target) } else { &[] }, std::slice::from_ref);
        // Most words lead nowhere, and need no place.
        if entries.is_empty() && holder.is_text {
            self.note(reading, target, takes_folder, None);
            return Ok(None);
        }
        let natural = reading.natural.and_then(|place| within(place, self.id));
        let free =
            natural.filter(|place| self.places.is_free(&[*place, if file.is_some() { "" } else { "/_" }].concat()));
        let mirror = Places::mirror(target);
        let earlier = self.places.first.get(target).filter(|_| holder.is_text).cloned();
        let (folder, has_script) = (parent(target), file.is_some_and(is_script));
        // Prose often names a pack's own programs. What they need would swell every copy.
        let is_only_named =
            has_script && above.is_some() && !word.is_run(holder.text) && folder.rsplit('/').next() != Some("scripts");
        let group = Group { source: target, entries, takes_folder, is_searched: !is_only_named };
        // A script cannot be made to look elsewhere.
        let last = (holder.is_text || natural == Some(&mirror)).then_some(&*mirror);
        let mut places = earlier.iter().map(RelPath::as_str).chain(free).chain(last);
        let Some(place) = places.find(|place| self.bring(reading, group, place)) else { return Ok(None) };
        if has_script && !is_only_named && within(self.around.folder.as_str(), folder).is_none() {
            let group = Group { source: folder, entries: shared.below(folder), takes_folder: true, is_searched: true };
            self.bring(reading, group, parent(place));
        }
        Ok(Some(format!("{}/{place}", self.id)))
    }

    /// Puts `group` at `place`, and says whether it is there.
    fn bring(&mut self, reading: &Reading<'_>, group: Group<'_>, place: &str) -> bool {
        let Group { source, entries, takes_folder, is_searched } = group;
        let outcome = (!entries.is_empty()).then(|| {
            *self.put.entry((source.to_owned(), place.to_owned(), is_searched)).or_insert_with(|| {
                let places = self.places.put(source, place, entries)?.into_iter();
                self.queue.extend(places.filter(|place| is_searched && self.queued.insert(place.clone())));
                Ok(())
            })
        });
        self.note(reading, source, takes_folder, outcome);
        outcome == Some(Ok(()))
    }

    /// Adds to the trace that `source` was looked for.
    fn note(&mut self, reading: &Reading<'_>, source: &str, takes_folder: bool, outcome: Option<Result<(), Refusal>>) {
        let lookup = self.trace.lookups.entry(source.to_owned()).or_insert_with(|| reading.lookup(takes_folder));
        if reading.is_certain() && !lookup.is_certain {
            (lookup.file, lookup.line, lookup.is_certain) = (reading.holder.source.to_owned(), reading.line, true);
        }
        lookup.takes_folder |= takes_folder;
        if lookup.outcome != Some(Ok(())) {
            lookup.outcome = outcome.or(lookup.outcome);
        }
    }

    fn tree(&mut self, digest: Digest) -> Result<Arc<Tree>> {
        if let Some(tree) = self.trees.get(&digest) {
            return Ok(Arc::clone(tree));
        }
        let tree = (self.around.tree)(digest)?;
        self.trees.insert(digest, Arc::clone(&tree));
        Ok(tree)
    }
}

impl Reading<'_> {
    fn is_certain(&self) -> bool {
        self.above.is_none() && self.holder.is_text && (self.word.climbs() || self.word.is_link)
    }

    fn lookup(&self, takes_folder: bool) -> Lookup {
        let is_certain = self.is_certain();
        Lookup { file: self.holder.source.to_owned(), line: self.line, takes_folder, is_certain, outcome: None }
    }
}

/// `path`, and each folder above it up to the top, which is the empty path.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| parent(path)))
}

//! Says how a folder differs from what it should be.

use std::collections::HashSet;
use std::fmt;

use memchr::memmem;
use serde::Serialize;

use super::Scan;
use super::leaf::{Kind, folders};
use super::shadow::Taken;
use crate::base::{limits, sys, text};
use crate::model::{Digest, Entry, Tree};

/// Without a list of files, one file at a time is tried as the culprit, up to this many.
const MOST_GUESSES: usize = 256;

/// One way in which a copy differs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    /// Other content.
    Edited,
    /// The same text with other line endings.
    LineEndings,
    /// A file that is not pinned.
    Added,
    /// A pinned file that is gone.
    Removed,
    /// Another executable bit.
    Mode,
    /// A link, where only real files belong.
    Link,
}

/// Why an added file can never be the user's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Danger {
    /// An agent would load it by itself.
    Loaded,
    /// It would be used in place of a pinned file.
    Shadows,
}

/// A difference in one file, or in the whole folder if `path` is empty.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    /// The file, within the skill.
    pub path: String,
    /// How it differs.
    pub kind: ChangeKind,
    /// The pinned digest, for other content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Digest>,
    /// The digest that was found instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<Digest>,
    /// Why an added file cannot be declared as writable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub danger: Option<Danger>,
    /// If it can, the path to declare: its own, or the highest folder that holds nothing pinned.
    #[serde(skip)]
    pub(super) to_declare: Option<String>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = if self.path.is_empty() { "the directory".into() } else { text::line(&self.path) };
        let what = match self.kind {
            ChangeKind::Edited => "was edited",
            ChangeKind::LineEndings => "differs only in line endings",
            ChangeKind::Added => "was added",
            ChangeKind::Removed => "was removed",
            ChangeKind::Mode => "has a changed executable bit",
            ChangeKind::Link => "is a link",
        };
        let why = self.danger.map_or("", |danger| match danger {
            Danger::Loaded => ", and an agent would load it automatically",
            Danger::Shadows => ", and would be used in place of a pinned file",
        });
        write!(f, "{subject} {what}{why}")?;
        self.expected
            .zip(self.found)
            .map_or(Ok(()), |(expected, found)| write!(f, " (expected {expected}, found {found})"))
    }
}

fn change(path: &str, kind: ChangeKind) -> Change {
    Change { path: path.to_owned(), kind, expected: None, found: None, danger: None, to_declare: None }
}

impl Scan {
    /// How the folder differs from the tree `digest`. Without that `tree`, files can seldom be named.
    pub fn changes(&self, digest: Digest, tree: Option<&Tree>) -> Vec<Change> {
        let stray = |(path, is_link): &(String, bool)| {
            change(path, if *is_link { ChangeKind::Link } else { ChangeKind::Added })
        };
        let mut changes: Vec<_> = self.strays.iter().map(stray).collect();
        match tree {
            _ if changes.iter().any(|change| change.path.is_empty()) => {}
            Some(tree) => changes.extend(self.changes_from(tree)),
            None if changes.is_empty() => changes.push(self.guess(digest)),
            None => {}
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes.dedup_by(|a, b| a.path == b.path);
        self.judge_added(&mut changes);
        changes
    }

    fn judge_added(&self, changes: &mut [Change]) {
        let is_added = |change: &Change| change.kind == ChangeKind::Added && !change.path.is_empty();
        let added: HashSet<_> = changes.iter().filter(|change| is_added(change)).map(|change| &*change.path).collect();
        let paths = self.tree.entries().iter().map(|entry| &entry.path);
        let taken = Taken::by(paths.filter(|path| !added.contains(path.as_str())));
        for change in changes.iter_mut().filter(|change| is_added(change)) {
            if self.rules.is_loaded(&change.path, Kind::File) {
                change.danger = Some(Danger::Loaded);
            } else if taken.is_shadowed_by(&change.path) {
                change.danger = Some(Danger::Shadows);
            } else {
                let top = folders(&change.path).find(|folder| !taken.has_folder(folder));
                change.to_declare = Some(top.unwrap_or(&change.path).to_owned());
            }
        }
    }

    fn changes_from<'a>(&'a self, tree: &'a Tree) -> impl Iterator<Item = Change> + 'a {
        let is_added = |entry: &&Entry| tree.get(entry.path.as_str()).is_none();
        let added =
            self.tree.entries().iter().filter(is_added).map(|entry| change(entry.path.as_str(), ChangeKind::Added));
        added.chain(tree.entries().iter().filter_map(|pinned| {
            let path = pinned.path.as_str();
            Some(match self.tree.get(path) {
                None => change(path, ChangeKind::Removed),
                Some(found) if found.digest == pinned.digest => Some(change(path, ChangeKind::Mode))
                    .filter(|_| sys::HAS_EXECUTABLE_BIT && found.executable != pinned.executable)?,
                // Only its start was hashed, so there is no digest to show.
                Some(found) if found.size > limits::FILE_BYTES.max => change(path, ChangeKind::Edited),
                Some(found) if self.with_other_endings(found).iter().any(|other| other.digest == pinned.digest) => {
                    change(path, ChangeKind::LineEndings)
                }
                Some(found) => Change {
                    expected: Some(pinned.digest),
                    found: Some(found.digest),
                    ..change(path, ChangeKind::Edited)
                },
            })
        }))
    }

    /// The file with LF endings, and with CRLF ones. A binary stays as it is.
    fn with_other_endings(&self, entry: &Entry) -> [Entry; 2] {
        let text = sys::read_regular(&entry.path.under(&self.root), limits::SKILL_FILE_BYTES.max);
        let Some(text) = text.ok().filter(|bytes| memmem::find(bytes, b"\0").is_none()) else {
            return [entry.clone(), entry.clone()];
        };
        let lines: Vec<_> =
            text.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect();
        [&b"\n"[..], b"\r\n"].map(|ending| {
            let bytes = lines.join(ending);
            Entry { size: bytes.len() as u64, digest: Digest::of_file(&bytes), ..entry.clone() }
        })
    }

    /// Undoes the commonest accidents until one gives the pinned digest.
    fn guess(&self, digest: Digest) -> Change {
        let entries = self.tree.entries().to_vec();
        let gives_digest = |entries: Vec<Entry>| Tree::new(entries).digest() == digest;
        let (lf, crlf): (Vec<_>, Vec<_>) = entries.iter().map(|entry| self.with_other_endings(entry).into()).unzip();
        for (place, (entry, converted)) in entries.iter().zip(&crlf).enumerate().take(MOST_GUESSES) {
            let flipped = Entry { executable: !entry.executable, ..entry.clone() };
            for (kind, instead) in [
                (ChangeKind::Added, None),
                (ChangeKind::Mode, Some(flipped)),
                (ChangeKind::LineEndings, Some(converted.clone())),
            ] {
                let mut undone = entries.clone();
                undone.splice(place..=place, instead);
                if gives_digest(undone) {
                    return change(entry.path.as_str(), kind);
                }
            }
        }
        if gives_digest(lf) || gives_digest(crlf) {
            return change("", ChangeKind::LineEndings);
        }
        Change { expected: Some(digest), found: Some(self.tree.digest()), ..change("", ChangeKind::Edited) }
    }
}

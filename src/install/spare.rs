//! Finds which of the files that could be the user's are in fact pinned, as a pack's own `package-lock.json` is.
//!
//! The store's list of files says so. Without it, choices are tried until one gives the digest, so a wrong guess
//! can only fail a copy.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::path::Path;

use super::executables;
use super::leaf::{Hashed, Leaf, hash};
use super::room::{Room, Rules};
use crate::base::{parallel, sys};
use crate::model::{Digest, RelPath, Tree};

/// A group with more files is hashed only when nothing else gives a digest.
const LARGE_GROUP: usize = 64;

/// The choices that one search tries.
const MOST_TRIES: usize = 2048;

/// The lines of trees that one search hashes.
const MOST_LINES: usize = 1 << 20;

/// Some of the spare files, by their places.
type SpareSet = BTreeSet<usize>;

/// The files of a folder that may or may not be pinned.
pub(super) struct Spare<'a> {
    root: &'a Path,
    /// The files that have to be pinned.
    rest: Tree,
    leaves: Vec<Leaf>,
    rules: &'a Rules,
    /// `None` for one that no tree can hold, or that cannot be read.
    hashed: HashMap<usize, Option<Hashed>>,
    /// What git has as executable, on a system that has no such bit.
    executables: HashSet<RelPath>,
}

impl<'a> Spare<'a> {
    pub fn new(root: &'a Path, rest: Tree, leaves: Vec<Leaf>, rules: &'a Rules) -> Self {
        Self { root, rest, leaves, rules, hashed: HashMap::new(), executables: HashSet::new() }
    }

    /// The folder's tree, the spare files that belong in it, and those that do not.
    pub fn settle(mut self, room: &Room<'_>) -> (Tree, Vec<Hashed>, Vec<Leaf>) {
        if self.leaves.is_empty() && sys::HAS_EXECUTABLE_BIT {
            return (self.rest, Vec::new(), self.leaves);
        }
        let (choice, known) = self.choose(room);
        let tree = self.tree(&choice, known.as_ref());
        let pinned: BTreeMap<_, _> =
            choice.iter().filter_map(|place| Some((*place, self.hashed.remove(place)??))).collect();
        let others = self.leaves.into_iter().enumerate().filter(|(place, _)| !pinned.contains_key(place));
        let others = others.map(|(_, leaf)| leaf).collect();
        (tree, pinned.into_values().collect(), others)
    }

    /// Earlier copies are tried first, or a file that the new pin drops would pass for the user's.
    fn choose(&mut self, room: &Room<'_>) -> (SpareSet, Option<Tree>) {
        let earlier = room.earlier.iter().map(|digest| (vec![*digest], Some(*digest))).collect();
        let current = Vec::from_iter(Some((room.current(), None)).filter(|(digests, _)| !digests.is_empty()));
        let mut nearest = None;
        for copies in [earlier, current] {
            let mut unknown = Vec::new();
            for (digests, stored) in copies {
                if digests.contains(&self.rest.digest()) {
                    return (SpareSet::new(), Some(Tree::default()));
                }
                // Making a copy's tree takes far longer, and it seldom has other spare files than the pinned one.
                if let Some(pinned) = stored.is_none().then(|| room.pinned_tree()).flatten()
                    && let (choice, true) = self.in_tree(&pinned, &digests)
                {
                    return (choice, Some(pinned));
                }
                let known = stored.map_or_else(|| room.current_tree(), |digest| room.project.store.tree(digest).ok());
                let known = known.or_else(|| executables::remembered(room.project, stored?));
                let Some(known) = known else {
                    unknown.extend(digests);
                    continue;
                };
                let (choice, fits) = self.in_tree(&known, &digests);
                if fits {
                    return (choice, Some(known));
                }
                nearest.get_or_insert((choice, Some(known)));
            }
            if !unknown.is_empty() && !sys::HAS_EXECUTABLE_BIT {
                self.executables = executables::in_git(room.project, self.root, &self.rest);
                if unknown.contains(&self.tree(&SpareSet::new(), None).digest()) {
                    return (SpareSet::new(), None);
                }
            }
            let has_large = self.leaves.len() > LARGE_GROUP;
            let mut sizes = [LARGE_GROUP].into_iter().chain(has_large.then_some(usize::MAX));
            if !unknown.is_empty()
                && let Some(choice) = sizes.find_map(|largest| self.guess(&unknown, largest))
            {
                return (choice, None);
            }
        }
        nearest.unwrap_or_default()
    }

    /// The spare files that `known` has, and whether they give one of `digests`.
    fn in_tree(&mut self, known: &Tree, digests: &[Digest]) -> (SpareSet, bool) {
        let pinned = self.leaves.iter().enumerate().filter(|(_, leaf)| known.get(&leaf.name).is_some());
        let choice = pinned.map(|(place, _)| place).collect();
        let fits = digests.contains(&self.tree(&choice, Some(known)).digest());
        (choice, fits)
    }

    /// The tree with the files of `choice` in it. A system with no executable bit takes that from `known`, or git.
    fn tree(&mut self, choice: &SpareSet, known: Option<&Tree>) -> Tree {
        let new: Vec<_> = choice.iter().copied().filter(|place| !self.hashed.contains_key(place)).collect();
        let (root, leaves) = (self.root, &self.leaves);
        let hashed = parallel::map(&new, |place| hash(root, &leaves.get(*place)?.path()?).ok());
        self.hashed.extend(new.into_iter().zip(hashed));
        let chosen = choice.iter().filter_map(|place| Some(&self.hashed.get(place)?.as_ref()?.0));
        let mut entries: Vec<_> = self.rest.entries().iter().chain(chosen).cloned().collect();
        for entry in entries.iter_mut().filter(|_| !sys::HAS_EXECUTABLE_BIT) {
            entry.executable = match known {
                Some(tree) => tree.get(entry.path.as_str()).is_some_and(|own| own.executable),
                None => self.executables.contains(&entry.path),
            };
        }
        Tree::new(entries)
    }

    /// Tries each group of at most `largest` files, then each two, and so on.
    fn guess(&mut self, digests: &[Digest], largest: usize) -> Option<SpareSet> {
        let groups = self.groups(largest);
        let (mut queue, mut tries, mut lines) = (VecDeque::from([(SpareSet::new(), 0)]), 0, 0);
        while let Some((fewer, next)) = queue.pop_front() {
            for (place, group) in groups.iter().enumerate().skip(next).filter(|(_, group)| !group.is_subset(&fewer)) {
                let choice = &fewer | group;
                let tree = self.tree(&choice, None);
                if digests.contains(&tree.digest()) {
                    return Some(choice);
                }
                (tries, lines) = (tries + 1, lines + tree.entries().len());
                if tries == MOST_TRIES || lines > MOST_LINES {
                    return None;
                }
                queue.push_back((choice, place + 1));
            }
        }
        None
    }

    /// All the files, those of one reason, those below one path, and single ones: the likeliest groups first.
    fn groups(&self, largest: usize) -> Vec<SpareSet> {
        let (mut by_reason, mut by_path) = (BTreeMap::<_, SpareSet>::new(), BTreeMap::<_, SpareSet>::new());
        for (place, leaf) in self.leaves.iter().enumerate() {
            let (reason, top) = self.rules.reason(&leaf.name).unzip();
            let litter = leaf.litter_of().map(|_| leaf.name.ends_with(".pyc"));
            by_reason.entry((reason, litter)).or_default().insert(place);
            by_path.entry(top.unwrap_or(&leaf.name)).or_default().insert(place);
        }
        let small = by_path.values().filter(|group| group.len() <= LARGE_GROUP);
        let singles: Vec<_> = small.flatten().map(|place| SpareSet::from([*place])).collect();
        let (all, mut seen) = ((0..self.leaves.len()).collect(), BTreeSet::new());
        let groups = [all].into_iter().chain(by_reason.into_values()).chain(by_path.into_values()).chain(singles);
        groups.filter(|group| group.len() <= largest && seen.insert(group.clone())).collect()
    }
}

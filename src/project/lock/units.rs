//! The lines of a revision's units. A run that wants a few of thousands need not read the others.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

use super::{Lock, LockedUnit};
use crate::adapt::RecentCopies;
use crate::adapt::carry::SkillFolders;
use crate::base::error::Result;
use crate::model::{PackName, SkillId};

type UnitLines = BTreeMap<SkillId, LockedUnit>;

/// A map from ids to lines. Whether it was read in part changes the speed of its answers, and nothing else.
#[derive(Clone, Default)]
pub struct Units {
    at_hand: UnitLines,
    /// Unless all are at hand: the whole lock, and the pack and revision that these are of.
    rest: Option<(Arc<Rest>, PackName, usize)>,
    folders: OnceLock<Arc<SkillFolders>>,
    recent_copies: RecentCopies,
}

/// What a lock that was read in part has left for later.
pub(super) struct Rest {
    /// The ids that were looked up, whether or not a revision has them.
    looked_up: BTreeSet<String>,
    read_whole: Box<dyn Fn() -> Result<Lock> + Send + Sync>,
    whole: OnceLock<Result<Lock>>,
}

impl Rest {
    pub fn new(looked_up: BTreeSet<String>, read_whole: impl Fn() -> Result<Lock> + Send + Sync + 'static) -> Self {
        Self { looked_up, read_whole: Box::new(read_whole), whole: OnceLock::new() }
    }
}

impl Units {
    pub(super) fn in_part(at_hand: UnitLines, rest: &Arc<Rest>, pack: PackName, revision: usize) -> Self {
        Self { at_hand, rest: Some((Arc::clone(rest), pack, revision)), ..Self::default() }
    }

    /// The id and the tree of each unit and of each of their `builds`, by its folder.
    pub(super) fn folders(&self, builds: &BTreeMap<String, Self>) -> &SkillFolders {
        self.folders.get_or_init(|| {
            let lines = self.iter().chain(builds.values().flatten());
            Arc::new(lines.map(|(id, unit)| (unit.path.clone(), (id.clone(), unit.tree))).collect())
        })
    }

    /// The copies that were last made of these units, or of their builds.
    pub(crate) fn recent_copies(&self) -> &RecentCopies {
        &self.recent_copies
    }

    /// The unit with exactly this id.
    pub fn get_key_value(&self, id: &(impl Borrow<str> + ?Sized)) -> Option<(&SkillId, &LockedUnit)> {
        let id: &str = id.borrow();
        let is_at_hand = self.rest.as_ref().is_none_or(|(rest, ..)| rest.looked_up.contains(id));
        if is_at_hand { &self.at_hand } else { &**self }.get_key_value(id)
    }

    /// Whether a unit has exactly this id.
    pub fn contains_key(&self, id: &(impl Borrow<str> + ?Sized)) -> bool {
        self.get_key_value(id).is_some()
    }

    /// Fails if other lines were needed and could not be read, so that answers have lacked them.
    pub(super) fn check_read(&self) -> Result<()> {
        match self.rest.as_ref().and_then(|(rest, ..)| rest.whole.get()) {
            Some(Err(error)) => Err(error.clone()),
            _ => Ok(()),
        }
    }
}

impl Deref for Units {
    type Target = UnitLines;

    fn deref(&self) -> &UnitLines {
        let all = self.rest.as_ref().and_then(|(rest, pack, revision)| {
            let whole = rest.whole.get_or_init(&rest.read_whole).as_ref().ok()?;
            Some(&whole.packs.get(pack)?.revisions().nth(*revision)?.units.at_hand)
        });
        all.unwrap_or(&self.at_hand)
    }
}

impl DerefMut for Units {
    fn deref_mut(&mut self) -> &mut UnitLines {
        if self.rest.is_some() {
            *self = UnitLines::clone(self).into();
        }
        (self.folders, self.recent_copies) = Default::default();
        &mut self.at_hand
    }
}

impl From<UnitLines> for Units {
    fn from(at_hand: UnitLines) -> Self {
        Self { at_hand, ..Self::default() }
    }
}

impl FromIterator<(SkillId, LockedUnit)> for Units {
    fn from_iter<I: IntoIterator<Item = (SkillId, LockedUnit)>>(lines: I) -> Self {
        UnitLines::from_iter(lines).into()
    }
}

impl<'a> IntoIterator for &'a Units {
    type Item = (&'a SkillId, &'a LockedUnit);
    type IntoIter = btree_map::Iter<'a, SkillId, LockedUnit>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl PartialEq for Units {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Units {}

impl fmt::Debug for Units {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// Collects first: a map is built far faster from sorted lines than by inserting each.
impl<'de> Deserialize<'de> for Units {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Table;

        impl<'de> Visitor<'de> for Table {
            type Value = Units;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a table")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Units, A::Error> {
                std::iter::from_fn(|| table.next_entry().transpose()).collect()
            }
        }

        deserializer.deserialize_map(Table)
    }
}
